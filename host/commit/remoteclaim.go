package commit

import (
	"context"
	"errors"
	"fmt"

	"wasmr/host/commit/staging"
	"wasmr/internal/storage"
)

// claim opens a turn for the job, unless it has one.
func (c *remoteCommitter) claim(ctx context.Context) error {
	var t turn
	var refusal error
	var leftovers []storage.File
	look := func() error {
		return storage.Together(
			func() (err error) {
				t, err = c.latestTurn(ctx)
				return err
			},
			func() (err error) {
				leftovers, err = storage.ListPrefix(ctx, c.dir.Jobs(), "")
				return err
			},
			func() error {
				refusal = c.checkDest(ctx) // it counts only if no commit is under way
				return nil
			},
		)
	}
	if err := look(); err != nil {
		return err
	}
	if t.committedBy(c.opts.Job) || t.openFor(c.opts.Job) && t.commit == nil {
		return nil
	}
	if t.claim != nil {
		if err := inTurn(func() error { return c.evict(ctx, t) }, look); err != nil {
			return err
		}
	}
	switch {
	case t.claim != nil:
		return errBusy(c.dest)
	case refusal != nil:
		return refusal
	}
	if err := c.openTurn(ctx, t.number+1); err != nil {
		return err
	}
	for _, dir := range leftovers {
		if dir.Path != c.jobDir(c.opts.Job) {
			_ = c.store.RemoveAll(ctx, dir.Path) // they do no harm but to take space
		}
	}
	return nil
}

// openTurn creates a claim. It then tries to create it again, which shows whether the store honours
// create-if-absent: some take the condition and ignore it.
func (c *remoteCommitter) openTurn(ctx context.Context, number int) error {
	claim := record{Job: c.opts.Job}
	created, err := c.propose(ctx, staging.Claim, number, claim)
	if errors.Is(err, errors.ErrUnsupported) {
		return c.errNoPrecondition()
	}
	if err != nil {
		return err
	}
	var t turn
	createdTwice := false
	err = storage.Together(
		func() (err error) {
			t, err = c.latest(ctx, number)
			return err
		},
		func() (err error) {
			if created {
				createdTwice, err = c.propose(ctx, staging.Claim, number, claim)
			}
			return err
		},
	)
	switch {
	case createdTwice:
		return errors.Join(c.errNoPrecondition(), c.store.Remove(ctx, c.dir.RecordFiles(staging.Claim, number)))
	case err != nil:
		return err
	case !t.openFor(c.opts.Job):
		return errBusy(c.dest)
	}
	c.seenTurn.Store(int64(t.number))
	return nil
}

func (c *remoteCommitter) errNoPrecondition() error {
	return fmt.Errorf("cannot write to %s: its store does not honour If-None-Match, without which two jobs could mix their files; "+
		"write to a local directory, and copy that", c.dest)
}

// evict ends the turn of a job that is dead, or that has decided and may have died.
func (c *remoteCommitter) evict(ctx context.Context, t turn) error {
	job := t.claim.Job
	if t.commit == nil {
		isAlive, err := c.isAlive(ctx, t)
		if err != nil {
			return err
		}
		if isAlive {
			return errBusy(c.dest)
		}
	}
	t, err := c.decide(ctx, t.number, record{Job: job, Void: true})
	if err == nil && t.commit != nil {
		err = c.apply(ctx, t)
	}
	if err != nil {
		return fmt.Errorf("cannot finish what job %q left in %s: %w", job, c.dir, err)
	}
	return nil
}
