package fold

import (
	"math"
	"math/big"

	"wasmr/abi"
	"wasmr/abi/order"
)

// bigSum holds any sum exactly, as digits/10^scale + binary/2^floatShift + special.
type bigSum struct {
	digits  big.Int // of the integers and decimals
	scale   int
	binary  big.Int // of the finite floats
	special float64 // of the infinities and NaNs, whose sum does not depend on their order
	decimal bool    // a term was a tagged decimal
	float   bool    // a term was a float
}

const (
	floatShift = 1074 // every finite float is a multiple of 2^-1074
	bigSumSize = 400  // bytes on the heap, about
	// maxMagnitude bounds the bytes of a number in a partial. A sum of 2^64 of the largest floats has fewer.
	maxMagnitude = 300
)

func (s *bigSum) addDigits(digits *big.Int, scale int) {
	if scale > s.scale {
		s.digits.Mul(&s.digits, order.PowerOfTen(scale-s.scale))
		s.scale = scale
	} else if scale < s.scale {
		digits = new(big.Int).Mul(digits, order.PowerOfTen(s.scale-scale))
	}
	s.digits.Add(&s.digits, digits)
}

func (s *bigSum) addFloat(x float64) {
	s.float = true
	if math.IsInf(x, 0) || math.IsNaN(x) {
		s.special += x
		return
	}
	term := big.NewFloat(x)
	whole, _ := term.SetMantExp(term, floatShift).Int(nil)
	s.binary.Add(&s.binary, whole)
}

func (s *bigSum) add(other *bigSum) {
	s.addDigits(&other.digits, other.scale)
	s.binary.Add(&s.binary, &other.binary)
	s.special += other.special
	s.decimal = s.decimal || other.decimal
	s.float = s.float || other.float
}

// quotient returns the float nearest to the sum over divisor.
func (s *bigSum) quotient(divisor *big.Int) float64 {
	if math.IsNaN(s.special) {
		return math.NaN() // one NaN, whichever the terms had
	}
	if s.special != 0 {
		return s.special
	}
	sum := new(big.Rat).SetFrac(&s.digits, order.PowerOfTen(s.scale))
	sum.Add(sum, new(big.Rat).SetFrac(&s.binary, new(big.Int).Lsh(big.NewInt(1), floatShift)))
	nearest, _ := sum.Quo(sum, new(big.Rat).SetInt(divisor)).Float64()
	return nearest
}

// append writes the fields as MessagePack values, which take more than twoFloatSize bytes.
func (s *bigSum) append(dst []byte) []byte {
	dst = abi.AppendBool(abi.AppendBool(dst, s.decimal), s.float)
	dst = abi.AppendFloat(abi.AppendInt(dst, int64(s.scale)), s.special)
	for _, n := range []*big.Int{&s.digits, &s.binary} {
		zeros := n.TrailingZeroBits()
		dst = abi.AppendInt(abi.AppendBool(dst, n.Sign() < 0), int64(zeros))
		dst = abi.AppendString(dst, new(big.Int).Rsh(n, zeros).Bytes())
	}
	return dst
}

// parse reads what append wrote. The bytes may be a guest's.
func (s *bigSum) parse(b []byte) bool {
	decimal, i := abi.ReadHead(b, 0)
	float, i := abi.ReadHead(b, i)
	scale, i := abi.ReadInt(b, i)
	special, i := abi.ReadHead(b, i)
	s.decimal, s.float = decimal.N != 0, float.N != 0
	s.scale, s.special = int(scale), math.Float64frombits(special.N)
	i = parseBig(&s.digits, b, i)
	i = parseBig(&s.binary, b, i)
	return i == len(b) && 0 <= scale && scale <= abi.MaxPrecision
}

func parseBig(n *big.Int, b []byte, i int) (next int) {
	negative, i := abi.ReadHead(b, i)
	zeros, i := abi.ReadInt(b, i)
	magnitude, i := abi.ReadString(b, i)
	if len(magnitude) > maxMagnitude || zeros < 0 || zeros > 8*maxMagnitude {
		return abi.Invalid
	}
	n.Lsh(n.SetBytes(magnitude), uint(zeros))
	if negative.N != 0 {
		n.Neg(n)
	}
	return i
}
