package job

import (
	"context"
	"errors"
	"fmt"
	"time"

	"wasmr/host/report"
	"wasmr/host/report/counter"
	"wasmr/host/schedule"
	"wasmr/host/task"
)

// attempt is an Attempt with what only the driver needs.
type attempt struct {
	report.Attempt
	id      schedule.AttemptID
	unit    *unit
	cancel  context.CancelFunc
	result  *task.Result
	failure *report.Failure
}

func (d *Driver) start(ctx context.Context, action schedule.Action) {
	u := d.units[action.Task]
	d.tries[u.name]++
	id := fmt.Sprintf("%s-a%d%s", u.name, d.tries[u.name], d.config.Tag)
	a := d.newAttempt(u, id, action.Node)
	a.id, a.State, a.Started, a.Speculative = action.Attempt, report.Running, time.Now(), action.Speculative
	ctx, a.cancel = context.WithCancel(ctx)
	d.attempts = append(d.attempts, a)
	d.running[a] = true
	d.count("TOTAL_LAUNCHED_", a, 1)
	if action.Local && a.Kind == task.Map {
		d.count("DATA_LOCAL_", a, 1)
	}
	work := &Work{Task: u.name, Attempt: id, Node: action.Node, Basis: u.phase.basis, Bytes: u.bytes, Order: d.order(u), Spec: d.spec(u)}
	work.Spec.Attempt = d.tries[u.name] - 1
	d.active.Go(func() {
		result, err := d.config.Executor.Run(ctx, work, func(p task.Progress) { d.progress(a, p) })
		killed := ctx.Err() != nil
		a.cancel()
		d.event(func() { d.end(a, work.Spec, result, err, killed) })
	})
}

func (d *Driver) newAttempt(u *unit, id, node string) *attempt {
	return &attempt{unit: u, Attempt: report.Attempt{
		ID: id, Task: u.name, Stage: u.phase.step.stage.Name, Round: u.phase.step.round,
		Kind: u.phase.kind, Node: node, InputBytes: u.bytes,
	}}
}

// count adds to one of Hadoop's job counters, which come in pairs.
func (d *Driver) count(prefix string, a *attempt, n int64) {
	switch a.Kind {
	case task.Map:
		d.counters.Add(counter.ID{Group: counter.GroupJob, Name: prefix + "MAPS"}, n)
	case task.Reduce:
		d.counters.Add(counter.ID{Group: counter.GroupJob, Name: prefix + "REDUCES"}, n)
	}
}

func (d *Driver) progress(a *attempt, p task.Progress) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if a.State != report.Running {
		return
	}
	a.Fraction, a.Records = p.Fraction, p.Records
	d.note(a, p.Status)
	d.scheduler.Progress(a.id, p.Fraction)
}

func (d *Driver) note(a *attempt, text string) {
	if text != "" && text != a.Text {
		a.Text, d.text = text, text
	}
}

// maxLogBytes bounds the logs of successful attempts that a job keeps.
const maxLogBytes = 16 * mib

func (d *Driver) end(a *attempt, spec *task.Spec, result *task.Result, err error, killed bool) {
	delete(d.running, a)
	a.Ended = time.Now()
	d.count("MILLIS_", a, a.Ended.Sub(a.Started).Milliseconds())
	switch {
	case err == nil && !killed && d.scheduler.Succeeded(a.id, digest(result), time.Since(d.origin)):
		a.State, a.Fraction = report.Succeeded, 1
		d.note(a, result.Status)
		if d.logBytes += len(result.Log); d.logBytes <= maxLogBytes {
			a.Log = result.Log
		}
		result.Log = ""
		if a.Kind == task.Reduce {
			result.Counters.Add(counter.ShuffledMaps, int64(a.unit.phase.step.phase(task.Map).done))
		}
		d.win(a, result)
	case err == nil || killed || errors.Is(err, ErrNodeLost):
		a.State = report.Killed
		d.count("NUM_KILLED_", a, 1)
		d.scheduler.Ended(a.id)
		if err == nil {
			d.config.Executor.Discard(a.Node, a.ID)
		} else if !killed {
			a.Error = err.Error()
		}
	default:
		d.failed(a, spec, err)
	}
}

func (d *Driver) failed(a *attempt, spec *task.Spec, err error) {
	cause := &task.Failure{Cause: task.Crash, Message: err.Error()}
	errors.As(err, &cause)
	a.State, a.Error, a.Log = report.Failed, cause.Message, cause.Log
	a.failure = &report.Failure{
		Failure: *cause, Stage: a.Stage, Round: a.Round, Task: a.Task,
		Attempt: a.ID, Attempts: d.tries[a.Task], Node: a.Node, Replay: replaySpec(spec, cause.Case),
	}
	d.count("NUM_FAILED_", a, 1)
	if cause.Cause == task.LostSegment && cause.Segment != nil {
		if writer := d.writers[[2]string{cause.Segment.Node, cause.Segment.Path}]; writer != nil {
			d.counters.Add(counter.FailedShuffle, 1)
			d.scheduler.Unreadable(a.id, writer.unit.id, writer.unit.winner == writer)
			return
		}
	}
	d.scheduler.Failed(a.id, cause.Cause)
}

// win makes an attempt the one whose output and counters are its task's.
func (d *Driver) win(a *attempt, result *task.Result) {
	u, st := a.unit, a.unit.phase.step
	a.result = result
	a.Records = result.Counters.Get(counter.MapInputRecords) + result.Counters.Get(counter.ReduceInputRecords)
	for _, run := range scratchFiles(result) {
		d.writers[[2]string{run.Node, run.Path}] = a
	}
	earlier := u.winner
	u.winner = a
	if earlier == nil {
		u.phase.tally(a)
	} else {
		d.config.Executor.Discard(earlier.Node, earlier.ID)
		u.phase.recount()
	}
	if d.placer != nil && len(result.Runs) > 0 && a.Node != "" && a.State == report.Succeeded {
		d.placer.Mapped(st.index, st.round, result)
	}
	d.checkLimits()
}

// checkLimits applies the limits that hold over all of a job's tasks.
func (d *Driver) checkLimits() {
	total := d.total()
	if err := total.CheckUser(); err != nil {
		d.fail(err)
	}
	skipped := total.Get(counter.MapSkippedRecords) + total.Get(counter.ReduceSkippedGroups)
	if skipped > int64(d.plan.SkipBadRecords) {
		d.fail(fmt.Errorf("at least %d bad records, over the limit of %d (--skip-bad-records)", skipped, d.plan.SkipBadRecords))
	}
}
