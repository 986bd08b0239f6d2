// Package order turns MessagePack keys into sort keys: bytes whose order is the keys' order.
package order

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"wasmr/abi"
)

// A sort key is a field, and a tuple's or a map's field holds further fields. Each starts with a tag,
// which orders the kinds of value, and each shows where it ends. A descending field has all its bytes
// inverted. All tags are below 0x80, so such a field shows itself, and decoding needs no Order.
const (
	tagEnd   = 0x00 // ends a tuple, a map or a string; it sorts first, so a prefix comes before what extends it
	tagNil   = 0x02
	tagFalse = 0x03
	tagTrue  = 0x04

	tagWideNegative = 0x0f // 16 bytes follow
	// TagZero is the integer 0. That of a positive integer of n bytes is n more, and that of a negative one n+1 less.
	TagZero         = 0x19
	tagWidePositive = 0x22
	tagNumber       = 0x28 // any number, under Order.ByValue
	tagFloat        = 0x30
	tagDecimal      = 0x32 // a number's body follows, and then the scale

	tagDate    = 0x34 // these four are in the order of their extensions, whose bytes follow
	tagInstant = 0x35
	tagLocal   = 0x36
	tagTime    = 0x37

	// TagString starts a string. When that is the whole key, ascending, its bytes follow as they are.
	TagString = 0x40
	tagBytes  = 0x48 // a MessagePack bin, under Order.ByValue
	// TagTuple starts a tuple.
	TagTuple = 0x50
	tagMap   = 0x60

	escape = 0x01 // within a terminated string, 0 and 1 are written as escape and the byte plus 1
)

// The first bytes of MessagePack's shortest and longest bin.
const (
	bin8  = 0xc4
	bin32 = 0xc6
)

// Order is a stage's declared key order. The zero value is ascending, grouped by the whole key.
type Order struct {
	Descending []bool // per field of a tuple; any other key counts as field 0
	Group      int    // leading fields that make a group; 0 is all
	// ByValue orders integers, floats and decimals together, so that 1 and 1.0 are one key. It is for
	// languages with no declared types, so it also keeps bytes apart from text.
	ByValue bool
}

// Of returns the order that a shuffle declares.
func Of(s *abi.Shuffle) Order {
	return Order{Descending: s.Descending, Group: s.Group, ByValue: IsInferred(s.Key)}
}

// IsInferred reports whether the type of a field, or of any part of it, is left to its values.
func IsInferred(f abi.Field) bool {
	return f.Type == abi.TypeInferred || slices.ContainsFunc(f.Fields, IsInferred)
}

// Reversed reports whether a field sorts in descending order.
func (o *Order) Reversed(field int) bool { return field < len(o.Descending) && o.Descending[field] }

// Append adds to dst the sort key of the MessagePack key at b[i]. It also returns how many of the
// sort key's bytes name its group, and the position after the key.
func (o *Order) Append(dst, b []byte, i int) (out []byte, group, next int, err error) {
	start := len(dst)
	first := firstByte(b, i)
	switch hasWindow := len(b)-i >= Room && cap(dst)-start >= Room; {
	case first>>4 == fixArray>>4 && hasWindow:
		if size, group, read := o.encodeFlat(spare(dst), (*window)(b[i:])); size > 0 {
			return dst[:start+size], group, i + read, nil
		}
	case o.Reversed(0):
	case first>>4 == fixStr>>4 && len(b)-i >= 16 && cap(dst)-start >= 16:
		size := 1 + int(first&15)
		key := dst[start : start+16]
		*(*[16]byte)(key) = [16]byte(b[i:])
		key[0] = TagString
		return dst[:start+size], size, i + size, nil
	case first == str8 && hasWindow:
		size := 1 + int(b[i+1])
		dst = append(dst, b[i+1:i+1+size]...)
		dst[start] = TagString
		return dst, size, i + 1 + size, nil
	}
	h, next := abi.ReadHead(b, i)
	switch {
	case h.Kind == abi.KindString && !o.Reversed(0) && o.stringTag(first) == TagString:
		end := next + int(h.N)
		return append(append(dst, TagString), b[next:end]...), 1 + int(h.N), end, nil
	case h.Kind == abi.KindArray:
		return o.appendTuple(dst, b, next, int(h.N))
	case h.Kind == abi.KindInt && !o.ByValue:
		dst = appendInt(dst, h.N, int64(h.N) < 0)
	default:
		dst, next, err = o.appendField(dst, b, i, 0)
	}
	if o.Reversed(0) {
		invert(dst[start:])
	}
	return dst, len(dst) - start, next, err
}

