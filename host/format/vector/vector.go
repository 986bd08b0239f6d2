// Package vector holds the values of one column for a batch of rows, gives them the type that a
// plugin declares, and encodes them for a guest.
package vector

import (
	"math"
	"sync"
	"sync/atomic"

	"wasmr/abi"
)

// MaxRows is the most rows that a batch has. A few columns of so many rows stay in the processor's cache.
const MaxRows = 4096

// Kind says where Entries keeps its values, and how they are read.
type Kind uint8

// The kinds. The first four are kept in Fixed, and the others in Data.
const (
	Ints Kind = iota // also dates, times and the decimals that an int64 holds
	Uints
	Floats  // the bits of a float64
	Bools   // 0 or 1
	Strings // their bytes
	Values  // each a whole MessagePack value, as the column's type has it travel
)

// Entries is a list of values of one kind. It may point into a reader's buffers.
type Entries struct {
	Kind  Kind
	Fixed []uint64
	// Entry i is Data[Starts[i]:Ends[i]]. Entries need not touch, so they can stay where they were read.
	Data         []byte
	Starts, Ends []uint32
	// Dictionary, unless it is 0, names entries that serve many batches. What was worked out from
	// them holds for as long as the name stays the same.
	Dictionary uint64
}

var dictionaries atomic.Uint64

// NewDictionary returns a name for Entries.Dictionary that has not been used.
func NewDictionary() uint64 { return dictionaries.Add(1) }

// IsFixed reports whether the values are in Fixed.
func (e *Entries) IsFixed() bool { return e.Kind < Strings }

// Len returns the number of entries.
func (e *Entries) Len() int {
	if e.IsFixed() {
		return len(e.Fixed)
	}
	return len(e.Ends)
}

// Bytes returns an entry that is in Data.
func (e *Entries) Bytes(i uint32) []byte { return e.Data[e.Starts[i]:e.Ends[i]] }

// Reset leaves no entries, and keeps the memory. It is only for Entries that own theirs.
func (e *Entries) Reset(kind Kind) {
	*e = Entries{Kind: kind, Fixed: e.Fixed[:0], Data: e.Data[:0], Starts: e.Starts[:0], Ends: e.Ends[:0]}
}

// Add takes data, which is Data with one more entry appended.
func (e *Entries) Add(data []byte) {
	e.Starts = append(e.Starts, uint32(len(e.Data)))
	e.Ends = append(e.Ends, uint32(len(data)))
	e.Data = data
}

// AppendValue appends an entry as MessagePack.
func (e *Entries) AppendValue(dst []byte, i uint32) []byte {
	switch e.Kind {
	case Ints:
		return abi.AppendInt(dst, int64(e.Fixed[i]))
	case Uints:
		return abi.AppendUint(dst, e.Fixed[i])
	case Floats:
		return abi.AppendFloat(dst, math.Float64frombits(e.Fixed[i]))
	case Bools:
		return abi.AppendBool(dst, e.Fixed[i] != 0)
	case Strings:
		return abi.AppendString(dst, e.Bytes(i))
	}
	return append(dst, e.Bytes(i)...)
}

// Vector has a value or a null for each row of a batch.
//
// Every row has a code that is in range, and so there is always an entry, even if all rows are null.
// The code of a null row means nothing.
type Vector struct {
	*Entries
	Codes []uint32 // each row's entry; nil if row i has entry i
	Nulls []byte   // 1 for each row that is null, and otherwise 0; nil if none is
}

// Code returns the entry of a row.
func (v *Vector) Code(row uint32) uint32 {
	if v.Codes == nil {
		return row
	}
	return v.Codes[row]
}

// IsNull reports whether a row is null.
func (v *Vector) IsNull(row uint32) bool { return v.Nulls != nil && v.Nulls[row] != 0 }

// AppendRow appends a row's value as MessagePack.
func (v *Vector) AppendRow(dst []byte, row uint32) []byte {
	if v.IsNull(row) {
		return append(dst, abi.NilByte)
	}
	return v.AppendValue(dst, v.Code(row))
}

var zeros [MaxRows]uint32

// Constant returns a vector that has one MessagePack value in every row of any batch.
func Constant(value []byte) *Vector {
	v := &Vector{Entries: &Entries{Kind: Values, Dictionary: NewDictionary()}, Codes: zeros[:]}
	head, body := abi.ReadHead(value, 0)
	switch head.Kind {
	case abi.KindInt:
		v.Kind, v.Fixed = Ints, []uint64{head.N}
	case abi.KindString:
		v.Kind = Strings
		v.Add(value[body:])
	case abi.KindNil:
		v.Nulls = make([]byte, MaxRows)
		for i := range v.Nulls {
			v.Nulls[i] = 1
		}
		fallthrough
	default:
		v.Add(value)
	}
	return v
}

// Null returns a vector whose rows are all null. It is shared, and must not be changed.
var Null = sync.OnceValue(func() *Vector { return Constant([]byte{abi.NilByte}) })
