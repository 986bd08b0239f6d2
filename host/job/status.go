package job

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"wasmr/abi"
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
	rep := &report.Report{Status: d.status(), Attempts: make([]report.Attempt, len(d.attempts))}
	errors.As(d.err, &rep.Failure)
	for i, st := range d.steps {
		detail(&rep.Stages[i], st)
	}
	for _, u := range d.units {
		if u.failure != nil {
			rep.Tolerated = append(rep.Tolerated, *u.failure)
		}
	}
	for i, a := range d.attempts {
		rep.Attempts[i] = a.Attempt
	}
	return rep
}

func (st *step) counters() counter.Set {
	sum := counter.Set{}
	for _, p := range st.phases {
		sum.Merge(p.counters)
	}
	return sum
}

func (d *Driver) total() counter.Set {
	total := counter.Set{}
	total.Merge(d.counters)
	for _, p := range d.phases {
		total.Merge(p.counters)
	}
	return total
}

func (d *Driver) status() report.Status {
	status := report.Status{
		ID: d.plan.ID, Name: d.plan.Name, State: d.state, Started: d.plan.Started, Ended: d.ended,
		Output: d.plan.Output, Coordinator: d.config.Coordinator, Text: d.text, Notes: d.plan.Notes, Counters: d.total(),
	}
	if d.err != nil && d.state.Ended() {
		status.Error = d.err.Error()
	}
	for _, slots := range d.slots {
		status.Slots += slots
	}
	next := 0
	for _, st := range d.steps {
		stage := outline(st.stage)
		stage.Round, stage.State, stage.Started, stage.Ended = st.round, report.Succeeded, st.started, st.ended
		if st.ended.IsZero() {
			stage.State, stage.Ended = d.state, d.ended
		}
		stage.InputBytes, stage.Splits = st.bytes, len(st.splits)
		stage.Maps, stage.Reduces = d.phaseStatus(st.phase(task.Map)), d.phaseStatus(st.phase(task.Reduce))
		if d.reduces(st) {
			stage.Reduces.Tasks = st.reducers
		}
		status.Stages = append(status.Stages, stage)
		next = st.index + 1
	}
	for i := next; i <= d.plan.Last; i++ {
		status.Stages = append(status.Stages, outline(&d.plan.Manifest.Stages[i]))
	}
	return status
}

func outline(stage *abi.Stage) report.Stage {
	out := report.Stage{Name: stage.Name, State: report.Waiting, Reads: stagesRead(stage), Broadcasts: stage.Broadcasts}
	for _, source := range stage.Sources {
		if source.Stage == "" {
			out.Inputs = append(out.Inputs, source.Input)
		}
	}
	return out
}

func (d *Driver) phaseStatus(p *phase) report.Phase {
	if p == nil {
		return report.Phase{}
	}
	out := report.Phase{Tasks: len(p.units), Done: p.done, Failed: p.failed, Restored: p.restored, Records: p.records}
	ahead := map[*unit]*attempt{}
	for a := range d.running {
		if a.unit.phase != p {
			continue
		}
		out.Running++
		if rival := ahead[a.unit]; a.unit.winner == nil && (rival == nil || a.Fraction > rival.Fraction) {
			ahead[a.unit] = a
		}
	}
	// Maps are weighed by bytes, since their number is not known while input is being planned.
	tasks, bytes := float64(p.done+p.failed), float64(p.doneBytes)
	for _, a := range ahead {
		tasks += a.Fraction
		bytes += a.Fraction * float64(a.InputBytes)
		out.Records += a.Records
	}
	switch {
	case p.sealed && p.done+p.failed == len(p.units):
		out.Fraction = 1
	case p.kind == task.Reduce:
		out.Fraction = tasks / float64(max(len(p.units), 1))
	case p.sealed:
		out.Fraction = bytes / float64(max(p.bytes, 1))
	default:
		out.Fraction = bytes / float64(max(p.bytes, p.step.bytes, 1))
	}
	return out
}

func detail(stage *report.Stage, st *step) {
	stage.Counters = st.counters()
	if st.reducers > 0 && st.phase(task.Map) != nil {
		stage.PartitionBytes = partitionBytes(st)
	}
	for _, p := range st.phases {
		var timed []*attempt
		for a := range p.winners {
			stage.Largest = append(stage.Largest, a.result.Largest...)
			if a.State == report.Succeeded && p.kind != task.Sample {
				timed = append(timed, a)
			}
		}
		if len(timed) == 0 {
			continue
		}
		slices.SortStableFunc(timed, func(a, b *attempt) int { return cmp.Compare(b.took(), a.took()) })
		if seconds := timed[0].took().Seconds(); stage.Slowest == nil || seconds > stage.Slowest.Seconds {
			stage.Slowest = &report.Slowest{Task: timed[0].Task, Seconds: seconds, MedianSeconds: timed[len(timed)/2].took().Seconds()}
		}
	}
	slices.SortStableFunc(stage.Largest, func(a, b task.Group) int { return cmp.Compare(b.Records, a.Records) })
	stage.Largest = slices.Clone(stage.Largest[:min(len(stage.Largest), largestGroups)])
}

func (a *attempt) took() time.Duration { return a.Ended.Sub(a.Started) }
