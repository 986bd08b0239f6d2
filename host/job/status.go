package job

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/host/report"
	"wasmr/host/report/counter"
	"wasmr/host/task"
)

// largestGroups is how many of a stage's groups a report names.
const largestGroups = 5

// Status returns a snapshot of the job.
func (d *Driver) Status() report.Status {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.status()
}

// Report returns all that is known of the job so far.
func (d *Driver) Report() *report.Report {
	d.mu.Lock()
	defer d.mu.Unlock()
	rep := &report.Report{Status: d.status(), Attempts: []report.Attempt{}}
	errors.As(d.err, &rep.Failure)
	rep.Stages = d.stages(true)
	if d.state.Ended() { // until then they change
		rep.Profiles = d.profiles
	}
	for r := range d.rounds {
		for _, p := range r.phases {
			for _, t := range p.tasks {
				if t.failure != nil {
					rep.Tolerated = append(rep.Tolerated, *t.failure)
				}
			}
		}
	}
	for _, a := range d.attempts {
		if !a.restored {
			rep.Attempts = append(rep.Attempts, a.Attempt)
		}
	}
	rep.TotalAttempts = len(rep.Attempts)
	return rep
}

func (d *Driver) status() report.Status {
	status := report.Status{
		ID:            d.plan.ID,
		Name:          d.plan.Name,
		State:         d.state,
		Started:       d.plan.Started,
		Ended:         d.ended,
		Output:        d.plan.Output,
		Coordinator:   d.config.Coordinator,
		Text:          d.text,
		Notes:         slices.Clip(d.plan.Notes),
		Warnings:      slices.Clip(d.plan.Warnings),
		Counters:      counter.Set{},
		TotalAttempts: len(d.attempts) - d.reuse.reused,
		Stages:        d.stages(false),
	}
	if d.state.Ended() {
		status.Notes = append(status.Notes, d.closingNotes()...)
	}
	status.Owner, _ = report.OwnerOf(d.plan.ID)
	status.Counters.Merge(d.ownCounters)
	status.Counters.Merge(d.taskCounters)
	if d.err != nil && d.state.Ended() {
		status.Error = d.err.Error()
	}
	for _, slots := range d.slots {
		status.Slots += slots
	}
	for _, state := range d.steps {
		if r := state.latest(); r != nil && r.unsettled {
			repeat := r.stage.Repeat
			status.Warnings = append(status.Warnings, fmt.Sprintf(
				"stage %s ran out of rounds: in round %d, its last, the counter %s.%s was still %d, so the answer has not settled",
				r.stage.Name, repeat.Max, repeat.Group, repeat.Counter, r.counters().Get(counter.ID{Group: repeat.Group, Name: repeat.Counter})))
		}
	}
	return status
}

// closingNotes says what the readers guessed and passed over, and what was reused.
func (d *Driver) closingNotes() []string {
	var read input.Notes
	for r := range d.rounds {
		for _, p := range r.phases {
			read.Add(p.tally.notes)
		}
	}
	notes := read.Lines()
	if note := d.reuse.note(); note != "" {
		notes = append(notes, note)
	}
	return notes
}

// stages describes each round that has begun, and each step that has not.
func (d *Driver) stages(detailed bool) (stages []report.Stage) {
	for step, state := range d.steps {
		if len(state.rounds) == 0 {
			stages = append(stages, outline(d.plan.Stage(step)))
		}
		for _, r := range state.rounds {
			stage := d.roundStatus(r)
			if detailed {
				addDetail(&stage, r)
			}
			stages = append(stages, stage)
		}
	}
	return stages
}

func (d *Driver) roundStatus(r *round) report.Stage {
	stage := outline(r.stage)
	stage.Round, stage.Unsettled = r.number, r.unsettled
	stage.State, stage.Started, stage.Ended = report.Succeeded, r.started, r.ended
	if r.ended.IsZero() {
		stage.State, stage.Ended = d.state, d.ended
	}
	stage.InputBytes, stage.Splits = r.bytes, len(r.splits)
	stage.Maps = d.phaseStatus(r.phase(task.Map))
	stage.Reduces = d.phaseStatus(r.phase(task.Reduce))
	for _, s := range r.sources {
		if s.join != nil {
			stage.Joins = append(stage.Joins, s.join.report())
		}
	}
	if r.shuffles {
		stage.Reduces.Tasks = r.partitions
	}
	return stage
}

func outline(stage *abi.Stage) report.Stage {
	out := report.Stage{Name: stage.Name, State: report.Waiting, Broadcasts: stage.Broadcasts}
	for _, source := range stage.Sources {
		out.Reads = append(out.Reads, source.Stages()...)
		if source.Input != "" {
			out.Inputs = append(out.Inputs, source.Input)
		}
	}
	return out
}

func (d *Driver) phaseStatus(p *phase) report.Phase {
	if p == nil {
		return report.Phase{}
	}
	out := report.Phase{Tasks: len(p.tasks), Done: p.tally.done, Failed: p.failed, Restored: p.tally.restored, Records: p.tally.records}
	ahead := map[*taskState]*attempt{}
	for a := range d.running {
		if a.task.phase != p {
			continue
		}
		out.Running++
		out.Compiling = out.Compiling || a.compiling
		if rival := ahead[a.task]; a.task.winner == nil && (rival == nil || a.Fraction > rival.Fraction) {
			ahead[a.task] = a
		}
	}
	// Maps are weighed by bytes, since their number is not known while input is being planned.
	tasks, bytes := float64(p.tally.done+p.failed), float64(p.tally.bytes)
	for _, a := range ahead {
		tasks += a.Fraction
		bytes += a.Fraction * float64(a.InputBytes)
		out.Records += a.Records
	}
	switch {
	case p.sealed && p.tally.done+p.failed == len(p.tasks):
		out.Fraction = 1
	case p.kind == task.Reduce:
		out.Fraction = tasks / float64(max(len(p.tasks), 1))
	case p.sealed:
		out.Fraction = bytes / float64(max(p.bytes, 1))
	default:
		out.Fraction = bytes / float64(max(p.bytes, p.round.bytes, 1))
	}
	return out
}

// addDetail fills what only a Report has.
func addDetail(stage *report.Stage, r *round) {
	stage.Counters = r.counters()
	if r.shuffles && r.phase(task.Map) != nil {
		stage.PartitionBytes = slices.Clone(r.phase(task.Map).partitionBytes)
	}
	for _, p := range r.phases {
		stage.Times.Add(p.tally.times)
		var timed []*attempt
		for a := range p.winners {
			stage.Largest = append(stage.Largest, a.result.Largest...)
			if !a.restored && p.kind != task.Sample {
				timed = append(timed, a)
			}
		}
		if len(timed) == 0 {
			continue
		}
		slices.SortStableFunc(timed, func(a, b *attempt) int { return cmp.Compare(b.took(), a.took()) })
		if seconds := timed[0].took().Seconds(); stage.Slowest == nil || seconds > stage.Slowest.Seconds {
			stage.Slowest = &report.Slowest{Task: timed[0].Task, Node: timed[0].Node, Seconds: seconds, MedianSeconds: timed[len(timed)/2].took().Seconds()}
		}
	}
	slices.SortStableFunc(stage.Largest, func(a, b task.Group) int { return cmp.Compare(b.Records, a.Records) })
	stage.Largest = slices.Clone(stage.Largest[:min(len(stage.Largest), largestGroups)])
}

func (a *attempt) took() time.Duration { return a.Ended.Sub(a.Started) }
