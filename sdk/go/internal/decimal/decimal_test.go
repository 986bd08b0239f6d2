package decimal

import (
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

func random(t *testing.T, r *rand.Rand) (Number, *big.Rat) {
	digits := make([]byte, 1+r.IntN(38))
	for i := range digits {
		digits[i] = "0123456789990005"[r.IntN(16)]
	}
	point := r.IntN(len(digits) + 1)
	text := []string{"", "-"}[r.IntN(2)] + string(digits[:point]) + "." + string(digits[point:])
	n, ok := Parse(text)
	if !ok {
		t.Fatalf("%s was refused", text)
	}
	exact, _ := new(big.Rat).SetString(text)
	return n, exact
}

// printed rounds halves away from zero, and reports whether the result has at most 38 digits.
func printed(exact *big.Rat, scale int) (string, bool) {
	text := exact.FloatString(scale)
	digits := strings.TrimLeft(strings.Replace(text, ".", "", 1), "-0")
	if digits == "" {
		text = strings.TrimPrefix(text, "-")
	}
	return text, len(digits) <= 38 && scale <= 38
}

func TestArithmeticAgreesWithRationals(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		a, x := random(t, r)
		b, y := random(t, r)
		check := func(op string, got Number, ok bool, exact *big.Rat, scale int) {
			if want, fits := printed(exact, scale); ok != fits || ok && got.String() != want {
				t.Fatalf("%v %s %v: got %v, %v; want %s, %v", a, op, b, got, ok, want, fits)
			}
		}
		again, ok := New(a.Unscaled, a.Scale)
		check("not", again, ok, x, a.Scale)
		product, ok := a.Mul(b)
		check("*", product, ok, new(big.Rat).Mul(x, y), a.Scale+b.Scale)
		scale := max(a.Scale, b.Scale)
		_, fitsA := printed(x, scale)
		_, fitsB := printed(y, scale)
		if sum, ok := a.Add(b); fitsA && fitsB || ok {
			check("+", sum, ok, new(big.Rat).Add(x, y), scale)
		}
		if scale = r.IntN(39); b.Sign() != 0 {
			quotient, ok := a.Div(b, scale)
			check("/", quotient, ok, new(big.Rat).Quo(x, y), scale)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, text := range []string{"", ".", "-", "-+1", "1.2.3", "1e3", "1,5", " 1", "1" + strings.Repeat("0", 38)} {
		if n, ok := Parse(text); ok {
			t.Errorf("%q was read as %v", text, n)
		}
	}
}
