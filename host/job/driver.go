package job

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"wasmr/host/counter"
	"wasmr/host/output"
	"wasmr/host/schedule"
	"wasmr/host/task"
)

// DriverConfig connects a Driver to its surroundings.
type DriverConfig struct {
	Executor    Executor
	Coordinator string
	Tag         string     // ends the ids of attempts, to keep them apart from those of earlier drivers
	Restore     []Finished // what those left
	// Cluster turns on speculation, and keeps every stage's scratch files to the end, since the
	// loss of a node would otherwise mean starting over.
	Cluster bool

	// Checkpoint gets the new winners of each finished stage or round but the last.
	Checkpoint func([]Finished) error
	// Commit publishes the job's files.
	Commit func(context.Context, []output.Attempt) error
}

// tick is how often the scheduler is asked about stragglers when nothing happens.
const tick = 250 * time.Millisecond

// Driver runs a plan. Its methods are safe for concurrent use.
type Driver struct {
	plan   *Plan
	config DriverConfig
	placer Placer // nil if the executor is none
	origin time.Time
	wake   chan struct{}
	active sync.WaitGroup

	mu        sync.Mutex
	scheduler *schedule.Scheduler
	slots     map[string]int
	restore   map[string][]Finished
	steps     []*step
	phases    []*phase
	units     []*unit    // by schedule.TaskID
	attempts  []*attempt // by schedule.AttemptID
	running   map[*attempt]bool
	tries     map[string]int         // attempts made, by task
	writers   map[[2]string]*attempt // by node and path of a scratch file
	counters  counter.Set            // the driver's own
	logBytes  int
	text      string
	finished  bool // every stage has run
	err       error
	state     State
	ended     time.Time
}

// attempt is an Attempt with what only the driver needs.
type attempt struct {
	Attempt
	id      schedule.AttemptID
	unit    *unit
	cancel  context.CancelFunc
	result  *task.Result
	failure *Failure
}

// NewDriver returns a driver that has no nodes yet. It owns the plan's inputs from now on.
func NewDriver(plan *Plan, config DriverConfig) *Driver {
	d := &Driver{
		plan: plan, config: config, origin: time.Now(), wake: make(chan struct{}, 1),
		scheduler: schedule.New(schedule.Config{
			MaxAttempts: plan.MaxAttempts, MaxFailedPercent: plan.MaxFailedPercent, Speculate: config.Cluster,
		}),
		slots: map[string]int{}, restore: map[string][]Finished{}, running: map[*attempt]bool{},
		tries: map[string]int{}, writers: map[[2]string]*attempt{}, counters: counter.Set{}, state: Running,
	}
	d.placer, _ = config.Executor.(Placer)
	for _, f := range config.Restore {
		d.restore[f.Task] = append(d.restore[f.Task], f)
	}
	return d
}

