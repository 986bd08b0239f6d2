package input

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unsafe"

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
	kind  kind
	field int // its place in a row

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

// powers of ten that a float64 holds exactly.
var powers = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

var (
	errEmpty     = errors.New("is empty, and the column is not optional")
	errNotNumber = errors.New("is not a number")
	errFraction  = errors.New("is not a whole number")
	errRange     = errors.New("is out of range")
)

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
	return slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, view(text)) })
}

func isNull(text []byte) bool { return findWord(text, "null", "na", "n/a", "#n/a", "none", `\N`) >= 0 }

func appendBool(dst, text []byte) ([]byte, error) {
	i := findWord(text, "false", "true", "0", "1", "f", "t", "no", "yes", "n", "y")
	if i < 0 {
		return nil, errors.New("is neither true nor false")
	}
	return abi.AppendBool(dst, i%2 == 1), nil
}

// view is text as a string, for a callee that does not keep it.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// appendWideInt writes v as the bulk loops do.
func appendWideInt(dst []byte, v int64) []byte {
	if v == int64(int32(v)) {
		return binary.BigEndian.AppendUint32(append(dst, int32Byte), uint32(v))
	}
	return binary.BigEndian.AppendUint64(append(dst, int64Byte), uint64(v))
}

// plainNumber parses up to 18 characters of the form -12.5, and gives the digits as one number
// and how many follow the point. The sign is 0 for any other text.
func plainNumber(text []byte) (v int64, places int, sign int64) {
	if len(text) == 0 || len(text) > 18 || text[len(text)-1]-'0' > 9 {
		return 0, 0, 0
	}
	if sign = 1; text[0] == '-' {
		sign, text = -1, text[1:]
	}
	for i, c := range text {
		if c-'0' <= 9 {
			v = v*10 + int64(c-'0')
		} else if c == '.' && places == 0 {
			places = len(text) - 1 - i
		} else {
			return 0, 0, 0
		}
	}
	return v, places, sign
}

func parseFloat(text []byte) (float64, error) {
	v, err := strconv.ParseFloat(view(text), 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, errRange
	case err != nil || len(text) > 1 && bytes.IndexByte(text, '_') >= 0:
		return 0, errNotNumber
	}
	return v, nil
}

// parseDecimal returns a number times 10^scale, which must be whole: nothing is rounded.
func parseDecimal(text []byte, scale int) (int64, error) {
	negative := text[0] == '-'
	if negative || text[0] == '+' {
		text = text[1:]
	}
	// The number is v times 10^(zeros+shift). Zeros are held back, so that any number may trail.
	var v uint64
	zeros, shift, digits, afterPoint, overflow := 0, scale, 0, false, false
	timesTen := func(count int) {
		for ; count > 0 && v != 0 && !overflow; count-- {
			var high uint64
			high, v = bits.Mul64(v, 10)
			overflow = high != 0 || v > 1<<63
		}
	}
	for i, c := range text {
		if c|0x20 == 'e' {
			exponent, err := strconv.ParseInt(view(text[i+1:]), 10, 16)
			if err != nil {
				return 0, errNotNumber
			}
			shift += int(exponent)
			break
		}
		switch {
		case c == '.' && !afterPoint:
			afterPoint = true
			continue
		case c-'0' > 9:
			return 0, errNotNumber
		case c == '0':
			zeros++
		default:
			timesTen(zeros + 1)
			v, zeros = v+uint64(c-'0'), 0
		}
		if digits++; afterPoint {
			shift--
		}
	}
	timesTen(zeros + shift)
	switch {
	case digits == 0:
		return 0, errNotNumber
	case (v != 0 || overflow) && zeros+shift < 0 && scale == 0:
		return 0, errFraction
	case (v != 0 || overflow) && zeros+shift < 0:
		return 0, fmt.Errorf("has more decimal places than the %d that the plugin reads", scale)
	case overflow || v > 1<<63 || v > math.MaxInt64 && !negative:
		return 0, errRange
	case negative:
		return -int64(v), nil
	}
	return int64(v), nil
}

// foldName is a column's name without the differences that people do not mean: case, spacing and
// the marks that join words.
func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' || r == '\ufeff' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// findName returns the index of the name that is want, or else of the one that folds to it, or -1.
func findName(names []string, want string) (int, error) {
	for _, fold := range []func(string) string{strings.TrimSpace, foldName} {
		found, folded := -1, fold(want)
		for i, name := range names {
			if fold(name) != folded {
				continue
			}
			if found >= 0 {
				return -1, fmt.Errorf("columns %d and %d are both named %q: rename one", found+1, i+1, want)
			}
			found = i
		}
		if found >= 0 {
			return found, nil
		}
	}
	return -1, nil
}
