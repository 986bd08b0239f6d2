package job

import (
	"wasmr/host/plan"
	"wasmr/host/report"
	"wasmr/host/shuffle"
	"wasmr/host/shuffle/join"
	"wasmr/host/task"
)

// A join reads the records of two ended rounds. The plan has one side run first. From its size the
// driver decides whether the second side is filtered by its keys, and whether the second is
// partitioned as it is made. When the join's round begins, both sides have been measured:
//
//   - If the smaller is small, it is broadcast, and each split of the larger is matched against all of it.
//   - Otherwise both are partitioned by key. A side that is not yet goes through a Repartition phase.
//     In each partition the smaller side makes the table, and the larger is cut into splits, so a hot
//     key is spread over several tasks.

// feed is how a round stores its records for the one join that reads them.
type feed struct {
	side     *plan.JoinSide
	other    *round // the join's other side
	filtered bool
	method   plan.JoinMethod
}

func (d *Driver) feedOf(side *plan.JoinSide) *feed {
	other := d.steps[side.Join.Steps[side.Side.Other()]].latest()
	bytes := other.recordBytes()
	return &feed{side: side, other: other, filtered: side.Filters(bytes), method: d.plan.JoinMethod(&side.Join, side.Side.Other(), bytes)}
}

func (f *feed) spec() *task.JoinSide {
	spec := &task.JoinSide{Key: f.side.Join.Key, Filter: f.filtered, Partitions: f.method.Partitions}
	if f.filtered {
		spec.FilterBy = allRecords(f.other)
	}
	return spec
}

// joinState is a source of a round that is a join.
type joinState struct {
	*plan.Join
	method plan.JoinMethod
	sides  [2]joinSide
}

type joinSide struct {
	from  *round
	bytes int64
	// partitioned is the tasks that hold its records by partition, once it has been for a hashed join.
	partitioned []*taskState
}

func (d *Driver) beginJoin(planned *plan.Join) *joinState {
	j := &joinState{Join: planned}
	for side, step := range planned.Steps {
		from := d.steps[step].latest()
		j.sides[side] = joinSide{from: from, bytes: from.recordBytes()}
	}
	small := plan.Right
	if j.sides[plan.Left].bytes < j.sides[plan.Right].bytes {
		small = plan.Left
	}
	j.method = d.plan.JoinMethod(planned, small, j.sides[small].bytes)
	for i := range j.sides {
		if side := &j.sides[i]; side.from.isPartitioned() {
			j.method, side.partitioned = side.from.feed.method, side.from.last().tasks
		}
	}
	return j
}

// isPartitioned reports whether the round stores its records by partition, for a hashed join.
func (r *round) isPartitioned() bool { return r.feed != nil && r.feed.method.Exchange == plan.Hashed }

// needsRepartition reports whether any of a round's joins is hashed. Only one side of a join can
// have been partitioned as it was made.
func (r *round) needsRepartition() bool {
	for _, s := range r.sources {
		if s.join != nil && s.join.method.Exchange == plan.Hashed {
			return true
		}
	}
	return false
}

// addRepartitions adds a task for each split of each side that a hashed join lacks by partition.
func (d *Driver) addRepartitions(p *phase) {
	for index, s := range p.round.sources {
		if s.join == nil || s.join.method.Exchange != plan.Hashed {
			continue
		}
		for i := range s.join.sides {
			side := &s.join.sides[i]
			if side.from.isPartitioned() {
				continue
			}
			first := len(p.tasks)
			for _, records := range d.recordSplits(side.from, 0) {
				records.Source = index
				d.addTask(p, []split{records}, records.bytes)
			}
			side.partitioned = p.tasks[first:]
		}
	}
}

// joinSplit is the part of a split that makes it one of a join.
type joinSplit struct {
	join      *joinState
	build     plan.Side
	part      join.Part
	partition int          // if the join is hashed,
	streamed  []*taskState // and the tasks whose records in it are streamed
}

