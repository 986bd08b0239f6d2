package abi

import (
	"encoding/binary"
	"math"
)

// The types of the MessagePack extensions that wasmr knows. Their numbers are big-endian.
// ExtWide may stand wherever an integer does. The others are tagged values.
const (
	ExtWide    = 0x70 // 16 bytes: an integer that neither an int64 nor a uint64 holds
	ExtDecimal = 0x71 // 1 byte of scale, then 16 bytes: the number times 10^scale
	ExtDate    = 0x72 // 8 bytes: days since 1970-01-01
	ExtInstant = 0x73 // 8 bytes of seconds since 1970-01-01 00:00 UTC, then 4 of nanoseconds
	ExtLocal   = 0x74 // the same, on a wall clock with no zone
	ExtTime    = 0x75 // 8 bytes: nanoseconds since midnight
)

// Int128 is a signed integer in two's complement, wide enough for any decimal.
type Int128 struct {
	High int64
	Low  uint64
}

// Widen returns v as an Int128.
func Widen(v int64) Int128 { return Int128{High: v >> 63, Low: uint64(v)} }

// Int64 returns v, and whether an int64 holds it.
func (v Int128) Int64() (int64, bool) { return int64(v.Low), v.High == int64(v.Low)>>63 }

// AppendInt128 appends v in its shortest form, which is wide only if it must be.
func AppendInt128(b []byte, v Int128) []byte {
	if small, fits := v.Int64(); fits {
		return AppendInt(b, small)
	}
	if v.High == 0 {
		return AppendUint(b, v.Low)
	}
	const fixExt16 = 0xd8
	b = append(b, fixExt16, ExtWide)
	b = binary.BigEndian.AppendUint64(b, uint64(v.High))
	return binary.BigEndian.AppendUint64(b, v.Low)
}

// ReadInt128 reads an integer of any width.
func ReadInt128(b []byte, i int) (Int128, int) {
	h, i := ReadHead(b, i)
	switch {
	case i == Invalid:
	case h.Kind == KindInt:
		return Widen(int64(h.N)), i
	case h.Kind == KindUint:
		return Int128{Low: h.N}, i
	case h.Kind == KindExt && h.N == 17 && b[i] == ExtWide:
		high, low := binary.BigEndian.Uint64(b[i+1:]), binary.BigEndian.Uint64(b[i+9:])
		return Int128{High: int64(high), Low: low}, i + 17
	}
	return Int128{}, Invalid
}

// AppendExtHead starts an extension whose n bytes follow.
func AppendExtHead(b []byte, ext byte, n int) []byte {
	if n <= math.MaxUint8 {
		const ext8 = 0xc7
		return append(b, ext8, byte(n), ext)
	}
	return append(appendWideHead(b, 0xc8, n), ext)
}
