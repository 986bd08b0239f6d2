package join

import (
	"io"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"wasmr/abi"
	"wasmr/abi/order"
	"wasmr/host/shuffle"
	"wasmr/host/shuffle/emitted"
	"wasmr/host/shuffle/segment"
)

// Filter rules out keys that one side lacks. It knows each key by a number: an integer's own low 64 bits, or else a
// hash. Its hashes are fixed and its form follows the keys, so the records that pass by mistake are the same on any
// machine. Plans may then depend on what is left.
type Filter struct {
	set   numberSet
	from  []shuffle.Segment
	order order.Order
	key   []byte
}

// batchSize is a count of records whose cache misses overlap.
const batchSize = 128

// NewFilter reads the keys of stored records. It returns last, which may be nil, if that was made of the same.
func NewFilter(key abi.Field, segments []shuffle.Segment, last *Filter, tick func()) (*Filter, error) {
	f := &Filter{from: segments, order: orderOf(key), key: make([]byte, 0, order.Room)}
	if last != nil && last.order.ByValue == f.order.ByValue && slices.Equal(last.from, segments) {
		return last, nil
	}
	keys := extent{least: math.MaxInt64, greatest: math.MinInt64}
	err := eachBlock(segments, tick, func(block []byte, records int) error {
		keys.count += records
		switch {
		case keys.mayBeDense():
			return f.eachNumber(block, keys.include)
		case keys.count > maxBloomKeys:
			return io.EOF
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	f.set = newNumberSet(keys)
	return f, eachBlock(segments, tick, func(block []byte, _ int) error { return f.eachNumber(block, f.set.add) })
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

// eachNumber visits the numbers of a block's keys, a few at a time.
func (f *Filter) eachNumber(block []byte, visit func(numbers []uint64)) error {
	numbers := make([]uint64, batchSize)
	for i := 0; i < len(block); {
		n := 0
		for ; n < batchSize && i < len(block); n++ {
			if key, ok := int32At(block, i+1); ok && !f.order.ByValue {
				numbers[n], i = uint64(key), skipValue(block, i+1+int32Size)
				continue
			}
			number, value, err := f.number(block, i+1)
			if err != nil {
				return err
			}
			numbers[n], i = number, abi.Skip(block, value)
		}
		visit(numbers[:n])
	}
	return nil
}

// number returns the number of the key at b[i], and where the key ends.
func (f *Filter) number(b []byte, i int) (number uint64, end int, err error) {
	if !f.order.ByValue && !isShortString(b, i) {
		if n, end := emitted.ReadInt(b, i); end != abi.Invalid {
			return uint64(n), end, nil
		}
		if wide, end := abi.ReadInt128(b, i); end != abi.Invalid {
			return wide.Low, end, nil
		}
	}
	f.key, _, end, err = f.order.Append(f.key[:0], b, i)
	switch {
	case err != nil:
		return 0, 0, &emitted.Error{Err: err}
	case len(f.key) > shortKey:
		return xxhash.Sum64(f.key), end, nil
	}
	low, high := words(f.key)
	return hashWords(low^golden, high^golden>>1, len(f.key)), end, nil
}
