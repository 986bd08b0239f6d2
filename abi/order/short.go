package order

import (
	"encoding/binary"
	"math/bits"

	"wasmr/abi"
)

// Most fields are short strings or integers. These functions move them a word at a time where the
// buffers have room for that, and otherwise return nil to leave them to the general code.

// room is what a short field may touch: a first byte, two words and a terminator.
const room = 18

func roomy(dst, b []byte, i int) bool { return len(b)-i >= room && cap(dst)-len(dst) >= room }

func isShortString(first byte) bool { return first>>4 == 0xa } // of up to 15 bytes
func isShortTuple(first byte) bool  { return first>>4 == 0x9 } // of up to 15 fields

func firstByte(b []byte, i int) byte {
	if uint(i) < uint(len(b)) {
		return b[i]
	}
	return abi.NilByte
}

// escapable is 0 unless one of the first 8 bytes is 0 or 1; then its lowest set bit is in the first that is.
func escapable(b []byte) uint64 {
	const ones = 0x0101010101010101
	w := binary.LittleEndian.Uint64(b)
	return (w - 2*ones) &^ w & (0x80 * ones)
}

// plainRun counts the bytes before the first 0 or 1.
func plainRun(s *[16]byte) int {
	low, high := bits.TrailingZeros64(escapable(s[:]))>>3, bits.TrailingZeros64(escapable(s[8:]))>>3
	return low + high&-(low>>3)
}

func appendShortField(dst, b []byte, i int) ([]byte, int) {
	if i < 0 || !roomy(dst, b, i) {
		return nil, 0
	}
	var n int64
	switch in := (*[room]byte)(b[i:]); {
	case isShortString(in[0]):
		size, s := int(in[0]&15), (*[16]byte)(in[1:])
		if plainRun(s) < size {
			return nil, 0
		}
		out := (*[room]byte)(dst[len(dst) : len(dst)+room])
		out[0], *(*[16]byte)(out[1:]) = TagString, *s
		out[1+size] = tagEnd
		return dst[:len(dst)+2+size], i + 1 + size
	case in[0] < 0x80:
		n, i = int64(in[0]), i+1
	case in[0] == 0xcc:
		n, i = int64(in[1]), i+2
	case in[0] == 0xcd:
		n, i = int64(binary.BigEndian.Uint16(in[1:])), i+3
	case in[0] == 0xce:
		n, i = int64(binary.BigEndian.Uint32(in[1:])), i+5
	case in[0] == 0xd2:
		n, i = int64(int32(binary.BigEndian.Uint32(in[1:]))), i+5
	case in[0] == 0xd3:
		n, i = int64(binary.BigEndian.Uint64(in[1:])), i+9
	default:
		return nil, 0
	}
	return appendInt(dst, uint64(n), n < 0), i
}

// decodeShortField may read past the end of key, within its capacity.
func decodeShortField(dst, key []byte, i int) ([]byte, int) {
	key = key[:cap(key)]
	if !roomy(dst, key, i) {
		return nil, 0
	}
	in := (*[room]byte)(key[i:])
	if width := int(in[0] - tagZero); width <= 8 {
		return abi.AppendUint(dst, binary.BigEndian.Uint64(in[1:])>>(64-8*width)), i + 1 + width
	}
	s := (*[16]byte)(in[1:])
	size := plainRun(s)
	if in[0] != TagString || in[1+size] != tagEnd {
		return nil, 0
	}
	out := (*[room]byte)(dst[len(dst) : len(dst)+room])
	out[0], *(*[16]byte)(out[1:]) = 0xa0|byte(size), *s
	return dst[:len(dst)+1+size], i + 2 + size
}
