package order

import (
	"math/big"

	"wasmr/abi"
)

// Widened returns v as a big integer.
func Widened(v abi.Int128) *big.Int {
	if small, fits := v.Int64(); fits {
		return big.NewInt(small)
	}
	high := big.NewInt(v.High)
	return high.Add(high.Lsh(high, 64), new(big.Int).SetUint64(v.Low))
}

// Narrowed returns the low 128 bits of v, in two's complement.
func Narrowed(v *big.Int) abi.Int128 {
	if v.IsInt64() {
		return abi.Widen(v.Int64())
	}
	mask := new(big.Int).SetUint64(1<<64 - 1)
	low, high := new(big.Int).And(v, mask), new(big.Int).Rsh(v, 64)
	return abi.Int128{High: int64(high.And(high, mask).Uint64()), Low: low.Uint64()}
}

// PowerOfTen returns 10^n.
func PowerOfTen(n int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}
