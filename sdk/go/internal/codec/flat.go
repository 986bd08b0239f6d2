package codec

import (
	"math/bits"
	"unsafe"

	"wasmr/abi"
)

// Part is a value within a record. A record lies in memory aligned to 8, and padded to a multiple of 8.
type Part struct {
	Type   *Type
	Offset uintptr
}

// maxLeaves bounds a flat program, and so the slack that a Writer needs.
const maxLeaves = 64

// leaf is one scalar or string of a record, with the array heads that come before it.
type leaf struct {
	*Type
	at        uintptr
	prefix    uint64 // little-endian
	prefixLen uintptr
}

// flatten lists the leaves of a record, or returns nil if its shape varies or needs conversions.
func flatten(parts []Part) []leaf {
	var leaves []leaf
	var pending leaf
	var walk func(t *Type, at uintptr) bool
	walk = func(t *Type, at uintptr) bool {
		switch {
		case t.kind == kindTuple && len(t.fields) < 16 && pending.prefixLen < 7:
			pending.prefix |= uint64(0x90|len(t.fields)) << (8 * pending.prefixLen)
			pending.prefixLen++
			for _, f := range t.fields {
				if !walk(f, at+f.offset) {
					return false
				}
			}
			return true
		case t.kind > kindString, t.kind == kindFloat && t.size == 4:
			return false
		case t.kind == kindNil:
			at = 0 // it has no bytes, and its own place may be past the record's end
		}
		pending.Type, pending.at = t, at
		leaves, pending = append(leaves, pending), leaf{}
		return len(leaves) <= maxLeaves
	}
	for _, part := range parts {
		if !walk(part.Type, part.Offset) {
			return nil
		}
	}
	return leaves
}

// word returns the offset of the aligned word that holds the leaf's number or length, the bit at
// which that starts, and how many bits it has.
func (l *leaf) word() (offset uintptr, shift, width uint64) {
	switch l.kind {
	case kindString:
		return l.at + 8, 0, 64
	case kindNil:
		return 0, 0, 0
	}
	return l.at &^ 7, uint64(l.at & 7 * 8), uint64(l.size * 8)
}

// Load reads eight bytes, little-endian, that may run past the end of p's object.
//
//go:nocheckptr
func Load(p unsafe.Pointer, offset uintptr) uint64 { return *(*uint64)(unsafe.Add(p, offset)) }

// Store writes eight bytes, little-endian.
//
//go:nocheckptr
func Store(p unsafe.Pointer, offset uintptr, w uint64) { *(*uint64)(unsafe.Add(p, offset)) = w }

// Readable reports whether n bytes from p, which is not nil, lie in one page, so that reading past
// the end of p's object cannot fault.
func Readable(p unsafe.Pointer, n uintptr) bool { return uintptr(p)&(pageSize-1) <= pageSize-n }

// swap reverses bytes in fewer steps than bits.ReverseBytes64, which WebAssembly has no instruction for.
func swap(x uint64) uint64 {
	const pairs, bytes = 0x0000ffff0000ffff, 0x00ff00ff00ff00ff
	x = bits.RotateLeft64(x&pairs, -16) | bits.RotateLeft64(x&^pairs, 16)
	return x&bytes<<8 | x>>8&bytes
}

// scalarKind is the MessagePack kind that a leaf takes without conversion.
var scalarKind = [...]abi.Kind{
	kindNil: abi.KindNil, kindBool: abi.KindBool, kindInt: abi.KindInt, kindUint: abi.KindInt,
	kindFloat: abi.KindFloat, kindString: abi.KindString,
}
