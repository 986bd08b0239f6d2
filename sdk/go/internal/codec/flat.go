package codec

import (
	"math/bits"
	"unsafe"

	"wasmr/abi"
)

// Part is a value within a record.
type Part struct {
	Type   *Type
	Offset uintptr
}

// A step is one turn of the loop that reads or writes a flat record: up to two constant bytes (array
// heads and nils), then perhaps a string, then perhaps a number or a bool. It is packed into a word
// because the sandbox checks the bounds of every load.
type step uint64

const (
	hasString step = 1 << iota
	hasNumber
	lastStep

	// Where the other fields of a step start.
	stringPartBit = 3 // 1 if the string is in the record's second part
	numberPartBit = 4
	literalLenBit = 5
	numberKindBit = 7
	stringAtBit   = 11 // in words
	numberAtBit   = 20
	literalBit    = 32
	literalEndBit = 48 // a mask of the literal's bytes

	maxSteps  = 64
	maxOffset = 1<<11 - 1
)

// The kinds of number. An int64 is 0, and a narrow integer is its size, plus unsigned.
const (
	unsigned    = 8
	numberFloat = 3
	numberBool  = 5
)

func (s step) literalLen() uintptr { return uintptr(s >> literalLenBit & 3) }
func (s step) numberKind() uint64  { return uint64(s >> numberKindBit & 15) }
func (s step) stringAt() uintptr   { return uintptr(s >> (stringAtBit - 3) & (255 << 3)) }
func (s step) numberAt() uintptr   { return uintptr(s >> numberAtBit & maxOffset) }

// compile returns the steps for a record, or nil if its shape varies or it needs conversions.
func compile(parts []Part) []step {
	c := compiler{steps: make([]step, 1)}
	for i, part := range parts {
		if !c.add(part.Type, part.Offset, step(i)) || len(c.steps) > maxSteps {
			return nil
		}
	}
	c.steps[len(c.steps)-1] |= lastStep
	return c.steps
}

type compiler struct{ steps []step }

// without returns the last step if it has none of these flags, and otherwise a new one.
func (c *compiler) without(flags step) *step {
	if c.steps[len(c.steps)-1]&flags != 0 {
		c.steps = append(c.steps, 0)
	}
	return &c.steps[len(c.steps)-1]
}

func (c *compiler) literal(b byte) {
	s := c.without(hasString | hasNumber | 2<<literalLenBit)
	*s += (step(b)<<literalBit|0xff<<literalEndBit)<<(8*s.literalLen()) | 1<<literalLenBit
}

func (c *compiler) add(t *Type, at uintptr, part step) bool {
	number := step(t.size & 7)
	switch {
	case at > maxOffset:
		return false
	case t.kind == kindNil:
		c.literal(abi.NilByte)
		return true
	case t.kind == kindTuple && len(t.fields) < 16:
		c.literal(0x90 | byte(len(t.fields)))
		for _, f := range t.fields {
			if !c.add(f, at+f.offset, part) {
				return false
			}
		}
		return true
	case t.kind == kindString:
		*c.without(hasString | hasNumber) |= hasString | part<<stringPartBit | step(at/8)<<stringAtBit
		return true
	case t.kind == kindUint:
		number |= unsigned
	case t.kind == kindBool:
		number = numberBool
	case t.kind == kindFloat && t.size == 8:
		number = numberFloat
	case t.kind != kindInt:
		return false
	}
	*c.without(hasNumber) |= hasNumber | part<<numberPartBit | number<<numberKindBit | step(at)<<numberAtBit
	return true
}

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
