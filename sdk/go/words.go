package mr

import (
	"iter"
	"math/bits"
	"unsafe"

	"wasmr/sdk/go/internal/codec"
)

// Words yields the runs of bytes between spaces, tabs, line feeds, form feeds and carriage returns, as
// Java's StringTokenizer does. The text need not be UTF-8. It is much faster than strings.FieldsSeq.
func Words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := text; len(rest) > 0; {
			starts, ends, used := scanWords(rest)
			block := unsafe.Pointer(unsafe.StringData(rest))
			for ; starts != 0; starts, ends = starts&(starts-1), ends&(ends-1) {
				start, end := bits.TrailingZeros64(starts), bits.TrailingZeros64(ends)
				// A word with no end bit ends at used.
				end += (used - wordBlock) & -(end / wordBlock)
				word := struct {
					data unsafe.Pointer
					len  int
				}{unsafe.Add(block, start), end - start}
				if !yield(*(*string)(unsafe.Pointer(&word))) {
					return
				}
			}
			rest = rest[used:]
		}
	}
}

const wordBlock = 64

// scanWords finds the words that start text, with a bit for the first byte of each and for the byte
// after its last. A word longer than the block has no end bit, and ends at used.
func scanWords(text string) (starts, ends uint64, used int) {
	p := unsafe.Pointer(unsafe.StringData(text))
	if codec.Overhang(uintptr(p), wordBlock) != 0 && len(text) < wordBlock {
		return scanCopy(text)
	}
	inWord := wordBits(codec.LoadFrom(p, 0)) | wordBits(codec.LoadFrom(p, 8))<<8 |
		wordBits(codec.LoadFrom(p, 16))<<16 | wordBits(codec.LoadFrom(p, 24))<<24 |
		wordBits(codec.LoadFrom(p, 32))<<32 | wordBits(codec.LoadFrom(p, 40))<<40 |
		wordBits(codec.LoadFrom(p, 48))<<48 | wordBits(codec.LoadFrom(p, 56))<<56
	used = len(text)
	if used >= wordBlock {
		// The last word may go on past the block, so leave it for the next.
		used = bits.Len64(^inWord)
		if used == 0 {
			for used = wordBlock; used < len(text) && wordBits(uint64(text[used]))&1 != 0; {
				used++
			}
			return 1, 0, used
		}
	}
	inWord &= ^uint64(0) >> (-used & 63)
	return inWord &^ (inWord << 1), inWord << 1 &^ inWord, used
}

// scanCopy is for the rare text that ends too near the end of a page to load a whole block.
func scanCopy(text string) (starts, ends uint64, used int) {
	padded := [wordBlock]byte{}
	for i := copy(padded[:], text); i < wordBlock; i++ {
		padded[i] = ' '
	}
	starts, ends, _ = scanWords(unsafe.String(&padded[0], wordBlock))
	return starts, ends, len(text)
}

// wordBits has a bit for each of eight bytes that is none of 9, 10, 12, 13 and 32.
func wordBits(x uint64) uint64 {
	const ones = 0x0101010101010101
	low := x & (0x7f * ones)
	notControl := ^(low + (0x80-9)*ones) | (low + (0x80-14)*ones) | ^((low ^ 11*ones) + 0x7f*ones)
	notSpace := (low ^ 32*ones) + 0x7f*ones
	return (notControl&notSpace | x) & (0x80 * ones) * 0x0002040810204081 >> 56
}
