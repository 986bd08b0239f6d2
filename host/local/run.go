package local

import (
	"context"
	"errors"
	"sync"
	"time"

	"wasmr/host/commit"
	"wasmr/host/job"
	"wasmr/host/plan"
	"wasmr/host/report"
	"wasmr/host/worker"
	"wasmr/internal/usage"
)

// Node is the node of every attempt of a local run.
const Node = "local"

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
	warmWorkers(s.loaded.pool, &s.Plan.Tuning, s.Plan.InputBytes())
	store, err := s.openStore(spec)
	if err != nil {
		return nil, refusal(ctx, err)
	}

	ctx, abort := context.WithCancelCause(ctx)
	executor := &executor{loaded: s.loaded, store: store, committer: s.Committer, cache: newPageCache(s.Plan), toStdout: s.Plan.Output == "", abort: abort}
	driver := job.NewDriver(s.Plan, job.DriverConfig{Executor: executor, Commit: s.Commit})
	driver.Join(Node, s.loaded.pool.Slots(), 1)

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
	// A job whose reader has gone ends without a word, so nobody would resume it.
	rep.Resumable = s.closeStore(store, err != nil && !errors.Is(err, commit.ErrClosedPipe))
	s.Conclude(rep)
	return rep, err
}

// warmWorkers starts as many as an input of some size will keep busy.
func warmWorkers(pool *worker.Pool, tuning *plan.Tuning, bytes int64) {
	size := tuning.SplitSizeFor(bytes)
	splits := bytes/size + min(bytes%size, 1)
	pool.Warm(int(min(splits, int64(pool.Slots()))))
}

func follow(ctx context.Context, driver *job.Driver, watch func(report.Status)) {
	ticker := time.NewTicker(job.WatchEvery)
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
