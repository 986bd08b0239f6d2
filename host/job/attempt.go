package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"wasmr/host/report"
	"wasmr/host/report/counter"
	"wasmr/host/sandbox"
	"wasmr/host/schedule"
	"wasmr/host/task"
)

// attempt is what a report says of an attempt, with what only the driver needs.
type attempt struct {
	report.Attempt
	id        schedule.AttemptID
	task      *taskState
	cancel    context.CancelFunc
	compiling bool // it is waiting for its program
	restored  bool // its result comes from an earlier run or coordinator
	result    *task.Result
	failure   *report.Failure
}

func newAttempt(t *taskState, id, node string) *attempt {
	r := t.phase.round
	return &attempt{task: t, Attempt: report.Attempt{
		ID: id, Task: t.name, Stage: r.stage.Name, Round: r.number, Kind: t.phase.kind, Node: node, InputBytes: t.bytes,
	}}
}

// counts reports whether an attempt's counters are the job's. The others' records are counted by a map.
func (a *attempt) counts() bool { return a.Kind != task.Sample && a.Kind != task.Repartition }

func (d *Driver) start(ctx context.Context, action schedule.Action) {
	t := d.tasks[action.Task]
	work := d.work(t, action.Node)
	a := newAttempt(t, work.Attempt, action.Node)
	a.id, a.Speculative = action.Attempt, action.Speculative
	a.State, a.Started = report.Running, time.Now()
	a.Reason = d.whyAgain(t, action.Speculative)
	ctx, a.cancel = context.WithCancel(ctx)
	d.tries[t.name]++
	d.attempts = append(d.attempts, a)
	d.running[a] = true
	d.count("TOTAL_LAUNCHED_", a, 1)
	if action.Local && a.Kind == task.Map {
		d.count("DATA_LOCAL_", a, 1)
	}
	d.active.Go(func() {
		result, err := d.config.Executor.Run(ctx, work, func(p task.Progress) { d.progress(a, p) })
		killed := ctx.Err() != nil
		a.cancel()
		d.event(func() { d.end(a, work.Spec, result, err, killed) })
	})
}

// whyAgain says why a task needs another attempt, or nothing before its first.
func (d *Driver) whyAgain(t *taskState, speculative bool) string {
	switch {
	case speculative:
		return "an earlier attempt is slow"
	case t.setback != "":
		return t.setback
	case t.winner != nil && t.phase.released:
		return "its output had been deleted, and is needed again"
	case t.winner != nil && t.winner.Node != "":
		return "its output on " + t.winner.Node + " was lost"
	case t.winner != nil:
		return "its output was lost"
	case d.tries[t.name] > 0:
		return "the output that it had read has changed"
	}
	return ""
}

// count adds to one of Hadoop's job counters, which come in pairs.
func (d *Driver) count(prefix string, a *attempt, n int64) {
	switch a.Kind {
	case task.Map:
		d.ownCounters.Add(counter.ID{Group: counter.GroupJob, Name: prefix + "MAPS"}, n)
	case task.Reduce:
		d.ownCounters.Add(counter.ID{Group: counter.GroupJob, Name: prefix + "REDUCES"}, n)
	}
}

func (d *Driver) progress(a *attempt, p task.Progress) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if a.State != report.Running {
		return
	}
	a.Fraction, a.Records, a.compiling = p.Fraction, p.Records, p.Compiling
	d.note(a, p.Status)
	d.scheduler.Progress(a.id, p.Fraction)
}

func (d *Driver) note(a *attempt, text string) {
	if text != "" && text != a.Text {
		a.Text, d.text = text, text
	}
}

func (d *Driver) addProfile(stage string, profile sandbox.Profile) {
	for stack, spent := range profile {
		if d.profiles[stage] == nil {
			d.profiles[stage] = sandbox.Profile{}
		}
		d.profiles[stage].Add(stack, spent)
	}
}

// maxLogBytes bounds the logs of successful attempts that a job keeps.
const maxLogBytes = 16 << 20

func (d *Driver) end(a *attempt, spec *task.Spec, result *task.Result, err error, killed bool) {
	delete(d.running, a)
	a.Ended = time.Now()
	d.count("MILLIS_", a, a.Ended.Sub(a.Started).Milliseconds())
	switch {
	case err == nil && !killed && d.scheduler.Succeeded(a.id, digest(result), time.Since(d.origin)):
		a.State, a.Fraction = report.Succeeded, 1
		d.note(a, result.Status)
		d.logBytes += len(result.Log)
		if d.logBytes <= maxLogBytes {
			a.Log = result.Log
		}
		d.addProfile(a.Stage, result.Profile)
		result.Log, result.Profile = "", nil
		if a.Kind == task.Reduce {
			result.Counters.Add(counter.ShuffledMaps, int64(a.task.phase.round.phase(task.Map).tally.done))
		}
		if result.Reuse.Reused {
			a.restored = true
			d.count("TOTAL_LAUNCHED_", a, -1)
		}
		d.win(a, result)
	case err == nil || killed || errors.Is(err, ErrNodeLost):
		a.State = report.Killed
		d.count("NUM_KILLED_", a, 1)
		d.scheduler.Ended(a.id)
		if err == nil {
			d.discard(a)
		} else if !killed {
			a.Error = err.Error()
			a.task.setback = "node " + a.Node + " was lost"
		}
	default:
		d.failed(a, spec, err)
	}
}

