package parquet

import (
	"bytes"
	"cmp"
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
	compare := bytes.Compare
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
	case vector.Values: // wide decimals
		compare = func(a, b []byte) int {
			x, _ := abi.ReadInt128(a, 0)
			y, _ := abi.ReadInt128(b, 0)
			return logical.Compare(x, y)
		}
	}
	least, greatest := e.Bytes(0), e.Bytes(0)
	for i := range uint32(e.Len()) {
		if value := e.Bytes(i); compare(value, least) < 0 {
			first, least = i, value
		} else if compare(value, greatest) > 0 {
			last, greatest = i, value
		}
	}
	return first, last, true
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