func (d *Driver) joinSplits(j *joinState, sideBytes int64) (splits []split) {
	if j.method.Exchange == plan.Broadcast {
		splits = d.recordSplits(j.sides[j.method.Small.Other()].from, sideBytes)
		for i := range splits {
			splits[i].join = &joinSplit{join: j, build: j.method.Small, part: join.Probed}
		}
		return splits
	}
	// Only a partition that is far above the others' size is cut, since each piece builds the table again.
	limit := max(d.plan.SplitSizeFor(j.sides[plan.Left].bytes+j.sides[plan.Right].bytes), 1)
	for partition := range j.method.Partitions {
		splits = append(splits, j.partitionSplits(partition, limit)...)
	}
	return splits
}

// partitionSplits cuts one partition of a hashed join. It cuts only between the tasks that stored
// the streamed side, whose bounds no machine changes.
func (j *joinState) partitionSplits(partition int, limit int64) (splits []split) {
	var bytes [2]int64
	for side := range j.sides {
		for _, t := range j.sides[side].partitioned {
			bytes[side] += t.partitionBytes(partition)
		}
	}
	build := plan.Right
	if bytes[plan.Left] < bytes[plan.Right] {
		build = plan.Left
	}
	if bytes[build.Other()] == 0 {
		return nil
	}
	add := func(part join.Part, streamed []*taskState, size int64) {
		splits = append(splits, split{join: &joinSplit{j, build, part, partition, streamed}, bytes: size + bytes[build]})
	}
	streamed := j.sides[build.Other()].partitioned
	limit = max(limit, bytes[build])
	if bytes[build.Other()] <= 2*limit {
		add(join.Whole, streamed, bytes[build.Other()])
		return splits
	}
	first, size := 0, int64(0)
	for i, t := range streamed {
		size += t.partitionBytes(partition)
		if size >= limit || size > 0 && i == len(streamed)-1 {
			add(join.Probed, streamed[first:i+1], size)
			first, size = i+1, 0
		}
	}
	if j.NeedsRemainder(build) {
		add(join.Remainder, streamed, bytes[build.Other()])
	}
	return splits
}

func (t *taskState) partitionBytes(partition int) int64 {
	if t.winner == nil || len(t.winner.result.PartitionBytes) == 0 {
		return 0
	}
	return t.winner.result.PartitionBytes[partition]
}

// resolve completes a split with the segments of the present winners.
func (s *joinSplit) resolve(resolved *task.Split) {
	resolved.Join = &task.Join{BuildIsLeft: s.build == plan.Left, Part: s.part}
	build := &s.join.sides[s.build]
	if s.join.method.Exchange == plan.Broadcast {
		resolved.Join.Build = allRecords(build.from)
		return
	}
	resolved.Join.Build = partitionSegments(build.partitioned, s.partition)
	resolved.Segments = partitionSegments(s.streamed, s.partition)
}

func partitionSegments(tasks []*taskState, partition int) (segments []shuffle.Segment) {
	for _, t := range tasks {
		if t.partitionBytes(partition) == 0 {
			continue
		}
		segments = append(segments, shuffle.PartitionOf(t.winner.result.Runs, partition)...)
	}
	return segments
}

// readWhole returns the phases all of whose output a task that maps the join may read.
func (j *joinState) readWhole(r *round) (phases []*phase) {
	if j.method.Exchange == plan.Broadcast {
		return []*phase{j.sides[j.method.Small].from.last()}
	}
	for _, side := range j.sides {
		if side.from.isPartitioned() {
			phases = append(phases, side.from.last())
		}
	}
	return append(phases, r.phase(task.Repartition))
}

func (j *joinState) report() report.Join {
	left, right := j.sides[plan.Left], j.sides[plan.Right]
	described := report.Join{
		Kind:       string(j.Kind),
		Left:       left.from.stage.Name,
		Right:      right.from.stage.Name,
		LeftBytes:  left.bytes,
		RightBytes: right.bytes,
		Method:     string(j.method.Exchange),
		Partitions: j.method.Partitions,
	}
	if j.method.Exchange == plan.Broadcast {
		described.Broadcast = j.sides[j.method.Small].from.stage.Name
	}
	for _, side := range j.sides {
		if feed := side.from.feed; feed != nil && feed.filtered {
			described.Filtered = side.from.stage.Name
		}
	}
	return described
}
