package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"wasmr/host/commit"
	"wasmr/host/report"
	"wasmr/host/task"
	"wasmr/internal/usage"
)

// Runner is the shape of Run, and of a cluster client's.
type Runner func(ctx context.Context, spec Spec, watch func(report.Status)) (*report.Report, error)

// LocalNode is the node of every attempt of a local run.
const LocalNode = "local"

// WatchEvery is how often a Runner reports a job's status.
const WatchEvery = 100 * time.Millisecond

// Run runs a job on this machine. It calls watch, if not nil, when work starts and some times a
// second after that, never concurrently and never after it returns.
//
// The error is nil only if the job succeeded. It is a *usage.Error, with no report, if the job was
// refused; a *report.Failure if a task failed it; and the context's if it was cancelled.
func Run(ctx context.Context, spec Spec, watch func(report.Status)) (*report.Report, error) {
	if spec.Detach {
		return nil, usage.Errorf("--detach needs --cluster")
	}
	s, err := Open(ctx, spec, Options{})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if err := s.Load(ctx); err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	s.warm()

	ctx, abort := context.WithCancelCause(ctx)
	executor := &local{Session: s, dir: cmp.Or(s.resumed, s.scratch.Path), abort: abort, cache: newPageCache(s.Plan)}
	config := DriverConfig{Executor: executor, Restore: executor.restore(ctx), Commit: s.Commit}
	if epoch := s.journal.head.Epoch; epoch > 0 {
		config.Tag = fmt.Sprint("-e", epoch+1)
	}
	if s.resumable() {
		config.Checkpoint = func(stage []Finished) error { return s.journal.add(executor.dir, stage) }
	}
	driver := NewDriver(s.Plan, config)
	driver.Join(LocalNode, s.pool.Slots())

	var helpers sync.WaitGroup
	helpers.Go(func() {
		if err := s.Cut(ctx, driver.AddSplit, driver.EndInput); err != nil {
			abort(err)
		}
	})
	if watch != nil {
		helpers.Go(func() { follow(ctx, driver, watch) })
	}
	err = driver.Run(ctx)
	abort(nil)
	helpers.Wait()

	rep := driver.Report()
	if errors.Is(err, commit.ErrClosedPipe) { // the job ends without a word, so nobody would resume it
		s.journal = &journal{}
	}
	if err != nil {
		rep.Resumable = len(s.journal.stages)
	}
	s.KeepReplay(rep.Failure)
	return rep, err
}

// warm starts the workers that the input will keep busy.
func (s *Session) warm() {
	bytes := s.Plan.inputBytes()
	s.pool.Warm(int(min(ceilDiv(bytes, SplitSize(s.Plan.SplitSize, bytes)), int64(s.pool.Slots()))))
}

func follow(ctx context.Context, driver *Driver, watch func(report.Status)) {
	ticker := time.NewTicker(WatchEvery)
	defer ticker.Stop()
	for {
		if status := driver.Status(); !status.State.Ended() {
			watch(status)
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// local is the Executor of a run on this machine.
type local struct {
	*Session
	dir   string
	abort context.CancelCauseFunc
	cache *pageCache
}

func (l *local) Run(ctx context.Context, work *Work, progress func(task.Progress)) (result *task.Result, err error) {
	spec := *work.Spec
	spec.ScratchDir, spec.OutputDir = filepath.Join(l.dir, work.Attempt), l.Committer.AttemptDir(work.Attempt)
	fetched := spec.ScratchDir + "-input"
	defer func() {
		l.scratch.Remove(fetched)
		if err != nil {
			l.scratch.Remove(spec.OutputDir)
		}
		if err != nil || len(scratchFiles(result)) == 0 {
			l.scratch.Remove(spec.ScratchDir)
		}
	}()
	if err := FetchRemote(ctx, &spec, fetched); err != nil {
		return nil, err
	}
	if result, err = l.pool.Run(ctx, &spec, progress); err != nil {
		return nil, err
	}
	evict(l.cache.spent(work, result))
	// A sync holds up the disk, so it waits for the commit if reducers may be reading from there.
	syncLater := l.cache.crowded.Load() && l.Committer.Durable() && work.Order >= 0
	if attempt, ok := work.Delivers(result); ok && !syncLater {
		if err := l.Committer.Accept(ctx, attempt); err != nil {
			if l.Plan.Output == "" { // no retry can mend stdout
				l.abort(err)
			}
			return nil, IOFailure(err)
		}
	}
	return result, nil
}

func (l *local) Discard(_, attempt string) { l.scratch.Remove(filepath.Join(l.dir, attempt)) }

// restore returns the attempts of the journal that are still of use.
func (l *local) restore(ctx context.Context) (restored []Finished) {
	for _, f := range slices.Concat(l.journal.stages...) {
		if files := f.Result.Files; len(files) > 0 && l.Committer.Accept(ctx, commit.Attempt{ID: f.Attempt, Order: -1, Files: files}) != nil {
			continue
		}
		for _, run := range scratchFiles(f.Result) {
			if !exists(run.Path) {
				f.Node = ""
			}
		}
		restored = append(restored, f)
	}
	return restored
}
