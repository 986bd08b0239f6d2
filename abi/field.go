package abi

// Type is the logical type of a column, parameter, key or value.
type Type string

// The types. Where a Field declares a date, time or decimal, it travels as a plain integer.
// Under TypeAny and TypeInferred it travels as a tagged value, which names its own type.
const (
	TypeString  Type = "string"
	TypeBytes   Type = "bytes" // a string that is not meant as text
	TypeInt     Type = "int"
	TypeFloat   Type = "float"
	TypeBool    Type = "bool"
	TypeDecimal Type = "decimal" // the number times 10^Scale; a wide integer if 64 bits cannot hold it
	TypeNil     Type = "nil"     // always nil; as a column, one that is passed over
	TypeTuple   Type = "tuple"   // an array of Fields
	TypeList    Type = "list"    // an array of any number of Fields[0]
	TypeAny     Type = "any"

	TypeUint      Type = "uint"
	TypeDate      Type = "date"      // days since 1970-01-01
	TypeTimestamp Type = "timestamp" // Units since 1970-01-01 00:00, in UTC unless it is Local
	TypeTime      Type = "time"      // Units since midnight
	TypeMap       Type = "map"       // a map from Fields[0] to Fields[1]
	TypeUUID      Type = "uuid"      // a string of 36 characters, in lower case
	TypeJSON      Type = "json"      // a string that holds JSON

	// TypeRow is a tuple of all the columns of Field.Input. Planning replaces it with that tuple,
	// and the guest finds the columns in Task.Columns.
	TypeRow Type = "row"
	// TypeInferred is for languages with no declared types. The host finds the type from the values,
	// and orders, groups and folds numbers by value.
	TypeInferred Type = "inferred"
)

// Unit is what a timestamp or a time of day counts.
type Unit string

// The units.
const (
	Milliseconds Unit = "ms"
	Microseconds Unit = "" // the default
	Nanoseconds  Unit = "ns"
)

// PerSecond returns how many of the unit make a second.
func (u Unit) PerSecond() int64 {
	switch u {
	case Milliseconds:
		return 1e3
	case Nanoseconds:
		return 1e9
	}
	return 1e6
}

// MaxPrecision is the most digits that a decimal may have.
const MaxPrecision = 38

// Field gives a name and a type to a position in an array.
type Field struct {
	Name     string  `msgpack:"name,omitempty" json:"name,omitempty"`
	Type     Type    `msgpack:"type,omitempty" json:"type,omitempty"`         // any, if absent
	Optional bool    `msgpack:"optional,omitempty" json:"optional,omitempty"` // may be nil
	Fields   []Field `msgpack:"fields,omitempty" json:"fields,omitempty"`

	Bits      int    `msgpack:"bits,omitempty" json:"bits,omitempty"`           // int, uint, float: the width in typed files; 0 is 64
	Scale     int    `msgpack:"scale,omitempty" json:"scale,omitempty"`         // decimal: digits after the point
	Precision int    `msgpack:"precision,omitempty" json:"precision,omitempty"` // decimal: digits in all; 0 is whatever an int64 holds
	Unit      Unit   `msgpack:"unit,omitempty" json:"unit,omitempty"`           // timestamp, time
	Local     bool   `msgpack:"local,omitempty" json:"local,omitempty"`         // timestamp: a wall clock's reading, with no zone
	Layout    string `msgpack:"layout,omitempty" json:"layout,omitempty"`       // date, timestamp, time: how input text spells it, as for strptime
	Numeric   bool   `msgpack:"numeric,omitempty" json:"numeric,omitempty"`     // string: a number, which arrives with a point and no grouping
	Input     string `msgpack:"input,omitempty" json:"input,omitempty"`         // row: the input whose columns it has
}

// ReadsRows reports whether the input's records are whatever columns its files have.
func (in *Input) ReadsRows() bool { return len(in.Columns) == 1 && in.Columns[0].Type == TypeRow }
