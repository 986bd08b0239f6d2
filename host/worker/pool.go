package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"wasmr/host/program"
	"wasmr/host/sandbox"
	"wasmr/host/task"
)

// maxCompileTime bounds the compiling of one module, as Spec.Timeout does if that is longer than minCompileTime.
const (
	minCompileTime = 30 * time.Second
	maxCompileTime = 5 * time.Minute
)

// Config sizes a pool. Zero values are the defaults.
type Config struct {
	Slots      int
	Memory     int64 // resident bytes of the workers and their parent, together
	CacheDir   string
	ScratchDir string
	// Submitter lets workers run native programs. Only a local run of one sets it.
	Submitter *program.Submitter
}

// Pool is a worker for each slot, started when first needed and replaced when it dies.
type Pool struct {
	setup      setup
	scratchDir string
	memory     int64
	slots      chan struct{} // holds a token for each slot in use

	mu       sync.Mutex
	idle     []*process
	compiled map[string]*compilation
}

// compilation lets one worker compile a module for all, through the cache.
type compilation struct {
	turn chan struct{}
	done bool // read and written by whoever has the turn
}

// NewPool starts no worker yet.
func NewPool(config Config) (*Pool, error) {
	slots, memory, budget, err := divide(config.Slots, config.Memory)
	if err != nil {
		return nil, err
	}
	cacheDir := cmp.Or(config.CacheDir, os.Getenv("WASMR_CACHE"))
	if cacheDir == "" {
		cacheDir = defaultCacheDir()
	}
	cacheDir, err = filepath.Abs(filepath.Join(cacheDir, "compiled"))
	if err == nil {
		err = sandbox.PrepareCache(cacheDir)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the compile cache (set WASMR_CACHE to move it): %w", err)
	}
	return &Pool{setup: setup{Budget: budget, Machine: program.Machine{CacheDir: cacheDir, Submitter: config.Submitter}}, scratchDir: config.ScratchDir, memory: memory,
		slots: make(chan struct{}, slots), compiled: map[string]*compilation{}}, nil
}

func defaultCacheDir() string {
	if dir, err := os.UserCacheDir(); err == nil && os.MkdirAll(dir, 0o700) == nil {
		return filepath.Join(dir, "wasmr")
	}
	// Services and containers often have no home.
	return filepath.Join(os.TempDir(), fmt.Sprintf("wasmr-cache-%d", os.Geteuid()))
}

// Slots is how many attempts run at once.
func (p *Pool) Slots() int { return cap(p.slots) }

// Memory is the bound on resident memory.
func (p *Pool) Memory() int64 { return p.memory }

// SlotMemory is the share of Memory that one attempt has.
func (p *Pool) SlotMemory() int64 { return p.setup.Budget.Total }

// Warm starts workers in the background until there are n, as far as slots are free.
func (p *Pool) Warm(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for range min(n, p.Slots()) - len(p.idle) - len(p.slots) {
		// Starting takes well under a millisecond here; the worker's own start-up is what overlaps.
		if w, err := startProcess(p.setup, p.scratchDir); err == nil {
			p.idle = slices.Insert(p.idle, 0, w)
		}
	}
}

// Run runs an attempt once a slot is free. Its error is a *task.Failure, or that of ctx.
func (p *Pool) Run(ctx context.Context, spec *task.Spec, onProgress func(task.Progress)) (*task.Result, error) {
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	w, err := p.take(spec.Program.Digest())
	if err != nil {
		return nil, task.FailureOf(err)
	}
	defer p.put(w)
	if err := p.load(ctx, w, spec, onProgress); err != nil {
		return nil, err
	}
	limits := watch{spec.Timeout, residentLimit(p.setup.Budget.Total), onProgress}
	answer, err := w.call(ctx, request{Op: opRun, Spec: spec}, limits)
	switch {
	case errors.Is(err, errSilent), errors.Is(err, errResident):
		return nil, p.diagnose(ctx, w, spec, err)
	case err != nil:
		return nil, err
	case answer.Failure != nil:
		return nil, answer.Failure
	}
	return answer.Result, nil
}

// take prefers a worker that has the code loaded.
func (p *Pool) take(hash string) (*process, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 {
		at := slices.IndexFunc(p.idle, func(w *process) bool { return w.loaded == hash })
		if at < 0 {
			at = len(p.idle) - 1
		}
		w := p.idle[at]
		p.idle = slices.Delete(p.idle, at, at+1)
		select {
		case <-w.exited:
			w.release()
		default:
			return w, nil
		}
	}
	return startProcess(p.setup, p.scratchDir)
}

func (p *Pool) put(w *process) {
	if w.dead {
		w.release()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, w)
}

// load has a worker load a Spec's program, unless it has it. onProgress may be nil.
func (p *Pool) load(ctx context.Context, w *process, spec *task.Spec, onProgress func(task.Progress)) error {
	hash := spec.Program.Digest()
	if w.loaded == hash {
		return nil
	}
	defer showCompiling(onProgress)()
	finished, err := p.awaitTurn(ctx, hash)
	if err != nil {
		return err
	}
	defer func() { finished(w.loaded == hash) }()
	limits := watch{silence: min(max(cmp.Or(spec.Timeout, maxCompileTime), minCompileTime), maxCompileTime), resident: residentLimit(p.memory)}
	w.loaded = ""
	answer, err := w.call(ctx, request{Op: opLoad, Spec: &task.Spec{Program: spec.Program}}, limits)
	switch {
	case errors.Is(err, errSilent):
		return &task.Failure{Cause: task.OverLimit, Message: fmt.Sprintf(
			"the module is too costly to compile: it took over %v (--task-timeout, between %v and %v)", limits.silence, minCompileTime, maxCompileTime)}
	case errors.Is(err, errResident):
		return &task.Failure{Cause: task.OutOfMemory, Message: fmt.Sprintf(
			"the module is too costly to compile: it took over the limit of %d MiB of memory (--memory)", limits.resident/mib)}
	case err != nil:
		return err
	case answer.Failure != nil:
		return answer.Failure
	}
	w.loaded = hash
	return nil
}

// showCompiling reports that an attempt is compiling, once its loading has taken longer than reading
// the cache does, until the function that it returns is called.
func showCompiling(onProgress func(task.Progress)) (end func()) {
	if onProgress == nil {
		return func() {}
	}
	shown := make(chan struct{})
	timer := time.AfterFunc(progressInterval, func() {
		onProgress(task.Progress{Compiling: true})
		close(shown)
	})
	return func() {
		if !timer.Stop() {
			<-shown
			onProgress(task.Progress{})
		}
	}
}

// awaitTurn waits until a module is in the cache, or it is the caller's turn to put it there.
func (p *Pool) awaitTurn(ctx context.Context, hash string) (finished func(ok bool), err error) {
	p.mu.Lock()
	c := p.compiled[hash]
	if c == nil {
		c = &compilation{turn: make(chan struct{}, 1)}
		p.compiled[hash] = c
	}
	p.mu.Unlock()
	select {
	case c.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if c.done {
		<-c.turn
		return func(bool) {}, nil
	}
	return func(ok bool) {
		c.done = ok
		<-c.turn
	}, nil
}

// Close waits for the attempts that are running, which the caller should have cancelled, and ends the workers.
func (p *Pool) Close() {
	for range p.Slots() {
		p.slots <- struct{}{}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var wg sync.WaitGroup
	for _, w := range p.idle {
		wg.Go(w.release)
	}
	wg.Wait()
	p.idle = nil
	for range p.Slots() {
		<-p.slots
	}
}
