// Package typed checks emitted values against their declared fields, for the writers of formats
// whose files have a schema.
package typed

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format/table"
)

// ErrNull is the reason to refuse a nil where the file's schema has no room for one.
var ErrNull = errors.New("it has a nil where the plugin declares a value that is not optional")

// IsGroup reports whether a field is a tuple, list or map with declared inner types. One without is stored as text.
func IsGroup(f *abi.Field) bool {
	switch f.Type {
	case abi.TypeTuple:
		return len(f.Fields) > 0
	case abi.TypeList:
		return len(f.Fields) == 1
	}
	return f.Type == abi.TypeMap && len(f.Fields) == 2
}

// Repeats returns how many times a group's value has all of its inner fields.
func Repeats(f *abi.Field, c *table.Cell) (int, error) {
	switch {
	case c.Kind == abi.KindNil:
		return 0, ErrNull
	case f.Type == abi.TypeTuple && c.Kind == abi.KindArray && c.N == uint64(len(f.Fields)):
		return 1, nil
	case f.Type == abi.TypeList && c.Kind == abi.KindArray, f.Type == abi.TypeMap && c.Kind == abi.KindMap:
		return int(c.N), nil
	}
	return 0, table.ErrShape
}

// Value is a value that its field can hold. The field says which part is set.
type Value struct {
	Number abi.Int128 // also a bool
	Float  float64
	Text   []byte // it lasts until the table's next text
}

// Scalar returns the value of a field that is not a group. A value of no declared type is its text.
func Scalar(t *table.Table, f *abi.Field, b []byte, c *table.Cell) (v Value, err error) {
	if c.Kind == abi.KindNil {
		return v, ErrNull
	}
	switch f.Type {
	case abi.TypeNil:
	case abi.TypeBool:
		if c.Kind == abi.KindBool {
			return Value{Number: abi.Int128{Low: c.N}}, nil
		}
	case abi.TypeFloat:
		if c.Kind == abi.KindFloat {
			return checkFloat(f, math.Float64frombits(c.N))
		}
	case abi.TypeInt, abi.TypeUint, abi.TypeDecimal, abi.TypeDate, abi.TypeTime, abi.TypeTimestamp:
		if number, end := abi.ReadInt128(b, c.Start); end != abi.Invalid {
			return checkNumber(f, number)
		}
	default:
		isString := f.Type == abi.TypeString || f.Type == abi.TypeBytes || f.Type == abi.TypeJSON || f.Type == abi.TypeUUID
		if c.Kind == abi.KindString || !isString {
			v.Text, err = t.CellText(f, b, c)
			if err == nil && f.Type != abi.TypeBytes && !utf8.Valid(v.Text) {
				err = table.ErrNotUTF8
			}
			return v, err
		}
	}
	return v, fmt.Errorf("it holds a value of type %s where the plugin declares %s; --format text, csv, jsonl or msgpack can hold it", c.Kind, f.Type)
}

// checkFloat lets a float32 be rounded, as that type's own arithmetic would do, but not overflow.
func checkFloat(f *abi.Field, v float64) (Value, error) {
	if f.Bits == 32 && math.IsInf(float64(float32(v)), 0) != math.IsInf(v, 0) {
		return Value{}, fmt.Errorf("%v %w for the type float32", v, logical.ErrRange)
	}
	return Value{Float: v}, nil
}

func checkNumber(f *abi.Field, v abi.Int128) (Value, error) {
	err := logical.CheckRange(f, v)
	if err != nil {
		return Value{}, fmt.Errorf("%s %w for the type %s", logical.AppendDecimal(nil, v, f.Scale), err, logical.Name(*f))
	}
	return Value{Number: v}, nil
}

// AppendBigEndian appends v in 16 bytes of two's complement.
func AppendBigEndian(dst []byte, v abi.Int128) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(v.High)), v.Low)
}
