package job

import (
	"wasmr/host/plan"
	"wasmr/host/shuffle"
	"wasmr/host/task"
)

// split is a task.Split whose segments are looked up for each attempt, since a rerun moves them.
type split struct {
	task.Split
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

// resolve returns splits with the segments of the present winners.
func resolve(splits []split) []task.Split {
	resolved := make([]task.Split, len(splits))
	for i, s := range splits {
		resolved[i] = s.Split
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
			r.addSplits(d.recordSplits(s.from))
			continue
		}
		if s.join != nil {
			r.addSplits(d.joinSplits(s.join))
			continue
		}
		in := &d.plan.Inputs[s.Index]
		r.addSplits(inputSplits(in.Splits[s.taken:]))
		s.taken = len(in.Splits)
		if !in.Complete {
			return false
		}
	}
	return true
}

// addSplits adds splits of the source that is being gathered.
func (r *round) addSplits(splits []split) {
	for _, s := range splits {
		s.Index, s.Source = len(r.splits), r.gathered
		s.Seed = plan.Seed(r.step, r.number, s.Split)
		r.splits = append(r.splits, s)
	}
}

func inputSplits(planned []plan.Split) []split {
	splits := make([]split, len(planned))
	for i, s := range planned {
		splits[i] = split{Split: task.Split{Pieces: s.Pieces}, bytes: s.Bytes, id: s.ID}
	}
	return splits
}

// recordSplits packs the records of an ended round into splits.
func (d *Driver) recordSplits(from *round) (splits []split) {
	limit := d.plan.SplitSizeFor(from.recordBytes())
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
