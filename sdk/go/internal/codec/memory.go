package codec

import (
	"math/bits"
	"unsafe"
)

// inline is the twin of package mr's, which the compiler would not inline into itself.
func inline(fn func()) { fn() }

// The hot loops hold addresses as integers, which cost no write barriers and may point past the end of
// an object. Each is of memory that stays put, and that something else keeps alive.

// Load reads eight bytes, little-endian.
//
//go:nocheckptr
//go:norace
func Load(at uintptr) uint64 { return *(*uint64)(unsafe.Add(nil, at)) }

// LoadFrom is Load for memory that may be on a stack, and so may move.
//
//go:nocheckptr
//go:norace
func LoadFrom(p unsafe.Pointer, offset uintptr) uint64 { return *(*uint64)(unsafe.Add(p, offset)) }

// Store writes eight bytes, little-endian.
//
//go:nocheckptr
func Store(at uintptr, w uint64) { *(*uint64)(unsafe.Add(nil, at)) = w }

func copy16(to, from uintptr) {
	head, tail := Load(from), Load(from+8)
	Store(to, head)
	Store(to+8, tail)
}

// At returns a pointer to an address.
//
//go:nocheckptr
func At(at uintptr) unsafe.Pointer { return unsafe.Add(nil, at) }

// Address returns where a string's bytes are.
func Address(s string) uintptr { return uintptr(unsafe.Pointer(unsafe.StringData(s))) }

// Overhang is 0 if the n bytes from an address lie in one page, so that they can be loaded even when
// an object ends among them.
func Overhang(at, n uintptr) uintptr { return (at&(pageSize-1) + (n - 1)) / pageSize }

// swap64 reverses bytes in fewer steps than bits.ReverseBytes64. WebAssembly has no instruction for it.
func swap64(x uint64) uint64 {
	const pairs, bytes = 0x0000ffff0000ffff, 0x00ff00ff00ff00ff
	x = bits.RotateLeft64(x&pairs, -16) | bits.RotateLeft64(x&^pairs, 16)
	return x&bytes<<8 | x>>8&bytes
}

// swap32 reverses the low four bytes into the high four.
func swap32(x uint64) uint64 {
	x = x&0xff00ff<<8 | x>>8&0xff00ff
	return x<<48 | x>>16<<32
}
