package cluster

import (
	"context"
	"sync"

	"wasmr/cluster/internal/wire"
	"wasmr/host/commit"
)

// openStore takes up the claim on a shared output, or finishes a commit that has been decided.
func (c *coordinator) openStore() (committed bool, err error) {
	plan := c.submission.Plan
	options := commit.Options{Job: c.id, Overwrite: c.submission.Overwrite, Spec: plan.Parts, ScratchDir: c.node.scratch}
	if c.term.Epoch > 1 {
		if committed, err = commit.Finish(c.ctx, plan.Output, options); committed || err != nil {
			return committed, err
		}
	}
	c.store, err = commit.Begin(c.ctx, plan.Output, options)
	return false, err
}

func (c *coordinator) closeStore(abort bool) {
	if c.store == nil {
		return
	}
	end := c.store.Suspend
	if abort {
		end = c.store.Abort
	}
	if err := end(); err != nil {
		c.node.log.Warn("cannot clean up; the next job with this output will", "job", c.id, "error", err)
	}
}

func (c *coordinator) commitToStore(ctx context.Context, winners []commit.Attempt) error {
	briefing := wire.Briefing{Job: c.id, Term: c.term, Decided: c.report()}
	briefCtx, cancel := context.WithTimeout(ctx, wire.Patience)
	defer cancel()
	var calls sync.WaitGroup
	for _, name := range c.successors() {
		// A successor that misses this can finish the commit all the same, but with no counters.
		calls.Go(func() { _, _ = wire.Brief.Call(briefCtx, c.node.rpc, name, briefing) })
	}
	calls.Wait()
	c.node.log.Info("committing", "job", c.id)
	return c.store.Commit(ctx, winners)
}

func (c *coordinator) commitOnClient(ctx context.Context, winners []commit.Attempt) error {
	return c.errands.send(ctx, wire.Errand{Commit: c.report(), Winners: winners})
}
