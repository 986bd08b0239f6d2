package job

import (
	"fmt"
	"slices"

	"wasmr/host/plan"
	"wasmr/host/task"
)

// factors returns what all the tasks of a new phase depend on.
func (d *Driver) factors(p *phase) []plan.Factor {
	r := p.round
	state := &d.steps[r.step]
	if state.factors == nil {
		state.factors = d.plan.Factors(r.step)
	}
	factors := slices.Clip(state.factors)
	for _, from := range r.broadcasts {
		factors = append(factors, plan.Factor{Name: "the broadcast " + from.stage.Name, Digest: d.outputDigest(from.last())})
	}
	if boundaries := r.boundaries(); p.kind == task.Map && r.phase(task.Sample) != nil {
		factors = append(factors, plan.Factor{Name: "the sampled key ranges", Digest: plan.DigestOf(boundaries, r.partitions)})
	}
	if r.feed != nil && p.makesRecords() {
		stored := plan.DigestOf(r.feed.method)
		if r.feed.filtered {
			factors = append(factors, plan.Factor{Name: "the join's filter, which has the keys of " + r.feed.other.stage.Name + ",", Digest: d.outputDigest(r.feed.other.last())})
		}
		factors = append(factors, plan.Factor{Name: "the way that the join runs", Digest: stored})
	}
	for _, s := range r.sources {
		if s.join == nil || p.kind == task.Reduce || p.kind == task.Export {
			continue
		}
		factors = append(factors, plan.Factor{Name: "the way that the join runs", Digest: plan.DigestOf(s.join.method)})
		if p.kind != task.Repartition {
			for _, read := range s.join.readWhole(r) {
				factors = append(factors, plan.Factor{Name: "a side of the join", Digest: d.outputDigest(read)})
			}
		}
	}
	if p.kind == task.Reduce {
		factors = append(factors, plan.Factor{Name: "the map output", Digest: d.outputDigest(r.phase(task.Map))})
	}
	if p.kind == task.Export {
		factors = append(factors, plan.Factor{Name: "the output's types", Digest: plan.DigestOf(p.observed)})
	}
	return factors
}

// identity returns what a task's result depends on.
func (d *Driver) identity(t *taskState) plan.Identity {
	p, r := t.phase, t.phase.round
	return plan.Identity{
		Phase:   fmt.Sprintf("%s %s %d %s", d.plan.Name, r.stage.Name, r.number, p.kind),
		Factors: p.factors,
		Input:   d.inputDigest(t),
	}
}

func (d *Driver) inputDigest(t *taskState) plan.Digest {
	p, r := t.phase, t.phase.round
	parts := []any{p.kind, r.number, p.writesOutput()}
	if p.kind == task.Sample || p.kind == task.Reduce {
		parts = append(parts, t.index, r.partitions)
	}
	for _, s := range t.splits {
		parts = append(parts, s.Source, s.Seed)
		if s.pieces.Len() > 0 && s.id == "" {
			return plan.Digest{}
		}
		parts = append(parts, s.id)
		if j := s.join; j != nil {
			parts = append(parts, j.build, j.part, j.partition, len(j.streamed))
			if len(j.streamed) > 0 {
				parts = append(parts, j.streamed[0].index)
			}
		}
		for _, segment := range s.records {
			made := d.resultDigest(segment.task)
			if made == (plan.Digest{}) {
				return plan.Digest{}
			}
			parts = append(parts, made, segment.index)
		}
	}
	return plan.DigestOf(parts...)
}

// resultDigest names the records that a finished task gave.
func (d *Driver) resultDigest(t *taskState) plan.Digest {
	if t.winner == nil {
		return plan.DigestOf("given up")
	}
	if t.key == (plan.Digest{}) {
		return plan.Digest{}
	}
	result := t.winner.result
	parts := []any{t.key, digest(result), t.index, t.phase.round.partitions}
	if len(t.splits) > 0 {
		parts = append(parts, t.splits[0].Index)
	}
	if result.ReadClock {
		parts = append(parts, d.plan.Started.UnixNano())
	}
	return plan.DigestOf(parts...)
}

// outputDigest names all that a finished phase gave.
func (d *Driver) outputDigest(p *phase) plan.Digest {
	results := make([]plan.Digest, len(p.tasks))
	for i, t := range p.tasks {
		results[i] = d.resultDigest(t)
		if results[i] == (plan.Digest{}) {
			return plan.Digest{}
		}
	}
	return plan.DigestOf(results)
}
