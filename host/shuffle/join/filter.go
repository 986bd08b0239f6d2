package join

import (
	"io"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"wasmr/abi"
	"wasmr/abi/order"
	"wasmr/host/shuffle"
	"wasmr/host/shuffle/emitted"
	"wasmr/host/shuffle/segment"
	"wasmr/internal/offheap"
)

// Filter is a Bloom filter of one side's keys. Each key sets four bits of one word, so a test costs one
// cache miss at most. Its hash is fixed and its size follows the count of records, so the records that
// pass by mistake are the same on any machine. Plans may then depend on what is left.
type Filter struct {
	words []uint64 // a power of two
	from  []shuffle.Segment
	order order.Order
	key   []byte
}

const (
	maxFilterWords = 1 << 19 // 4 MiB
	keysPerWord    = 4       // at most, until the filter has its largest size

	batchSize = 128                // records whose cache misses overlap
	golden    = 0x9e3779b97f4a7c15 // an odd number whose bits have no pattern
)

// NewFilter reads the keys of stored records. It returns last, which may be nil, if that was made of the same.
func NewFilter(key abi.Field, segments []shuffle.Segment, last *Filter, tick func()) (*Filter, error) {
	f := &Filter{from: segments, order: orderOf(key), key: make([]byte, 0, order.Room)}
	if last != nil && last.order.ByValue == f.order.ByValue && slices.Equal(last.from, segments) {
		return last, nil
	}
	f.words = make([]uint64, maxFilterWords)
	blocks, keys := segment.NewSequence(segments), 0
	defer blocks.Close()
	for {
		block, records, err := blocks.Next()
		if err == io.EOF {
			f.shrink(keys)
			return f, nil
		}
		if err == nil {
			err = f.addAll(block)
		}
		if err != nil {
			return nil, err
		}
		keys += records
		tick()
	}
}

func (f *Filter) addAll(block []byte) error {
	var hashes [batchSize]uint64
	for i := 0; i < len(block); {
		n := 0
		for ; n < batchSize && i < len(block); n++ {
			hash, value, err := f.hash(block, i+1)
			if err != nil {
				return err
			}
			hashes[n], i = hash, abi.Skip(block, value)
		}
		for _, hash := range hashes[:n] { // by themselves, so that their cache misses overlap
			word, mask := f.place(hash)
			*word |= mask
		}
	}
	return nil
}

// shrink folds the filter in half, so that it stays in cache, for as long as it has room for the keys.
func (f *Filter) shrink(keys int) {
	for half := len(f.words) / 2; half > 0 && half*keysPerWord >= keys; half /= 2 {
		for i, word := range f.words[half:] {
			f.words[i] |= word
		}
		f.words = f.words[:half]
	}
}

func (f *Filter) place(hash uint64) (word *uint64, mask uint64) {
	mask = 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
	return &f.words[int(hash>>32)&(len(f.words)-1)], mask
}

// selectInts is FilteringWriter.MayMatch.
func (f *Filter) selectInts(keys, kept []byte) (passed int) {
	indexes := offheap.View[uint32](kept)
	for i, key := range offheap.View[uint64](keys) {
		word, mask := f.place(hashInt(key))
		indexes[passed] = uint32(i)
		if *word&mask == mask {
			passed++
		}
	}
	return passed
}

// hash returns the hash of the key at b[i], and where the key ends.
func (f *Filter) hash(b []byte, i int) (hash uint64, end int, err error) {
	if !f.order.ByValue {
		// Integers, the usual keys, need no sort key.
		h, end := abi.ReadHead(b, i)
		if h.Kind == abi.KindInt || h.Kind == abi.KindUint {
			return hashInt(h.N), end, nil
		}
		if wide, end := abi.ReadInt128(b, i); end != abi.Invalid {
			return hashInt(wide.Low), end, nil
		}
	}
	f.key, _, end, err = f.order.Append(f.key[:0], b, i)
	if err != nil {
		return 0, 0, &emitted.Error{Err: err}
	}
	if len(f.key) <= shortKey {
		low, high := words(f.key)
		return hashWords(low^golden, high^golden>>1, len(f.key)), end, nil
	}
	return xxhash.Sum64(f.key), end, nil
}

// hashInt puts each 128 neighbouring keys in one cache line, since tables often come in the order of their keys.
func hashInt(n uint64) uint64 {
	const withinLine = 1<<35 - 1 // the bits that place takes for the mask, and for one of eight words
	return mix(n)&withinLine | mix(n>>7)&^withinLine
}

// mix spreads each bit of n over all bits.
func mix(n uint64) uint64 {
	high, low := bits.Mul64(n^golden, golden)
	return high ^ low
}
