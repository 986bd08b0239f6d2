// Package snappy unpacks the raw Snappy blocks of Parquet's pages.
//
// A column of numbers packs into one literal of a few bytes and one short copy for each value. General decoders
// mispredict a branch or stall on a store for most of those, and would be the largest cost of a scan. Here a vector
// loop takes such a pair in one step, with no branch on its shape. The library unpacks everything else.
package snappy

import (
	"encoding/binary"

	"github.com/klauspost/compress/s2"
)

// The two low bits of an element's first byte.
const (
	literal = iota
	copy1   // with an offset of 11 bits
	copy2   // of 2 bytes
	copy4   // of 4
)

// Decode reports whether src is a block that fills dst exactly.
func Decode(dst, src []byte) bool {
	size, head := binary.Uvarint(src)
	if head <= 0 || size != uint64(len(dst)) {
		return false
	}
	// A block that grows much more, or hardly at all, has long elements.
	if !hasVectors || len(dst) > 3*len(src) || len(dst) < len(src)+len(src)/16 {
		_, err := s2.Decode(dst, src)
		return err == nil
	}
	return decodeElements(dst, src[head:])
}

func decodeElements(dst, src []byte) bool {
	written, read := 0, 0
	for read < len(src) {
		written, read = decodePairs(dst, src, written, read)
		var ok bool
		written, read, ok = decodeOne(dst, src, written, read)
		if !ok {
			return false
		}
	}
	return written == len(dst)
}

// decodeOne unpacks the element at src[read:] to dst[written:], and returns where both go on.
func decodeOne(dst, src []byte, written, read int) (_, _ int, ok bool) {
	tag := src[read]
	length, extra := int(tag>>2)+1, extraBytes[tag&3]
	if tag&3 == literal {
		extra = max(length-60, 0)
	}
	start := read + 1 + extra
	if start > len(src) {
		return 0, 0, false
	}
	number := 0
	for i, digit := range src[read+1 : start] {
		number |= int(digit) << (8 * i)
	}
	switch {
	case tag&3 == literal && extra > 0:
		length = number + 1
	case tag&3 == copy1:
		length, number = 4+int(tag>>2&7), int(tag>>5)<<8|number
	}
	end := written + length
	switch {
	case end > len(dst):
		return 0, 0, false
	case tag&3 == literal:
		return end, start + length, copy(dst[written:end], src[start:]) == length
	case number == 0 || number > written:
		return 0, 0, false
	}
	// A copy that overlaps its source repeats it, and each round doubles what there is to repeat.
	for from := written - number; written < end; {
		written += copy(dst[written:end], dst[from:written])
	}
	return end, start, true
}

var extraBytes = [4]int{copy1: 1, copy2: 2, copy4: 4}
