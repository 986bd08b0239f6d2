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
// Records, keys and values are strings, byte slices, integers, floats, bools, [None], [Any],
// and structs, arrays, slices and pointers of those. A nil pointer is a missing value. A struct's fields must be
// exported; one named _ is a column to pass over. A field's mr tag takes, separated by commas:
//
//	name=NAME  its column's name, by default the field's in snake case
//	scale=N    read a decimal number as an integer, times 10^N
//	desc       in a key: sort in descending order
//	group      in a key: the last field that groups and partitions; later ones only sort
//
// Strings, slices and pointers that the SDK hands out stay valid, but each may keep its whole batch in
// memory. Copy those that you hold on to, as with strings.Clone.
//
// The SDK is for one goroutine. Package mrtest runs a plugin natively, in go test.
package mr

import "wasmr/abi"

// None is the key or value of a record that has only the other.
type None struct{}

// Any is one MessagePack value of any type, still encoded.
type Any = abi.Value

// KV is a key and a value, as a stage or a file of pairs gives them to a mapper.
type KV[K, V any] struct {
	Key K
	Val V
}