// event changes the driver's state and has Run act on it.
func (d *Driver) event(change func()) {
	d.mu.Lock()
	change()
	d.mu.Unlock()
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// Join adds a node. Nodes that hold restored results must join before Run.
func (d *Driver) Join(node string, slots int) {
	d.event(func() { d.slots[node] = slots; d.scheduler.Join(node, slots) })
}

// Drain starts no more attempts on a node.
func (d *Driver) Drain(node string) {
	d.event(func() { delete(d.slots, node); d.scheduler.Drain(node) })
}

// Leave gives up a node and all that it holds.
func (d *Driver) Leave(node string) {
	d.event(func() { delete(d.slots, node); d.scheduler.Leave(node) })
}

// Count adds to a counter of the job as a whole.
func (d *Driver) Count(id counter.ID, n int64) { d.event(func() { d.counters.Add(id, n) }) }

// AddSplit adds to an input that is not yet complete.
func (d *Driver) AddSplit(input int, split Split) {
	d.event(func() { d.plan.Inputs[input].Splits = append(d.plan.Inputs[input].Splits, split) })
}

// EndInput says that an input has all its splits.
func (d *Driver) EndInput(input int) { d.event(func() { d.plan.Inputs[input].Complete = true }) }

// Run runs the job to its end, and returns once no attempt is running. If ctx ends, its cause is
// the job's error.
func (d *Driver) Run(ctx context.Context) error {
	work, stop := context.WithCancel(ctx)
	err := d.loop(work)
	stop()
	d.active.Wait()
	if err == nil {
		err = d.config.Commit(ctx, d.winners())
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.err, d.state, d.ended = err, StateOf(err), time.Now()
	return err
}

// StateOf returns the state of a job that ended with err.
func StateOf(err error) State {
	switch {
	case err == nil:
		return Succeeded
	case errors.Is(err, context.Canceled), errors.Is(err, output.ErrClosedPipe):
		return Cancelled
	}
	return Failed
}

func (d *Driver) loop(ctx context.Context) error {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for ctx.Err() == nil {
		d.mu.Lock()
		d.act(ctx)
		finished, err := d.finished, d.err
		d.mu.Unlock()
		if finished || err != nil {
			return err
		}
		select {
		case <-d.wake:
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// act alternates between the scheduler's actions and planning until neither has more to do.
func (d *Driver) act(ctx context.Context) {
	for d.err == nil && !d.finished {
		d.apply(ctx, d.scheduler.Step(time.Since(d.origin)))
		if d.err != nil || !d.advance() {
			return
		}
	}
}

func (d *Driver) apply(ctx context.Context, actions []schedule.Action) {
	for _, action := range actions {
		switch action.Kind {
		case schedule.Start:
			d.start(ctx, action)
		case schedule.Kill:
			d.attempts[action.Attempt].cancel()
		case schedule.GiveUp:
			a := d.attempts[action.Attempt]
			a.unit.failure = a.failure
			a.unit.phase.failed++
		case schedule.Rewind:
			d.rewind(action.Phase)
		case schedule.Fail:
			d.failBy(action)
		}
	}
}

func (d *Driver) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *Driver) failBy(action schedule.Action) {
	if action.Attempt >= 0 && d.attempts[action.Attempt].failure != nil {
		d.fail(d.attempts[action.Attempt].failure)
		return
	}
	d.fail(errors.New("a task lost its node or its output too many times; the report lists the attempts"))
}

func (d *Driver) start(ctx context.Context, action schedule.Action) {
	u := d.units[action.Task]
	d.tries[u.name]++
	id := fmt.Sprintf("%s-a%d%s", u.name, d.tries[u.name], d.config.Tag)
	a := d.newAttempt(u, id, action.Node)
	a.id, a.State, a.Started, a.Speculative = action.Attempt, Running, time.Now(), action.Speculative
	ctx, a.cancel = context.WithCancel(ctx)
	d.attempts = append(d.attempts, a)
	d.running[a] = true
	d.count("TOTAL_LAUNCHED_", a, 1)
	if action.Local && a.Kind == task.Map {
		d.count("DATA_LOCAL_", a, 1)
	}
	work := &Work{Task: u.name, Attempt: id, Node: action.Node, Basis: u.phase.basis, Order: d.order(u), Spec: d.spec(u)}
	work.Spec.Attempt = d.tries[u.name] - 1
	d.active.Go(func() {
		result, err := d.config.Executor.Run(ctx, work, func(p task.Progress) { d.progress(a, p) })
		killed := ctx.Err() != nil
		a.cancel()
		d.event(func() { d.end(a, work.Spec, result, err, killed) })
	})
}

func (d *Driver) newAttempt(u *unit, id, node string) *attempt {
	return &attempt{unit: u, Attempt: Attempt{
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
	if a.State != Running {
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
		a.State, a.Fraction = Succeeded, 1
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
		a.State = Killed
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
	a.State, a.Error, a.Log = Failed, cause.Message, cause.Log
	a.failure = &Failure{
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

func replaySpec(failed *task.Spec, c *task.Case) *task.Spec {
	if c == nil || failed.Code.Stream != nil {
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
	if d.placer != nil && len(result.Runs) > 0 && a.Node != "" && a.State == Succeeded {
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
