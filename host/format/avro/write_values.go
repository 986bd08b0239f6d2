package avro

import (
	"encoding/binary"
	"fmt"
	"math"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format/table"
	"wasmr/host/format/typed"
)

// encoder checks rows, and turns them into Avro's encoding.
type encoder struct{ table *table.Table }

func (e *encoder) appendRow(dst, b []byte) (_ []byte, err error) {
	start := len(dst)
	dst = append(dst, make([]byte, sizeSize)...)
	for i := range e.table.Columns {
		f := &e.table.Columns[i]
		if dst, err = e.appendValue(dst, f, b, &e.table.Cells[i]); err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
	}
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-sizeSize))
	return dst, nil
}

func (e *encoder) appendValue(dst []byte, f *abi.Field, b []byte, c *table.Cell) ([]byte, error) {
	switch {
	case c.Kind == abi.KindNil && f.Type == abi.TypeNil:
		return dst, nil
	case c.Kind == abi.KindNil && isUnion(f):
		return binary.AppendVarint(dst, 0), nil
	case isUnion(f):
		dst = binary.AppendVarint(dst, 1)
	}
	if typed.IsGroup(f) {
		return e.appendGroup(dst, f, b, c)
	}
	v, err := typed.Scalar(e.table, f, b, c)
	switch {
	case err != nil:
		return nil, err
	case f.Type == abi.TypeBool:
		return append(dst, byte(v.Number.Low)), nil
	case f.Type == abi.TypeFloat && isFloat32(f):
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(v.Float))), nil
	case f.Type == abi.TypeFloat:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Float)), nil
	case isDecimal(f):
		return appendDecimal(dst, v.Number), nil
	case f.Type == abi.TypeInt || f.Type == abi.TypeUint || logical.IsCounted(f.Type):
		return binary.AppendVarint(dst, int64(v.Number.Low)), nil
	}
	return appendBytes(dst, v.Text), nil
}

func appendBytes(dst, value []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(value))), value...)
}

// appendDecimal appends the shortest two's complement.
func appendDecimal(dst []byte, v abi.Int128) []byte {
	var room [16]byte
	digits := typed.AppendBigEndian(room[:0], v)
	for len(digits) > 1 && digits[0] == byte(int8(digits[1])>>7) {
		digits = digits[1:]
	}
	return appendBytes(dst, digits)
}

// appendGroup writes an array or a map as one block, and then the empty block that ends it.
func (e *encoder) appendGroup(dst []byte, f *abi.Field, b []byte, c *table.Cell) (_ []byte, err error) {
	repeats, err := typed.Repeats(f, c)
	if err != nil {
		return nil, err
	}
	if f.Type != abi.TypeTuple && repeats > 0 {
		dst = binary.AppendVarint(dst, int64(repeats))
	}
	member := table.Cell{End: c.Body}
	for range repeats {
		for i := range f.Fields {
			member.Read(b, member.End)
			if dst, err = e.appendValue(dst, &f.Fields[i], b, &member); err != nil {
				return nil, err
			}
		}
	}
	if f.Type != abi.TypeTuple {
		dst = binary.AppendVarint(dst, 0)
	}
	return dst, nil
}
