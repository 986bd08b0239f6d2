package mr

import (
	"errors"
	"strconv"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/sdk/go/internal/decimal"
)

// Decimal is an exact number of up to 38 digits. The zero value is 0. Compare with [Decimal.Cmp], since
// == also compares scales. A result that needs more digits panics, which fails the job.
//
// A field's tag gives its column's type, as in `mr:"precision=28,scale=4"`. An input's fields need one.
// Elsewhere a Decimal with no tag keeps whatever scale it has.
type Decimal struct{ n decimal.Number }

func checked(n decimal.Number, fits bool) Decimal {
	if !fits {
		panic("decimal overflow: the result has more than 38 digits")
	}
	return Decimal{n}
}

// DecimalOf returns unscaled / 10^scale, so DecimalOf(1250, 2) is 12.50.
func DecimalOf(unscaled int64, scale int) Decimal {
	return checked(decimal.New(abi.Widen(unscaled), scale))
}

// ParseDecimal reads a number such as -12.50, and keeps its scale.
func ParseDecimal(text string) (Decimal, error) {
	n, ok := decimal.Parse(text)
	if !ok {
		return Decimal{}, errors.New(strconv.Quote(text) + " is not a decimal number of at most 38 digits")
	}
	return Decimal{n}, nil
}

// Add returns d + e, with the larger of their scales.
func (d Decimal) Add(e Decimal) Decimal { return checked(d.n.Add(e.n)) }

// Sub returns d - e, with the larger of their scales.
func (d Decimal) Sub(e Decimal) Decimal { return checked(d.n.Add(e.n.Neg())) }

// Mul returns d × e, with the sum of their scales.
func (d Decimal) Mul(e Decimal) Decimal { return checked(d.n.Mul(e.n)) }

// Div returns d / e with scale digits after the point. Halves are rounded away from zero.
func (d Decimal) Div(e Decimal, scale int) Decimal {
	if e.Sign() == 0 {
		panic("decimal division by zero")
	}
	return checked(d.n.Div(e.n, scale))
}

// Round returns d with scale digits after the point. Halves are rounded away from zero.
func (d Decimal) Round(scale int) Decimal { return d.Div(DecimalOf(1, 0), scale) }

// Neg returns -d.
func (d Decimal) Neg() Decimal { return Decimal{d.n.Neg()} }

// Cmp returns -1, 0 or 1 as d is less than, equal to or greater than e.
func (d Decimal) Cmp(e Decimal) int {
	return logical.CompareDecimals(d.n.Unscaled, d.n.Scale, e.n.Unscaled, e.n.Scale)
}

// Sign returns -1, 0 or 1.
func (d Decimal) Sign() int { return d.n.Sign() }

// Scale returns the count of digits after the point.
func (d Decimal) Scale() int { return d.n.Scale }

// Int64 returns d times 10^scale, and whether that is a whole number which an int64 holds.
func (d Decimal) Int64(scale int) (int64, bool) {
	scaled, err := logical.Rescale(d.n.Unscaled, d.n.Scale, scale)
	n, fits := scaled.Int64()
	return n, err == nil && fits
}

// Float64 returns the nearest float.
func (d Decimal) Float64() float64 { return logical.DecimalToFloat(d.n.Unscaled, d.n.Scale) }

// String returns all the digits of the scale, as in -0.50.
func (d Decimal) String() string { return d.n.String() }
