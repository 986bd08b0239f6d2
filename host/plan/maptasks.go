package plan

import (
	"cmp"
	"math"
	"slices"
)

// How splits are grouped into map tasks, and how spills are compressed, does not show in the
// output. So the choices in this file may follow the slots and the memory.
const (
	// The longer a map task, the more a combiner saves, and the fewer runs a reduce merges. A task
	// reads mapTaskBytes, or up to maxMapTaskBytes with a combiner, with no shuffle, or once each slot has mapWaves tasks.
	mapTaskBytes    = 64 * mib
	maxMapTaskBytes = 256 * mib
	mapWaves        = 16

	// A task ends once it has mapTaskPieces, since its worker holds the list of them.
	mapTaskPieces = 4096
)

// MapCutter groups the splits of one source, as they come, into map tasks that fill every slot
// equally often. It looks at no split past the end of a task, so its cuts do not depend on how fast
// the splits come. Sources differ in their cost for each byte, so each has a cutter of its own.
type MapCutter struct {
	total   int64 // the source's bytes
	target  int64 // of one task; 0 gives each split its own
	cut     int64 // bytes in the tasks that have been cut
	pending int64 // bytes since the last cut
	pieces  int   // likewise
}

// MapCutter returns the cutter for one source of a step. The zero MapCutter gives each split a task.
func (p *Plan) MapCutter(step int, sourceBytes, stepBytes int64) MapCutter {
	// What a limit or a tolerated failure leaves out must not depend on the machine.
	if p.TaskPerSplit || p.Limit > 0 || p.MaxFailedPercent > 0 {
		return MapCutter{}
	}
	slots := int64(p.Slots)
	waves := max(ceilDiv(sourceBytes, p.longestMap(step, stepBytes)*slots), 1)
	return MapCutter{total: sourceBytes, target: max(ceilDiv(sourceBytes, waves*slots), 1)}
}

// Add takes the next split, and reports whether a task ends with it. With force it does.
func (c *MapCutter) Add(bytes int64, pieces int, force bool) bool {
	c.pending += bytes
	c.pieces += pieces
	if !force && c.pieces < mapTaskPieces && c.target > 0 && c.cut+c.pending+bytes/2 < c.goal() {
		return false
	}
	c.cut += c.pending
	c.pending, c.pieces = 0, 0
	return true
}

// goal is where the next cut should be. Aiming at multiples of the target keeps rounding errors from adding up.
func (c *MapCutter) goal() int64 {
	goal := (c.cut+c.target/2)/c.target*c.target + c.target
	if goal >= c.total && c.cut+c.pending < c.total {
		return math.MaxInt64 // the last task takes a short last split too
	}
	return goal
}

// longestMap is the most input that one of a step's maps should have.
func (p *Plan) longestMap(step int, bytes int64) int64 {
	longest := min(max(bytes/int64(mapWaves*p.Slots), mapTaskBytes), maxMapTaskBytes)
	slowToCut := slices.ContainsFunc(p.Steps[step].Sources, func(s Source) bool { return s.Kind == FromInput && p.Inputs[s.Index].Packed })
	s := p.Stage(step).Shuffle
	if s == nil || (s.Combiner || len(s.Fold) > 0 || s.Top != nil) && !p.NoCombine && !slowToCut {
		longest = maxMapTaskBytes
	}
	// Tasks shrink with a small --split-size, since that flag is the user's only way to get more of them.
	if p.SplitSize > 0 && p.SplitSize < usualSplit {
		longest = max(longest/usualSplit*p.SplitSize, 1)
	}
	return longest
}

// SpillCodecFor returns the codec for the spills of a step that maps so many bytes.
func (p *Plan) SpillCodecFor(bytes int64) string {
	if bytes <= p.Memory {
		return cmp.Or(p.SpillCodec, "none")
	}
	return cmp.Or(p.SpillCodec, "s2")
}

// SortsLate reports whether the maps of so many bytes should leave the sort to their reducers. That is when
// a reducer is likely to hold its whole partition. One that cannot must write it to scratch once more.
func (p *Plan) SortsLate(bytes int64, partitions int) bool {
	const (
		shareOfSlot = 6 // a third of a slot's memory is the shuffle's, and records may grow
		most        = 512 * mib
	)
	return bytes <= int64(partitions)*min(p.Memory/int64(p.Slots)/shareOfSlot, most)
}
