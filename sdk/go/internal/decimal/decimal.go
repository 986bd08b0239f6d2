// Package decimal is exact arithmetic on numbers of up to 38 digits that carry their own scale. An
// operation whose result needs more digits reports false.
package decimal

import (
	"strings"

	"wasmr/abi"
	"wasmr/abi/logical"
)

// Number is Unscaled / 10^Scale.
type Number struct {
	Unscaled abi.Int128
	Scale    int
}

// New returns unscaled / 10^scale.
func New(unscaled abi.Int128, scale int) (Number, bool) {
	return Number{unscaled, scale}, logical.Digits(unscaled) <= abi.MaxPrecision && scale >= 0 && scale <= abi.MaxPrecision
}

// Parse reads an optional sign, and digits with at most one point among them.
func Parse(text string) (Number, bool) {
	_, fraction, _ := strings.Cut(text, ".")
	unscaled, err := logical.ParseDecimal([]byte(text), len(fraction))
	n, fits := New(unscaled, len(fraction))
	return n, fits && err == nil && !strings.ContainsAny(text, "eE")
}

// Sign returns -1, 0 or 1.
func (n Number) Sign() int { return logical.Compare(n.Unscaled, abi.Int128{}) }

// Neg returns -n.
func (n Number) Neg() Number { return Number{logical.Neg(n.Unscaled), n.Scale} }

func (n Number) abs() abi.Int128 {
	if n.Sign() < 0 {
		n = n.Neg()
	}
	return n.Unscaled
}

// Add returns n + m, with the larger of their scales.
func (n Number) Add(m Number) (Number, bool) {
	scale := max(n.Scale, m.Scale)
	a, errA := logical.Rescale(n.Unscaled, n.Scale, scale)
	b, errB := logical.Rescale(m.Unscaled, m.Scale, scale)
	unscaled, ok := logical.Add(a, b)
	sum, fits := New(unscaled, scale)
	return sum, errA == nil && errB == nil && ok && fits
}

// Mul returns n × m, with the sum of their scales.
func (n Number) Mul(m Number) (Number, bool) {
	unscaled, ok := logical.Mul(n.Unscaled, m.Unscaled)
	product, fits := New(unscaled, n.Scale+m.Scale)
	return product, ok && fits
}

// Div returns n / m at a scale, with halves rounded away from zero. m must not be zero.
func (n Number) Div(m Number, scale int) (Number, bool) {
	if scale < 0 || scale > abi.MaxPrecision {
		return Number{}, false
	}
	// Long division, to one digit more than is wanted. That digit decides the rounding.
	shift := scale + m.Scale - n.Scale + 1
	dividend := "00" + Number{Unscaled: n.abs()}.String() + strings.Repeat("0", max(shift, 0))
	digits := []byte(dividend[:max(len(dividend)+min(shift, 0), 2)])
	var remainder abi.Int128
	for i, digit := range digits {
		digits[i], remainder = nextDigit(remainder, digit, m.abs())
	}
	last := len(digits) - 1
	unscaled, err := logical.ParseDecimal(digits[:last], 0)
	if digits[last] >= '5' {
		unscaled, _ = logical.Add(unscaled, abi.Widen(1))
	}
	if n.Sign() != m.Sign() {
		unscaled = logical.Neg(unscaled)
	}
	quotient, fits := New(unscaled, scale)
	return quotient, err == nil && fits
}

// nextDigit divides 10 × remainder + digit. It adds the parts one by one, as their sum may need 130 bits.
func nextDigit(remainder abi.Int128, digit byte, divisor abi.Int128) (quotient byte, rest abi.Int128) {
	quotient = '0'
	add := func(part abi.Int128, times byte) {
		room, _ := logical.Sub(divisor, part)
		for range times {
			if logical.Compare(rest, room) >= 0 {
				rest, _ = logical.Sub(rest, room)
				quotient++
			} else {
				rest, _ = logical.Add(rest, part)
			}
		}
	}
	add(remainder, 10)
	add(abi.Widen(1), digit-'0')
	return quotient, rest
}

// Tagged returns n as a value that names its own type.
func (n Number) Tagged() logical.Tagged {
	return logical.Tagged{Ext: abi.ExtDecimal, N: n.Unscaled, Scale: n.Scale}
}

// String returns all the digits of the scale, as in -0.50.
func (n Number) String() string { return string(logical.AppendDecimal(nil, n.Unscaled, n.Scale)) }
