package job

import (
	"cmp"
	"math"
	"slices"

	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/host/shuffle"
	"wasmr/host/task"
)

// split is a task.Split whose segments are looked up for each attempt, since a rerun moves them.
type split struct {
	task.Split
	refs  []ref
	bytes int64
}

// ref is a segment of the records that a task made.
type ref struct {
	unit    *unit
	segment int
}

func resolve(splits []split) []task.Split {
	resolved := make([]task.Split, len(splits))
	for i, s := range splits {
		resolved[i] = s.Split
		for _, ref := range s.refs {
			resolved[i].Segments = append(resolved[i].Segments, ref.unit.winner.result.Records.Segment(ref.segment))
		}
	}
	return resolved
}

func (d *Driver) input(name string) *Input {
	return &d.plan.Inputs[inputIndex(d.plan.Manifest, name)]
}

func inputIndex(manifest *abi.Manifest, name string) int {
	return slices.IndexFunc(manifest.Inputs, func(in abi.Input) bool { return in.Name == name })
}

func recordBytes(st *step) (total int64) {
	for a := range st.last().winners {
		for _, size := range a.result.RecordBytes {
			total += size
		}
	}
	return total
}

// gather takes in the splits that have become known, and reports whether the step now has them all.
func (d *Driver) gather(st *step) bool {
	add := func(s split) {
		s.Index, s.Source = len(st.splits), st.source
		st.splits = append(st.splits, s)
	}
	for ; st.source < len(st.sources); st.source, st.taken = st.source+1, 0 {
		if from := st.sources[st.source]; from != nil {
			for _, s := range d.recordSplits(from) {
				add(s)
			}
			continue
		}
		in := d.input(st.stage.Sources[st.source].Input)
		for _, s := range in.Splits[st.taken:] {
			add(split{Split: task.Split{Pieces: s.Pieces}, bytes: s.Bytes})
		}
		if st.taken = len(in.Splits); !in.Complete {
			return false
		}
	}
	return true
}

// recordSplits packs the segments of a finished step into splits.
func (d *Driver) recordSplits(from *step) (splits []split) {
	limit := SplitSize(d.plan.SplitSize, recordBytes(from))
	for a := range from.last().winners {
		for i, size := range a.result.RecordBytes {
			if size == 0 {
				continue
			}
			if len(splits) == 0 || splits[len(splits)-1].bytes+size > limit {
				splits = append(splits, split{})
			}
			last := &splits[len(splits)-1]
			last.refs = append(last.refs, ref{a.unit, i})
			last.bytes += size
		}
	}
	return splits
}

// fill adds the tasks that are known by now to a phase, and reports whether it did anything.
func (d *Driver) fill(p *phase) bool {
	st, before := p.step, len(p.units)
	complete := d.gather(st)
	switch {
	case p.kind == task.Map:
		d.addMaps(p)
	case p.kind == task.Reduce:
		for _, size := range partitionBytes(st) {
			d.addUnit(p, nil, size)
		}
	case complete && len(st.splits) > 0:
		d.addSample(p)
	}
	if complete {
		p.sealed = true
		d.scheduler.Seal()
	}
	return complete || len(p.units) > before
}

func (d *Driver) addSample(p *phase) {
	all := p.step.splits
	count := min(sampledSplits(p.step.reducers), len(all))
	chosen := make([]split, count)
	for i := range chosen {
		chosen[i] = all[(2*i+1)*len(all)/(2*count)]
		chosen[i].Pieces = headOf(chosen[i].Pieces, sampledHead(p.step.reducers, count))
	}
	d.addUnit(p, chosen, 0)
}

// headOf shortens a split to about size bytes, so that a sample need not fetch all of it from a store.
// Only plain lines are cut within a piece: a sample seldom gets as far as the torn one, and any key will do.
func headOf(pieces []input.Piece, size int64) (head []input.Piece) {
	for _, p := range pieces {
		if size <= 0 {
			break
		}
		if p.Codec == "" && (p.Format == abi.FormatLines || p.Format == abi.FormatKeyValue) {
			p.Length = min(p.Length, size)
		}
		head, size = append(head, p), size-p.Length
	}
	return head
}

