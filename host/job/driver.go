// Package job drives a plan to its end: it turns steps into tasks as the sizes of their input become
// known, asks the scheduler where each attempt runs, and hands the attempt to an Executor. A local
// run and a cluster use the same driver, and differ only in the executor.
package job

import (
	"context"
	"errors"
	"sync"
	"time"

	"wasmr/host/commit"
	"wasmr/host/plan"
	"wasmr/host/report"
	"wasmr/host/report/counter"
	"wasmr/host/sandbox"
	"wasmr/host/schedule"
	"wasmr/host/task"
	"wasmr/internal/contain"
)

// DriverConfig connects a Driver to its surroundings.
type DriverConfig struct {
	Executor    Executor
	Coordinator string
	Tag         string     // ends the ids of attempts, to keep them apart from those of earlier drivers
	Restore     []Finished // what those left
	Speculate   bool       // start a rival for an attempt that lags
	// KeepStages keeps scratch files to the end, since the loss of a node would otherwise mean starting over.
	KeepStages bool

	// Commit publishes the job's files.
	Commit func(context.Context, []commit.Attempt) error
}

// tick is how often the scheduler is asked about stragglers when nothing happens.
const tick = 250 * time.Millisecond

// Driver runs a plan. Its methods are safe for concurrent use.
type Driver struct {
	plan   *plan.Plan
	config DriverConfig
	placer Placer // nil if the executor is none
	origin time.Time
	wake   chan struct{}
	active sync.WaitGroup

	mu        sync.Mutex
	scheduler *schedule.Scheduler
	slots     map[string]int        // by node
	restore   map[string][]Finished // by task

	inputs   [][]split // those known so far, by input
	steps    []stepState
	phases   []*phase     // by schedule.PhaseID
	tasks    []*taskState // by schedule.TaskID
	attempts []*attempt   // by schedule.AttemptID
	running  map[*attempt]bool
	tries    map[string]int // attempts made, by task
	writers  map[scratchFile]*attempt

	taskCounters counter.Set // of all winners
	ownCounters  counter.Set
	reuse        reuseTally
	profiles     map[string]sandbox.Profile // by stage
	logBytes     int
	text         string // the latest status text of any guest
	err          error
	state        report.State
	ended        time.Time
}

// scratchFile is where a run lies.
type scratchFile struct{ node, path string }

// NewDriver returns a driver that has no nodes yet. It owns the plan's inputs from now on.
func NewDriver(p *plan.Plan, config DriverConfig) *Driver {
	policy := schedule.Config{MaxAttempts: p.Attempts(), MaxFailedPercent: p.MaxFailedPercent, Speculate: config.Speculate}
	d := &Driver{
		plan:         p,
		config:       config,
		origin:       time.Now(),
		wake:         make(chan struct{}, 1),
		scheduler:    schedule.New(policy),
		slots:        map[string]int{},
		restore:      map[string][]Finished{},
		inputs:       make([][]split, len(p.Inputs)),
		steps:        make([]stepState, len(p.Steps)),
		running:      map[*attempt]bool{},
		tries:        map[string]int{},
		writers:      map[scratchFile]*attempt{},
		taskCounters: counter.Set{},
		profiles:     map[string]sandbox.Profile{},
		ownCounters:  counter.Set{},
		state:        report.Running,
	}
	for i, in := range p.Inputs {
		for _, planned := range in.Splits {
			d.inputs[i] = append(d.inputs[i], inputSplit(planned))
		}
		if in.Pruned > 0 {
			d.ownCounters.Add(counter.SkippedFiles, int64(in.Pruned))
		}
	}
	d.placer, _ = config.Executor.(Placer)
	for _, f := range config.Restore {
		d.restore[f.Task] = append(d.restore[f.Task], f)
	}
	return d
}

// event changes the driver's state and has Run act on it.
func (d *Driver) event(change func()) {
	d.locked(change)
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// locked changes the driver's state. A panic fails the job: on a node, the sizes and results that the
// driver works from are a client's word, and other jobs share the process.
func (d *Driver) locked(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fail(contain.Panic(func() error {
		change()
		return nil
	}))
}

// Join adds a node, with the memory of one of its slots. Nodes that hold restored results must join before Run.
func (d *Driver) Join(node string, slots int, memory int64) {
	d.event(func() {
		d.slots[node] = slots
		d.scheduler.Join(node, slots, memory)
	})
}

// Drain starts no more attempts on a node.
func (d *Driver) Drain(node string) {
	d.event(func() {
		delete(d.slots, node)
		d.scheduler.Drain(node)
	})
}

// Leave gives up a node and all that it holds.
func (d *Driver) Leave(node string) {
	d.event(func() {
		delete(d.slots, node)
		for a := range d.running {
			if a.Node == node {
				a.task.setback = "node " + node + " was lost"
			}
		}
		d.scheduler.Leave(node)
	})
}

// Count adds to a counter of the job as a whole.
func (d *Driver) Count(id counter.ID, n int64) { d.event(func() { d.ownCounters.Add(id, n) }) }

// AddSplit adds to an input that is not yet complete.
func (d *Driver) AddSplit(input int, split plan.Split) {
	packed := inputSplit(split)
	d.event(func() { d.inputs[input] = append(d.inputs[input], packed) })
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
	d.err, d.state, d.ended = err, report.StateOf(err), time.Now()
	return err
}

// winners returns the attempts whose files make up the output.
func (d *Driver) winners() (winners []commit.Attempt) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for r := range d.rounds {
		for _, p := range r.phases {
			for a := range p.winners {
				if p.kind != task.Sample && (p.writesOutput() || len(a.result.Files) > 0) {
					winners = append(winners, commit.Attempt{ID: a.ID, Order: a.task.order(), Files: a.result.Files, Inferred: p.inferred})
				}
			}
		}
	}
	return winners
}

func (d *Driver) loop(ctx context.Context) error {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for ctx.Err() == nil {
		d.locked(func() { d.act(ctx) })
		d.mu.Lock()
		finished, err := d.finished(), d.err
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
	for d.err == nil {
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
			a.task.failure = a.failure
			a.task.phase.failed++
		case schedule.Drop:
			d.drop(d.phases[action.Phase])
		case schedule.Reopen:
			p := d.phases[action.Phase]
			p.released = false
			d.reopen(p.round)
			d.recount(p)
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
