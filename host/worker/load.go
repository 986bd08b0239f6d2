package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"wasmr/host/task"
)

// maxCompileTime bounds the compiling of one module, as Spec.Timeout does if that is longer than minCompileTime.
const (
	minCompileTime = 30 * time.Second
	maxCompileTime = 5 * time.Minute
)

// compilation lets one worker compile a module for all, through the cache.
type compilation struct {
	turn chan struct{}
	done bool // read and written by whoever has the turn
}

// load has a worker load a Spec's program, unless it has it. onProgress may be nil.
func (p *Pool) load(ctx context.Context, w *process, spec *task.Spec, onProgress func(task.Progress)) error {
	hash := spec.Program.Digest()
	if w.loaded == hash {
		return nil
	}
	defer showCompiling(onProgress)()
	// Workers read the cache side by side, but only one at a time compiles.
	if err := p.askToLoad(ctx, w, spec, opLoadCached); err != nil || w.loaded == hash {
		return err
	}
	finished, err := p.awaitTurn(ctx, hash)
	if err != nil {
		return err
	}
	defer func() { finished(w.loaded == hash) }()
	return p.askToLoad(ctx, w, spec, opLoad)
}

// askToLoad makes one request, and sets w.loaded by the answer.
func (p *Pool) askToLoad(ctx context.Context, w *process, spec *task.Spec, how op) error {
	limits := watch{silence: min(max(cmp.Or(spec.Timeout, maxCompileTime), minCompileTime), maxCompileTime), resident: residentLimit(p.memory)}
	w.loaded = ""
	answer, err := w.call(ctx, request{Op: how, Spec: &task.Spec{Program: spec.Program}}, limits)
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
	case !answer.NotCached:
		w.loaded = spec.Program.Digest()
	}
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
