// Package overcopy copies and compares short runs of bytes by moving a fixed size, which needs no call and no
// branch on the length. Its functions must stay small enough to be inlined.
package overcopy

import (
	"encoding/binary"
	"math/bits"
)

// Size is how many bytes are moved.
const Size = 32

// Move copies in halves, since the compiler would call memmove for the whole.
func Move(to, from *[Size]byte) {
	*(*[16]byte)(to[:]) = [16]byte(from[:])
	*(*[16]byte)(to[16:]) = [16]byte(from[16:])
}

// Append is append, but may read and write up to Size bytes past the ends of its slices, within their capacity.
func Append(dst, src []byte) []byte {
	n := len(dst)
	if len(src) > Size || cap(src) < Size || cap(dst)-n < Size {
		return append(dst, src...)
	}
	Move((*[Size]byte)(dst[n:n+Size]), (*[Size]byte)(src[:Size]))
	return dst[:n+len(src)]
}

// AppendWord is Append, but goes no more than a word past the ends, for a source whose neighbours may not be in cache.
func AppendWord(dst, src []byte) []byte {
	n := len(dst)
	if len(src) > 8 || cap(src) < 8 || cap(dst)-n < 8 {
		return append(dst, src...)
	}
	*(*[8]byte)(dst[n : n+8]) = [8]byte(src[:8])
	return dst[:n+len(src)]
}

// CommonPrefix counts the bytes that a and b start with alike. Each must have a word of spare capacity.
func CommonPrefix(a, b []byte) int {
	n := min(len(a), len(b))
	for i := 0; i < n; i += 8 {
		if differ := binary.LittleEndian.Uint64(a[i:i+8]) ^ binary.LittleEndian.Uint64(b[i:i+8]); differ != 0 {
			return min(i+bits.TrailingZeros64(differ)/8, n)
		}
	}
	return n
}
