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

	"wasmr/host/program"
	"wasmr/host/sandbox"
	"wasmr/host/task"
	"wasmr/host/worker/spawn"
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
	starting []*spawn.Child // oldest first
	busy     int            // workers that have been taken
	closed   bool
	compiled map[string]*compilation
}

// NewPool starts no worker yet, but takes the one that spawn.StartSpare has started.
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
	p := &Pool{
		setup:      setup{Budget: budget, Machine: program.Machine{CacheDir: cacheDir, Submitter: config.Submitter}},
		scratchDir: config.ScratchDir,
		memory:     memory,
		slots:      make(chan struct{}, slots),
		compiled:   map[string]*compilation{},
	}
	if spare := spawn.TakeSpare(); spare != nil {
		p.starting = []*spawn.Child{spare}
	}
	return p, nil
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

// CacheDir is the directory of the compile cache, which is the user's alone.
func (p *Pool) CacheDir() string { return p.setup.Machine.CacheDir }

// Warm starts workers in the background until there are n, or one for each slot. After Close it does nothing.
func (p *Pool) Warm(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	for range min(n, p.Slots()) - len(p.idle) - len(p.starting) - p.busy {
		p.starting = append(p.starting, spawn.Start(p.scratchDir))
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

// take returns a worker for the caller's slot, which put takes back.
func (p *Pool) take(hash string) (*process, error) {
	w, started := p.choose(hash)
	if w != nil {
		return w, nil
	}
	// A start that failed earlier, or without the job's scratch directory, may work now.
	if started == nil || started.Started() != nil {
		started = spawn.Start(p.scratchDir)
	}
	w, err := adopt(started, p.setup)
	if err != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.busy--
	}
	return w, err
}

// choose returns an idle worker, with the code loaded if one has it; or else one that is starting; or neither.
func (p *Pool) choose(hash string) (*process, *spawn.Child) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy++
	for len(p.idle) > 0 {
		at := slices.IndexFunc(p.idle, func(w *process) bool { return w.loaded == hash })
		if at < 0 {
			at = len(p.idle) - 1
		}
		w := p.idle[at]
		p.idle = slices.Delete(p.idle, at, at+1)
		select {
		case <-w.child.Exited:
			w.release()
		default:
			return w, nil
		}
	}
	if len(p.starting) == 0 {
		return nil, nil
	}
	started := p.starting[0]
	p.starting = p.starting[1:]
	return nil, started
}

func (p *Pool) put(w *process) {
	if w.dead {
		w.release()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy--
	if !w.dead {
		p.idle = append(p.idle, w)
	}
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
	for _, started := range p.starting {
		wg.Go(started.Close)
	}
	wg.Wait()
	p.idle, p.starting, p.closed = nil, nil, true
	for range p.Slots() {
		<-p.slots
	}
}
