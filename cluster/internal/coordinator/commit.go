package coordinator

import (
	"context"
	"sync"

	"wasmr/cluster/internal/term"
	"wasmr/cluster/internal/wire"
	"wasmr/host/commit"
)

// openStore takes up the claim on a shared output, or finishes a commit that has been decided.
func (c *coordinator) openStore() (committed bool, err error) {
	plan := c.Submission.Plan
	options := commit.Options{
		Job: c.id, Spec: plan.Parts, ScratchDir: c.service.Dir,
		Overwrite: c.Submission.Overwrite, Grow: c.Submission.Grow, Fingerprint: c.Submission.Fingerprint,
		Notify: func(note string) { c.commitNotes = append(c.commitNotes, note) },
	}
	if c.Term.Epoch > 1 {
		committed, err = commit.Finish(c.ctx, plan.Output, options)
		if committed || err != nil {
			return committed, err
		}
	}
	c.store, err = commit.Begin(c.ctx, plan.Output, options)
	return false, err
}

// closeStore gives up the claim and the uploads with abort, and otherwise leaves them for another term.
func (c *coordinator) closeStore(abort bool) {
	if c.store == nil {
		return
	}
	end := c.store.Suspend
	if abort {
		end = c.store.Abort
	}
	if err := end(); err != nil {
		c.service.Log.Warn("cannot clean up; the next job with this output will", "job", c.id, "error", err)
	}
}

func (c *coordinator) commitToStore(ctx context.Context, winners []commit.Attempt) error {
	c.tellStandbys(ctx, wire.StandbyState{Job: c.id, Term: c.Term, Decided: c.report()})
	c.service.Log.Info("committing", "job", c.id)
	return c.store.Commit(ctx, winners)
}

// tellStandbys waits only briefly. One that does not hear can finish the commit all the same, but with
// no counters in its report.
func (c *coordinator) tellStandbys(ctx context.Context, state wire.StandbyState) {
	ctx, cancel := context.WithTimeout(ctx, term.CallTimeout)
	defer cancel()
	c.mu.Lock()
	standbys := c.standbys
	c.mu.Unlock()
	var calls sync.WaitGroup
	for _, name := range standbys {
		calls.Go(func() { _, _ = wire.Standby.Call(ctx, c.service.RPC, name, state) })
	}
	calls.Wait()
}

func (c *coordinator) commitOnClient(ctx context.Context, winners []commit.Attempt) error {
	return c.requests.send(ctx, wire.ClientRequest{Commit: c.report(), Winners: winners})
}
