package decimal

import "math/bits"

type uint128 struct{ high, low uint64 }

// powers holds 10^0 to 10^19, which are all that 64 bits hold.
var powers = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}

// pow10 takes 0 to 38.
func pow10(n int) uint128 {
	if n < len(powers) {
		return uint128{low: powers[n]}
	}
	high, low := bits.Mul64(1e19, powers[n-19])
	return uint128{high, low}
}

func (a uint128) isZero() bool { return a.high|a.low == 0 }

func (a uint128) less(b uint128) bool { return a.high < b.high || a.high == b.high && a.low < b.low }

// add and sub wrap around.
func (a uint128) add(b uint128) uint128 {
	low, carry := bits.Add64(a.low, b.low, 0)
	return uint128{a.high + b.high + carry, low}
}

func (a uint128) sub(b uint128) uint128 {
	low, borrow := bits.Sub64(a.low, b.low, 0)
	return uint128{a.high - b.high - borrow, low}
}

func (a uint128) mul(b uint128) (product uint128, fits bool) {
	if b.high != 0 {
		a, b = b, a
	}
	carried, low := bits.Mul64(a.low, b.low)
	lost, high := bits.Mul64(a.high, b.low)
	high, carry := bits.Add64(high, carried, 0)
	return uint128{high, low}, b.high|lost|carry == 0
}

// div takes a divisor from 1 to 2^127.
func (a uint128) div(b uint128) (quotient, remainder uint128) {
	if b.high == 0 {
		quotient.high = a.high / b.low
		quotient.low, remainder.low = bits.Div64(a.high%b.low, a.low, b.low)
		return quotient, remainder
	}
	for range 128 {
		remainder = remainder.add(remainder)
		remainder.low |= a.high >> 63
		a = a.add(a)
		quotient = quotient.add(quotient)
		if !remainder.less(b) {
			remainder = remainder.sub(b)
			quotient.low |= 1
		}
	}
	return quotient, remainder
}
