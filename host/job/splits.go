package job

import (
	"wasmr/host/input"
	"wasmr/host/plan"
	"wasmr/host/shuffle"
	"wasmr/host/task"
)

// split is a task.Split whose pieces are unpacked for each attempt. Its segments are looked up
// then too, since a rerun moves them.
type split struct {
	task.Split
	pieces  input.Pack
	id      string // of its pieces
	records []recordSegment
	join    *joinSplit
	bytes   int64
}

// recordSegment is one segment of the records that a task made.
type recordSegment struct {
	task  *taskState
	index int
}

func (s *split) unpacked() task.Split {
	unpacked := s.Split
	unpacked.Pieces = s.pieces.Pieces()
	return unpacked
}

// resolve returns splits with the segments of the present winners.
func resolve(splits []split) []task.Split {
	resolved := make([]task.Split, len(splits))
	for i, s := range splits {
		resolved[i] = s.unpacked()
		for _, segment := range s.records {
			resolved[i].Segments = append(resolved[i].Segments, segment.task.winner.result.Records.Segment(segment.index))
		}
		if s.join != nil {
			s.join.resolve(&resolved[i])
		}
	}
	return resolved
}

// gather takes in the splits that have become known, and reports whether the round now has them all.
func (d *Driver) gather(r *round) bool {
	for ; r.gathered < len(r.sources); r.gathered++ {
		s := r.sources[r.gathered]
		if s.from != nil {
			r.addSplits(d.recordSplits(s.from, d.sideBytes(r)))
			continue
		}
		if s.join != nil {
			r.addSplits(d.joinSplits(s.join, d.sideBytes(r)))
			continue
		}
		r.addSplits(d.inputs[s.Index][s.taken:])
		s.taken = len(d.inputs[s.Index])
		if !d.plan.Inputs[s.Index].Complete {
			return false
		}
	}
	return true
}

// addSplits adds splits of the source that is being gathered.
func (r *round) addSplits(splits []split) {
	for _, s := range splits {
		s.Index, s.Source = len(r.splits), r.gathered
		s.Seed = plan.Seed(r.step, r.number, s.unpacked())
		r.splits = append(r.splits, s)
	}
}

func inputSplit(planned plan.Split) split {
	return split{pieces: input.NewPack(planned.Pieces), bytes: planned.Bytes, id: planned.ID}
}

// sideBytes is how much each of a round's guests is given before its first record.
func (d *Driver) sideBytes(r *round) int64 {
	bytes := d.plan.FileBytes()
	for _, from := range r.broadcasts {
		bytes += from.recordBytes()
	}
	return bytes
}

// recordSplits packs the records of an ended round into splits.
func (d *Driver) recordSplits(from *round, sideBytes int64) (splits []split) {
	limit := max(d.plan.SplitSizeFor(from.recordBytes()), d.plan.MinSplit(sideBytes))
	for a := range from.last().winners {
		for i, size := range a.result.RecordBytes {
			if size == 0 {
				continue
			}
			if len(splits) == 0 || splits[len(splits)-1].bytes+size > limit {
				splits = append(splits, split{})
			}
			last := &splits[len(splits)-1]
			last.records = append(last.records, recordSegment{a.task, i})
			last.bytes += size
		}
	}
	return splits
}

// allRecords returns the segments that hold an ended round's records.
func allRecords(from *round) (segments []shuffle.Segment) {
	for a := range from.last().winners {
		for i := range a.result.RecordBytes {
			segments = appendSegment(segments, a.result.Records.Segment(i))
		}
	}
	return segments
}

func appendSegment(segments []shuffle.Segment, s shuffle.Segment) []shuffle.Segment {
	if s.Length == 0 {
		return segments
	}
	return append(segments, s)
}
