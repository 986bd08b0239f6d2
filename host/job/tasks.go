package job

import (
	"fmt"
	"slices"

	"wasmr/host/input"
	"wasmr/host/plan"
	"wasmr/host/schedule"
	"wasmr/host/task"
)

// fill adds the tasks that are known by now to a phase, and reports whether it did anything.
func (d *Driver) fill(p *phase) bool {
	r, before := p.round, len(p.tasks)
	complete := p.kind == task.Repartition || d.gather(r)
	switch {
	case p.kind == task.Repartition:
		d.addRepartitions(p)
	case p.kind == task.Export:
		d.addExports(p)
	case p.kind == task.Map:
		d.addMaps(p)
	case p.kind == task.Reduce:
		for _, size := range r.phase(task.Map).partitionBytes {
			d.addTask(p, nil, size)
		}
	case complete && len(r.splits) > 0:
		d.addSample(p)
	}
	if complete {
		p.sealed = true
		d.scheduler.Seal(p.id)
	}
	return complete || len(p.tasks) > before
}

func (d *Driver) addSample(p *phase) {
	r := p.round
	chosen := plan.SampledSplits(len(r.splits), r.partitions)
	splits := make([]split, len(chosen))
	for i, index := range chosen {
		splits[i] = r.splits[index]
		splits[i].pieces = input.NewPack(plan.SampledHead(splits[i].pieces.Pieces(), len(chosen), r.partitions))
	}
	d.addTask(p, splits, 0)
}

// addMaps groups the splits that are not yet in tasks.
func (d *Driver) addMaps(p *phase) {
	r := p.round
	for ; p.seen < len(r.splits); p.seen++ {
		s := r.splits[p.seen]
		if p.seen == 0 || s.Source != r.splits[p.seen-1].Source {
			d.addMap(p, p.seen) // if the last source ended only after its last split had been seen
			p.cutter = d.mapCutter(r, r.sources[s.Source])
		}
		// A split that lies on certain machines is better mapped by itself, on one of them.
		placed := d.placer != nil && len(s.pieces.Hosts()) > 0
		if p.cutter.Add(s.bytes, s.pieces.Len(), placed) {
			d.addMap(p, p.seen+1)
		}
	}
	if p.seen > 0 && r.gathered > r.splits[p.seen-1].Source {
		d.addMap(p, p.seen)
	}
}

func (d *Driver) mapCutter(r *round, s *source) plan.MapCutter {
	// The bounds of these tasks show: in the output's part files, or in the splits of a hashed join.
	if !r.shuffles && (r.final || r.isPartitioned()) {
		return plan.MapCutter{}
	}
	return d.plan.MapCutter(r.step, s.splitBytes(), r.bytes)
}

// splitBytes returns the size of all the source's splits, which leave out a side that is broadcast.
func (s *source) splitBytes() int64 {
	if s.join != nil && s.join.method.Exchange == plan.Broadcast {
		return s.join.sides[s.join.method.Small.Other()].bytes
	}
	return s.bytes
}

// addMap makes a task of the splits before end that are not yet in one, if there are any.
func (d *Driver) addMap(p *phase, end int) {
	splits := p.round.splits[p.inTasks:end]
	p.inTasks = end
	var bytes int64
	for _, s := range splits {
		bytes += s.bytes
	}
	if len(splits) > 0 {
		d.addTask(p, splits, bytes)
	}
}

func (d *Driver) addTask(p *phase, splits []split, bytes int64) {
	r := p.round
	t := &taskState{phase: p, index: len(p.tasks), splits: splits, bytes: bytes}
	t.name = fmt.Sprintf("%s-%s-%05d", r.tag(), taskLetters[p.kind], t.index)
	p.tasks = append(p.tasks, t)
	p.bytes += bytes
	d.tasks = append(d.tasks, t)
	identity := d.identity(t)
	t.key = identity.Key()

	spec := schedule.Task{Size: bytes}
	if p.writesOutput() && d.plan.Output == "" {
		spec.Size = 0 // stdout takes them in order
	}
	for _, s := range splits {
		for _, segment := range s.records {
			spec.Reads = append(spec.Reads, segment.task.id)
		}
	}
	spec.Reads = slices.Compact(spec.Reads)
	if f := d.restorable(t); f != nil {
		t.id = d.scheduler.Restore(p.id, spec, f.Node, digest(f.Result))
		a := newAttempt(t, f.Attempt, f.Node)
		a.restored = true
		d.win(a, f.Result)
		return
	}
	if d.placer != nil {
		spec.Near = d.near(t)
	}
	t.id = d.scheduler.Add(p.id, spec)
}

// near returns the nodes on which a task would have least to do or to fetch.
func (d *Driver) near(t *taskState) []string {
	if nodes := d.placer.NearResult(t.key); len(nodes) > 0 {
		return nodes
	}
	if r := t.phase.round; t.phase.kind == task.Reduce {
		return d.placer.NearPartition(r.step, r.number, t.index)
	}
	return d.placer.NearSplits(resolve(t.splits))
}

// restorable returns an earlier driver's result for a task, if there is one, and best one whose
// files still exist. Each is used once, since a rewind may discard it.
func (d *Driver) restorable(t *taskState) *Finished {
	var best *Finished
	for _, f := range d.restore[t.name] {
		if f.Basis == t.phase.basis && (best == nil || d.slots[best.Node] == 0) {
			best = &f
		}
	}
	delete(d.restore, t.name)
	return best
}

// taskLetters tells the kinds of task apart in their names.
var taskLetters = map[task.Kind]string{task.Repartition: "p", task.Sample: "s", task.Map: "m", task.Reduce: "r", task.Export: "x"}
