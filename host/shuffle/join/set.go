package join

import (
	"math/bits"

	"wasmr/internal/offheap"
)

// numberSet holds some numbers, and may seem to hold a few others. A test reads one word.
//
// Where the numbers lie close together, as the ids of a table do, it is a bitmap of their range, which makes no mistake
// and is the faster. Its last word is then 0, and stands for all that is outside. Otherwise it is a Bloom filter of a
// power of two of words, in which each number sets four bits.
type numberSet struct {
	memory   []byte
	words    []uint64 // in memory
	isBitmap bool
	first    uint64 // the number of a bitmap's first bit
}

const (
	maxBitmapBits = 1 << 26 // 8 MiB
	maxBitsPerKey = 256

	maxBloomWords = 1 << 19 // 4 MiB
	keysPerWord   = 4       // at most, until the filter has its largest size
	maxBloomKeys  = maxBloomWords * keysPerWord

	golden = 0x9e3779b97f4a7c15 // an odd number whose bits have no pattern
)

// extent measures some numbers. Once it is no longer mayBeDense, only their count matters.
type extent struct {
	count           int
	least, greatest int64
}

func (e *extent) include(numbers []uint64) {
	least, greatest := e.least, e.greatest
	for _, n := range numbers {
		least, greatest = min(least, int64(n)), max(greatest, int64(n))
	}
	e.least, e.greatest = least, greatest
}

func (e *extent) span() uint64     { return uint64(e.greatest) - uint64(e.least) }
func (e *extent) mayBeDense() bool { return e.span() < maxBitmapBits }

func newNumberSet(numbers extent) numberSet {
	s := numberSet{isBitmap: numbers.mayBeDense() && numbers.span() < uint64(maxBitsPerKey*numbers.count), first: uint64(numbers.least)}
	words := min(1<<bits.Len(uint(max(numbers.count-1, 0)/keysPerWord)), maxBloomWords)
	if s.isBitmap {
		words = int(numbers.span()/64) + 2
	}
	s.memory = make([]byte, 8*words)
	s.words = offheap.View[uint64](s.memory)
	return s
}

// place returns a number's word, and its bits there.
func (s *numberSet) place(n uint64) (at int, mask uint64) {
	if s.isBitmap {
		return placeInBitmap(n-s.first, len(s.words))
	}
	return placeInBloom(hashNumber(n), len(s.words))
}

func placeInBitmap(bit uint64, words int) (at int, mask uint64) {
	return int(min(bit/64, uint64(words-1))), 1 << (bit % 64)
}

func placeInBloom(hash uint64, words int) (at int, mask uint64) {
	return int(hash>>32) & (words - 1), 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
}

// hashNumber puts each 128 neighbouring numbers in one cache line, since tables often come in the order of their keys.
func hashNumber(n uint64) uint64 {
	const withinLine = 1<<35 - 1 // the bits that choose the mask, and one of eight words
	return mix(n)&withinLine | mix(n>>7)&^withinLine
}

// mix spreads each bit of n over all bits.
func mix(n uint64) uint64 {
	high, low := bits.Mul64(n^golden, golden)
	return high ^ low
}

func (s *numberSet) add(numbers []uint64) {
	for _, n := range numbers {
		at, mask := s.place(n)
		s.words[at] |= mask
	}
}

// keep writes the indexes of the numbers that the set may hold, and counts them. There must be room for all.
func (s *numberSet) keep(indexes []uint32, numbers []uint64) (kept int) {
	s.prefetchNeighbours(numbers)
	words, first := s.words, s.first
	if s.isBitmap {
		for i, n := range numbers {
			at, _ := placeInBitmap(n-first, len(words))
			indexes[kept] = uint32(i)
			kept += int(words[at] >> ((n - first) % 64) & 1)
		}
		return kept
	}
	for i, n := range numbers {
		at, mask := placeInBloom(hashNumber(n), len(words))
		indexes[kept] = uint32(i)
		if words[at]&mask == mask {
			kept++
		}
	}
	return kept
}

// prefetchNeighbours fetches the words of a few of the numbers. If those are in order, that is all the cache lines
// that they need, whose misses would otherwise come one at a time.
func (s *numberSet) prefetchNeighbours(numbers []uint64) {
	const apart = 32
	var offsets [batchSize]uint32
	count := min(len(numbers)/apart, len(offsets))
	for i := range count {
		at, _ := s.place(numbers[i*apart])
		offsets[i] = uint32(8 * at)
	}
	offheap.PrefetchEach(s.memory, offsets[:count], 1)
}