// appendTuple is Append for a tuple whose fields start at b[i].
func (o *Order) appendTuple(dst, b []byte, i, fields int) (out []byte, group, next int, err error) {
	start := len(dst)
	dst = append(dst, TagTuple)
	for field := range fields {
		at := len(dst)
		dst, i, err = o.appendField(dst, b, i, 1)
		if err != nil {
			return dst, 0, i, err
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
	return dst, group, i, nil
}

// AppendRank adds to dst bytes that order the value at b[i] as a key, or in reverse, and that show
// where they end, so that more may follow them. It returns the position after the value.
func (o *Order) AppendRank(dst, b []byte, i int, reversed bool) (out []byte, next int, err error) {
	out, next, err = o.appendField(dst, b, i, 0)
	if reversed {
		invert(out[len(dst):])
	}
	return out, next, err
}

func (o *Order) appendField(dst, b []byte, at, depth int) ([]byte, int, error) {
	h, i := abi.ReadHead(b, at)
	if i == abi.Invalid {
		return dst, i, abi.ErrMalformed
	}
	switch h.Kind {
	case abi.KindString:
		end := i + int(h.N)
		return appendTerminated(append(dst, o.stringTag(b[at])), b[i:end]), end, nil
	case abi.KindInt, abi.KindUint:
		negative := h.Kind == abi.KindInt && int64(h.N) < 0
		if o.ByValue {
			return append(appendInt(append(dst, tagNumber), h.N, negative), noFraction), i, nil
		}
		return appendInt(dst, h.N, negative), i, nil
	case abi.KindNil:
		return append(dst, tagNil), i, nil
	case abi.KindBool:
		return append(dst, tagFalse+byte(h.N)), i, nil
	case abi.KindFloat:
		if o.ByValue {
			return appendFloatBody(append(dst, tagNumber), math.Float64frombits(h.N)), i, nil
		}
		return binary.BigEndian.AppendUint64(append(dst, tagFloat), FloatRank(h.N)), i, nil
	case abi.KindExt:
		end := i + int(h.N)
		dst, err := o.appendExtension(dst, b[i], b[i+1:end])
		return dst, end, err
	}
	if depth >= abi.MaxDepth {
		return dst, i, abi.ErrTooDeep
	}
	if h.Kind == abi.KindMap {
		return o.appendMap(dst, b, i, int(h.N), depth+1)
	}
	dst, i, err := o.appendFields(append(dst, TagTuple), b, i, int(h.N), depth+1)
	return append(dst, tagEnd), i, err
}

// stringTag returns the tag of a string that starts with this byte in MessagePack.
func (o *Order) stringTag(first byte) byte {
	if o.ByValue && first >= bin8 && first <= bin32 {
		return tagBytes
	}
	return TagString
}

func (o *Order) appendFields(dst, b []byte, i, n, depth int) (out []byte, next int, err error) {
	for ; n > 0 && err == nil; n-- {
		dst, i, err = o.appendField(dst, b, i, depth)
	}
	return dst, i, err
}

// appendMap sorts the entries, so that equal maps are one key whatever order they were written in.
func (o *Order) appendMap(dst, b []byte, i, pairs, depth int) (out []byte, next int, err error) {
	var entries [][]byte
	for range pairs {
		var entry []byte
		entry, i, err = o.appendFields(nil, b, i, 2, depth)
		if err != nil {
			return dst, i, err
		}
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, bytes.Compare)
	dst = append(dst, tagMap)
	for _, entry := range entries {
		dst = append(dst, entry...)
	}
	return append(dst, tagEnd), i, nil
}

// intParts returns the tag of an integer, and the width bytes that follow it, at the top of a word.
func intParts(n uint64, negative bool) (tag byte, word uint64, width int) {
	width = (bits.Len64(n) + 7) >> 3
	tag = TagZero + byte(width)
	if negative {
		width = (bits.Len64(^n) + 7) >> 3
		tag = TagZero - 1 - byte(width)
	}
	return tag, n << (64 - 8*uint(width)), width
}

func appendInt(dst []byte, n uint64, negative bool) []byte {
	tag, word, width := intParts(n, negative)
	return binary.BigEndian.AppendUint64(append(dst, tag), word)[:len(dst)+1+width]
}

// IntKey returns the sort key of an integer as two little-endian words, zero-padded, and its size.
// It is for an order that is neither descending nor by value.
func IntKey(n int64) (low, high uint64, size int) {
	tag, word, width := intParts(uint64(n), n < 0)
	word = bits.ReverseBytes64(word)
	return word<<8 | uint64(tag), word >> 56, 1 + width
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
	found := escapable(binary.LittleEndian.Uint64(s[len(s)-8:]))
	for ; len(s) > 8; s = s[8:] {
		found |= escapable(binary.LittleEndian.Uint64(s))
	}
	return found != 0
}

const (
	signBit  = 1 << 63
	quietNaN = 0x7ff8 << 48
)

// FloatRank maps the bits of a float to a number that orders as keys do.
func FloatRank(b uint64) uint64 {
	switch f := math.Float64frombits(b); {
	case math.IsNaN(f):
		return quietNaN | signBit
	case f < 0:
		return ^b
	}
	return b | signBit // which also makes -0 into 0
}

// FloatOfRank undoes FloatRank.
func FloatOfRank(rank uint64) float64 {
	if rank&signBit == 0 {
		return math.Float64frombits(^rank)
	}
	return math.Float64frombits(rank ^ signBit)
}

func invert(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}
