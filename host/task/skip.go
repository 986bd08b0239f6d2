package task

import (
	"fmt"

	"wasmr/abi"
	"wasmr/host/format/table"
	"wasmr/host/input"
	"wasmr/host/output"
	"wasmr/host/report/counter"
	"wasmr/host/task/diagnose"
	"wasmr/host/task/feed"
)

// A bad record may already have emitted, counted or changed the plugin's state. So once the guest
// finds one, the pass only goes on to find the others, and then another pass runs without them.

// markBad reports whether the item that a guest is at may be skipped, and notes it if so.
func (p *pass) markBad(g *instance, split int, reason string) bool {
	bad := &p.attempt.bad
	if !g.isAtItem() || p.isRaw(split) || bad.Len() >= p.spec.SkipBad {
		return false
	}
	if !bad.Add(split, g.input.Skip.ItemAt(g.cursor.Value()), reason) {
		return false
	}
	p.needsRerun = true
	return true
}

// explainUnskipped says why a bad record was not skipped, to a user who asked for skipping.
func (p *pass) explainUnskipped(f *Failure, split int) *Failure {
	switch {
	case p.spec.SkipBad == 0:
	case p.isRaw(split):
		f.Message += " (--skip-bad-records cannot skip in a raw input, whose records only the plugin knows)"
	default:
		f.Message += " (and there are more bad records than --skip-bad-records allows)"
	}
	return f
}

// setAsideFrom has the records that an input's format refuses, and those that it skips, written to the rejects.
func (p *pass) setAsideFrom(in *feed.Input, a assignment) {
	in.OnRefused = func(e *input.BadRecordError) error {
		if p.needsRerun {
			return nil
		}
		return p.setAsideRefused(a, e)
	}
	in.OnSkipped = func(r feed.Record) error {
		if p.needsRerun {
			return nil
		}
		return p.setAsideSkipped(a, in, r)
	}
}

func (p *pass) setAsideRefused(a assignment, e *input.BadRecordError) error {
	if p.refused+p.attempt.bad.Len() >= p.spec.SkipBad {
		split := p.spec.Splits[a.split]
		c := Case{Role: abi.RoleMap, Source: split.Source, Index: split.Index, Seed: split.Seed}
		c.File, c.Offset, c.Text = e.Name, e.Offset, table.Shorten(e.Text, diagnose.MaxShown)
		return p.explainUnskipped(&Failure{Cause: BadRecord, Message: e.Reason, Case: &c}, a.split)
	}
	p.refused++
	p.count(counter.MapSkippedRecords, 1)
	return a.to.parts.Reject(output.Reject{File: e.Name, Offset: e.Offset, Record: e.Text, Reason: e.Reason})
}

func (p *pass) setAsideSkipped(a assignment, in *feed.Input, r feed.Record) error {
	reject := output.Reject{Record: in.Text(r), Reason: p.attempt.bad.Reason(a.split, r.Item)}
	if !in.Grouped {
		reject.File, reject.Offset = feed.PositionIn(in.Source, r.Index)
		p.count(counter.MapSkippedRecords, 1)
		return a.to.parts.Reject(reject)
	}
	if r.First {
		p.count(counter.ReduceSkippedGroups, 1)
	}
	p.count(counter.ReduceSkippedRecords, 1)
	reject.File = fmt.Sprintf("stage %s, partition %d", p.stage.Name, p.spec.Partition)
	return a.to.parts.Reject(reject)
}
