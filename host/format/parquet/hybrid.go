package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/bitpack/unsafecast"
)

// hybrid reads the encoding of levels and dictionary codes: runs that repeat one value, between runs
// that pack values in groups of eight. The library decodes only whole pages, which would not stay in
// the cache, and cannot pass over values.
type hybrid struct {
	data  []byte // after the current run, with padding
	width uint   // bits in a value

	left     int    // values in the current run
	repeated uint32 // its value, unless it is packed
	packed   []byte // the run, if it is packed
	next     int    // the index in packed of the next value
}

const groupSize = 8

// nextRun starts a run that has values.
func (h *hybrid) nextRun() error {
	for h.left == 0 {
		head, size := uint64(0), 1
		if len(h.data) > 0 && h.data[0] < 0x80 {
			head = uint64(h.data[0])
		} else {
			head, size = binary.Uvarint(h.data)
		}
		if size <= 0 || head >= 1<<32 || h.width > 32 {
			return errCorrupt
		}
		h.data, h.left, h.packed, h.repeated = h.data[size:], int(head>>1), nil, 0
		switch {
		case head&1 == 0:
			size = bitpack.ByteCount(h.width)
			if size > len(h.data) {
				return errCorrupt
			}
			for i, digit := range h.data[:size] {
				h.repeated |= uint32(digit) << (8 * i)
			}
			h.data = h.data[size:]
			if uint64(h.repeated)>>h.width != 0 {
				return errCorrupt
			}
		case h.width == 0:
			h.left *= groupSize
		default: // some writers leave out the unused end of the last group
			size = h.left * int(h.width)
			h.left, h.next = h.left*groupSize, 0
			if size > len(h.data) {
				size, h.left = len(h.data), len(h.data)*8/int(h.width)
			}
			h.packed, h.data = h.data[:size], h.data[size:]
		}
	}
	return nil
}

// read fills dst with the next values.
func (h *hybrid) read(dst []uint32) error {
	for len(dst) > 0 {
		if err := h.nextRun(); err != nil {
			return err
		}
		count := min(len(dst), h.left)
		if h.packed == nil {
			fill(dst, count, h.repeated)
		} else {
			count = h.unpack(dst[:count])
		}
		dst, h.left, h.next = dst[count:], h.left-count, h.next+count
	}
	return nil
}

// fill sets the first count of dst, and may set more. Runs are often short, and so take one step.
func fill(dst []uint32, count int, value uint32) {
	const step = 2 * groupSize
	pair, i := uint64(value)<<32|uint64(value), 0
	for ; i < count && i+step <= len(dst); i += step {
		*(*[step / 2]uint64)(unsafecast.Slice[uint64](dst[i : i+step])) = [step / 2]uint64{pair, pair, pair, pair, pair, pair, pair, pair}
	}
	for ; i < count; i++ {
		dst[i] = value
	}
}

// unpack reads whole groups, or else what it can of one, and returns how many values it read.
func (h *hybrid) unpack(dst []uint32) int {
	src, inGroup := h.packed[h.next/groupSize*int(h.width):], h.next%groupSize
	if inGroup == 0 && len(dst) >= groupSize {
		dst = dst[:len(dst)/groupSize*groupSize]
		bitpack.Unpack(dst, src, h.width)
		return len(dst)
	}
	var group [groupSize]uint32
	bitpack.Unpack(group[:], src, h.width)
	return copy(dst, group[inGroup:])
}

func (h *hybrid) skip(count int) error {
	for count > 0 {
		if err := h.nextRun(); err != nil {
			return err
		}
		step := min(count, h.left)
		count, h.left, h.next = count-step, h.left-step, h.next+step
	}
	return nil
}

// skipRepeats passes over count values if one run says that they are all the given value.
func (h *hybrid) skipRepeats(value uint32, count int) bool {
	if h.left == 0 {
		next := *h // so that an error is met again by whoever reads on
		if next.nextRun() != nil {
			return false
		}
		*h = next
	}
	if h.packed != nil || h.repeated != value || h.left < count {
		return false
	}
	h.left -= count
	return true
}

// allBelowPortable reports whether every code is below limit, which is at most 1<<31.
func allBelowPortable(codes []uint32, limit uint32) bool {
	// A code is too large if its top bit is set, before or after bias is added. Two are tested at once.
	const topBits = 1<<63 | 1<<31
	bias := uint64(1<<31-limit) * (1<<32 | 1)
	var seen uint64
	for _, pairs := range unsafecast.Slice[[groupSize / 2]uint64](codes) {
		a, b, c, d := pairs[0], pairs[1], pairs[2], pairs[3]
		seen |= a | b | c | d | (a + bias) | (b + bias) | (c + bias) | (d + bias)
	}
	for _, code := range codes[len(codes)/groupSize*groupSize:] {
		if code >= limit {
			return false
		}
	}
	return seen&topBits == 0
}
