package client

import (
	"context"
	"sync"

	"wasmr/cluster/wire"
	"wasmr/host/job"
)

// commit is the client's commit. Once begun it decides the job's outcome, whatever becomes of the
// coordinator.
type commit struct {
	report *job.Report
	cancel context.CancelCauseFunc
	done   chan struct{}
	err    error
}

func (f *follower) beginCommit(ctx context.Context, errand wire.Errand) {
	ctx, cancel := context.WithCancelCause(ctx)
	c := &commit{report: errand.Commit, cancel: cancel, done: make(chan struct{})}
	f.commit = c
	go func() {
		defer close(c.done)
		if c.err = f.session.Commit(ctx, errand.Winners); c.err != nil && ctx.Err() != nil {
			c.err = context.Cause(ctx)
		}
	}()
}

// concludeCommit waits for the commit, and sets the cluster right if its last report says otherwise.
func (f *follower) concludeCommit(ctx context.Context, last *job.Report) (*job.Report, error) {
	c := f.commit
	if last != nil && last.State == job.Cancelled {
		c.cancel(context.Canceled)
	}
	<-c.done
	c.cancel(nil)
	if last != nil && last.State == job.StateOf(c.err) {
		return last, c.err
	}
	c.report.Conclude(c.err)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	var calls sync.WaitGroup
	for _, addr := range f.peers {
		calls.Go(func() {
			_, _ = wire.End.Call(ctx, f.rpc, addr, wire.Ending{Job: c.report.ID, Term: f.term, Final: true, Report: c.report})
		})
	}
	calls.Wait()
	return c.report, c.err
}
