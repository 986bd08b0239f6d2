// Package convert gives a declared type to what a file holds, be it text or a MessagePack value, and
// matches a file's names to columns. A value arrives exactly or is refused. Errors about a value
// read as the rest of a sentence, such as "is out of range".
package convert

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"wasmr/abi"
	"wasmr/abi/logical"
)

// Kind is a column's type, as the readers' hot loops tell types apart. Assembly depends on the order.
type Kind uint8

// The kinds.
const (
	KindNil    Kind = iota // passed over
	KindOther              // no hot loop knows it
	KindString             // takes text as it is
	KindInt                // an int, uint or decimal, of a scale up to MaxScale
	KindFloat              // of 64 bits
)

// MaxScale is the largest power of ten that an int64 holds.
const MaxScale = 18

// Column converts the values of one field. It is not safe for concurrent use.
type Column struct {
	abi.Field
	Kind  Kind
	Inner []Column // of a tuple, list or map
	// Least and Most bound the values of a KindInt column that need no further check.
	Least, Most int64

	Notation Notation
	// Canonical refuses numbers that would not print as they were written, such as 007.
	Canonical bool

	parser    *logical.Parser
	layoutErr error
	members   []member // scratch, as are the next two
	printed   []byte
	rewritten []byte
}

// New returns the column for a field.
func New(f abi.Field) *Column {
	c := &Column{Field: f, Kind: KindOther, Inner: NewAll(f.Fields)}
	c.parser, c.layoutErr = logical.NewParser(f)
	switch {
	case f.Type == abi.TypeNil:
		c.Kind = KindNil
	case f.Numeric:
		c.Kind = KindOther
	case c.IsText() || f.Type == abi.TypeJSON || c.IsOpen():
		c.Kind = KindString
	case f.Type == abi.TypeFloat && (f.Bits == 0 || f.Bits == 64):
		c.Kind = KindFloat
	case f.Type != abi.TypeFloat && c.IsNumber() && uint(f.Scale) <= MaxScale:
		c.Kind = KindInt
		c.Least, c.Most = bounds(f)
	}
	return c
}

// NewAll returns a column for each field.
func NewAll(fields []abi.Field) []Column {
	columns := make([]Column, len(fields))
	for i, f := range fields {
		columns[i] = *New(f)
	}
	return columns
}

func bounds(f abi.Field) (least, most int64) {
	most = math.MaxInt64
	switch {
	case f.Type == abi.TypeDecimal && f.Precision > 0 && f.Precision <= MaxScale:
		most = IntPowers[f.Precision] - 1
	case f.Type == abi.TypeUint && f.Bits > 0 && f.Bits < 64:
		most = 1<<f.Bits - 1
	case f.Bits > 0 && f.Bits < 64:
		most = 1<<(f.Bits-1) - 1
	}
	if f.Type == abi.TypeUint {
		return 0, most
	}
	return -most, most
}

// IsOpen reports whether the column takes a value of any type.
func (c *Column) IsOpen() bool { return logical.IsOpen(c.Type) }

// IsText reports whether the column is a string or bytes.
func (c *Column) IsText() bool { return c.Type == abi.TypeString || c.Type == abi.TypeBytes }

// IsNested reports whether the column is a tuple, list or map.
func (c *Column) IsNested() bool {
	return c.Type == abi.TypeTuple || c.Type == abi.TypeList || c.Type == abi.TypeMap
}

// IsNumber reports whether the column is an int, uint, decimal, float or numeric string.
func (c *Column) IsNumber() bool {
	return c.isWhole() || c.Type == abi.TypeDecimal || c.Type == abi.TypeFloat || c.Numeric
}

func (c *Column) isWhole() bool { return c.Type == abi.TypeInt || c.Type == abi.TypeUint }

// The reasons to refuse a column that has no value.
var (
	ErrNull    = errors.New("is null, and is not optional")
	ErrMissing = errors.New("is missing, and is not optional")
	errEmpty   = errors.New("is empty, and the column is not optional")
)

// AppendAbsent appends what stands for a value that is null or missing, which cause tells apart.
func (c *Column) AppendAbsent(dst []byte, cause error) ([]byte, error) {
	if c.Optional || c.Kind == KindNil || c.IsOpen() && cause == ErrNull {
		return append(dst, abi.NilByte), nil
	}
	return nil, cause
}

// AppendText appends the value that text stands for. A quoted string is a value even if it is empty.
// Its errors do not show the text.
func (c *Column) AppendText(dst, text []byte, quoted bool) ([]byte, error) {
	switch c.Kind {
	case KindNil:
		return append(dst, abi.NilByte), nil
	case KindString:
		if len(text) == 0 && c.Optional && !quoted {
			return append(dst, abi.NilByte), nil
		}
		return abi.AppendString(dst, text), nil
	case KindInt, KindFloat:
		out, done := c.appendPlainNumber(dst, text)
		if done {
			return out, nil
		}
	}
	text = bytes.TrimSpace(text)
	switch {
	case c.layoutErr != nil:
		return nil, fmt.Errorf("cannot be read: %w", c.layoutErr)
	case c.Optional && IsNull(text):
		return append(dst, abi.NilByte), nil
	case len(text) == 0:
		return nil, errEmpty
	case c.IsNumber():
		return c.appendNumber(dst, text)
	case logical.IsCounted(c.Type):
		count, err := c.parser.Int64(text)
		return AppendWideInt(dst, count), err
	}
	return c.parser.Append(dst, text)
}

// AppendShown is AppendText for text that was a value of its own, with errors that show it.
func (c *Column) AppendShown(dst, text []byte) ([]byte, error) {
	dst, err := c.AppendText(dst, text, true)
	if err != nil {
		return nil, fmt.Errorf("%s %w", Show(text), err)
	}
	return dst, nil
}

// IsNull reports whether text is empty, or a word that R, pandas, Excel or Hive writes for a missing number.
func IsNull(text []byte) bool {
	if len(text) > len("null") {
		return false
	}
	for _, word := range []string{"", "null", "na", "n/a", "#n/a", "none", "<na>", "nat", `\N`} {
		if bytes.EqualFold([]byte(word), text) {
			return true
		}
	}
	return false
}

// The first bytes of the integers that AppendWideInt writes.
const (
	Int32Byte = 0xd2
	Int64Byte = 0xd3
)

// AppendWideInt appends v in one of two widths, and not in the shortest, so that neither this code
// nor the guest's mispredicts its branches.
func AppendWideInt(dst []byte, v int64) []byte {
	if v == int64(int32(v)) {
		return binary.BigEndian.AppendUint32(append(dst, Int32Byte), uint32(v))
	}
	return binary.BigEndian.AppendUint64(append(dst, Int64Byte), uint64(v))
}

// Show quotes a user's text for a message.
func Show(text []byte) string {
	const most = 60
	if len(text) > most {
		return fmt.Sprintf("%q...", text[:most])
	}
	return fmt.Sprintf("%q", text)
}
