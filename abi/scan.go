package abi

import (
	"encoding/binary"
	"errors"
	"math"
)

// The scanning functions take a buffer and a position, and return the position after what they
// read. They return Invalid if the bytes there are cut short or of another kind, and also when
// given Invalid, so a caller may chain them and check once.
const Invalid = -1

// Bytes that hot loops test for.
const (
	NilByte  = 0xc0
	PairByte = 0x92 // starts an array of two
)

// Kind is the type of a MessagePack value. Strings and binaries are one kind.
type Kind uint8

// The kinds.
const (
	KindNil Kind = iota
	KindBool
	KindInt
	KindUint // only integers above math.MaxInt64
	KindFloat
	KindString
	KindArray
	KindMap
	KindExt
)

func (k Kind) String() string {
	return [...]string{"nil", "bool", "integer", "integer", "float", "string", "array", "map", "extension"}[k]
}

// Head is the start of a value: all of a number, or the length of anything else.
type Head struct {
	Kind Kind
	// N is 0 or 1 for a bool, the bits of an integer or of a float64, the bytes of a string or of an
	// extension with its type byte, the elements of an array, or the pairs of a map.
	N uint64
}

// ReadHead reads the start of the value at i. A string's bytes, which it has checked are
// present, or an array's elements begin at the position returned.
func ReadHead(b []byte, i int) (Head, int) {
	if uint(i) >= uint(len(b)) {
		return Head{}, Invalid
	}
	c := b[i]
	i++
	var h Head
	switch {
	case c < 0x80 || c >= 0xe0:
		return Head{KindInt, uint64(int8(c))}, i
	case c < 0x90:
		return Head{KindMap, uint64(c & 15)}, i
	case c < 0xa0:
		return Head{KindArray, uint64(c & 15)}, i
	case c < 0xc0:
		h = Head{KindString, uint64(c & 31)}
	default:
		if h, i = readWideHead(b, i, c); i == Invalid || h.Kind != KindString && h.Kind != KindExt {
			return h, i
		}
	}
	if h.N > uint64(len(b)-i) {
		return Head{}, Invalid
	}
	return h, i
}

// wideHeads has, for the bytes 0xc0 to 0xdf, the kind and the width of the number that follows.
var wideHeads = [32]struct {
	kind  Kind
	width uint8
}{
	{KindNil, 0}, {KindNil, 0}, {KindBool, 0}, {KindBool, 0},
	{KindString, 1}, {KindString, 2}, {KindString, 4}, {KindExt, 1}, {KindExt, 2}, {KindExt, 4},
	{KindFloat, 4}, {KindFloat, 8},
	{KindInt, 1}, {KindInt, 2}, {KindInt, 4}, {KindInt, 8},
	{KindInt, 1}, {KindInt, 2}, {KindInt, 4}, {KindInt, 8},
	{KindExt, 0}, {KindExt, 0}, {KindExt, 0}, {KindExt, 0}, {KindExt, 0},
	{KindString, 1}, {KindString, 2}, {KindString, 4},
	{KindArray, 2}, {KindArray, 4}, {KindMap, 2}, {KindMap, 4},
}

func readWideHead(b []byte, i int, c byte) (Head, int) {
	form := wideHeads[c&31]
	end := i + int(form.width)
	if end > len(b) || c == 0xc1 {
		return Head{}, Invalid
	}
	h := Head{Kind: form.kind}
	unused := 64 - 8*form.width
	if i+8 <= len(b) {
		h.N = binary.BigEndian.Uint64(b[i:]) >> unused
	} else {
		for _, digit := range b[i:end] {
			h.N = h.N<<8 | uint64(digit)
		}
	}
	switch {
	case c >= 0xd9:
	case c >= 0xd4:
		h.N = 1 + 1<<(c-0xd4)
	case c >= 0xd0:
		h.N = uint64(int64(h.N<<unused) >> unused)
	case c >= 0xcb:
		if c == 0xcf && h.N > math.MaxInt64 {
			h.Kind = KindUint
		}
	case c == 0xca:
		h.N = math.Float64bits(float64(math.Float32frombits(uint32(h.N))))
	case c >= 0xc7:
		h.N++
	case c == 0xc3:
		h.N = 1
	}
	return h, end
}

// ReadInt reads an integer that fits an int64.
func ReadInt(b []byte, i int) (int64, int) {
	h, i := ReadHead(b, i)
	if h.Kind != KindInt {
		return 0, Invalid
	}
	return int64(h.N), i
}

// ReadString reads a string, which points into b.
func ReadString(b []byte, i int) ([]byte, int) {
	h, i := ReadHead(b, i)
	if h.Kind != KindString {
		return nil, Invalid
	}
	end := i + int(h.N)
	return b[i:end:end], end
}

// shortSizes has the whole size of each value whose first byte gives it, and otherwise 0.
var shortSizes = func() (sizes [256]uint8) {
	var b [40]byte
	for c := range sizes {
		b[0] = byte(c)
		h, end := ReadHead(b[:], 0)
		if c>>5 == 5 {
			sizes[c] = uint8(1 + h.N)
		} else if end != Invalid && h.Kind < KindString {
			sizes[c] = uint8(end)
		}
	}
	return sizes
}()

// Skip passes over one whole value. It does not recurse, so nesting costs it nothing.
func Skip(b []byte, i int) int {
	for pending := uint64(1); pending > 0; pending-- {
		if uint(i) >= uint(len(b)) {
			return Invalid
		}
		c := b[i]
		if size := shortSizes[c]; size != 0 {
			i += int(size)
			continue
		}
		if c>>4 == 9 {
			pending += uint64(c & 15)
			i++
			continue
		}
		var h Head
		switch h, i = ReadHead(b, i); h.Kind {
		case KindString, KindExt:
			i += int(h.N)
		case KindArray:
			pending += h.N
		case KindMap:
			pending += 2 * h.N
		}
	}
	if i > len(b) {
		return Invalid
	}
	return i
}

// Errors for bytes that are not what the ABI allows.
var (
	ErrMalformed = errors.New("malformed or truncated MessagePack")
	ErrTooDeep   = errors.New("MessagePack nested more than 32 deep")
)

// Check reports whether b is exactly one value, nested at most MaxDepth deep. A general decoder,
// which trusts declared lengths and recurses, is safe on bytes that pass.
func Check(b []byte) error {
	var pending [MaxDepth + 1]uint64
	pending[0] = 1
	i := 0
	for depth := 0; depth >= 0; {
		if pending[depth] == 0 {
			depth--
			continue
		}
		pending[depth]--
		var h Head
		if h, i = ReadHead(b, i); i == Invalid {
			return ErrMalformed
		}
		switch h.Kind {
		case KindString, KindExt:
			i += int(h.N)
		case KindArray, KindMap:
			if depth++; depth > MaxDepth {
				return ErrTooDeep
			}
			if pending[depth] = h.N; h.Kind == KindMap {
				pending[depth] *= 2
			}
		}
	}
	if i != len(b) {
		return ErrMalformed
	}
	return nil
}
