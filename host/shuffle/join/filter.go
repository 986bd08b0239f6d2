package join

import (
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"

	"wasmr/abi"
	"wasmr/abi/order"
	"wasmr/host/shuffle"
	"wasmr/host/shuffle/emitted"
	"wasmr/host/shuffle/segment"
	"wasmr/internal/overcopy"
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
)

// NewFilter reads the keys of stored records. It returns last, which may be nil, if that was made of the same.
func NewFilter(key abi.Field, segments []shuffle.Segment, last *Filter, tick func()) (*Filter, error) {
	f := &Filter{from: segments, order: orderOf(key)}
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
	return xxhash.Sum64(f.key), end, nil
}

// hashInt puts each 128 neighbouring keys in one cache line, since tables often come in the order of their keys.
func hashInt(n uint64) uint64 {
	const withinLine = 1<<35 - 1 // the bits that place takes for the mask, and for one of eight words
	return mix(n)&withinLine | mix(n>>7)&^withinLine
}

// mix spreads each bit of n over all bits.
func mix(n uint64) uint64 {
	const golden = 0x9e3779b97f4a7c15
	n *= golden
	n = (n ^ n>>32) * golden
	return n ^ n>>32
}

// A filter that passes over 7/8 of trialRecords in a row is not worth its time, and lets the rest pass.
const trialRecords = 1 << 16

// FilteringWriter drops the records that a Filter rules out, and passes the others on.
type FilteringWriter struct {
	shuffle.Writer
	Dropped int64

	filter         *Filter
	tested, passed int // in the current trial
	givenUp        bool
	kept           []byte
	layout         emitted.Layout // of a recent record
	intKeys        bool           // the layout is set, and its key is hashed as an integer
}

// Before returns a writer that filters the records for next.
func (f *Filter) Before(next shuffle.Writer) *FilteringWriter {
	return &FilteringWriter{Writer: next, filter: f}
}

// Collect is part of shuffle.Writer.
func (w *FilteringWriter) Collect(batch []byte) (err error) {
	w.kept = w.kept[:0]
	i := 0
	for i < len(batch) && !w.givenUp {
		i, err = w.keepSome(batch, i)
		if err != nil {
			return err
		}
		if w.tested == trialRecords {
			w.givenUp = w.passed > trialRecords*7/8
			w.tested, w.passed = 0, 0
		}
	}
	if err := w.Writer.Collect(w.kept); err != nil {
		return err
	}
	return w.Writer.Collect(batch[i:])
}

func (w *FilteringWriter) learn(record []byte) {
	_, keySize := emitted.QuickInt(&[9]byte{record[0]})
	w.intKeys = keySize != 0 && len(record) <= emitted.MaxLayout && !w.filter.order.ByValue
	if w.intKeys {
		w.layout.Learn(record)
	}
}

// keepSome tests the next few records, but none past the end of the trial, and returns where they end.
func (w *FilteringWriter) keepSome(batch []byte, start int) (int, error) {
	var hashes, missing [batchSize]uint64
	var ends [batchSize]int
	n, most := 0, min(batchSize, trialRecords-w.tested)
	for i := start; n < most && i < len(batch); n++ {
		if w.intKeys && w.layout.Matches(batch[i:]) {
			key, _ := emitted.QuickInt((*[9]byte)(batch[i:]))
			i += w.layout.Size
			hashes[n], ends[n] = hashInt(uint64(key)), i
			continue
		}
		hash, value, err := w.filter.hash(batch, i)
		if err != nil {
			return 0, err
		}
		end, err := emitted.PairEnd(batch, i, value)
		if err != nil {
			return 0, err
		}
		if n == 0 {
			w.learn(batch[i:end])
		}
		hashes[n], ends[n], i = hash, end, end
	}
	for i, hash := range hashes[:n] { // by themselves, so that their cache misses overlap
		word, mask := w.filter.place(hash)
		missing[i] = mask &^ *word
	}
	passed := 0
	for i, end := range ends[:n] {
		if missing[i] == 0 {
			w.kept = overcopy.Append(w.kept, batch[start:end])
			passed++
		}
		start = end
	}
	w.tested += n
	w.passed += passed
	w.Dropped += int64(n - passed)
	return start, nil
}
