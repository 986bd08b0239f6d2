package convert

import (
	"bytes"
	"errors"
	"math"
	"strconv"

	"wasmr/abi"
	"wasmr/abi/logical"
)

// Powers of ten. A float64 holds each exactly.
var (
	IntPowers   = [MaxScale + 1]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}
	FloatPowers = [MaxScale + 1]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}
)

// plainNumber parses up to 18 characters of the form -12.5, and gives the digits as one number
// and how many follow the point. The sign is 0 for any other text.
func plainNumber(text []byte) (digits int64, places int, sign int64) {
	if len(text) == 0 || len(text) > MaxScale || !isDigit(text[len(text)-1]) {
		return 0, 0, 0
	}
	sign = 1
	if text[0] == '-' {
		sign, text = -1, text[1:]
	}
	for i, c := range text {
		switch {
		case isDigit(c):
			digits = digits*10 + int64(c-'0')
		case c == '.' && places == 0:
			places = len(text) - 1 - i
		default:
			return 0, 0, 0
		}
	}
	return digits, places, sign
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// appendPlainNumber is the quick way for a KindInt or KindFloat column, and leaves all refusals to appendNumber.
func (c *Column) appendPlainNumber(dst, text []byte) (_ []byte, done bool) {
	digits, places, sign := plainNumber(text)
	switch {
	case sign == 0 || places > 0 && c.MayMisreadPoint() || c.Canonical && !IsCanonical(text):
		return dst, false
	case c.Kind == KindFloat && digits < 1<<53:
		// Both numbers are exact as floats, so the one rounding is the right one.
		return abi.AppendFloat(dst, float64(sign)*float64(digits)/FloatPowers[places]), true
	case c.Kind == KindFloat || places > c.Scale || len(text)+c.Scale-places > MaxScale:
		return dst, false
	}
	v := sign * digits * IntPowers[c.Scale-places]
	if v < c.Least || v > c.Most {
		return dst, false
	}
	return AppendWideInt(dst, v), true
}

// IsCanonical reports whether a number has no plus sign and no needless leading zero.
func IsCanonical(number []byte) bool {
	number = bytes.TrimPrefix(number, []byte("-"))
	return len(number) < 2 || number[0] != '+' && (number[0] != '0' || number[1] == '.' || number[1] == ',')
}

var errNotCanonical = errors.New("would lose its first character as a number, which the rows above it are: declare the input's columns")

// appendNumber appends a number that is not empty, in the column's notation.
func (c *Column) appendNumber(dst, text []byte) ([]byte, error) {
	if c.Canonical && !IsCanonical(text) {
		return nil, errNotCanonical
	}
	rest, hasMinusSign := bytes.CutPrefix(text, []byte("\u2212"))
	if hasMinusSign {
		text = append([]byte("-"), rest...)
	}
	text, err := c.toPlain(text)
	if err != nil {
		return nil, err
	}
	if c.Numeric {
		return abi.AppendString(dst, text), nil
	}
	if c.Type == abi.TypeFloat {
		v, err := parseFloat(text, c.Bits)
		return abi.AppendFloat(dst, v), err
	}
	v, err := c.parser.Int128(fromHex(text))
	small, fits := v.Int64()
	if fits {
		return AppendWideInt(dst, small), err
	}
	return abi.AppendInt128(dst, v), err
}

// fromHex turns 0x1f into 31, and leaves other text as it is.
func fromHex(text []byte) []byte {
	if len(text) < 3 || text[0] != '0' || text[1]|0x20 != 'x' {
		return text
	}
	v, err := strconv.ParseUint(string(text[2:]), 16, 64)
	if err != nil {
		return text
	}
	return strconv.AppendUint(nil, v, 10)
}

// parseFloat also takes NaN as awk and C print it: with a sign, or as -nan(ind).
func parseFloat(text []byte, size int) (float64, error) {
	v, err := logical.ParseFloat(fromHex(text), size)
	if err == nil {
		return v, nil
	}
	if text[0] == '-' || text[0] == '+' {
		text = text[1:]
	}
	word, detail, hasDetail := bytes.Cut(text, []byte("("))
	if bytes.EqualFold(word, []byte("nan")) && (!hasDetail || bytes.HasSuffix(detail, []byte(")"))) {
		return math.NaN(), nil
	}
	return 0, err
}
