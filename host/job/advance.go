package job

import (
	"cmp"
	"slices"
	"time"

	"wasmr/abi"
	"wasmr/host/format/infer"
	"wasmr/host/plan"
	"wasmr/host/report/counter"
	"wasmr/host/schedule"
	"wasmr/host/task"
)

// advance takes every step as far as it can go, and reports whether that changed anything.
func (d *Driver) advance() (changed bool) {
	for step := range d.steps {
		for d.err == nil && d.advanceStep(step) {
			changed = true
		}
	}
	return changed
}

func (d *Driver) finished() bool {
	return !slices.ContainsFunc(d.steps, func(s stepState) bool { return !s.finished })
}

// advanceStep makes one move for a step, and reports whether there was one to make.
func (d *Driver) advanceStep(step int) bool {
	state := &d.steps[step]
	r := state.latest()
	switch {
	case state.finished:
		return false
	case r == nil && slices.ContainsFunc(d.plan.Steps[step].After, func(earlier int) bool { return !d.steps[earlier].finished }):
		return false
	case r == nil || !r.ended.IsZero():
		d.beginRound(step)
	case !r.last().sealed:
		return d.fill(r.last())
	case !d.scheduler.Done(r.last().id):
		return false
	case r.last().endsRound():
		d.endRound(r)
	default:
		d.beginPhase(r)
	}
	return true
}

func (d *Driver) beginRound(index int) {
	step, state := &d.plan.Steps[index], &d.steps[index]
	r := &round{
		step:     index,
		number:   len(state.rounds),
		stage:    d.plan.Stage(index),
		final:    index == d.plan.Last(),
		shuffles: step.Exchange != plan.NoExchange,
		started:  time.Now(),
	}
	r.exports = r.final && infer.Needed(d.plan.Parts.Main)
	for _, earlier := range step.After {
		r.after = append(r.after, d.steps[earlier].latest())
	}
	for _, earlier := range step.Broadcasts {
		r.broadcasts = append(r.broadcasts, d.steps[earlier].latest())
	}
	for i, planned := range step.Sources {
		s := &source{Source: planned}
		switch {
		case i == 0 && r.number > 0:
			s.from = state.latest()
			s.bytes = s.from.recordBytes()
			r.after = append(r.after, s.from)
		case s.Kind == plan.FromStep:
			s.from = d.steps[s.Index].latest()
			s.bytes = s.from.recordBytes()
		case s.Kind == plan.FromJoin:
			s.join = d.beginJoin(s.Join)
			s.bytes = s.join.sides[plan.Left].bytes + s.join.sides[plan.Right].bytes
		case s.Kind == plan.FromInput:
			s.bytes = d.plan.Inputs[s.Index].Bytes
		}
		r.sources = append(r.sources, s)
		r.bytes += s.bytes
	}
	if step.Feeds != nil {
		r.feed = d.feedOf(step.Feeds)
	}
	r.partitions = d.plan.Partitions(index, r.bytes)
	state.rounds = append(state.rounds, r)
	d.beginPhase(r)
}

// nextKind returns the kind of the phase that a round needs next.
func (d *Driver) nextKind(r *round) task.Kind {
	switch {
	case r.phase(task.Repartition) == nil && r.needsRepartition():
		return task.Repartition
	case r.phase(task.Sample) == nil && d.plan.NeedsSample(r.step, r.partitions):
		return task.Sample
	case r.phase(task.Map) == nil:
		return task.Map
	case r.phase(task.Reduce) == nil && r.shuffles:
		return task.Reduce
	}
	return task.Export
}

func (d *Driver) beginPhase(r *round) {
	p := &phase{round: r, kind: d.nextKind(r), tally: tally{counters: counter.Set{}}}
	spec := schedule.Phase{Tolerant: p.kind == task.Map || p.kind == task.Reduce, Lasting: p.kind == task.Sample || p.writesOutput()}
	var follows []*phase
	if len(r.phases) > 0 {
		follows = append(follows, r.last())
	} else {
		for _, earlier := range r.after {
			follows = append(follows, earlier.last())
		}
	}
	for _, earlier := range follows {
		spec.Follows = append(spec.Follows, earlier.id)
	}
	for _, earlier := range d.readWhole(p) {
		spec.Reads = append(spec.Reads, earlier.id)
	}
	switch p.kind {
	case task.Map:
		p.partitionBytes = make([]int64, r.partitions)
	case task.Reduce:
		p.observed = r.last().shapes()
	case task.Export:
		p.observed = cmp.Or(r.last().shapes(), &task.Shapes{})
		p.inferred = d.inferOutput(p.observed)
	}
	p.basis, p.factors = basisAfter(follows), d.factors(p)
	p.id = d.scheduler.AddPhase(spec)
	d.phases = append(d.phases, p)
	r.phases = append(r.phases, p)
}

// readWhole returns the phases all of whose output each task of p reads.
func (d *Driver) readWhole(p *phase) (phases []*phase) {
	r := p.round
	for _, from := range r.broadcasts {
		phases = append(phases, from.last())
	}
	if r.feed != nil && r.feed.filtered && p.makesRecords() {
		phases = append(phases, r.feed.other.last())
	}
	switch p.kind {
	case task.Reduce:
		phases = append(phases, r.phase(task.Map))
	case task.Sample, task.Map:
		for _, s := range r.sources {
			if s.join != nil {
				phases = append(phases, s.join.readWhole(r)...)
			}
		}
	}
	return phases
}

func (d *Driver) endRound(r *round) {
	r.ended = time.Now()
	repeat := r.stage.Repeat
	again := repeat != nil && !r.final && !settled(r, repeat)
	r.unsettled = again && repeat.Counter != "" && r.number+1 == repeat.Max
	d.steps[r.step].finished = !again || r.number+1 == repeat.Max
	d.releaseAfter(r)
}

// settled reports whether a round left the counter that its stage repeats on at zero.
func settled(r *round, repeat *abi.Repeat) bool {
	return repeat.Counter != "" && r.counters().Get(counter.ID{Group: repeat.Group, Name: repeat.Counter}) == 0
}
