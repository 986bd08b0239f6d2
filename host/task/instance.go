package task

import (
	"errors"
	"fmt"
	"hash/fnv"
	"time"

	"wasmr/abi"
	"wasmr/host/output"
	"wasmr/host/program"
	"wasmr/host/sandbox"
	"wasmr/host/shuffle/join"
	"wasmr/host/task/diagnose"
	"wasmr/host/task/feed"
	"wasmr/host/worker/shared"
)

// instance is the host's side of one run of the program. It implements program.Host.
type instance struct {
	pass *pass
	task abi.Task

	// A role leaves out those of these that it has no use for.
	input    *feed.Input
	readTime *time.Duration // what reading the input is charged to
	emit     sink
	filter   *join.FilteringWriter // that emit leads to
	parts    *output.Parts
	// onBad decides whether the guest goes on after a bad record. Without it, it does not.
	onBad func(reason string) bool

	cursor     shared.Cursor
	stall      stall
	ended      bool // it has been given the end of its input
	done       bool // it has reported that it is done
	blamesItem bool // a failure lies with the record or group at the cursor, not with an earlier one
}

func (p *pass) newInstance(role abi.Role, index int) *instance {
	spec := p.spec
	return &instance{pass: p, readTime: &p.watch.times.Reading, task: abi.Task{
		Role: role, Stage: spec.Stage, Round: spec.Round, Index: index, Reducers: spec.Reducers,
		Params: spec.Params, Columns: spec.Columns, Sides: p.sides.listed, Memory: p.guestMemory.Bytes, Seed: p.seed(role, index),
	}}
}

func (p *pass) newMapper(source, index int, seed uint64) *instance {
	g := p.newInstance(abi.RoleMap, index)
	g.task.Source = source
	if seed != 0 { // as it is for a split that has no identity, such as a pipe's
		g.task.Seed = seed
	}
	return g
}

func (p *pass) seed(role abi.Role, index int) uint64 {
	if role == abi.RoleCombine {
		index = 0 // a combiner's output is a part of its split's, which must not depend on where the split stands
	}
	hash := fnv.New64a()
	_, _ = fmt.Fprintln(hash, role, p.spec.Stage, p.spec.Round, index)
	return hash.Sum64()
}

// run runs the instance to its end. Its error is a *Failure.
func (g *instance) run() error {
	p := g.pass
	defer p.watch.switchTo(p.watch.switchTo(&p.watch.times.Guest))
	g.cursor, g.blamesItem = p.runner.Status.Enter(g.task.Role == abi.RoleCombine), true
	defer g.cursor.Leave()
	if p.spec.Program.Profiled && p.result.Profile == nil {
		p.result.Profile = sandbox.Profile{}
	}
	err := p.runner.Program.Run(g, sandbox.Env{
		Cursor: g.cursor, Memory: &p.guestMemory, Log: logWriter{&p.log}, Now: p.spec.Started, Seed: g.task.Seed,
		Profile:   p.result.Profile,
		ReadClock: func() { p.result.ReadClock = true },
	})
	if err != nil {
		return g.failureOf(err)
	}
	if !g.done || g.input != nil && !g.ended {
		return &Failure{Cause: Panic, Message: "the plugin exited with status 0 before it had finished its task"}
	}
	return nil
}

func (g *instance) failureOf(err error) *Failure {
	const goPanicStatus = 2
	failure := FailureOf(err)
	if message, stack, ok := g.pass.log.GoPanic(); ok && errors.Is(err, sandbox.ExitError(goPanicStatus)) {
		failure.Stack = stack
		if failure.Cause == Panic {
			failure.Message = message
		}
	}
	if errors.Is(err, sandbox.ErrMemory) {
		failure.Message = fmt.Sprintf("the plugin ran out of memory: its limit is %d MiB; raise --memory, or lower --slots", g.pass.guestLimit>>20)
	}
	return failure
}

// isAtItem reports whether the cursor names a record or group that the guest was given.
func (g *instance) isAtItem() bool {
	cursor := g.cursor.Value()
	return cursor != abi.CursorSetup && cursor <= uint64(g.input.Delivered())
}

// logWriter ends a guest that floods the log. An error from WASI would not: guests ignore those.
type logWriter struct{ log *diagnose.Log }

func (w logWriter) Write(b []byte) (int, error) {
	n, err := w.log.Write(b)
	if err != nil {
		sandbox.Abort(err)
	}
	return n, nil
}

// stall is how long a guest has been emitting without moving on.
type stall struct {
	cursor  uint64
	since   time.Time
	batches int
}

// checkStall ends a guest that emits for ever. The supervisor would take the spills for progress.
func (g *instance) checkStall() error {
	const patience = 16 // batches, so that the host's time in one slow spill is not held against the guest
	timeout := g.pass.spec.Timeout
	if g.input == nil || !g.cursor.Attached() || timeout == 0 {
		return nil
	}
	cursor := min(g.cursor.Value(), uint64(g.input.Delivered())+1)
	if cursor > g.stall.cursor || g.stall.batches == 0 {
		g.stall = stall{cursor: cursor, since: time.Now()}
	}
	g.stall.batches++
	if g.stall.batches > patience && time.Since(g.stall.since) > timeout {
		return TimedOut(timeout)
	}
	return nil
}

// Site is part of program.Host.
func (g *instance) Site() program.Site {
	p := g.pass
	site := program.Site{Task: g.task, Attempt: p.spec.Attempt, Dir: p.dir, Log: &p.log, Tick: p.runner.Status.Tick}
	site.Offset = func(record int) int64 {
		_, offset := feed.PositionIn(g.input.Source, record)
		return offset
	}
	for _, side := range p.spec.Sides {
		site.Sides = append(site.Sides, side.File.Path)
	}
	for _, split := range p.spec.Splits {
		if split.Index == g.task.Index && len(split.Pieces) > 0 {
			first := split.Pieces[0]
			site.File, site.Start, site.Length = first.Name, first.Base, first.Length
		}
	}
	return site
}
