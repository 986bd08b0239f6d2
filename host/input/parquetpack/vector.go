package parquetpack

import (
	"github.com/parquet-go/parquet-go"

	"wasmr/abi"
)

// A block ends at this many rows, or once its nested columns have this many bytes.
const (
	blockRows  = 1024
	blockBytes = 256 << 10
)

// Values is MessagePack values end to end.
type Values struct {
	Data   []byte
	Bounds []int // value i is Data[Bounds[i]:Bounds[i+1]]
}

// Reset leaves no values.
func (v *Values) Reset() { v.Data, v.Bounds = v.Data[:0], append(v.Bounds[:0], 0) }

// Add takes Data with one more value appended.
func (v *Values) Add(data []byte) { v.Data, v.Bounds = data, append(v.Bounds, len(data)) }

// Len returns the number of values.
func (v *Values) Len() int { return len(v.Bounds) - 1 }

// At returns value i.
func (v *Values) At(i int) []byte { return v.Data[v.Bounds[i]:v.Bounds[i+1]] }

// Vector is one column of a block of rows. Rows may share a value, and some values may have no row.
type Vector struct {
	Values  Values
	Indexes []int32 // for each row, into Values
	Changed bool    // whether Values differs from the block before, as a dictionary seldom does
	Final   bool    // see Column.Kind. The last value is a nil, and no other is.
	spread  []int32
	convert converter
}

// Original returns a row's value as a vector that is not Final would hold it.
func (v *Vector) Original(row int) []byte {
	value := v.Values.At(int(v.Indexes[row]))
	if n, end := abi.ReadInt(value, 0); v.Final && end != abi.Invalid {
		return v.convert(nil, new(parquet.Int64Value(n)))
	}
	return value
}

var zeros [blockRows]int32

// Constant returns a vector that has value in every row of any block.
func Constant(value []byte) Vector {
	return Vector{Values: Values{value, []int{0, len(value)}}, Indexes: zeros[:], Changed: true}
}

var counting = func() (numbers [blockRows]int32) {
	for i := range numbers {
		numbers[i] = int32(i)
	}
	return numbers
}()
