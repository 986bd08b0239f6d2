package plan

import (
	"math"
	"math/bits"

	"wasmr/abi"
	"wasmr/host/input"
)

// The sizes in this file shape a job's part files, so they depend on its input and its flags alone.
const (
	mib = 1 << 20

	minSplit       = 2 * mib
	usualSplit     = 32 * mib
	maxSplit       = 256 * mib
	evenSplits     = 4       // records are cut a multiple of this many times, so that few slots share them evenly
	usualMaxSplits = 1 << 14 // past this many, splits grow

	oneReducerUpTo     = 4 * mib
	bytesPerReducer    = 64 * mib
	maxDefaultReducers = 1024
	// Partitions of cachedBytes sort in the processor's cache, which is worth up to cachedReducers part files.
	cachedBytes    = 16 * mib
	cachedReducers = 16

	minSampledSplits = 64

	// Tuning.Limit looks at limitBytes of an input, or at limitBytesPerRecord for each record if that is more.
	limitBytes          = 64 * mib
	limitBytesPerRecord = 4 << 10
)

// MaxSplits is the most that one input may have.
const MaxSplits = 1_000_000

func ceilDiv(a, b int64) int64 { return a/b + min(a%b, 1) }

// SplitSizeFor returns the size of the splits of so many bytes of a step's records.
func (t *Tuning) SplitSizeFor(bytes int64) int64 {
	if t.SplitSize > 0 {
		return t.SplitSize
	}
	if bytes > usualMaxSplits*usualSplit {
		return min(ceilDiv(bytes, usualMaxSplits), maxSplit)
	}
	splits := evenSplits * max(ceilDiv(bytes, evenSplits*usualSplit), 1)
	return max(ceilDiv(bytes, splits), minSplit)
}

// MinSplit returns the size below which a split's guest would spend much of its time on so many
// bytes of side files and broadcasts, which each guest reads anew. It is a power of two, so that cuts
// stay in place when those change a little, and 0 if there is no such size.
func (t *Tuning) MinSplit(sideBytes int64) int64 {
	if t.SplitSize > 0 || input.SideShare*sideBytes <= minSplit {
		return 0
	}
	return 1 << bits.Len64(uint64(input.SideShare*sideBytes-1))
}

// FileBytes returns the size of the side files.
func (l *Listing) FileBytes() (bytes int64) {
	for _, side := range l.Files {
		bytes += side.File.Size
	}
	return bytes
}

// Partitions returns how many reducers a step has when it maps so many bytes, or 0 if it has no shuffle.
func (p *Plan) Partitions(step int, bytes int64) int {
	s := p.Stage(step).Shuffle
	switch {
	case s == nil:
		return 0
	case s.Reducers > 0:
		return s.Reducers
	case len(s.Boundaries) > 0:
		return len(s.Boundaries) + 1
	case p.Reducers > 0:
		return p.Reducers
	case bytes <= oneReducerUpTo:
		return 1
	}
	// The next power of two above two thirds of the ideal count is the nearest one.
	ideal := max(ceilDiv(bytes, bytesPerReducer*3/2), min(ceilDiv(bytes, cachedBytes*3/2), cachedReducers), 2)
	return min(1<<bits.Len64(uint64(ideal-1)), maxDefaultReducers)
}

// NeedsSample reports whether a step must sample its keys to cut them into so many ranges.
func (p *Plan) NeedsSample(step, partitions int) bool {
	s := p.Stage(step).Shuffle
	return p.Steps[step].Exchange != NoExchange && partitions > 1 && s.Partitioner == abi.PartitionRange && len(s.Boundaries) == 0
}

// SampledSplits returns which of so many splits a sample reads.
func SampledSplits(splits, partitions int) []int {
	chosen := make([]int, min(max(2*partitions, minSampledSplits), splits))
	for i := range chosen {
		chosen[i] = (2*i + 1) * splits / (2 * len(chosen))
	}
	return chosen
}

// SampledHead shortens one of a sample's splits to several times what is mapped of it, so that not
// all of it must be fetched from a store. Only plain lines are cut within a piece: a sample seldom
// gets as far as the torn one, and any key will do.
func SampledHead(pieces []input.Piece, sampled, partitions int) (head []input.Piece) {
	left := max(max(16*mib, int64(partitions)<<16)/int64(sampled), mib)
	for _, piece := range pieces {
		if left <= 0 {
			break
		}
		if piece.Codec == "" && (piece.Format == abi.FormatLines || piece.Format == abi.FormatKeyValue) {
			piece.Length = min(piece.Length, left)
		}
		head = append(head, piece)
		left -= piece.Length
	}
	return head
}

// LimitWindow returns how many bytes of each input a job with a Limit looks at.
func (t *Tuning) LimitWindow() int64 {
	return max(min(t.Limit, math.MaxInt64/limitBytesPerRecord)*limitBytesPerRecord, limitBytes)
}
