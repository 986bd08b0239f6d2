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
}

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
}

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
)

// Type is the type of a column, parameter, key or value.
type Type string

// The types.
const (
	TypeString  Type = "string"
	TypeBytes   Type = "bytes" // a string that is not meant as text
	TypeInt     Type = "int"
	TypeFloat   Type = "float"
	TypeBool    Type = "bool"
	TypeDecimal Type = "decimal" // input only: an int, the number times 10^Scale
	TypeNil     Type = "nil"     // always nil; as a column, one that is passed over
	TypeTuple   Type = "tuple"   // an array of Fields
	TypeList    Type = "list"    // an array of any number of Fields[0]
	TypeAny     Type = "any"
)

// Field gives a name and a type to a position in an array.
type Field struct {
	Name     string  `msgpack:"name,omitempty" json:"name,omitempty"`
	Type     Type    `msgpack:"type,omitempty" json:"type,omitempty"`         // any, if absent
	Optional bool    `msgpack:"optional,omitempty" json:"optional,omitempty"` // may be nil
	Scale    int     `msgpack:"scale,omitempty" json:"scale,omitempty"`
	Fields   []Field `msgpack:"fields,omitempty" json:"fields,omitempty"`
}

// Output describes the records of the job's output, or of a named one.
type Output struct {
	Name   string `msgpack:"name,omitempty" json:"name,omitempty"`
	Format string `msgpack:"format,omitempty" json:"format,omitempty"` // text, if absent
	Lazy   bool   `msgpack:"lazy,omitempty" json:"lazy,omitempty"`     // no file for an empty part
	Key    Field  `msgpack:"key,omitempty" json:"key"`
	Value  Field  `msgpack:"value,omitempty" json:"value"`
}

// Stage is one round of map, shuffle and reduce.
type Stage struct {
	Name       string   `msgpack:"name" json:"name"`
	Sources    []Source `msgpack:"sources" json:"sources"`
	Shuffle    *Shuffle `msgpack:"shuffle,omitempty" json:"shuffle,omitempty"`       // absent if map-only
	Broadcasts []string `msgpack:"broadcasts,omitempty" json:"broadcasts,omitempty"` // earlier stages, read whole
	Repeat     *Repeat  `msgpack:"repeat,omitempty" json:"repeat,omitempty"`
}

// Source is an input or an earlier stage that a stage maps.
type Source struct {
	Input    string `msgpack:"input,omitempty" json:"input,omitempty"`
	Stage    string `msgpack:"stage,omitempty" json:"stage,omitempty"`
	Identity bool   `msgpack:"identity,omitempty" json:"identity,omitempty"` // no guest mapper
}

// Shuffle says how map output is combined, partitioned, ordered and reduced.
type Shuffle struct {
	Descending  []bool  `msgpack:"descending,omitempty" json:"descending,omitempty"`   // per key field
	Group       int     `msgpack:"group,omitempty" json:"group,omitempty"`             // leading key fields; 0 is all
	Fold        []Fold  `msgpack:"fold,omitempty" json:"fold,omitempty"`               // one, or one per value field
	Combiner    bool    `msgpack:"combiner,omitempty" json:"combiner,omitempty"`       // the guest has one
	Reducer     bool    `msgpack:"reducer,omitempty" json:"reducer,omitempty"`         // the guest has one
	Partitioner string  `msgpack:"partitioner,omitempty" json:"partitioner,omitempty"` // hash, if absent
	Boundaries  []Value `msgpack:"boundaries,omitempty" json:"-"`                      // range: sampled, if absent
	Reducers    int     `msgpack:"reducers,omitempty" json:"reducers,omitempty"`       // 0 leaves it to the host
}

// Partitioners.
const (
	PartitionHash  = "hash"
	PartitionRange = "range"
	PartitionGuest = "guest"
)

// Fold is a way to make one value of two, which the host runs itself.
type Fold string

// The folds.
const (
	FoldSum   Fold = "sum"
	FoldMin   Fold = "min"
	FoldMax   Fold = "max"
	FoldFirst Fold = "first"
	FoldLast  Fold = "last"
)

// Repeat runs a stage again, with its last output in place of its first source, until a round
// leaves the counter at zero or Max rounds have run.
type Repeat struct {
	Max     int    `msgpack:"max" json:"max"`
	Group   string `msgpack:"group,omitempty" json:"group,omitempty"`
	Counter string `msgpack:"counter,omitempty" json:"counter,omitempty"` // absent: always Max rounds
}