func (d *Driver) failed(a *attempt, spec *task.Spec, err error) {
	cause := &task.Failure{Cause: task.Crash, Message: err.Error()}
	errors.As(err, &cause)
	var writer *attempt
	if cause.Cause == task.LostSegment && cause.Segment != nil {
		writer = d.writers[scratchFile{cause.Segment.Node, cause.Segment.Path}]
	}
	if writer != nil && writer.result.Reuse.Released {
		d.remakeReleased(a, writer.task.phase)
		return
	}
	a.State, a.Error, a.Log = report.Failed, cause.Message, cause.Log
	a.failure = &report.Failure{
		Failure: *cause, Stage: a.Stage, Round: a.Round, Task: a.Task,
		Attempt: a.ID, Attempts: d.tries[a.Task], Node: a.Node, Replay: replaySpec(spec, cause.Case),
	}
	a.task.setback = a.ID + " failed"
	d.count("NUM_FAILED_", a, 1)
	if writer != nil {
		d.ownCounters.Add(counter.FailedShuffle, 1)
		d.scheduler.Unreadable(a.id, writer.task.id, writer.task.winner == writer)
		return
	}
	d.scheduler.Failed(a.id, faultOf(cause.Cause))
}

// remakeReleased ends an attempt that needs the files of a reused result which no longer has them.
// Such results count as whole until then, since what read them has mostly been kept too.
func (d *Driver) remakeReleased(reader *attempt, p *phase) {
	for a := range p.winners {
		if a.result.Reuse.Released {
			d.scheduler.Release(a.task.id)
		}
	}
	reader.State = report.Killed
	reader.task.setback = "its input had to be made again"
	d.scheduler.Ended(reader.id)
}

func faultOf(cause task.Cause) schedule.Fault {
	switch {
	case cause == task.DiskFull:
		return schedule.DiskFull
	case cause == task.OutOfMemory:
		return schedule.OutOfMemory
	case cause.Permanent():
		return schedule.Permanent
	}
	return schedule.Transient
}

// win makes an attempt the one whose output and counters are its task's.
func (d *Driver) win(a *attempt, result *task.Result) {
	t, p := a.task, a.task.phase
	a.result = result
	a.Records = result.Counters.Get(counter.MapInputRecords) + result.Counters.Get(counter.ReduceInputRecords)
	for run := range result.ScratchFiles {
		d.writers[scratchFile{run.Node, run.Path}] = a
	}
	earlier := t.winner
	t.winner, t.setback = a, ""
	if earlier != nil {
		d.discard(earlier)
		d.recount(p)
	} else {
		p.tally.add(a)
		d.reuse.add(a)
		if a.counts() {
			d.taskCounters.Merge(result.Counters)
		}
	}
	if p.kind == task.Map && p.round.shuffles {
		d.mapped(a, earlier == nil)
	}
	d.checkLimits()
}

// mapped takes in the runs of a winning map.
func (d *Driver) mapped(a *attempt, first bool) {
	p, runs := a.task.phase, a.result.Runs
	p.allRuns = nil
	if first {
		p.addRuns(runs)
	}
	if d.placer != nil && !a.restored {
		d.placer.Mapped(p.round.step, p.round.number, a.result)
	}
	if p.indexed > maxIndexed {
		kept := *a.result // the executor may still hold the one that it gave
		kept.Runs = slices.Clone(runs)
		for i := range kept.Runs {
			kept.Runs[i].DropIndex()
		}
		a.result = &kept
	}
}

// checkLimits applies the limits that hold over all of a job's tasks.
func (d *Driver) checkLimits() {
	total := d.taskCounters
	if err := total.CheckUser(); err != nil {
		d.fail(err)
	}
	skipped := total.Get(counter.MapSkippedRecords) + total.Get(counter.ReduceSkippedGroups)
	if skipped > int64(d.plan.SkipBadRecords) {
		d.fail(fmt.Errorf("at least %d bad records, over the limit of %d (--skip-bad-records)", skipped, d.plan.SkipBadRecords))
	}
}
