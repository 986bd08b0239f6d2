package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"wasmr/abi"
	"wasmr/host/plan"
	"wasmr/host/report"
	"wasmr/host/task"
	"wasmr/host/worker"
	"wasmr/internal/scratch"
	"wasmr/internal/usage"
)

// Loaded is a program that has described itself, with the workers and the scratch space to run it.
type Loaded struct {
	Manifest *abi.Manifest // as declared, given the parameters

	interrupted <-chan struct{}
	request     plan.Request
	params      map[string]abi.Value
	started     time.Time
	scratch     *scratch.Dir
	pool        *worker.Pool // nil once stopped
	how         loading
}

// Load starts a worker and asks the program for its manifest. Unless ctx ends, its error is a *usage.Error.
func Load(ctx context.Context, spec Spec) (*Loaded, error) {
	return load(ctx, spec, loading{})
}

// loading holds the short cuts of a job, whose tasks will load the program anyway.
type loading struct {
	cachedManifest bool               // the program need not be asked, and so may not be compiled yet
	meanwhile      func(*worker.Pool) // runs in the background once there is a pool
}

func load(ctx context.Context, spec Spec, how loading) (*Loaded, error) {
	l := &Loaded{interrupted: ctx.Done(), request: spec.Request, started: time.Now(), how: how}
	l.request.ID = cmp.Or(spec.ID, report.NewID(""))
	l.request.Name = cmp.Or(spec.Name, filepath.Base(spec.Source))
	err := spec.Check()
	if err == nil {
		l.scratch, err = scratch.Open(spec.Scratch)
	}
	if err != nil {
		return nil, refusal(ctx, err)
	}
	l.pool, err = worker.NewPool(worker.Config{
		Slots: spec.Slots, Memory: spec.Memory, CacheDir: spec.CacheDir, ScratchDir: l.scratch.Path, Submitter: spec.Submitter,
	})
	if err == nil {
		if how.meanwhile != nil {
			go how.meanwhile(l.pool)
		}
		err = l.describe(ctx, spec)
	}
	if err != nil {
		l.Close()
		return nil, refusal(ctx, err)
	}
	return l, nil
}

// refusal makes a *usage.Error of whatever stopped a job from starting, unless it was cancelled.
func refusal(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return &usage.Error{Err: err}
}

// describe asks once to learn the parameters, and again if any are set, since the manifest may depend on them.
func (l *Loaded) describe(ctx context.Context, spec Spec) (err error) {
	if spec.Manifest != nil {
		l.Manifest = spec.Manifest
		return nil
	}
	if l.Manifest, err = l.askProgram(ctx, cmp.Or(spec.Source, spec.Name)); err != nil {
		return err
	}
	if l.params, err = typeParams(l.Manifest.Params, spec.Params); err != nil {
		return err
	}
	if len(l.params) > 0 {
		l.Manifest, err = l.askProgram(ctx, cmp.Or(spec.Source, spec.Name))
	}
	return err
}

func (l *Loaded) askProgram(ctx context.Context, source string) (*abi.Manifest, error) {
	spec := &task.Spec{Kind: task.Describe, Program: l.request.Program, Params: l.params, Started: l.started, Timeout: l.request.Timeout()}
	cached := l.cachedManifest(spec)
	if manifest := cached.read(); manifest != nil && l.how.cachedManifest {
		return manifest, nil
	}
	for attempt := 1; ; attempt++ {
		result, err := l.RunTask(ctx, spec, func(task.Progress) {})
		if err == nil {
			if !result.ReadClock && !spec.Program.Traits.Native {
				cached.write(result.Manifest)
			}
			return result.Manifest, nil
		}
		failure, ok := errors.AsType[*task.Failure](err)
		if !ok || failure.Cause != task.Crash || attempt >= l.request.Attempts() {
			return nil, fmt.Errorf("cannot load %s: %w", source, err)
		}
	}
}

// Outline plans the job as the program declares it, with nothing known of its input.
func (l *Loaded) Outline() (*plan.Plan, error) {
	inputs, err := applyReading(l.Manifest, nil)
	if err != nil {
		return nil, err
	}
	return l.plan(plan.Listing{Inputs: inputs})
}

// PlanUnlisted plans the job with its flags and side files but not its input, for a caller that
// runs single tasks itself while another system divides the work. Its error is as Load's.
func (l *Loaded) PlanUnlisted(ctx context.Context, bound Bindings) (*plan.Plan, error) {
	listing, err := l.bind(ctx, bound)
	if err == nil {
		err = l.fetchSides(ctx, listing.Files)
	}
	var p *plan.Plan
	if err == nil {
		p, err = l.plan(listing)
	}
	if err != nil {
		return nil, refusal(ctx, err)
	}
	return p, nil
}

func (l *Loaded) plan(listing plan.Listing) (*plan.Plan, error) {
	listing.Params = l.params
	p, err := plan.Make(l.request, l.Manifest, listing)
	if err != nil {
		return nil, err
	}
	p.Started, p.Slots, p.Memory = l.started, l.pool.Slots(), l.pool.Memory()
	return p, nil
}

// Dir is scratch space that lasts until Close.
func (l *Loaded) Dir() string { return l.scratch.Path }

// RunTask runs one attempt. Its error is a *task.Failure, or that of ctx.
func (l *Loaded) RunTask(ctx context.Context, spec *task.Spec, progress func(task.Progress)) (*task.Result, error) {
	return l.pool.Run(ctx, spec, progress)
}

// stopWorkers gives their memory back, without waiting for that. No task can run afterwards.
func (l *Loaded) stopWorkers() {
	if l.pool != nil {
		l.scratch.Background(l.pool.Close)
		l.pool = nil
	}
}

// cleanUpWithin bounds how long a job that was interrupted spends on removing its files. The next
// job clears the rest.
const cleanUpWithin = time.Second

// Close stops the workers and removes the scratch space.
func (l *Loaded) Close() {
	l.stopWorkers()
	removed := make(chan struct{})
	go func() {
		defer close(removed)
		l.scratch.Close()
	}()
	select {
	case <-removed:
		return
	case <-l.interrupted:
	}
	select {
	case <-removed:
	case <-time.After(cleanUpWithin):
	}
}
