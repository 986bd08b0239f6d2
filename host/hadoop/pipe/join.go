package pipe

import (
	"cmp"

	"wasmr/abi/order"
	"wasmr/host/plan"
	"wasmr/host/shuffle"
	"wasmr/host/shuffle/segment"
	"wasmr/host/task"
)

// joinPartitions is a join's number of partitions, given the user's choice. Every join is hashed, since
// no step sees the sizes of both sides.
func joinPartitions(chosen int) int { return max(chosen, 1) }

// partitionSides turns the stored lines of a join's two stages, in any mix, into shuffled lines.
func (r *runner) partitionSides(lines *lineReader) error {
	join := r.source.Join
	keyOrder := order.Order{ByValue: order.IsInferred(join.Key)}
	fields := make([][]byte, joinPartitions(r.plan.Reducers))
	for index := range fields {
		fields[index] = partitionField(index, len(fields))
		if taskNumber() == 0 {
			_ = r.greet(fields[index], nil) // Flush reports any error
		}
	}
	sideKeys := [][]byte{{byte(plan.Left)}, {byte(plan.Right)}}
	var key []byte
	for ; lines.ok; lines.next() {
		stage, err := lines.index()
		if err == nil && stage != join.Steps[plan.Left] && stage != join.Steps[plan.Right] {
			err = r.wrongStage(lines)
		}
		if err == nil {
			key, _, _, err = keyOrder.Append(key[:0], lines.value, 1)
		}
		for side := 0; side < len(sideKeys) && err == nil; side++ {
			if stage == join.Steps[side] { // both, if a stage is joined with itself
				err = r.out.shuffled(fields[order.Partition(key, len(fields))], sideKeys[side], lines.value)
			}
		}
		if err != nil {
			return err
		}
	}
	return lines.err
}

// join maps the matches within one partition.
func (r *runner) join(p partition) error {
	stores := [...]*store{r.newStore(), r.newStore()}
	for ; p.more(); p.next() {
		if len(p.key) == 0 {
			continue
		}
		if len(p.key) > 1 || int(p.key[0]) >= len(stores) {
			return p.malformed()
		}
		err := stores[p.key[0]].addPair(p.value)
		if err != nil {
			return err
		}
	}
	var sides [2][]shuffle.Segment
	for side, records := range stores {
		var err error
		sides[side], err = records.finish()
		if cmp.Or(p.err, err) != nil {
			return cmp.Or(p.err, err)
		}
	}
	build := plan.Right
	if segment.TotalLength(sides[plan.Left]) < segment.TotalLength(sides[plan.Right]) {
		build = plan.Left
	}
	split := r.newSplit(p.index)
	split.Segments = sides[build.Other()]
	split.Join = &task.Join{Build: sides[build], BuildIsLeft: build == plan.Left}
	r.out.place = placeOf(r.Source, 0, "", int64(p.index))
	return r.mapSplit(split)
}
