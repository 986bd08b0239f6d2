package emitted

import (
	"encoding/binary"

	"wasmr/abi"
)

// intForm says how to read the integers that start with one byte. The integer is the big-endian word
// that starts skip bytes on, shifted right with its sign, and masked.
type intForm struct {
	mask              int64
	size, skip, shift uint8 // size is 0 if the byte starts no integer that always fits an int64
}

var intForms = func() (forms [256]intForm) {
	const uint8Byte, int8Byte = 0xcc, 0xd0
	for n := -32; n < 128; n++ {
		forms[byte(n)] = intForm{mask: -1, size: 1, shift: 56}
	}
	for i, width := range []uint8{1, 2, 4, 8} {
		forms[int8Byte+i] = intForm{mask: -1, size: 1 + width, skip: 1, shift: 64 - 8*width}
		if width < 8 {
			forms[uint8Byte+i] = intForm{mask: 1<<(8*width) - 1, size: 1 + width, skip: 1, shift: 64 - 8*width}
		}
	}
	return forms
}()

// QuickInt reads the integer at the start of b with no branch on its width, which is often not
// predictable. size is 0 if b starts with anything else, or with the widest unsigned form.
func QuickInt(b *[9]byte) (n int64, size int) {
	form := &intForms[b[0]]
	return int64(binary.BigEndian.Uint64(b[form.skip&1:])) >> (form.shift & 63) & form.mask, int(form.size)
}

// ReadInt is abi.ReadInt, but quicker. It may read past the end of b, within its capacity.
func ReadInt(b []byte, i int) (int64, int) {
	if cap(b)-i >= 9 {
		if n, size := QuickInt((*[9]byte)(b[i : i+9])); size != 0 && i+size <= len(b) {
			return n, i + size
		}
	}
	return abi.ReadInt(b, i)
}
