package job

import (
	"fmt"
	"slices"
	"time"

	"wasmr/abi"
	"wasmr/host/commit"
	"wasmr/host/report"
	"wasmr/host/report/counter"
	"wasmr/host/schedule"
	"wasmr/host/task"
)

// advance plans as far as it can, and reports whether that changed anything.
func (d *Driver) advance() bool {
	if len(d.phases) == 0 {
		d.beginStep(0, 0)
		return true
	}
	p := d.phases[len(d.phases)-1]
	st := p.step
	switch {
	case !p.sealed:
		return d.fill(p)
	case !d.scheduler.Done():
		return false
	case p.kind == task.Sample:
		d.beginPhase(st, task.Map)
	case p.kind == task.Map && d.reduces(st):
		d.beginPhase(st, task.Reduce)
	default:
		d.endStep(st)
	}
	return true
}

func (d *Driver) reduces(st *step) bool {
	return st.reducers > 0 && (!st.final || d.plan.ShowMap == "")
}

// latest returns the last round so far of a stage.
func (d *Driver) latest(stage string) *step {
	for _, st := range slices.Backward(d.steps) {
		if st.stage.Name == stage {
			return st
		}
	}
	return nil
}

func (d *Driver) beginStep(index, round int) {
	stage := &d.plan.Manifest.Stages[index]
	st := &step{index: index, round: round, stage: stage, final: index == d.plan.Last, started: time.Now()}
	for i, source := range stage.Sources {
		if i == 0 && round > 0 {
			source.Stage = stage.Name
		}
		var from *step
		var bytes int64
		if source.Stage == "" {
			bytes = d.input(source.Input).Bytes
		} else {
			from = d.latest(source.Stage)
			bytes = recordBytes(from)
		}
		st.sources, st.sourceBytes = append(st.sources, from), append(st.sourceBytes, bytes)
		st.bytes += bytes
	}
	for _, name := range stage.Broadcasts {
		st.broadcasts = append(st.broadcasts, d.latest(name))
	}
	st.reducers = reducerCount(stage.Shuffle, d.plan.Reducers, st.bytes)
	d.steps = append(d.steps, st)
	if s := stage.Shuffle; d.reduces(st) && st.reducers > 1 && s.Partitioner == abi.PartitionRange && len(s.Boundaries) == 0 {
		d.beginPhase(st, task.Sample)
	} else {
		d.beginPhase(st, task.Map)
	}
}

func reducerCount(s *abi.Shuffle, flag int, input int64) int {
	switch {
	case s == nil:
		return 0
	case s.Reducers > 0:
		return s.Reducers
	case len(s.Boundaries) > 0:
		return len(s.Boundaries) + 1
	case flag > 0:
		return flag
	}
	return defaultReducers(input)
}

func (d *Driver) beginPhase(st *step, kind task.Kind) {
	p := &phase{index: len(d.phases), step: st, kind: kind, counters: counter.Set{}, sourceBytes: make([]int64, len(st.sources))}
	if p.index > 0 {
		p.basis = basisAfter(d.phases[p.index-1])
	}
	var reads []int
	for _, from := range st.broadcasts {
		reads = append(reads, from.last().index)
	}
	if kind == task.Reduce {
		reads = append(reads, st.last().index)
	}
	d.phases = append(d.phases, p)
	st.phases = append(st.phases, p)
	d.scheduler.AddPhase(schedule.Phase{Reads: reads, Tolerant: kind != task.Sample, Lasting: kind == task.Sample || d.isFinal(p)})
}

// isFinal reports whether a phase writes the job's main output.
func (d *Driver) isFinal(p *phase) bool {
	return p.step.final && (p.kind == task.Reduce || p.kind == task.Map && !d.reduces(p.step))
}

func (d *Driver) addUnit(p *phase, splits []split, bytes int64) {
	st := p.step
	u := &unit{phase: p, index: len(p.units), splits: splits, bytes: bytes}
	u.name = fmt.Sprintf("%s-%c-%05d", st.tag(), p.kind[0], u.index)
	spec := schedule.Task{Size: bytes}
	if d.isFinal(p) && d.plan.Output == "" {
		spec.Size = 0 // stdout takes them in order
	}
	for _, s := range splits {
		for _, ref := range s.refs {
			spec.Reads = append(spec.Reads, ref.unit.id)
		}
	}
	spec.Reads = slices.Compact(spec.Reads)
	p.units = append(p.units, u)
	d.units = append(d.units, u)
	if f := d.restorable(u); f != nil {
		u.id = d.scheduler.Restore(spec, f.Node, digest(f.Result))
		d.win(d.newAttempt(u, f.Attempt, f.Node), f.Result)
		return
	}
	if d.placer != nil && p.kind == task.Reduce {
		spec.Near = d.placer.NearPartition(st.index, st.round, u.index)
	} else if d.placer != nil {
		spec.Near = d.placer.NearSplits(resolve(splits))
	}
	u.id = d.scheduler.Add(spec)
}

func (st *step) tag() string {
	if st.stage.Repeat != nil {
		return fmt.Sprintf("s%d.%d", st.index, st.round)
	}
	return fmt.Sprintf("s%d", st.index)
}

// restorable returns an earlier driver's result for a task, if there is one, and best one whose
// files still exist. Each is used once, since a rewind may discard it.
func (d *Driver) restorable(u *unit) *Finished {
	var best *Finished
	for _, f := range d.restore[u.name] {
		if f.Basis == u.phase.basis && (best == nil || d.slots[best.Node] == 0) {
			best = &f
		}
	}
	delete(d.restore, u.name)
	return best
}

func (d *Driver) endStep(st *step) {
	st.ended = time.Now()
	if st.final {
		d.finished = true
		if p := st.phase(task.Map); !d.isFinal(p) && !d.config.Cluster {
			d.release(p)
		}
		return
	}
	d.checkpoint(st)
	if repeat := st.stage.Repeat; repeat != nil && st.round+1 < repeat.Max && repeats(st, repeat) {
		d.beginStep(st.index, st.round+1)
	} else {
		d.beginStep(st.index+1, 0)
	}
	if !d.config.Cluster {
		d.releaseUnneeded()
	}
}

func repeats(st *step, repeat *abi.Repeat) bool {
	return repeat.Counter == "" || st.counters().Get(counter.ID{Group: repeat.Group, Name: repeat.Counter}) != 0
}

func (d *Driver) checkpoint(st *step) {
	if d.config.Checkpoint == nil {
		return
	}
	var finished []Finished
	for _, p := range st.phases {
		for a := range p.winners {
			if a.State == report.Succeeded {
				finished = append(finished, Finished{Task: a.Task, Attempt: a.ID, Node: a.Node, Basis: p.basis, Result: a.result})
			}
		}
	}
	if err := d.config.Checkpoint(finished); err != nil {
		d.fail(err)
	}
}

func (d *Driver) order(u *unit) int {
	if d.isFinal(u.phase) {
		return u.index
	}
	return -1
}

// winners returns the attempts whose files make up the output.
func (d *Driver) winners() (winners []commit.Attempt) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, p := range d.phases {
		for a := range p.winners {
			if p.kind != task.Sample && (d.isFinal(p) || len(a.result.Files) > 0) {
				winners = append(winners, commit.Attempt{ID: a.ID, Order: d.order(a.unit), Files: a.result.Files})
			}
		}
	}
	return winners
}
