package logical

import (
	"cmp"
	"errors"
	"math/bits"
	"strconv"

	"wasmr/abi"
)

// Add returns a+b, and false if that overflows.
func Add(a, b abi.Int128) (abi.Int128, bool) {
	low, carry := bits.Add64(a.Low, b.Low, 0)
	high := a.High + b.High + int64(carry)
	return abi.Int128{High: high, Low: low}, (a.High^high)&(b.High^high) >= 0
}

// Sub returns a-b, and false if that overflows.
func Sub(a, b abi.Int128) (abi.Int128, bool) {
	low, borrow := bits.Sub64(a.Low, b.Low, 0)
	high := a.High - b.High - int64(borrow)
	return abi.Int128{High: high, Low: low}, (a.High^b.High)&(a.High^high) >= 0
}

// Neg returns -v. The smallest Int128, which no decimal reaches, stays as it is.
func Neg(v abi.Int128) abi.Int128 {
	negated, _ := Sub(abi.Int128{}, v)
	return negated
}

// Mul returns a*b, and false if its magnitude needs more than 127 bits.
func Mul(a, b abi.Int128) (abi.Int128, bool) {
	x, y := magnitudeOf(a), magnitudeOf(b)
	if y.high != 0 {
		x, y = y, x
	}
	product, fits := x.times(y.low)
	return product.signed(a.High^b.High < 0), fits && y.high == 0
}

// Compare returns -1, 0 or 1 as a is less than, equal to or greater than b.
func Compare(a, b abi.Int128) int {
	if a.High != b.High {
		return cmp.Compare(a.High, b.High)
	}
	return cmp.Compare(a.Low, b.Low)
}

// CompareDecimals compares two decimals by value, whatever their scales.
func CompareDecimals(a abi.Int128, aScale int, b abi.Int128, bScale int) int {
	if aScale > bScale {
		return -CompareDecimals(b, bScale, a, aScale)
	}
	scaled, err := Rescale(a, aScale, bScale)
	if err != nil { // a is further from zero than any Int128
		return Compare(a, abi.Int128{})
	}
	return Compare(scaled, b)
}

// Rescale returns the decimal v, which has the scale from, at the scale to.
func Rescale(v abi.Int128, from, to int) (abi.Int128, error) {
	m := magnitudeOf(v)
	for from < to && !m.isZero() {
		step := min(to-from, maxPower)
		var fits bool
		m, fits = m.times(powersOfTen[step])
		if !fits {
			return abi.Int128{}, ErrRange
		}
		from += step
	}
	for from > to && !m.isZero() {
		step := min(from-to, maxPower)
		var rest uint64
		m, rest = m.dividedBy(powersOfTen[step])
		if rest != 0 {
			return abi.Int128{}, tooManyPlaces(to)
		}
		from -= step
	}
	return m.signed(v.High < 0), nil
}

func tooManyPlaces(scale int) error {
	if scale == 0 {
		return ErrFraction
	}
	return errors.New("has more decimal places than the " + strconv.Itoa(scale) + " that are declared")
}

// Digits returns how many decimal digits v has. Zero has none.
func Digits(v abi.Int128) int {
	m := magnitudeOf(v)
	digits := 0
	if m.high != 0 {
		m, _ = m.dividedBy(powersOfTen[maxPower])
		digits = maxPower
	}
	atLeast := bits.Len64(m.low) * 1233 >> 12 // 1233/4096 is just under log10(2)
	if m.low >= powersOfTen[atLeast] {
		atLeast++
	}
	return digits + atLeast
}

// DecimalToFloat returns the float64 nearest to a decimal.
func DecimalToFloat(v abi.Int128, scale int) float64 {
	small, fits := v.Int64()
	if fits && small > -1<<53 && small < 1<<53 && scale <= maxPower {
		return float64(small) / float64(powersOfTen[scale]) // both are exact, so this rounds once
	}
	var text [48]byte
	f, _ := strconv.ParseFloat(string(AppendDecimal(text[:0], v, scale)), 64)
	return f
}

// FromBigEndian reads an integer in two's complement, and reports whether an Int128 holds it.
func FromBigEndian(b []byte) (v abi.Int128, fits bool) {
	if len(b) > 0 && b[0] >= 0x80 {
		v = abi.Widen(-1)
	}
	for _, c := range b {
		if v.High<<8>>8 != v.High {
			return abi.Int128{}, false
		}
		v.High = v.High<<8 | int64(v.Low>>56)
		v.Low = v.Low<<8 | uint64(c)
	}
	return v, true
}

// maxPower is the largest power of ten that a uint64 holds.
const maxPower = 19

var powersOfTen = [maxPower + 1]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// A magnitude is an Int128 without its sign.
type magnitude struct{ high, low uint64 }

func magnitudeOf(v abi.Int128) magnitude {
	if v.High < 0 {
		v = Neg(v)
	}
	return magnitude{uint64(v.High), v.Low}
}

func (m magnitude) isZero() bool { return m.high|m.low == 0 }

func (m magnitude) signed(negative bool) abi.Int128 {
	v := abi.Int128{High: int64(m.high), Low: m.low}
	if negative {
		return Neg(v)
	}
	return v
}

// times returns m*n, and whether 127 bits hold it.
func (m magnitude) times(n uint64) (magnitude, bool) {
	carry, low := bits.Mul64(m.low, n)
	lost, high := bits.Mul64(m.high, n)
	high, carry = bits.Add64(high, carry, 0)
	return magnitude{high, low}, lost|carry|high>>63 == 0
}

func (m magnitude) dividedBy(n uint64) (quotient magnitude, rest uint64) {
	quotient.high, rest = m.high/n, m.high%n
	quotient.low, rest = bits.Div64(rest, m.low, n)
	return quotient, rest
}
