package fold

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"wasmr/abi"
)

// distinctSketch counts distinct values. Up to maxHashes it keeps their 64-bit hashes. Beyond that it is
// a HyperLogLog: a hash's first bits choose a register, which keeps the most leading zeros, plus 1, that
// the rest of any such hash has had. Either form depends on the set of values alone.
type distinctSketch struct {
	hashes    []uint64 // in order
	registers []byte   // nil while there are few hashes
}

const (
	registerBits = 14 // a standard error of 0.8%
	registers    = 1 << registerBits
	maxRank      = 64 - registerBits + 1
	maxHashes    = registers/8 - 1 // so that the length of a partial tells its form
	sketchSize   = 80              // bytes on the heap, about, of an empty sketch
)

// sketch is the object of a cell whose partial is a string.
type sketch interface{ append(dst []byte) []byte }

func (f *Folder) appendSketch(dst []byte, c *Cell) []byte {
	if c.object == 0 {
		return append(dst, abi.NilByte)
	}
	f.value = f.objects[c.object-1].(sketch).append(f.value[:0])
	return abi.AppendString(dst, f.value)
}

func (f *Folder) addToDistinct(fd *field, c *Cell, value []byte, partial bool) (err error) {
	s := objectOf[distinctSketch](f, c, sketchSize)
	before := s.size()
	if partial {
		err = s.merge(value)
	} else {
		// A sort key is the same for all forms of one value.
		f.left, _, _, err = fd.order.Append(f.left[:0], value, 0)
		if err != nil {
			return fmt.Errorf("approx_distinct compares values as keys: %w", err)
		}
		s.add(xxhash.Sum64(f.left))
	}
	f.heapBytes += s.size() - before
	return err
}

func (s *distinctSketch) size() int { return 8*cap(s.hashes) + len(s.registers) }

func (s *distinctSketch) add(hash uint64) {
	if s.registers != nil {
		register := &s.registers[hash>>(64-registerBits)]
		rank := min(bits.LeadingZeros64(hash<<registerBits)+1, maxRank)
		*register = max(*register, byte(rank))
		return
	}
	if at, found := slices.BinarySearch(s.hashes, hash); !found {
		s.hashes = slices.Insert(s.hashes, at, hash)
	}
	if len(s.hashes) > maxHashes {
		s.useRegisters()
	}
}

func (s *distinctSketch) useRegisters() {
	if s.registers == nil {
		s.registers = make([]byte, registers)
	}
	for _, hash := range s.hashes {
		s.add(hash)
	}
	s.hashes = nil
}

func (s *distinctSketch) append(dst []byte) []byte {
	for _, hash := range s.hashes {
		dst = binary.LittleEndian.AppendUint64(dst, hash)
	}
	return append(dst, s.registers...)
}

func (s *distinctSketch) merge(partial []byte) error {
	data, end := abi.ReadString(partial, 0)
	if end == abi.Invalid || len(data)%8 != 0 || len(data) > registers {
		return errPartial
	}
	if len(data) == registers {
		s.useRegisters()
		for i, rank := range data {
			s.registers[i] = max(s.registers[i], min(rank, maxRank))
		}
		return nil
	}
	for ; len(data) > 0; data = data[8:] {
		s.add(binary.LittleEndian.Uint64(data))
	}
	return nil
}

func (f *Folder) distinctCount(c *Cell) int64 {
	if c.object == 0 {
		return 0
	}
	s := objectOf[distinctSketch](f, c, 0)
	if s.registers == nil {
		return int64(len(s.hashes))
	}
	return s.estimate()
}

// estimate is the improved estimator of Otmar Ertl's "New cardinality estimation algorithms for
// HyperLogLog sketches", less its correction for counts near 2^64. The conversions keep compilers from
// fusing operations, so that it gives the same number on every processor.
func (s *distinctSketch) estimate() int64 {
	var withRank [maxRank + 1]float64
	for _, rank := range s.registers {
		withRank[rank]++
	}
	var sum float64
	for rank := maxRank; rank > 0; rank-- {
		sum = float64((sum + withRank[rank]) / 2)
	}
	sum += float64(registers * sigma(withRank[0]/registers))
	return int64(math.Round(registers * registers / (2 * math.Ln2) / sum))
}

// sigma is x plus the sum over k from 1 of x^(2^k) * 2^(k-1).
func sigma(x float64) float64 {
	sum := x
	for weight, before := 1.0, -1.0; sum != before; weight *= 2 {
		x *= x
		before = sum
		sum += float64(x * weight)
	}
	return sum
}
