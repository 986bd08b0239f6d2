package emitted

import (
	"encoding/binary"

	"wasmr/abi"
)

// MaxLayout is the longest record that a Layout describes.
const MaxLayout = 48

// Layout tells, without parsing, that a record's parts lie where those of an earlier one did. That is
// usual for numbers, which guests emit in fixed widths. It keeps the bits that gave the earlier record's
// types and lengths: a record that has the same bits there is well formed, and has the same sizes.
// The zero Layout matches nothing.
type Layout struct {
	Value, Size int // where the value starts, and where the record ends
	mask, bits  [MaxLayout / 8]uint64
}

// Learn takes the layout of a well-formed key and value, if they are short enough.
func (l *Layout) Learn(record []byte) {
	if len(record) > MaxLayout {
		return
	}
	var mask, bits [MaxLayout]byte
	copy(bits[:], record)
	for i := 0; i < len(record); {
		h, next := abi.ReadHead(record, i)
		switch {
		case record[i] < 0x80: // a small integer, in the other bits
			mask[i] = 0x80
		case h.Kind < abi.KindString:
			mask[i] = 0xff
		default:
			copy(mask[i:next], "\xff\xff\xff\xff\xff")
		}
		i = next
		if h.Kind == abi.KindString || h.Kind == abi.KindExt {
			i += int(h.N)
		}
	}
	l.Value, l.Size = abi.Skip(record, 0), len(record)
	for i := range l.mask {
		l.mask[i] = binary.LittleEndian.Uint64(mask[8*i:])
		l.bits[i] = binary.LittleEndian.Uint64(bits[8*i:]) & l.mask[i]
	}
}

// Matches reports whether the record at the start of b has this layout.
func (l *Layout) Matches(b []byte) bool {
	if len(b) < MaxLayout || l.Size == 0 {
		return false
	}
	le := binary.LittleEndian
	return (le.Uint64(b)&l.mask[0]^l.bits[0])|(le.Uint64(b[8:])&l.mask[1]^l.bits[1])|
		(le.Uint64(b[16:])&l.mask[2]^l.bits[2])|(le.Uint64(b[24:])&l.mask[3]^l.bits[3])|
		(le.Uint64(b[32:])&l.mask[4]^l.bits[4])|(le.Uint64(b[40:])&l.mask[5]^l.bits[5]) == 0
}
