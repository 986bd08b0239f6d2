package sorting

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// packing gives records their words, and surveys their keys as it does so.
//
// A key's window is windowSize of its bytes from some depth, zero-padded, as big-endian fields, and then
// a last field: the key's size, or the window's end if that is less. Keys that agree before the depth
// order as their windows do, unless they tie there and go on. Bits that are the same in all windows
// order nothing, so a word takes only the others: half the bits of a digit, and none of a shared prefix.
type packing struct {
	depth int

	picks  [windowFields]uint64 // the bits of each field that a word takes
	scales [windowFields]uint64 // 2 to the power of their count
	shift  uint64               // brings them to the top of the word

	ones, zeros       [windowSize]byte // the bits that are set in some window, and clear in some
	shortest, longest int              // of the keys
}

const (
	windowSize   = 32
	windowFields = windowSize/8 + 1
	sampleSize   = 512
)

// windowMasks keeps the first n bytes of a window, from the index windowSize-n.
var windowMasks = func() (masks [2 * windowSize]byte) {
	for i := range windowSize {
		masks[i] = 0xff
	}
	return masks
}()

// maskFor returns the lowest bits, enough to hold n.
func maskFor(n uint64) uint64 { return 1<<bits.Len64(n) - 1 }

// pack gives records their words. If words that tie in their high bits may have different keys, it reports
// more, and the depth before which such keys agree.
func (s *sorter) pack(offsets []uint32, words []int64, depth int) (next int, more bool) {
	// A sample nearly always shows which bits to take, and so saves a pass over the records.
	sample := offsets
	if len(offsets) > 4*sampleSize {
		sample = s.spareOffsets(sampleSize)
		for i := range sample {
			sample[i] = offsets[i*(len(offsets)/sampleSize)]
		}
	}
	for {
		p := packing{depth: depth}
		var packedBy [windowFields]uint64
		p.run(s.data, sample, words)
		next, more = p.choose(len(words))
		if len(sample) < len(offsets) {
			packedBy = p.picks
			p.run(s.data, offsets, words)
			next, more = p.choose(len(words))
		}
		if p.picks != packedBy {
			p.run(s.data, offsets, words)
		}
		if !more || p.picks != [windowFields]uint64{} {
			return next, more
		}
		depth = next
	}
}

// choose picks the bits that the last run found to differ, for as long as they fit beside the index of
// so many records. It returns what pack does.
func (p *packing) choose(records int) (next int, more bool) {
	end := p.depth + windowSize
	next, more = end, p.longest > end
	room, full := bits.LeadingZeros64(uint64(records)), false
	p.shift = 64
	for i := range p.picks {
		differ := maskFor(uint64(min(p.shortest, end) ^ min(p.longest, end)))
		if i < windowSize/8 {
			differ = binary.BigEndian.Uint64(p.ones[8*i:]) & binary.BigEndian.Uint64(p.zeros[8*i:])
		}
		picks := differ
		if room == 0 {
			picks = 0
		}
		for bits.OnesCount64(picks) > room {
			picks &= picks - 1
		}
		if picks != differ && !full {
			next, more, full = min(p.depth+8*i+bits.LeadingZeros64(picks^differ)/8, end), true, true
		}
		count := bits.OnesCount64(picks)
		p.picks[i], p.scales[i] = picks, 1<<count
		p.shift -= uint64(count)
		room -= count
	}
	return next, more
}

func (p *packing) runPortable(data []byte, offsets []uint32, words []int64) {
	// A stretch is picked bits that lie side by side.
	type stretch struct {
		field, low, count uint8
		mask              uint64
	}
	stretches := make([]stretch, 0, 64)
	for field, picks := range p.picks {
		for picks != 0 {
			above := bits.LeadingZeros64(picks)
			count := bits.LeadingZeros64(^(picks << above))
			low := 64 - above - count
			stretches = append(stretches, stretch{uint8(field), uint8(low), uint8(count), 1<<count - 1})
			picks &= 1<<low - 1
		}
	}
	var window, ones, zeros [8]uint64
	be := binary.BigEndian
	p.shortest, p.longest = math.MaxInt, 0
	for i, offset := range offsets {
		key := keyAt(data, offset)
		from, end := min(p.depth, len(key)), min(p.depth+windowSize, len(key))
		bytes, masks := (*[windowSize]byte)(key[from:from+windowSize]), (*[windowSize]byte)(windowMasks[windowSize-(end-from):])
		for j := range windowSize / 8 {
			field := be.Uint64(bytes[8*j:]) & be.Uint64(masks[8*j:])
			window[j], ones[j], zeros[j] = field, ones[j]|field, zeros[j]|^field
		}
		window[windowFields-1] = uint64(end)
		p.shortest, p.longest = min(p.shortest, len(key)), max(p.longest, len(key))
		var picked uint64
		for _, t := range stretches {
			picked = picked<<(t.count&63) | window[t.field&7]>>(t.low&63)&t.mask
		}
		words[i] = int64(picked<<(p.shift&63)) ^ math.MinInt64 | int64(i)
	}
	for j := range windowSize / 8 {
		be.PutUint64(p.ones[8*j:], ones[j])
		be.PutUint64(p.zeros[8*j:], zeros[j])
	}
}
