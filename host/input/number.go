package input

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"
)

// powers of ten that a float64 holds exactly.
var powers = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

var (
	errNotNumber = errors.New("is not a number")
	errFraction  = errors.New("is not a whole number")
	errRange     = errors.New("is out of range")
)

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
	v, err := strconv.ParseFloat(string(text), 64)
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
			exponent, err := strconv.ParseInt(string(text[i+1:]), 10, 16)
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
