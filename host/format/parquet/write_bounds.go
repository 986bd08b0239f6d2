package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"
	meta "github.com/parquet-go/parquet-go/format"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format/vector"
)

// longestBound keeps long strings out of the footer.
const longestBound = 256

// addBounds adds the open page to the column index. It leaves the page's values, as bytes, in s.raw.
func (c *chunkWriter) addBounds(s *pageScratch, nulls int64) (err error) {
	least, greatest := []byte{}, []byte{}
	if c.present > 0 {
		if least, greatest, err = s.bounds(c.typ, c.values, c.present); least == nil {
			c.isUnbounded = true
		}
	}
	c.index.NullPages = append(c.index.NullPages, c.present == 0)
	c.index.NullCounts = append(c.index.NullCounts, nulls)
	c.index.MinValues = append(c.index.MinValues, least)
	c.index.MaxValues = append(c.index.MaxValues, greatest)
	return err
}

// statistics finds the bounds of the chunk among those of its pages.
func (c *chunkWriter) statistics() meta.Statistics {
	statistics := meta.Statistics{NullCount: c.nulls}
	var plain []byte
	var count int
	for page, isNull := range c.index.NullPages {
		if isNull {
			continue
		}
		for _, bound := range [][]byte{c.index.MinValues[page], c.index.MaxValues[page]} {
			plain = appendPlainValue(plain, bound, c.typ.width)
			count++
		}
	}
	if count > 0 && !c.isUnbounded {
		statistics.MinValue, statistics.MaxValue, _ = new(pageScratch).bounds(c.typ, plain, count) // they were decoded before
	}
	return statistics
}

// bounds returns copies of the least and the greatest of some plain values, or nil if one is long
// or there is a NaN. It orders them as they would be read, so that the two cannot disagree.
func (s *pageScratch) bounds(t leafType, plain []byte, count int) (least, greatest []byte, err error) {
	values := plainValues{data: plain, width: t.width}
	if err := values.read(&s.raw, count, decodeStrings); err != nil {
		return nil, nil, err
	}
	s.typed.starts, s.typed.ends = s.raw.starts, s.raw.ends
	if err := t.decode(&s.typed, plain, t.width); err != nil {
		return nil, nil, err
	}
	typed := &s.typed.Entries
	first, last, isOrdered := extremes(typed)
	if !isOrdered || len(s.raw.Bytes(first)) > longestBound || len(s.raw.Bytes(last)) > longestBound {
		return nil, nil, nil
	}
	least, greatest = append([]byte{}, s.raw.Bytes(first)...), append([]byte{}, s.raw.Bytes(last)...)
	// The format asks for -0.0 as a least zero, and +0.0 as a greatest.
	const signBit = 0x80
	if typed.Kind == vector.Floats && typed.Fixed[first]<<1 == 0 {
		least[len(least)-1] = signBit
	}
	if typed.Kind == vector.Floats && typed.Fixed[last]<<1 == 0 {
		greatest[len(greatest)-1] = 0
	}
	return least, greatest, nil
}

// extremes returns the indexes of the least and the greatest entry.
func extremes(e *vector.Entries) (first, last uint32, isOrdered bool) {
	switch e.Kind {
	case vector.Ints:
		first, last = extremeNumbers(unsafecast.Slice[int64](e.Fixed))
		return first, last, true
	case vector.Uints, vector.Bools:
		first, last = extremeNumbers(e.Fixed)
		return first, last, true
	case vector.Floats:
		floats := unsafecast.Slice[float64](e.Fixed)
		first, last = extremeNumbers(floats)
		return first, last, !slices.ContainsFunc(floats, math.IsNaN)
	case vector.Strings:
		first, last = extremeStrings(e)
		return first, last, true
	}
	wide := func(i uint32) abi.Int128 { // all that is left is wide decimals
		v, _ := abi.ReadInt128(e.Bytes(i), 0)
		return v
	}
	for i := range uint32(e.Len()) {
		if logical.Compare(wide(i), wide(first)) < 0 {
			first = i
		}
		if logical.Compare(wide(i), wide(last)) > 0 {
			last = i
		}
	}
	return first, last, true
}

// extremeStrings compares the first eight bytes as a number, and the whole only if that cannot tell.
func extremeStrings(e *vector.Entries) (first, last uint32) {
	least, greatest := e.Bytes(0), e.Bytes(0)
	low, high := prefixOf(least), prefixOf(least)
	for i := range uint32(e.Len()) {
		value := e.Bytes(i)
		prefix := prefixOf(value)
		if prefix < low || prefix == low && (len(value) > 8 || len(value) != len(least)) && bytes.Compare(value, least) < 0 {
			first, least, low = i, value, prefix
		}
		if prefix > high || prefix == high && (len(value) > 8 || len(value) != len(greatest)) && bytes.Compare(value, greatest) > 0 {
			last, greatest, high = i, value, prefix
		}
	}
	return first, last
}

// prefixOf returns the first eight bytes of a value, with zeros after its end, as a big-endian number.
func prefixOf(value []byte) uint64 {
	if cap(value) < 8 {
		value = append(make([]byte, 0, 8), value...)
	}
	return binary.BigEndian.Uint64(value[:8]) &^ (math.MaxUint64 >> (8 * uint(len(value))))
}

func extremeNumbers[T cmp.Ordered](numbers []T) (first, last uint32) {
	least, greatest := numbers[0], numbers[0]
	for i, v := range numbers {
		if v < least {
			first, least = uint32(i), v
		}
		if v > greatest {
			last, greatest = uint32(i), v
		}
	}
	return first, last
}
