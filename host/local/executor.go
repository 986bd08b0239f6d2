package local

import (
	"context"
	"path/filepath"
	"sync"

	"wasmr/host/commit"
	"wasmr/host/job"
	"wasmr/host/plan"
	"wasmr/host/reuse"
	"wasmr/host/task"
)

// executor runs a job's attempts on this machine's workers.
type executor struct {
	loaded    *Loaded
	committer commit.Committer
	store     *reuse.Store // nil if the job has none
	keys      sync.Map     // the plan.Digest of each attempt that has used the store
	cache     *pageCache
	toStdout  bool
	abort     context.CancelCauseFunc
}

func (e *executor) dir(attempt string) string { return filepath.Join(e.loaded.Dir(), attempt) }

func (e *executor) Run(ctx context.Context, work *job.Work, progress func(task.Progress)) (*task.Result, error) {
	work.AddSegments()
	spec := *work.Spec
	spec.ScratchDir, spec.OutputDir = e.dir(work.Attempt), e.committer.AttemptDir(work.Attempt)
	result, err := e.runOrReuse(ctx, work, &spec, progress)
	if err == nil {
		evict(e.cache.spent(work, result))
		err = e.deliver(ctx, work, result)
	}
	if err != nil {
		e.loaded.scratch.Remove(spec.OutputDir)
		e.loaded.scratch.Remove(spec.ScratchDir)
		return nil, err
	}
	if len(result.Runs) == 0 && result.Records == nil {
		e.loaded.scratch.Remove(spec.ScratchDir)
	}
	return result, nil
}

func (e *executor) runOrReuse(ctx context.Context, work *job.Work, spec *task.Spec, progress func(task.Progress)) (*task.Result, error) {
	run := func() (*task.Result, error) { return e.runTask(ctx, spec, progress) }
	if e.store == nil {
		return run()
	}
	e.keys.Store(work.Attempt, work.Identity.Key())
	return e.store.Run(&work.Identity, spec, run)
}

func (e *executor) runTask(ctx context.Context, spec *task.Spec, progress func(task.Progress)) (*task.Result, error) {
	fetched := spec.ScratchDir + "-input"
	defer e.loaded.scratch.Remove(fetched)
	if err := FetchRemote(ctx, spec, fetched); err != nil {
		return nil, err
	}
	return e.loaded.RunTask(ctx, spec, progress)
}

// deliver has the committer accept an attempt's files, if it has any.
func (e *executor) deliver(ctx context.Context, work *job.Work, result *task.Result) error {
	attempt, delivers := work.Delivers(result)
	// A sync holds up the disk, so it waits for the commit if reducers may be reading from there.
	syncLater := e.cache.crowded.Load() && e.committer.Durable() && work.Order >= 0
	if !delivers || syncLater {
		return nil
	}
	err := e.committer.Accept(ctx, attempt)
	if err == nil {
		return nil
	}
	if e.toStdout { // no retry can mend that
		e.abort(err)
	}
	return job.IOFailure(err)
}

func (e *executor) Discard(_, attempt string) {
	e.loaded.scratch.Remove(e.dir(attempt))
	if key, stored := e.keys.LoadAndDelete(attempt); stored {
		e.store.Release(key.(plan.Digest))
	}
}
