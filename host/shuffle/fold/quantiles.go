package fold

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/abi/order"
)

// quantileSketch is a histogram of floats. A float's bucket is its rank in key order without the last
// shift bits. shift is the least that leaves at most maxBuckets in use, so it starts at 0, where the
// sketch is exact, and the sketch depends only on which values came and how often.
type quantileSketch struct {
	shift       uint
	buckets     []uint64 // in order
	counts      []uint64 // for each of buckets
	least, most uint64   // ranks
}

const (
	maxBuckets = 4096
	maxShift   = 52 // leaves the sign and the exponent, which have maxBuckets values
)

func (f *Folder) addToQuantiles(fd *field, c *Cell, value []byte, partial bool) (err error) {
	s := objectOf[quantileSketch](f, c, sketchSize)
	before := s.size()
	if partial {
		err = s.merge(value)
	} else {
		var x float64
		x, err = floatOf(fd.declared, value)
		rank := order.FloatRank(math.Float64bits(x))
		s.include(rank, rank)
		s.add(rank>>s.shift, 1)
	}
	f.heapBytes += s.size() - before
	return err
}

func floatOf(declared *abi.Field, value []byte) (float64, error) {
	h, _ := abi.ReadHead(value, 0)
	if h.Kind == abi.KindFloat {
		return math.Float64frombits(h.N), nil
	}
	if h.Kind == abi.KindInt && declared.Scale == 0 {
		return float64(int64(h.N)), nil
	}
	if n, end := abi.ReadInt128(value, 0); end != abi.Invalid {
		return logical.DecimalToFloat(n, declared.Scale), nil
	}
	if tagged, end := logical.ReadTagged(value, 0); end != abi.Invalid && tagged.Ext == abi.ExtDecimal {
		return logical.DecimalToFloat(tagged.N, tagged.Scale), nil
	}
	return 0, fmt.Errorf("cannot take quantiles of a value of type %s", h.Kind)
}

func (s *quantileSketch) size() int { return 8 * (cap(s.buckets) + cap(s.counts)) }

// include widens the extremes, before the values between them are added.
func (s *quantileSketch) include(least, most uint64) {
	if len(s.buckets) == 0 {
		s.least, s.most = least, most
	}
	s.least, s.most = min(s.least, least), max(s.most, most)
}

func (s *quantileSketch) add(bucket, count uint64) {
	at, found := slices.BinarySearch(s.buckets, bucket)
	if found {
		s.counts[at] += count
		return
	}
	s.buckets = slices.Insert(s.buckets, at, bucket)
	s.counts = slices.Insert(s.counts, at, count)
	for len(s.buckets) > maxBuckets {
		s.coarsen(1)
	}
}

// coarsen drops more bits, and joins the buckets that then are equal.
func (s *quantileSketch) coarsen(bits uint) {
	kept := 0
	for i, bucket := range s.buckets {
		if kept > 0 && s.buckets[kept-1] == bucket>>bits {
			s.counts[kept-1] += s.counts[i]
			continue
		}
		s.buckets[kept], s.counts[kept] = bucket>>bits, s.counts[i]
		kept++
	}
	s.buckets, s.counts = s.buckets[:kept], s.counts[:kept]
	s.shift += bits
}

// append writes varints: the shift, the extremes, and each bucket's distance from the last and its count.
func (s *quantileSketch) append(dst []byte) []byte {
	for _, n := range []uint64{uint64(s.shift), s.least, s.most} {
		dst = binary.AppendUvarint(dst, n)
	}
	var last uint64
	for i, bucket := range s.buckets {
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, bucket-last), s.counts[i])
		last = bucket
	}
	return dst
}

func (s *quantileSketch) merge(partial []byte) error {
	data, _ := abi.ReadString(partial, 0)
	var numbers []uint64
	for len(data) > 0 {
		n, size := binary.Uvarint(data)
		if size <= 0 || len(numbers) > 3 && len(numbers)%2 == 0 && n == 0 { // no bucket is empty
			return errPartial
		}
		numbers, data = append(numbers, n), data[size:]
	}
	if len(numbers) < 5 || len(numbers)%2 == 0 || numbers[0] > maxShift {
		return errPartial
	}
	shift := uint(numbers[0])
	if shift > s.shift {
		s.coarsen(shift - s.shift)
	}
	s.include(numbers[1], numbers[2])
	var bucket uint64
	for pairs := numbers[3:]; len(pairs) > 0; pairs = pairs[2:] {
		bucket += pairs[0]
		s.add(bucket<<shift>>s.shift, pairs[1])
	}
	return nil
}

func (f *Folder) appendQuantiles(dst []byte, c *Cell) []byte {
	if c.object == 0 {
		return append(dst, abi.NilByte)
	}
	s := objectOf[quantileSketch](f, c, 0)
	var total uint64
	for _, count := range s.counts {
		total += count
	}
	dst = abi.AppendArray(dst, len(f.quantiles))
	for _, q := range f.quantiles {
		index, fraction := math.Modf(q * float64(total-1))
		x := s.valueAt(uint64(index), total)
		if fraction > 0 {
			x = interpolate(x, s.valueAt(uint64(index)+1, total), fraction)
		}
		dst = abi.AppendFloat(dst, x)
	}
	return dst
}

// interpolate converts its products so that no compiler fuses them with the sums.
func interpolate(low, high, fraction float64) float64 {
	if low == high {
		return low
	}
	if math.IsInf(high-low, 0) {
		return float64(low*(1-fraction)) + float64(high*fraction)
	}
	return low + float64((high-low)*fraction)
}

// valueAt returns the value that has this index in order: the middle of its bucket, unless it is an extreme.
func (s *quantileSketch) valueAt(index, total uint64) float64 {
	if index == 0 {
		return order.FloatOfRank(s.least)
	}
	if index >= total-1 {
		return order.FloatOfRank(s.most)
	}
	at := 0
	for ; index >= s.counts[at]; at++ {
		index -= s.counts[at]
	}
	first := s.buckets[at] << s.shift
	last := first | (1<<s.shift - 1)
	// Zero and the infinities lie at the ends of their buckets, and are likelier than their neighbours.
	for _, end := range []uint64{first, last} {
		if x := order.FloatOfRank(end); x == 0 || math.IsInf(x, 0) {
			return x
		}
	}
	return order.FloatOfRank(min(max(first+(last-first)/2, s.least), s.most))
}
