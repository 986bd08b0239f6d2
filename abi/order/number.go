package order

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/big"

	"wasmr/abi"
)

// A number's body orders integers, floats and decimals together, by their exact values:
//
//	whole part | sign of the fraction | magnitude of the fraction
//
// The whole part is rounded toward zero, and written as an integer is. A float that 128 bits cannot
// hold, an infinity and NaN have a huge tag and their rank there. The magnitude is absent if there is
// no fraction, and inverted if that is negative. It is the bits of the nearest float, then a byte that
// says on which side of that float it lies, and unless it is exact, its 38 digits in 16 bytes. Rounding
// never reverses an order, so the later parts only break ties.
const (
	tagHugeNegative = 0x0e
	tagHugePositive = 0x23

	negativeFraction = 1
	noFraction       = 2
	positiveFraction = 3

	exactFraction = 2 // one less if the fraction is below its float, and one more if above
)

func appendFloatBody(dst []byte, f float64) []byte {
	if f < -0x1p127 || f >= 0x1p127 || math.IsNaN(f) {
		tag := byte(tagHugePositive)
		if f < 0 {
			tag = tagHugeNegative
		}
		return append(binary.BigEndian.AppendUint64(append(dst, tag), FloatRank(math.Float64bits(f))), noFraction)
	}
	whole, fraction := math.Modf(f)
	if math.Abs(whole) < 0x1p63 {
		dst = appendInt(dst, uint64(int64(whole)), whole < 0)
	} else {
		wide, _ := big.NewFloat(whole).Int(nil)
		dst = appendInt128(dst, Narrowed(wide))
	}
	magnitude := binary.BigEndian.AppendUint64(make([]byte, 0, 9), math.Float64bits(math.Abs(fraction)))
	return appendFraction(dst, cmp.Compare(fraction, 0), append(magnitude, exactFraction))
}

func appendDecimalBody(dst []byte, digits abi.Int128, scale int) []byte {
	unit := PowerOfTen(scale)
	whole, rest := new(big.Int).QuoRem(Widened(digits), unit, new(big.Int))
	sign := rest.Sign()
	fraction := new(big.Rat).SetFrac(rest.Abs(rest), unit)
	nearest, exact := fraction.Float64()
	magnitude := binary.BigEndian.AppendUint64(make([]byte, 0, 25), math.Float64bits(nearest))
	if exact {
		magnitude = append(magnitude, exactFraction)
	} else {
		side := fraction.Cmp(new(big.Rat).SetFloat64(nearest))
		rest.Mul(rest, PowerOfTen(abi.MaxPrecision-scale))
		magnitude = appendWords(append(magnitude, byte(exactFraction+side)), Narrowed(rest))
	}
	return appendFraction(appendInt128(dst, Narrowed(whole)), sign, magnitude)
}

func appendFraction(dst []byte, sign int, magnitude []byte) []byte {
	dst = append(dst, byte(noFraction+sign))
	if sign == 0 {
		return dst
	}
	if sign < 0 {
		invert(magnitude)
	}
	return append(dst, magnitude...)
}

// bodyEnd returns where the body at key[i] ends. The body may be inverted.
func bodyEnd(key []byte, i int) int {
	flip := flipOf(key[i])
	i = fieldEnd(key, i)
	switch key[i] ^ flip {
	case noFraction:
		return i + 1
	case negativeFraction:
		flip = ^flip
	}
	if key[i+9]^flip == exactFraction {
		return i + 10
	}
	return i + 26
}

func decodeNumber(dst, body []byte) []byte {
	if body[0] == tagHugeNegative || body[0] == tagHugePositive {
		return abi.AppendFloat(dst, FloatOfRank(binary.BigEndian.Uint64(body[1:])))
	}
	if body[fieldEnd(body, 0)] == noFraction {
		dst, _ = decodeField(dst, body, 0)
		return dst
	}
	value := valueOf(body)
	if f, exact := value.Float64(); exact {
		return abi.AppendFloat(dst, f)
	}
	scale, _ := value.FloatPrec()
	return decodeDecimal(dst, body, scale)
}

func decodeDecimal(dst, body []byte, scale int) []byte {
	value := valueOf(body)
	digits := value.Mul(value, new(big.Rat).SetInt(PowerOfTen(scale))).Num()
	return appendWords(append(abi.AppendExtHead(dst, abi.ExtDecimal, 17), byte(scale)), Narrowed(digits))
}

// valueOf returns the value of a body that is neither huge nor inverted.
func valueOf(body []byte) *big.Rat {
	packed, i := decodeField(nil, body, 0)
	whole, _ := abi.ReadInt128(packed, 0)
	value := new(big.Rat).SetInt(Widened(whole))
	sign, magnitude := body[i], append([]byte(nil), body[i+1:]...)
	switch sign {
	case negativeFraction:
		invert(magnitude)
		return value.Sub(value, fractionOf(magnitude))
	case positiveFraction:
		return value.Add(value, fractionOf(magnitude))
	}
	return value
}

func fractionOf(magnitude []byte) *big.Rat {
	if magnitude[8] == exactFraction {
		return new(big.Rat).SetFloat64(math.Float64frombits(binary.BigEndian.Uint64(magnitude)))
	}
	return new(big.Rat).SetFrac(Widened(int128At(magnitude[9:])), PowerOfTen(abi.MaxPrecision))
}
