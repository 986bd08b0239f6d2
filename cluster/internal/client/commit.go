package client

import (
	"context"

	"wasmr/cluster/internal/wire"
	"wasmr/host/report"
)

// finalCommit is the client's commit. Once begun it decides the job's outcome, whatever becomes of the
// coordinator.
type finalCommit struct {
	report *report.Report
	cancel context.CancelCauseFunc
	done   chan struct{}
	err    error
}

func (f *follower) beginCommit(ctx context.Context, request wire.ClientRequest) {
	ctx, cancel := context.WithCancelCause(ctx)
	c := &finalCommit{report: request.Commit, cancel: cancel, done: make(chan struct{})}
	f.commit = c
	go func() {
		defer close(c.done)
		c.err = f.Output.Commit(ctx, request.Winners)
		if c.err != nil && ctx.Err() != nil {
			c.err = context.Cause(ctx)
		}
	}()
}

// concludeCommit waits for the commit, and sets the cluster right if its last report says otherwise.
func (f *follower) concludeCommit(ctx context.Context, last *report.Report) (*report.Report, error) {
	c := f.commit
	if last != nil && last.State == report.Cancelled {
		c.cancel(context.Canceled)
	}
	<-c.done
	c.cancel(nil)
	if last != nil && last.State == report.StateOf(c.err) {
		return last, c.err
	}
	c.report.Conclude(c.err)
	f.announce(ctx, c.report)
	return c.report, c.err
}
