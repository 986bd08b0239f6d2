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
	memory []byte
	words  []uint64 // in memory; a power of two
	from   []shuffle.Segment
	order  order.Order
	key    []byte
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
	keys := 0
	err := eachBlock(segments, tick, func(_ []byte, records int) error {
		keys += records
		if keys > maxFilterWords*keysPerWord {
			return io.EOF
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	f.memory = make([]byte, 8*min(1<<bits.Len(uint(max(keys-1, 0)/keysPerWord)), maxFilterWords))
	f.words = offheap.View[uint64](f.memory)
	return f, eachBlock(segments, tick, func(block []byte, _ int) error { return f.addAll(block) })
}

// eachBlock visits blocks until there are no more, or visit returns io.EOF.
func eachBlock(segments []shuffle.Segment, tick func(), visit func(block []byte, records int) error) error {
	blocks := segment.NewSequence(segments)
	defer blocks.Close()
	for {
		block, records, err := blocks.Next()
		if err == nil {
			err = visit(block, records)
		}
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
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
			at, mask := place(hash, len(f.words))
			f.words[at] |= mask
		}
	}
	return nil
}

// place returns a hash's word, among so many, and its bits there.
func place(hash uint64, words int) (at int, mask uint64) {
	return int(hash>>32) & (words - 1), 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
}

// selectInts is FilteringWriter.MayMatch.
func (f *Filter) selectInts(keys, kept []byte) (passed int) {
	numbers, indexes := offheap.View[uint64](keys), offheap.View[uint32](kept)
	f.prefetchNeighbours(numbers)
	words := f.words
	for i, key := range numbers {
		at, mask := place(hashInt(key), len(words))
		indexes[passed] = uint32(i)
		if words[at]&mask == mask {
			passed++
		}
	}
	return passed
}

// prefetchNeighbours fetches the words of a few of the keys. If the keys are in order, those are all the cache lines
// that they need, and the misses would otherwise come one at a time.
func (f *Filter) prefetchNeighbours(keys []uint64) {
	var offsets [batchSize]uint32
	n := 0
	for i := 0; i < len(keys); i += len(keys)/batchSize + 1 {
		at, _ := place(hashInt(keys[i]), len(f.words))
		offsets[n] = uint32(8 * at)
		n++
	}
	offheap.PrefetchEach(f.memory, offsets[:n], 1)
}

// hash returns the hash of the key at b[i], and where the key ends.
func (f *Filter) hash(b []byte, i int) (hash uint64, end int, err error) {
	if !f.order.ByValue {
		// Integers, the usual keys, need no sort key.
		if len(b)-i >= 9 {
			if n, size := emitted.QuickInt((*[9]byte)(b[i:])); size != 0 {
				return hashInt(uint64(n)), i + size, nil
			}
		}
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
