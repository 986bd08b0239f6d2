package job

import (
	"fmt"
	"slices"

	"wasmr/host/plan"
	"wasmr/host/task"
)

// work describes the next attempt at a task, reading from the present winners.
func (d *Driver) work(t *taskState, node string) *Work {
	spec := d.spec(t)
	spec.Attempt = d.tries[t.name]
	return &Work{
		Task:    t.name,
		Attempt: fmt.Sprintf("%s-a%d%s", t.name, spec.Attempt+1, d.config.Tag),
		Node:    node,
		Basis:   t.phase.basis,
		Bytes:   t.bytes,
		Order:   t.order(),
		Spec:    spec,
	}
}

func (d *Driver) spec(t *taskState) *task.Spec {
	p, r := t.phase, t.phase.round
	spec := d.plan.TaskSpec(r.step, p.kind)
	spec.Round, spec.Reducers = r.number, r.partitions
	spec.Splits = resolve(t.splits)
	spec.SpillCodec = d.plan.SpillCodecFor(r.bytes)
	spec.Final = p.writesOutput()
	if !r.final {
		spec.PartTag = r.tag()
	}
	if slices.ContainsFunc(t.splits, func(s split) bool { return len(s.Pieces) > 0 }) {
		spec.Limit = d.plan.Limit
	}
	for _, from := range r.broadcasts {
		spec.Sides = append(spec.Sides, task.Side{Name: from.stage.Name, Broadcast: true, Segments: allRecords(from)})
	}
	if sample := r.phase(task.Sample); sample != nil && p.kind == task.Map {
		for a := range sample.winners {
			spec.Boundaries = a.result.Boundaries
		}
	}
	if p.kind == task.Reduce {
		spec.Partition = t.index
		for a := range r.phase(task.Map).winners {
			for _, run := range a.result.Runs {
				spec.Segments = appendSegment(spec.Segments, run.Segment(t.index))
			}
		}
	}
	return spec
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
	spec.Kind, spec.Case, spec.Segments = task.Replay, c, nil
	if len(c.Batch) > 0 { // without one, the record must be read again
		spec.Splits = nil
	}
	spec.SkipBad, spec.Limit, spec.ScratchDir, spec.OutputDir = 0, 0, "", ""
	return &spec
}
