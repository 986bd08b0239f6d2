package mr

import (
	"io"

	"wasmr/abi"
	"wasmr/sdk/go/internal/codec"
)

// Source is something that [Map] can read records of type T from: an [Input], a [Stage], or [Pairs],
// which then make a map-only stage.
type Source[T any] interface {
	origin(*T) origin
}

// origin has one of an input, a stage and a join.
type origin struct {
	input  *abi.Input
	stage  *stage
	join   *join
	record *codec.Type
}

// Input is a set of files that the user gives with -i, and the way that the host cuts them into records.
type Input[T any] struct {
	spec   abi.Input
	record *codec.Type
}

//nolint:unused // it implements Source, which the linter cannot see through the type parameter
func (in *Input[T]) origin(*T) origin { return origin{input: &in.spec, record: in.record} }

func newInput[T any](format string) *Input[T] {
	in := &Input[T]{abi.Input{Name: "input", Format: format}, typeOf[T]()}
	if in.record.HasUnscaledDecimal() {
		fail("a Decimal that is read from an input needs a tag such as `mr:\"precision=18,scale=2\"`; wasmr schema prints them")
	}
	return in
}

// table makes an input whose columns are the fields of T. Some formats can also give a whole value.
func table[T any](format string, needsColumns bool) *Input[T] {
	in := newInput[T](format)
	switch schema := in.record.Schema(); {
	case schema.Type == abi.TypeRow:
		must(in.record.BindRows(&in.spec.Name))
		in.spec.Columns = []abi.Field{{Type: abi.TypeRow}}
	case schema.Type == abi.TypeTuple && !schema.Optional:
		in.spec.Columns = schema.Fields
	case needsColumns:
		fail("the records of a " + format + " input must be structs")
	}
	return in
}

// Lines reads lines, without their endings.
func Lines() *Input[string] { return newInput[string](abi.FormatLines) }

// KeyValues reads lines, each cut at its first tab or other [Input.Separator].
func KeyValues() *Input[KV[string, string]] { return newInput[KV[string, string]](abi.FormatKeyValue) }

// Fixed reads records of length bytes.
func Fixed(length int) *Input[string] {
	in := newInput[string](abi.FormatFixed)
	in.spec.Length = length
	return in
}

// WholeFiles reads each file as one record. [Position] gives its name.
func WholeFiles() *Input[string] { return newInput[string](abi.FormatWhole) }

// Raw gives each file as a stream of any size, for a mapper that has its own parser. The reader is
// good until the mapper returns.
func Raw() *Input[io.Reader] {
	return &Input[io.Reader]{abi.Input{Name: "input", Format: abi.FormatRaw}, typeOf[string]()}
}

// Rows reads lines of columns, with no header or quoting, into the fields of the struct T by position.
func Rows[T any](separator string) *Input[T] {
	return table[T](abi.FormatRows, true).Separator(separator)
}

// CSV reads comma-separated values into the fields of the struct T, by the names in the header.
func CSV[T any]() *Input[T] { return table[T](abi.FormatCSV, true) }

// TSV is [CSV] with tabs.
func TSV[T any]() *Input[T] { return table[T](abi.FormatTSV, true) }

// JSONL reads JSON Lines: an object's members by name if T is a struct, and otherwise the whole value.
func JSONL[T any]() *Input[T] { return table[T](abi.FormatJSONL, false) }

// Parquet reads the columns that the fields of the struct T name, or all of them if T is [Row].
func Parquet[T any]() *Input[T] { return table[T](abi.FormatParquet, false) }

// Avro is [Parquet] for Avro container files.
func Avro[T any]() *Input[T] { return table[T](abi.FormatAvro, false) }

// Pattern reads lines, and fills the fields of the struct T from the named groups of a regular
// expression, in the syntax of package regexp. The host matches and converts. A line that does not
// match is a bad record.
func Pattern[T any](expression string) *Input[T] {
	in := table[T](abi.FormatPattern, true)
	in.spec.Pattern = expression
	return in
}

// Msgpack reads MessagePack values. For the output of another job, T is a [KV].
func Msgpack[T any]() *Input[T] { return newInput[T](abi.FormatMsgpack) }

// SequenceFile reads Hadoop's SequenceFiles.
func SequenceFile[K, V any]() *Input[KV[K, V]] { return newInput[KV[K, V]](abi.FormatSequenceFile) }

// Range generates the integers from first to last, both included. It needs no files.
func Range(first, last int64) *Input[int64] {
	in := newInput[int64](abi.FormatRange)
	in.spec.First, in.spec.Last = first, last
	return in
}

// Named names the input, for -i NAME=PATH. A job with several inputs must name them.
func (in *Input[T]) Named(name string) *Input[T] {
	in.spec.Name = name
	return in
}

// Delimiter sets what ends a record, in place of a line ending.
func (in *Input[T]) Delimiter(delimiter string) *Input[T] {
	in.spec.Delimiter = delimiter
	return in
}

// Separator sets what ends a column.
func (in *Input[T]) Separator(separator string) *Input[T] {
	in.spec.Separator = separator
	return in
}

// NoHeader says that a CSV or TSV file has no header, so its columns go by position.
func (in *Input[T]) NoHeader() *Input[T] {
	in.spec.NoHeader = true
	return in
}

// LinesPerTask gives each map task n lines.
func (in *Input[T]) LinesPerTask(n int64) *Input[T] {
	in.spec.Lines = n
	return in
}

// Unsplit has one mapper see all of each file, in order.
func (in *Input[T]) Unsplit() *Input[T] {
	in.spec.Unsplit = true
	return in
}
