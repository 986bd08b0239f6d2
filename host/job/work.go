package job

import (
	"fmt"
	"slices"

	"wasmr/host/plan"
	"wasmr/host/shuffle"
	"wasmr/host/task"
)

// work describes the next attempt at a task, reading from the present winners.
func (d *Driver) work(t *taskState, node string) *Work {
	spec := d.spec(t)
	spec.Attempt = d.tries[t.name]
	work := &Work{
		Task:     t.name,
		Attempt:  fmt.Sprintf("%s-a%d%s", t.name, spec.Attempt+1, d.config.Tag),
		Node:     node,
		Basis:    t.phase.basis,
		Bytes:    t.bytes,
		Order:    t.order(),
		Identity: d.identity(t),
		Spec:     spec,
	}
	if t.phase.kind == task.Reduce {
		work.Runs = t.phase.round.phase(task.Map).runs()
	}
	return work
}

func (d *Driver) spec(t *taskState) *task.Spec {
	p, r := t.phase, t.phase.round
	spec := d.plan.TaskSpec(r.step, p.kind)
	spec.Round, spec.Reducers = r.number, r.partitions
	spec.Splits = resolve(t.splits)
	spec.SpillCodec = d.plan.SpillCodecFor(r.bytes)
	spec.Final = p.writesOutput()
	spec.Observe = r.exports && p.makesRecords()
	if !r.final {
		spec.PartTag = r.tag()
	}
	if slices.ContainsFunc(t.splits, func(s split) bool { return s.pieces.Len() > 0 }) {
		spec.Limit = d.plan.Limit
	}
	for _, from := range r.broadcasts {
		spec.Sides = append(spec.Sides, task.Side{Name: from.stage.Name, Broadcast: true, Segments: allRecords(from)})
	}
	if r.feed != nil && p.makesRecords() {
		spec.JoinSide = r.feed.spec()
	}
	switch p.kind {
	case task.Repartition:
		j := r.sources[t.splits[0].Source].join
		spec.JoinSide = &task.JoinSide{Key: j.Key, Partitions: j.method.Partitions}
	case task.Export:
		spec.Shapes, spec.Declared, spec.Output.Main = p.observed, &d.plan.Parts.Main, *p.inferred
	case task.Map:
		spec.Boundaries, spec.SortLate = r.boundaries(), d.plan.SortsLate(r.bytes, r.partitions)
	case task.Reduce:
		spec.Partition, spec.Shapes = t.index, p.observed
	}
	return spec
}

// runs returns the runs of a finished map phase, in input order. The list is shared, and is never changed.
func (p *phase) runs() []shuffle.Run {
	if p.allRuns == nil {
		for a := range p.winners {
			p.allRuns = append(p.allRuns, a.result.Runs...)
		}
	}
	return p.allRuns
}

// FirstSamples returns the samples that a plan begins with, for a caller that would rather run
// them itself and hand a driver the results. The plan must have all its splits.
func FirstSamples(p *plan.Plan, tag string) (samples []*Work) {
	d := NewDriver(p, DriverConfig{Tag: tag})
	for step := range d.steps {
		if len(p.Steps[step].After) > 0 {
			continue
		}
		d.beginRound(step)
		if first := d.steps[step].latest().last(); first.kind == task.Sample {
			d.fill(first)
			for _, t := range first.tasks {
				samples = append(samples, d.work(t, ""))
			}
		}
	}
	return samples
}

// replaySpec returns the attempt that runs the record or group at fault in a failed one again, or nil.
func replaySpec(failed *task.Spec, c *task.Case) *task.Spec {
	if c == nil || failed.Program.Traits.NoReplay {
		return nil
	}
	spec := *failed
	spec.Kind, spec.Case, spec.Segments, spec.JoinSide = task.Replay, c, nil, nil
	if len(c.Batch) > 0 { // without one, the record must be read again
		spec.Splits = nil
	}
	spec.SkipBad, spec.Limit, spec.ScratchDir, spec.OutputDir = 0, 0, "", ""
	return &spec
}
