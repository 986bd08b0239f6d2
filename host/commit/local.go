package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"wasmr/host/commit/staging"
	"wasmr/host/output"
)

// localCommitter stages output in a hidden directory beside the destination, on the same file
// system. A lock there, which the kernel drops if the process dies, tells a live job from a dead one.
type localCommitter struct {
	dest, staging string
	opts          Options
	overtime      overtime
	lock          *os.File
	assembly      string // where a whole output is put together, once there is such a place

	mu       sync.Mutex
	accepted map[string]*background // the sync of each attempt's files
	files    int                    // in the accepted attempts; past maxSyncs, they are synced at the commit
	released bool
}

func beginLocal(ctx context.Context, dest string, opts Options) (Committer, error) {
	dest, err := resolve(dest)
	if err != nil {
		return nil, fmt.Errorf("cannot use the output directory: %w", err)
	}
	c := &localCommitter{
		dest:     dest,
		staging:  filepath.Join(filepath.Dir(dest), staging.Name(filepath.Base(dest))),
		opts:     opts,
		overtime: overtime{job: ctx, allowance: opts.StopWithin},
		accepted: map[string]*background{},
	}
	if err := c.takeLock(); err != nil {
		_, refusal := c.checkDest(ctx)
		return nil, cmp.Or(refusal, err)
	}
	if err := c.prepare(ctx); err != nil {
		return nil, errors.Join(err, c.Abort())
	}
	return c, nil
}

func (c *localCommitter) prepare(ctx context.Context) error {
	cleared := inBackground(c.clear) // a large output takes seconds
	if err := cleared.wait(ctx); err != nil {
		return fmt.Errorf("cannot clear what an earlier run left: %w", err)
	}
	exists, err := c.checkDest(ctx)
	switch {
	case err != nil || !exists:
		return err
	case c.opts.Overwrite:
		return c.probeExchange()
	}
	if err := c.probeAdding(); err != nil {
		return err
	}
	return mend(ctx, localTable{c})
}

// clear empties the staging directory of all but the lock.
func (c *localCommitter) clear() error {
	entries, err := os.ReadDir(c.staging)
	for _, entry := range entries {
		path := filepath.Join(c.staging, entry.Name())
		if entry.Name() == assemblyName {
			_ = os.Chmod(path, 0o700) // if this fails, so does the removal
		}
		if entry.Name() != lockName {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}

func (c *localCommitter) SetSpec(ctx context.Context, spec output.Spec) error {
	c.opts.Spec = spec
	return checkFits(ctx, c.dest, c.opts)
}

func (c *localCommitter) AttemptDir(attempt string) string {
	return filepath.Join(c.staging, attemptName(attempt))
}

func (c *localCommitter) Durable() bool { return true }

// Accept syncs the files in the background, so that the next task need not wait for the disk.
func (c *localCommitter) Accept(ctx context.Context, a Attempt) error {
	dir := c.AttemptDir(a.ID)
	if err := a.check(dir); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.files += len(a.Files)
	var paths []string
	if c.files <= maxSyncs {
		for _, f := range a.Files {
			paths = append(paths, filepath.Join(dir, f.Staged()))
		}
	}
	c.accepted[a.ID] = inBackground(func() error { return c.syncAll(context.WithoutCancel(ctx), paths) })
	return nil
}

// awaitSyncs first accepts the winners that have not been.
func (c *localCommitter) awaitSyncs(ctx context.Context, winners []Attempt) error {
	syncOf := func(a Attempt) *background {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.accepted[a.ID]
	}
	for _, a := range winners {
		if syncOf(a) != nil {
			continue
		}
		if err := cmp.Or(ctx.Err(), c.Accept(ctx, a)); err != nil {
			return err
		}
	}
	for _, a := range winners {
		if err := syncOf(a).wait(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (c *localCommitter) Commit(ctx context.Context, winners []Attempt) error {
	if err := c.commit(ctx, winners); err != nil {
		return fmt.Errorf("cannot commit the output: %w", err)
	}
	cleanUp := func() { _ = c.Abort() } // the job has succeeded, and the next run clears anything that is left
	if c.opts.Background != nil {
		c.opts.Background(cleanUp)
	} else {
		cleanUp()
	}
	return nil
}

func (c *localCommitter) commit(ctx context.Context, winners []Attempt) error {
	parts, err := partsOf(winners)
	if err != nil {
		return err
	}
	c.opts.Spec = withInferred(c.opts.Spec, winners)
	if c.opts.Grow != "" {
		if err := c.awaitSyncs(ctx, winners); err != nil {
			return err
		}
		return c.commitToTable(ctx, parts)
	}
	ch, err := newChange(c.opts.Spec, parts)
	if err != nil {
		return err
	}
	return c.commitWhole(ctx, winners, ch.Parts, ch.Schemas)
}

// Suspend keeps nothing, since only this process can commit what it has staged.
func (c *localCommitter) Suspend() error { return c.Abort() }

func (c *localCommitter) Abort() error {
	c.mu.Lock()
	wasReleased := c.released
	c.released = true
	c.mu.Unlock()
	if wasReleased {
		return nil
	}
	return c.overtime.cleanUp(func(context.Context) error {
		err := c.clear()
		if c.assembly != "" {
			err = errors.Join(err, os.RemoveAll(c.assembly))
		}
		err = errors.Join(err, os.Remove(c.lock.Name()), c.lock.Close())
		_ = os.Remove(c.staging) // it stays if another job has just moved in
		return err
	})
}
