package command

import (
	"bytes"
	"math"
	"strconv"
	"unicode/utf16"
)

// javaNull is how a NullWritable prints.
const javaNull = "(null)"

// HashBytes continues Hadoop's hash, in which bytes are signed. A Text's starts from 1.
func HashBytes(h int32, b []byte) int32 {
	for _, c := range b {
		h = 31*h + int32(int8(c))
	}
	return h
}

// PartitionOf is the partition that Hadoop gives a hash.
func PartitionOf(hash int32, partitions int) int {
	return int(uint32(hash&math.MaxInt32) % uint32(partitions))
}

// hashString is String.hashCode.
func hashString(b []byte) (h int32) {
	for _, r := range string(b) {
		if r > 0xffff {
			var high rune
			high, r = utf16.EncodeRune(r)
			h = 31*h + high
		}
		h = 31*h + r
	}
	return h
}

func appendDoubleBits(dst []byte, bits uint64) []byte {
	return appendDouble(dst, math.Float64frombits(bits))
}

// appendDouble is Double.toString.
func appendDouble(dst []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	}
	format := byte('f')
	if abs := math.Abs(f); abs >= 1e7 || abs != 0 && abs < 1e-3 {
		format = 'e'
	}
	var buf [32]byte
	digits, exponent, scientific := bytes.Cut(strconv.AppendFloat(buf[:0], f, format, -1, 64), []byte("e"))
	dst = append(dst, digits...)
	if bytes.IndexByte(digits, '.') < 0 {
		dst = append(dst, ".0"...)
	}
	if scientific {
		power, _ := strconv.Atoi(string(exponent))
		dst = strconv.AppendInt(append(dst, 'E'), int64(power), 10)
	}
	return dst
}
