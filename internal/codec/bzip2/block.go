package bzip2

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"
)

const (
	maxBlock  = 900_000
	groupSize = 50 // symbols that share a code
	maxCodes  = 6
)

// block decodes one block, which needs nothing from those before it.
type block struct {
	bits  bitReader
	size  int // in bits
	valid bool
	text  []byte // with its runs still shortened

	stored    []byte // a copy to decode on another goroutine
	codes     [maxCodes]huffman
	selectors []uint8
	unsorter  unsorter
}

var blocks = sync.Pool{New: func() any { return new(block) }}

func newBlock() *block { return blocks.Get().(*block) }

// cutShort reports whether more data could have given another result. A mark follows every block.
func (k *block) cutShort() bool { return k.bits.left() < maxCodeSize }

// decode starts after the block's mark and checksum, and returns k.
func (k *block) decode(from bitReader) *block {
	k.bits = from
	randomized, origin := k.bits.take(1) == 1, k.bits.take(24)
	recent, used := k.readBytes()
	k.valid = used > 0 && k.readCodes(used+2) && k.readSymbols(&recent, used) && origin < len(k.text)
	if k.valid {
		k.unsorter.unsort(k.text, origin)
		if randomized {
			derandomize(k.text)
		}
	}
	k.size = k.bits.pos - from.pos
	return k
}

// readBytes reads which bytes the block uses.
func (k *block) readBytes() (recent recentBytes, used int) {
	for high, rows := 0, k.bits.take(16); high < 16; high++ {
		if rows<<high&0x8000 == 0 {
			continue
		}
		for low, row := 0, k.bits.take(16); low < 16; low++ {
			if row<<low&0x8000 != 0 {
				recent[used] = byte(high<<4 | low)
				used++
			}
		}
	}
	return recent, used
}

// readCodes reads the block's codes, and which of them each group of symbols uses.
func (k *block) readCodes(symbols int) (ok bool) {
	b := &k.bits
	codes, recent := b.take(3), recentBytes{0, 1, 2, 3, 4, 5}
	if codes < 2 || codes > maxCodes {
		return false
	}
	k.selectors = k.selectors[:0]
	for range b.take(15) {
		i := 0
		for b.take(1) == 1 {
			i++
			if i == codes {
				return false
			}
		}
		k.selectors = append(k.selectors, recent.toFront(i))
	}
	var sizes [maxSymbols]uint8
	for c := range codes {
		size := b.take(5)
		for i := range symbols {
			for size >= 1 && size <= maxCodeSize && b.take(1) == 1 {
				size += 1 - 2*b.take(1)
			}
			sizes[i] = uint8(size)
			if size < 1 || size > maxCodeSize {
				return false
			}
		}
		if !k.codes[c].build(sizes[:symbols]) {
			return false
		}
	}
	return true
}

// readSymbols fills text with the sorted block. Symbols 0 and 1 are the digits of a run of the
// front byte, the last ends the block, and the others move a byte to the front.
func (k *block) readSymbols(recent *recentBytes, used int) (ok bool) {
	text := slices.Grow(k.text[:0], maxBlock+8)[:maxBlock+8]
	n, run, weight, counts := 0, 0, 1, &k.unsorter.counts
	clear(counts[:])
	for _, selector := range k.selectors {
		code, word, ready := &k.codes[selector], k.bits.peek(), peekBits
		for range groupSize {
			if ready < maxCodeSize {
				word, ready = k.bits.peek(), peekBits
			}
			symbol, size := code.decode(word)
			word, ready, k.bits.pos = word<<(size&63), ready-size, k.bits.pos+size
			if size == 0 || n+run > maxBlock {
				return false
			}
			if symbol < 2 {
				run, weight = run+weight<<symbol, 2*weight
				continue
			}
			counts[recent[0]] += uint32(run)
			eight := uint64(recent[0]) * ones
			binary.LittleEndian.PutUint64(text[n:], eight)
			for i := 8; i < run; i += 8 {
				binary.LittleEndian.PutUint64(text[n+i:], eight)
			}
			n, run, weight = n+run, 0, 1
			if symbol > used {
				k.text = text[:n]
				return true
			}
			c := recent.toFront(symbol - 1)
			text[n], n = c, n+1
			counts[c]++
		}
	}
	return false
}

const ones = 0x0101010101010101

// recentBytes lists bytes, the last used first.
type recentBytes [256]byte

// moved has, for each index near the front, a mask of the bytes up to it.
var moved = func() (masks [32][4]uint64) {
	for i := range masks {
		for w := range masks[i] {
			masks[i][w] = ^(math.MaxUint64 << (8 * max(0, i+1-8*w)))
		}
	}
	return masks
}()

// toFront shifts whole words where it can, because a copy of a varying size mispredicts.
func (r *recentBytes) toFront(i int) byte {
	c := r[byte(i)]
	if uint(i) >= uint(len(moved)) {
		copy(r[1:], r[:i])
		r[0] = c
		return c
	}
	le, mask := binary.LittleEndian, &moved[i]
	w0, w1, w2, w3 := le.Uint64(r[:]), le.Uint64(r[8:]), le.Uint64(r[16:]), le.Uint64(r[24:])
	le.PutUint64(r[:], w0^(w0^(w0<<8|uint64(c)))&mask[0])
	le.PutUint64(r[8:], w1^(w1^(w1<<8|w0>>56))&mask[1])
	le.PutUint64(r[16:], w2^(w2^(w2<<8|w1>>56))&mask[2])
	le.PutUint64(r[24:], w3^(w3^(w3<<8|w2>>56))&mask[3])
	return c
}
