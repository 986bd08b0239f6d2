// Package order turns MessagePack keys into sort keys: bytes whose order is the keys' order.
package order

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"math/bits"

	"wasmr/abi"
)

// Each field starts with a tag. All are below 0x80, so an inverted (descending) field shows itself.
const (
	tagEnd   = 0x00 // ends a tuple or a string; it sorts first, so a prefix comes before what extends it
	tagNil   = 0x02
	tagFalse = 0x03
	tagTrue  = 0x04
	tagZero  = 0x19 // plus n for a positive integer of n bytes; minus 1 minus n for a negative one
	tagFloat = 0x30
	tagTuple = 0x50

	// TagString starts a string. When that is the whole key, ascending, its bytes follow as they are.
	TagString = 0x40

	escape = 0x01 // within a terminated string, 0 and 1 are written as escape and the byte plus 1
)

var errKind = errors.New("a key cannot hold a map or an extension; use nil, bools, numbers, strings and tuples")

// Order is a stage's declared key order. The zero value is ascending, grouped by the whole key.
type Order struct {
	Descending []bool // per field of a tuple; any other key counts as field 0
	Group      int    // leading fields that make a group; 0 is all
}

// Of returns the order that a shuffle declares.
func Of(s *abi.Shuffle) Order { return Order{Descending: s.Descending, Group: s.Group} }

// Reversed reports whether a field sorts in descending order.
func (o *Order) Reversed(field int) bool { return field < len(o.Descending) && o.Descending[field] }

// Append adds to dst the sort key of the MessagePack key at b[i]. It also returns how many of the
// sort key's bytes name its group, and the position after the key.
func (o *Order) Append(dst, b []byte, i int) (out []byte, group, next int, err error) {
	start := len(dst)
	var h abi.Head
	switch c := firstByte(b, i); {
	case c>>4 == 9:
		h, next = abi.Head{Kind: abi.KindArray, N: uint64(c & 15)}, i+1
	case c>>4 == 0xa && roomy(dst, b, i) && !o.Reversed(0):
		size, out := 1+int(c&15), dst[start:start+16]
		*(*[16]byte)(out) = [16]byte(b[i:])
		out[0] = TagString
		return dst[:start+size], size, i + size, nil
	default:
		h, next = abi.ReadHead(b, i)
	}
	switch {
	case h.Kind == abi.KindString && !o.Reversed(0):
		end := next + int(h.N)
		return append(append(dst, TagString), b[next:end]...), 1 + int(h.N), end, nil
	case h.Kind != abi.KindArray:
		dst, next, err = appendField(dst, b, i, 0)
		if o.Reversed(0) {
			invert(dst[start:])
		}
		return dst, len(dst) - start, next, err
	}
	dst = append(dst, tagTuple)
	for field := 0; uint64(field) < h.N; field++ {
		at := len(dst)
		if short, end := appendShortField(dst, b, next); short != nil {
			dst, next = short, end
		} else if dst, next, err = appendField(dst, b, next, 1); err != nil {
			return dst, 0, next, err
		}
		if o.Reversed(field) {
			invert(dst[at:])
		}
		if field+1 == o.Group {
			group = len(dst) - start
		}
	}
	dst = append(dst, tagEnd)
	if group == 0 {
		group = len(dst) - start
	}
	return dst, group, next, nil
}

func appendField(dst, b []byte, i, depth int) ([]byte, int, error) {
	h, i := abi.ReadHead(b, i)
	if i == abi.Invalid {
		return dst, i, abi.ErrMalformed
	}
	switch h.Kind {
	case abi.KindString:
		end := i + int(h.N)
		return appendTerminated(append(dst, TagString), b[i:end]), end, nil
	case abi.KindInt, abi.KindUint:
		return appendInt(dst, h.N, h.Kind == abi.KindInt && int64(h.N) < 0), i, nil
	case abi.KindNil:
		return append(dst, tagNil), i, nil
	case abi.KindBool:
		return append(dst, tagFalse+byte(h.N)), i, nil
	case abi.KindFloat:
		return binary.BigEndian.AppendUint64(append(dst, tagFloat), orderedFloat(h.N)), i, nil
	case abi.KindArray:
		if depth >= abi.MaxDepth {
			return dst, i, abi.ErrTooDeep
		}
		dst = append(dst, tagTuple)
		for range h.N {
			var err error
			if dst, i, err = appendField(dst, b, i, depth+1); err != nil {
				return dst, i, err
			}
		}
		return append(dst, tagEnd), i, nil
	}
	return dst, i, errKind
}

func appendInt(dst []byte, n uint64, negative bool) []byte {
	width := (bits.Len64(n) + 7) >> 3
	tag := tagZero + width
	if negative {
		width = (bits.Len64(^n) + 7) >> 3
		tag = tagZero - 1 - width
	}
	return binary.BigEndian.AppendUint64(append(dst, byte(tag)), n<<(-8*width&63))[:len(dst)+1+width]
}

func appendTerminated(dst, s []byte) []byte {
	if !needsEscape(s) {
		return append(append(dst, s...), tagEnd)
	}
	for _, c := range s {
		if c <= escape {
			dst = append(dst, escape)
			c++
		}
		dst = append(dst, c)
	}
	return append(dst, tagEnd)
}

func needsEscape(s []byte) bool {
	if len(s) < 8 {
		for _, c := range s {
			if c <= escape {
				return true
			}
		}
		return false
	}
	found := escapable(s[len(s)-8:])
	for ; len(s) > 8; s = s[8:] {
		found |= escapable(s)
	}
	return found != 0
}

const (
	signBit  = 1 << 63
	quietNaN = 0x7ff8 << 48
)

func orderedFloat(b uint64) uint64 {
	switch f := math.Float64frombits(b); {
	case math.IsNaN(f):
		return quietNaN | signBit
	case f < 0:
		return ^b
	}
	return b | signBit // which also makes -0 into 0
}

func invert(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}

// GroupOf returns the leading bytes of a sort key that name its group.
func (o *Order) GroupOf(key []byte) []byte {
	if o.Group == 0 || key[0] != tagTuple {
		return key
	}
	i := 1
	for range o.Group {
		if key[i] == tagEnd {
			return key
		}
		i = fieldEnd(key, i)
	}
	return key[:i]
}

// InGroup reports whether a sort key belongs to a group that GroupOf returned.
func (o *Order) InGroup(key, group []byte) bool {
	if o.Group == 0 || key[0] != tagTuple {
		return bytes.Equal(key, group)
	}
	return len(group) > 0 && bytes.HasPrefix(key, group)
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Partition is the default partition of a group: its CRC-32C, mixed and scaled to the count.
func Partition(group []byte, partitions int) int {
	mixed := crc32.Update(0, castagnoli, group) * 0x9e3779b1
	return int(uint64(mixed) * uint64(partitions) >> 32)
}
