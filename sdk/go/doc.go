// Package mr is the Go SDK for wasmr plugins.
//
// A plugin is a main package, built for GOOS=wasip1 GOARCH=wasm. Its main function builds a plan and
// ends with [Run]. It is started afresh for every task, so it must build the same plan each time.
//
// An [Input] goes through [Map] to give [Pairs]. Their methods shape the shuffle, and [Reduce], [Fold],
// [Sum] or the like ends it to give a [Stage], which is the job's output or the source of another Map.
//
// # Types
//
// Records, keys and values are strings, byte slices, integers, floats, bools, time.Time, [Date],
// [TimeOfDay], [Decimal], [Row], [None], [Any], and structs, arrays, slices, maps and pointers of those.
// A nil pointer is a missing value. A struct's fields must be exported; one named _ is a column to pass
// over. A field's mr tag takes, separated by commas:
//
//	name=NAME    its column's name, by default the field's in snake case
//	desc         in a key: sort in descending order
//	group        in a key: the last field that groups and partitions; later ones only sort
//	scale=N      a decimal column with N digits after the point; an integer holds it times 10^N
//	precision=N  a decimal column with N digits in all
//	unit=ms|ns   a timestamp or time of day that does not count microseconds
//	local        a timestamp with no zone: the reading of a wall clock
//	layout=TEXT  how input text spells a date or time, as for strptime
//	uuid, json   a string whose column has that type
//	input=NAME   the input whose columns a Row has
//
// Nothing is rounded: emitting a value that is finer than its field makes the record a bad one.
//
// Strings, slices and pointers that the SDK hands out stay valid, but each may keep its whole batch in
// memory. Copy those that you hold on to, as with strings.Clone.
//
// The SDK is for one goroutine. Package mrtest runs a plugin natively, in go test.
package mr
