package job

import (
	"math"
	"math/bits"
)

// Split sizes and reducer counts shape a job's part files, so they depend on its input alone.
// How splits are grouped into map tasks does not show in the output, and may depend on the slots.
const (
	mib = 1 << 20

	minSplit       = 2 * mib
	usualSplit     = 32 * mib
	maxSplit       = 256 * mib
	evenSplits     = 4       // an input is cut a multiple of this many times, so that few slots share it evenly
	usualMaxSplits = 1 << 14 // past this many, splits grow

	oneReducerUpTo     = 4 * mib
	bytesPerReducer    = 64 * mib
	cachedBytes        = 16 * mib // smaller partitions sort in cache, which is worth
	cachedReducers     = 16       // up to this many part files
	maxDefaultReducers = 1024

	// The longer a map task, the more a combiner saves, and the fewer runs a reduce merges.
	mapTaskBytes    = 64 * mib
	maxMapTaskBytes = 256 * mib // with a combiner, or once each slot has
	mapWaves        = 16        // this many tasks

	minSampledSplits = 64

	limitBytes          = 64 * mib // Tuning.Limit looks at this much of an input,
	limitBytesPerRecord = 4 << 10  // or this much for each record, if that is more
)

// MaxSplits is the most that one input may have.
const MaxSplits = 1_000_000

func ceilDiv(a, b int64) int64 { return a/b + min(a%b, 1) }

// SplitSize returns the size that the user chose, or else the default for an input.
func SplitSize(chosen, input int64) int64 {
	if chosen > 0 {
		return chosen
	}
	if input > usualMaxSplits*usualSplit {
		return min(ceilDiv(input, usualMaxSplits), maxSplit)
	}
	splits := evenSplits * max(ceilDiv(input, evenSplits*usualSplit), 1)
	return max(ceilDiv(input, splits), minSplit)
}

func defaultReducers(input int64) int {
	if input <= oneReducerUpTo {
		return 1
	}
	// The next power of two above two thirds of the ideal count is the nearest one.
	ideal := max(ceilDiv(input, bytesPerReducer*3/2), min(ceilDiv(input, cachedBytes*3/2), cachedReducers), 2)
	return min(1<<bits.Len64(uint64(ideal-1)), maxDefaultReducers)
}

// mapTaskSize is the input of a shuffling map task: at most longest, and such that the tasks fill
// every slot equally often.
func mapTaskSize(input, longest int64, slots int) int64 {
	waves := max(ceilDiv(input, longest*int64(slots)), 1)
	return max(ceilDiv(input, waves*int64(slots)), 1)
}

func sampledSplits(reducers int) int {
	return max(2*reducers, minSampledSplits)
}

// sampledHead is several times what a sample maps of each of its splits.
func sampledHead(reducers, splits int) int64 {
	return max(max(16*mib, int64(reducers)<<16)/int64(splits), mib)
}

func limitWindow(records int64) int64 {
	return max(min(records, math.MaxInt64/limitBytesPerRecord)*limitBytesPerRecord, limitBytes)
}

func defaultSpillCodec(input, memory int64) string {
	if input <= memory {
		return "none"
	}
	return "s2"
}
