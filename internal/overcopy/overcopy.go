// Package overcopy copies short runs of bytes by moving a fixed size, which needs no call and no
// branch on the length. Its functions must stay small enough to be inlined.
package overcopy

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
