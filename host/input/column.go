package input

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"wasmr/abi"
)

// kind is a column's type, as the hot loops tell them apart.
type kind uint8

const (
	kindNil kind = iota
	kindBool
	kindString
	kindInt // a decimal too
	kindFloat
)

// column turns text into one value of a record.
type column struct {
	abi.Field
	kind      kind
	takesText bool // and not any value, a tuple or a list
	field     int  // its place in a row

	folded  string   // its name
	inner   []column // of a tuple or list
	members members

	notation          notation
	digits, rewritten []byte // scratch
}

func newColumns(fields []abi.Field) []column {
	columns := make([]column, len(fields))
	for i, f := range fields {
		columns[i] = newColumn(f)
		columns[i].field = i
	}
	return columns
}

func newColumn(f abi.Field) column {
	c := column{Field: f, kind: kindString, folded: foldName(f.Name), inner: newColumns(f.Fields)}
	switch f.Type {
	case abi.TypeNil:
		c.kind = kindNil
	case abi.TypeString, abi.TypeBytes:
		c.takesText = true
	case abi.TypeBool:
		c.kind = kindBool
	case abi.TypeInt, abi.TypeDecimal:
		c.kind = kindInt
	case abi.TypeFloat:
		c.kind = kindFloat
	}
	if f.Type != abi.TypeDecimal {
		c.Scale = 0
	}
	return c
}

var errEmpty = errors.New("is empty, and the column is not optional")

// appendText appends the value that text stands for. An error completes a sentence about the text.
// A quoted string is a value even if it is empty.
func (c *column) appendText(dst, text []byte, quoted bool) ([]byte, error) {
	switch c.kind {
	case kindNil:
		return append(dst, abi.NilByte), nil
	case kindString:
		if len(text) == 0 && c.Optional && !quoted {
			return append(dst, abi.NilByte), nil
		}
		return abi.AppendString(dst, text), nil
	case kindInt:
		if v, places, sign := plainNumber(text); sign != 0 && places <= c.Scale && (places == 0 || !c.doubtsPoint()) && len(text)+c.Scale-places <= 18 {
			return appendWideInt(dst, sign*v*int64(powers[c.Scale-places])), nil
		}
	case kindFloat:
		// Both numbers are exact as floats, so the one rounding is the right one.
		if v, places, sign := plainNumber(text); sign != 0 && v < 1<<53 && (places == 0 || !c.doubtsPoint()) {
			return abi.AppendFloat(dst, float64(sign)*float64(v)/powers[places]), nil
		}
	}
	if text = bytes.TrimSpace(text); len(text) == 0 {
		if c.Optional {
			return append(dst, abi.NilByte), nil
		}
		return nil, errEmpty
	}
	if c.Optional && isNull(text) {
		return append(dst, abi.NilByte), nil
	}
	if c.kind == kindBool {
		return appendBool(dst, text)
	}
	return c.appendNumber(dst, text)
}

func findWord(text []byte, words ...string) int {
	return slices.IndexFunc(words, func(word string) bool { return bytes.EqualFold([]byte(word), text) })
}

func isNull(text []byte) bool { return findWord(text, "null", "na", "n/a", "#n/a", "none", `\N`) >= 0 }

func appendBool(dst, text []byte) ([]byte, error) {
	i := findWord(text, "false", "true", "0", "1", "f", "t", "no", "yes", "n", "y")
	if i < 0 {
		return nil, errors.New("is neither true nor false")
	}
	return abi.AppendBool(dst, i%2 == 1), nil
}

// appendWideInt writes v as the bulk loops do.
func appendWideInt(dst []byte, v int64) []byte {
	if v == int64(int32(v)) {
		return binary.BigEndian.AppendUint32(append(dst, int32Byte), uint32(v))
	}
	return binary.BigEndian.AppendUint64(append(dst, int64Byte), uint64(v))
}
