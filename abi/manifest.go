package abi

// Manifest is a plugin's description of its job. It never names a path or URL.
type Manifest struct {
	About    string   `msgpack:"about,omitempty" json:"about,omitempty"`
	Requires []string `msgpack:"requires,omitempty" json:"requires,omitempty"` // later additions that a host must know
	Params   []Param  `msgpack:"params,omitempty" json:"params,omitempty"`
	Files    []File   `msgpack:"files,omitempty" json:"files,omitempty"`
	Inputs   []Input  `msgpack:"inputs" json:"inputs"`
	Stages   []Stage  `msgpack:"stages" json:"stages"` // each after those that it reads; the last gives the output
	Output   Output   `msgpack:"output,omitempty" json:"output"`
	Named    []Output `msgpack:"named,omitempty" json:"named,omitempty"`

	// HidesTask promises that what a mapper emits depends on Task.Index only if it reports UsedIndex, and on
	// Task.Reducers only through a guest partitioner. It lets map output be reused when those change.
	HidesTask bool `msgpack:"hides_task,omitempty" json:"hides_task,omitempty"`
}

// The later additions that Manifest.Requires may name.
const (
	RequiresTypes  = "types"  // the types from TypeUint on, and decimals outside inputs
	RequiresTables = "tables" // Input.Where, FormatPattern, FormatAvro and Output.PartitionBy
	RequiresJoins  = "joins"  // Source.Join
	RequiresFolds  = "folds"  // the folds from FoldCount on, Shuffle.Top and Shuffle.Unordered
	RequiresCells  = "cells"  // the guest takes cell batches as well as records
)

// Param is a value that the user sets with -p.
type Param struct {
	Name    string `msgpack:"name" json:"name"`
	Type    Type   `msgpack:"type" json:"type"`           // string, int, float or bool
	Default Value  `msgpack:"default,omitempty" json:"-"` // absent if the user must set it
	Help    string `msgpack:"help,omitempty" json:"help,omitempty"`
}

// File is a side file that the user must supply with --file.
type File struct {
	Name string `msgpack:"name" json:"name"`
	Help string `msgpack:"help,omitempty" json:"help,omitempty"`
}

// Input is a set of files, or a range, and how the host cuts it into records.
type Input struct {
	Name      string  `msgpack:"name" json:"name"`
	Format    string  `msgpack:"format" json:"format"`
	Delimiter string  `msgpack:"delimiter,omitempty" json:"delimiter,omitempty"` // ends a record
	Separator string  `msgpack:"separator,omitempty" json:"separator,omitempty"` // ends a field
	NoHeader  bool    `msgpack:"no_header,omitempty" json:"no_header,omitempty"` // csv, tsv: columns go by position
	Columns   []Field `msgpack:"columns,omitempty" json:"columns,omitempty"`
	Lines     int64   `msgpack:"lines,omitempty" json:"lines,omitempty"`     // lines: this many in each split
	Length    int     `msgpack:"length,omitempty" json:"length,omitempty"`   // fixed: bytes in a record
	First     int64   `msgpack:"first,omitempty" json:"first,omitempty"`     // range: inclusive
	Last      int64   `msgpack:"last,omitempty" json:"last,omitempty"`       // range: inclusive
	Unsplit   bool    `msgpack:"unsplit,omitempty" json:"unsplit,omitempty"` // one mapper sees all of a file

	Pattern string      `msgpack:"pattern,omitempty" json:"pattern,omitempty"` // pattern: a regular expression whose named groups are the columns
	Where   []Condition `msgpack:"where,omitempty" json:"where,omitempty"`     // the guest gets only the rows that meet them all
}

// Condition is a test of a row. As in SQL, a comparison with a null is neither true nor false.
type Condition struct {
	Op     Op          `msgpack:"op" json:"op"`
	Column string      `msgpack:"column,omitempty" json:"column,omitempty"` // need not be one of Input.Columns
	Values []Value     `msgpack:"values,omitempty" json:"-"`                // dates, times and decimals are tagged
	Of     []Condition `msgpack:"of,omitempty" json:"of,omitempty"`         // for OpAnd, OpOr and OpNot
}

// Op is what a Condition does.
type Op string

// The operators. A comparison takes one value, and OpIn any number.
const (
	OpEq        Op = "="
	OpNotEq     Op = "!="
	OpLess      Op = "<"
	OpLessEq    Op = "<="
	OpGreater   Op = ">"
	OpGreaterEq Op = ">="
	OpIn        Op = "in"
	OpIsNull    Op = "null"
	OpAnd       Op = "and"
	OpOr        Op = "or"
	OpNot       Op = "not"
)

// Formats of inputs and outputs.
const (
	FormatLines        = "lines"
	FormatKeyValue     = "keyvalue"
	FormatFixed        = "fixed"
	FormatWhole        = "whole"
	FormatRaw          = "raw"
	FormatRows         = "rows"
	FormatRange        = "range"
	FormatText         = "text"
	FormatCSV          = "csv"
	FormatTSV          = "tsv"
	FormatJSONL        = "jsonl"
	FormatMsgpack      = "msgpack"
	FormatSequenceFile = "sequencefile"
	FormatParquet      = "parquet"
	FormatAvro         = "avro"
	FormatPattern      = "pattern"
)

// Output describes the records of the job's output, or of a named one.
type Output struct {
	Name   string `msgpack:"name,omitempty" json:"name,omitempty"`
	Format string `msgpack:"format,omitempty" json:"format,omitempty"` // text, if absent
	Lazy   bool   `msgpack:"lazy,omitempty" json:"lazy,omitempty"`     // no file for an empty part
	Key    Field  `msgpack:"key,omitempty" json:"key"`
	Value  Field  `msgpack:"value,omitempty" json:"value"`

	// Columns names the columns of an output whose types are inferred: the key's, then the value's.
	Columns []string `msgpack:"columns,omitempty" json:"columns,omitempty"`
	// PartitionBy names the columns that become Hive-style directories, outermost first.
	PartitionBy []string `msgpack:"partition_by,omitempty" json:"partition_by,omitempty"`
}