// addMaps cuts the splits into runs. It looks at no split past the end of a run, so that the cuts do
// not depend on how fast the splits come. Sources differ in their cost for each byte, so each is
// shared among the slots by itself.
func (d *Driver) addMaps(p *phase) {
	st := p.step
	longest := d.longestMap(st)
	var bytes int64
	for i := p.grouped; i < len(st.splits); i++ {
		s := st.splits[i]
		bytes += s.bytes
		total, done := st.sourceBytes[s.Source], p.sourceBytes[s.Source]
		target := mapTaskSize(total, longest, d.plan.Slots)
		// Aiming at multiples of the target keeps rounding errors from adding up.
		goal := (done+target/2)/target*target + target
		if goal >= total && done+bytes < total {
			goal = math.MaxInt64 // the last task takes a short last split too
		}
		if longest == 1 || d.placer != nil && placed(s) || done+bytes+s.bytes/2 >= goal || st.endsSource(i) {
			d.addUnit(p, st.splits[p.grouped:i+1], bytes)
			p.sourceBytes[s.Source] += bytes
			p.grouped, p.bytes, bytes = i+1, p.bytes+bytes, 0
		}
	}
}

// placed reports whether a split lies on certain machines, and so is better mapped by itself.
func placed(s split) bool { return len(s.Pieces) > 0 && len(s.Pieces[0].Hosts) > 0 }

// longestMap is the most input that one of a step's maps should have; 1 gives each split its own task.
func (d *Driver) longestMap(st *step) int64 {
	// What a tolerated failure leaves out must not depend on the machine.
	if !d.reduces(st) || d.plan.Limit > 0 || d.plan.MaxFailedPercent > 0 {
		return 1
	}
	longest := min(max(st.bytes/int64(mapWaves*d.plan.Slots), mapTaskBytes), maxMapTaskBytes)
	slow := slices.ContainsFunc(st.stage.Sources, func(s abi.Source) bool { return s.Stage == "" && d.input(s.Input).Packed })
	if s := st.stage.Shuffle; (s.Combiner || len(s.Fold) > 0) && !d.plan.NoCombine && !slow {
		longest = maxMapTaskBytes
	}
	// Whoever sets a small split size wants small tasks.
	if size := d.plan.SplitSize; size > 0 && size < usualSplit {
		longest = max(longest/usualSplit*size, 1)
	}
	return longest
}

func partitionBytes(st *step) []int64 {
	sizes := make([]int64, st.reducers)
	for a := range st.phase(task.Map).winners {
		for _, run := range a.result.Runs {
			for i := range sizes {
				sizes[i] += run.Segment(i).Length
			}
		}
	}
	return sizes
}

// spec describes an attempt at a task, reading from the present winners.
func (d *Driver) spec(u *unit) *task.Spec {
	plan, p, st := d.plan, u.phase, u.phase.step
	spec := &task.Spec{
		Kind: p.kind, Program: plan.Program, Manifest: plan.Manifest, Params: plan.Params,
		Sides: slices.Clone(plan.Files), Stage: st.index, Round: st.round,
		Splits: resolve(u.splits), Reducers: st.reducers, NoCombine: plan.NoCombine,
		SpillCodec: cmp.Or(plan.SpillCodec, defaultSpillCodec(st.bytes, plan.Memory)),
		Final:      d.isFinal(p), Output: plan.Parts,
		Started: plan.Started, Timeout: max(plan.TaskTimeout, 0), SkipBad: plan.SkipBadRecords,
	}
	if !st.final {
		spec.PartTag = st.tag()
	}
	if slices.ContainsFunc(u.splits, func(s split) bool { return len(s.Pieces) > 0 }) {
		spec.Limit = plan.Limit
	}
	for _, from := range st.broadcasts {
		side := task.Side{Name: from.stage.Name, Broadcast: true}
		for a := range from.last().winners {
			for i := range a.result.RecordBytes {
				side.Segments = appendSegment(side.Segments, a.result.Records.Segment(i))
			}
		}
		spec.Sides = append(spec.Sides, side)
	}
	if sample := st.phase(task.Sample); sample != nil && p.kind == task.Map {
		for a := range sample.winners {
			spec.Boundaries = a.result.Boundaries
		}
	}
	if p.kind == task.Reduce {
		spec.Partition = u.index
		for a := range st.phase(task.Map).winners {
			for _, run := range a.result.Runs {
				spec.Segments = appendSegment(spec.Segments, run.Segment(u.index))
			}
		}
	}
	return spec
}

func appendSegment(segments []shuffle.Segment, s shuffle.Segment) []shuffle.Segment {
	if s.Length == 0 {
		return segments
	}
	return append(segments, s)
}
