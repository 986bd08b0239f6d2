package snappy

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2

// step is the most that a pair may unpack to.
const step = 32

// decodePairs unpacks pairs of a literal, which may be absent, and a copy. It stops at a pair that is longer than
// step, or whose copy is not wholly of earlier pairs, and before the last bytes of either slice. It returns where
// both go on, which is never the end of src. It may write past that place, within dst.
func decodePairs(dst, src []byte, written, read int) (int, int) {
	const mostRead = 1 + 64 + 4 // a tag, the longest literal that it can claim, and the head of a copy
	return decodePairsAVX2(dst[:max(len(dst)-step, 0)], src[:max(len(src)-mostRead, 0)], written, read, &copies)
}

// copyShape is what the tag of a copy says. Its offset is the next two bytes, under mask, plus high.
type copyShape struct{ length, mask, high, _ uint16 }

var copies = func() (shapes [256]copyShape) {
	for tag := range uint16(len(shapes)) {
		switch tag & 3 {
		case copy1:
			shapes[tag] = copyShape{length: 4 + tag>>2&7, mask: 0xff, high: tag >> 5 << 8}
		case copy2:
			shapes[tag] = copyShape{length: 1 + tag>>2, mask: 0xffff}
		default:
			shapes[tag].length = step + 1
		}
	}
	return shapes
}()

// decodePairsAVX2 starts no pair at or past the end of either slice.
//
//go:noescape
func decodePairsAVX2(dst, src []byte, written, read int, shapes *[256]copyShape) (nextWritten, nextRead int)
