// Package decimal is exact arithmetic on numbers of up to 38 digits. It does without math/big, which
// would add to the start-up time of every plugin.
//
// An operation whose result needs more digits reports false.
package decimal

import (
	"strings"

	"wasmr/abi"
)

// Number is digits / 10^scale. Zero is never negative.
type Number struct {
	digits   uint128
	scale    uint8
	negative bool
}

func newNumber(digits uint128, scale int, negative bool) (Number, bool) {
	fits := digits.less(pow10(abi.MaxPrecision)) && scale >= 0 && scale <= abi.MaxPrecision
	return Number{digits, uint8(scale), negative && !digits.isZero()}, fits
}

// New returns unscaled / 10^scale.
func New(unscaled abi.Int128, scale int) (Number, bool) {
	digits := uint128{uint64(unscaled.High), unscaled.Low}
	if unscaled.High < 0 {
		digits = uint128{}.sub(digits)
	}
	return newNumber(digits, scale, unscaled.High < 0)
}

// Parse reads an optional sign, and digits with at most one point among them.
func Parse(text string) (Number, bool) {
	text, negative := strings.CutPrefix(text, "-")
	if !negative {
		text = strings.TrimPrefix(text, "+")
	}
	whole, fraction, _ := strings.Cut(text, ".")
	var digits uint128
	for _, c := range []byte(whole + fraction) {
		if c < '0' || c > '9' || !digits.less(pow10(abi.MaxPrecision-1)) {
			return Number{}, false
		}
		digits, _ = digits.mul(pow10(1))
		digits = digits.add(uint128{low: uint64(c - '0')})
	}
	n, fits := newNumber(digits, len(fraction), negative)
	return n, fits && whole+fraction != ""
}

// Unscaled returns n times 10^Scale.
func (n Number) Unscaled() abi.Int128 {
	digits := n.digits
	if n.negative {
		digits = uint128{}.sub(digits)
	}
	return abi.Int128{High: int64(digits.high), Low: digits.low}
}

// Scale returns the count of digits after the point.
func (n Number) Scale() int { return int(n.scale) }

// Fits reports whether n has at most this many digits.
func (n Number) Fits(precision int) bool { return n.digits.less(pow10(precision)) }

// Sign returns -1, 0 or 1.
func (n Number) Sign() int {
	switch {
	case n.negative:
		return -1
	case n.digits.isZero():
		return 0
	}
	return 1
}

// Neg returns -n.
func (n Number) Neg() Number {
	n.negative = n.Sign() > 0
	return n
}

// Rescale returns the same number with another scale. It reports false if that would drop a digit.
func (n Number) Rescale(scale int) (Number, bool) {
	switch {
	case scale == n.Scale():
		return n, true
	case scale < 0 || scale > abi.MaxPrecision:
		return Number{}, false
	case scale < n.Scale():
		digits, dropped := n.digits.div(pow10(n.Scale() - scale))
		return Number{digits, uint8(scale), n.negative}, dropped.isZero()
	}
	digits, ok := n.digits.mul(pow10(scale - n.Scale()))
	n, fits := newNumber(digits, scale, n.negative)
	return n, ok && fits
}

// Add returns n + m, with the larger of their scales.
func (n Number) Add(m Number) (Number, bool) {
	scale := max(n.Scale(), m.Scale())
	n, okN := n.Rescale(scale)
	m, okM := m.Rescale(scale)
	if n.digits.less(m.digits) {
		n, m = m, n
	}
	digits := n.digits.add(m.digits)
	if n.negative != m.negative {
		digits = n.digits.sub(m.digits)
	}
	sum, fits := newNumber(digits, scale, n.negative)
	return sum, okN && okM && fits
}

// Mul returns n × m, with the sum of their scales.
func (n Number) Mul(m Number) (Number, bool) {
	digits, ok := n.digits.mul(m.digits)
	product, fits := newNumber(digits, n.Scale()+m.Scale(), n.negative != m.negative)
	return product, ok && fits
}

// Div returns n / m at a scale, with halves rounded away from zero. m must not be zero.
func (n Number) Div(m Number, scale int) (Number, bool) {
	if scale < 0 || scale > abi.MaxPrecision {
		return Number{}, false
	}
	quotient, remainder := n.digits.div(m.digits)
	shift := scale + m.Scale() - n.Scale()
	for range shift {
		if !quotient.less(pow10(abi.MaxPrecision - 1)) {
			return Number{}, false
		}
		quotient, remainder = nextDigit(quotient, remainder, m.digits)
	}
	unit := m.digits // what the remainder is a fraction of
	if shift < 0 {
		unit = pow10(-shift)
		quotient, remainder = quotient.div(unit)
	}
	if !remainder.add(remainder).less(unit) {
		quotient = quotient.add(pow10(0))
	}
	return newNumber(quotient, scale, n.negative != m.negative)
}

// nextDigit is one step of long division. It adds ten times, as ten times the remainder may need 130 bits.
func nextDigit(quotient, remainder, divisor uint128) (newQuotient, newRemainder uint128) {
	newQuotient, _ = quotient.mul(pow10(1))
	for range 10 {
		newRemainder = newRemainder.add(remainder)
		if !newRemainder.less(divisor) {
			newRemainder = newRemainder.sub(divisor)
			newQuotient = newQuotient.add(pow10(0))
		}
	}
	return newQuotient, newRemainder
}

// Cmp returns -1, 0 or 1 as n is less than, equal to or greater than m.
func (n Number) Cmp(m Number) int {
	if n.Scale() > m.Scale() {
		return -m.Cmp(n)
	}
	scaled, fits := n.Rescale(m.Scale())
	if !fits || n.negative && !m.negative {
		return n.Sign()
	}
	if n.negative != m.negative {
		return 1
	}
	difference, _ := scaled.Add(m.Neg())
	return difference.Sign()
}

// String returns all the digits of the scale, as in -0.50.
func (n Number) String() string {
	var text [abi.MaxPrecision + 3]byte
	at := len(text)
	put := func(c byte) {
		at--
		text[at] = c
	}
	for rest, place := n.digits, 0; place <= n.Scale() || !rest.isZero(); place++ {
		if place == n.Scale() && place > 0 {
			put('.')
		}
		var digit uint128
		rest, digit = rest.div(pow10(1))
		put('0' + byte(digit.low))
	}
	if n.negative {
		put('-')
	}
	return string(text[at:])
}
