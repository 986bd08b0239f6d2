package bzip2

import "encoding/binary"

// bitReader reads the highest bits first. Past the end of its data it gives zeros.
type bitReader struct {
	data []byte
	pos  int
}

// peekBits is how many bits of peek's result are sure to be data.
const peekBits = 57

func (r *bitReader) peek() uint64 {
	if at := r.pos >> 3; at+8 <= len(r.data) {
		return binary.BigEndian.Uint64(r.data[at:]) << (r.pos & 7)
	}
	var last [8]byte
	copy(last[:], r.data[min(r.pos>>3, len(r.data)):])
	return binary.BigEndian.Uint64(last[:]) << (r.pos & 7)
}

func (r *bitReader) take(n int) int {
	v := r.peek() >> (64 - n)
	r.pos += n
	return int(v)
}

// left returns how many bits are unread, which is negative past the end.
func (r *bitReader) left() int { return 8*len(r.data) - r.pos }

const (
	maxSymbols  = 258
	maxCodeSize = 20
	quickBits   = 10
)

// huffman is a canonical code.
type huffman struct {
	quick   [1 << quickBits]uint16  // by the next bits: symbol<<5 | size, or 0 for a longer code
	limit   [maxCodeSize + 1]uint32 // by size: the first code that is too large for it
	offset  [maxCodeSize + 1]int    // by size: from a code to its place in symbols
	symbols [maxSymbols]uint16
}

func (h *huffman) build(sizes []uint8) (ok bool) {
	clear(h.quick[:])
	code, place := 0, 0
	for size := 1; size <= maxCodeSize; size++ {
		code *= 2
		h.offset[size] = place - code
		for symbol, s := range sizes {
			if int(s) != size {
				continue
			}
			if code >= 1<<size {
				return false
			}
			if size <= quickBits {
				span := h.quick[code<<(quickBits-size) : (code+1)<<(quickBits-size)]
				for i := range span {
					span[i] = uint16(symbol<<5 | size)
				}
			}
			h.symbols[place] = uint16(symbol)
			code, place = code+1, place+1
		}
		h.limit[size] = uint32(code)
	}
	return true
}

// decode returns the symbol that word starts with and the size of its code, which is 0 if there is none.
func (h *huffman) decode(word uint64) (symbol, size int) {
	if entry := int(h.quick[word>>(64-quickBits)]); entry != 0 {
		return entry >> 5, entry & 31
	}
	for size = quickBits + 1; size <= maxCodeSize; size++ {
		if code := uint32(word >> (64 - size)); code < h.limit[size] {
			return int(h.symbols[int(code)+h.offset[size]]), size
		}
	}
	return 0, 0
}
