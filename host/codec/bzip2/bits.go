package bzip2

import (
	"encoding/binary"
	"io"
)

// bitReader reads the highest bits first. Past the end of its source it gives zeros, and err says so.
type bitReader struct {
	src     io.Reader
	srcErr  error
	buf     [32 << 10]byte
	unread  []byte
	word    uint64 // its top count bits are next
	count   uint
	padding uint // bits in count, or taken, that the source did not have
}

func (r *bitReader) reset(src io.Reader) {
	r.src, r.srcErr, r.unread, r.word, r.count, r.padding = src, nil, nil, 0, 0, 0
}

// fill makes at least 32 bits ready.
func (r *bitReader) fill() {
	if len(r.unread) >= 4 && r.count < 32 {
		r.word |= uint64(binary.BigEndian.Uint32(r.unread)) << (32 - r.count)
		r.unread, r.count = r.unread[4:], r.count+32
	}
	for ; r.count < 32; r.count += 8 {
		for len(r.unread) == 0 && r.srcErr == nil {
			var n int
			n, r.srcErr = r.src.Read(r.buf[:])
			r.unread = r.buf[:n]
		}
		if len(r.unread) == 0 {
			r.padding += 8
			continue
		}
		r.word |= uint64(r.unread[0]) << (56 - r.count)
		r.unread = r.unread[1:]
	}
}

// take reads up to 32 bits.
func (r *bitReader) take(n uint) int {
	if r.count < n {
		r.fill()
	}
	v := r.word >> (64 - n)
	r.word, r.count = r.word<<n, r.count-n
	return int(v)
}

// atEnd drops the rest of the current byte, and reports whether the source has no more.
func (r *bitReader) atEnd() bool {
	r.take(r.count % 8)
	r.fill()
	return r.count <= r.padding
}

// err is not nil if bits were taken that the source did not have.
func (r *bitReader) err() error {
	switch {
	case r.padding <= r.count:
		return nil
	case r.srcErr == io.EOF:
		return io.ErrUnexpectedEOF
	}
	return r.srcErr
}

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

// decode returns the next symbol, or -1.
func (h *huffman) decode(r *bitReader) int {
	if r.count < maxCodeSize {
		r.fill()
	}
	if entry := h.quick[r.word>>(64-quickBits)]; entry != 0 {
		size := uint(entry & 31)
		r.word, r.count = r.word<<size, r.count-size
		return int(entry >> 5)
	}
	for size := uint(quickBits + 1); size <= maxCodeSize; size++ {
		if uint32(r.word>>(64-size)) < h.limit[size] {
			return int(h.symbols[r.take(size)+h.offset[size]])
		}
	}
	return -1
}
