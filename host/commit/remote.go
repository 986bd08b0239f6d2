package commit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"wasmr/host/output"
	"wasmr/internal/storage"
)

const (
	uploadsAtOnce  = 8
	requestsAtOnce = 16
	abortTimeout   = 30 * time.Second
)

// remoteCommitter commits to S3 or HDFS. All that matters is in the store's ledger, so any number
// of them, on any machines, can work for one job.
type remoteCommitter struct {
	ledger
	opts      Options
	scratch   string
	stopBeat  func()
	seenTurn  atomic.Int64 // the number of the job's turn, once it has been seen open
	committed bool
}

func newRemote(dest string, opts Options) (*remoteCommitter, error) {
	if opts.Job == "" {
		return nil, errors.New("a remote output needs the job's id")
	}
	l, err := openLedger(dest)
	return &remoteCommitter{ledger: l, opts: opts, stopBeat: func() {}}, err
}

// Join returns a Committer for a job that has begun elsewhere, whose dest is a URL. A node that
// only uploads attempts ends with Suspend, since Abort ends the job's claim for all.
func Join(_ context.Context, dest string, opts Options) (Committer, error) {
	c, err := newRemote(dest, opts)
	if err != nil {
		return nil, err
	}
	if c.scratch, err = scratchDir(opts.ScratchDir); err != nil {
		return nil, err
	}
	return c, nil
}

// Finish reports whether some coordinator has decided the commit of the job opts.Job to a URL, and
// if so completes it. If not, a successor calls Begin with the same id, and finds the uploads kept.
func Finish(ctx context.Context, dest string, opts Options) (committed bool, err error) {
	c, err := newRemote(dest, opts)
	if err != nil {
		return false, err
	}
	t, err := c.latest(ctx)
	if err != nil || !t.committedBy(opts.Job) {
		return false, err
	}
	return true, c.carryOut(ctx, t)
}

func beginRemote(ctx context.Context, dest string, opts Options) (Committer, error) {
	c, err := newRemote(dest, opts)
	if err != nil {
		return nil, err
	}
	if err := c.claim(ctx); err != nil {
		return nil, err
	}
	if c.scratch, err = scratchDir(opts.ScratchDir); err != nil {
		return nil, errors.Join(err, c.Abort())
	}
	c.stopBeat = sync.OnceFunc(c.beat(opts.Job))
	return c, nil
}

func (c *remoteCommitter) claim(ctx context.Context) error {
	t, err := c.latest(ctx)
	if err != nil || t.committedBy(c.opts.Job) || t.openFor(c.opts.Job) && t.commit == nil {
		return err
	}
	if t.claim != nil {
		if err := c.evict(ctx, t); err != nil {
			return err
		}
	}
	var leftovers []storage.File
	err = together(
		func() error {
			_, err := c.survey(ctx, nil)
			return err
		},
		func() (err error) {
			if leftovers, err = storage.List(ctx, c.dir+"/jobs"); errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		},
	)
	if err != nil {
		return err
	}
	if _, err := c.propose(ctx, "claim", t.number+1, entry{Job: c.opts.Job}); err != nil {
		return err
	}
	if t, err = c.latest(ctx); err != nil {
		return err
	}
	if !t.openFor(c.opts.Job) {
		return errBusy(c.dest)
	}
	c.seenTurn.Store(int64(t.number))
	_ = forEach(ctx, requestsAtOnce, leftovers, func(ctx context.Context, dir storage.File) error {
		if dir.Path != c.jobDir(c.opts.Job) {
			_ = c.store.RemoveAll(ctx, dir.Path) // they do no harm but to take space
		}
		return nil
	})
	return nil
}

// evict ends the turn of a job that is dead, or that has decided and may have died.
func (c *remoteCommitter) evict(ctx context.Context, t turn) (err error) {
	if t.commit == nil {
		alive, err := c.alive(ctx, t.claim)
		if err != nil {
			return err
		}
		if alive {
			return errBusy(c.dest)
		}
	}
	if t.commit, err = c.propose(ctx, "commit", t.number, entry{Job: t.claim.Job, Void: true}); err == nil {
		err = c.carryOut(ctx, t)
	}
	if err != nil {
		return fmt.Errorf("cannot finish what job %q left in %s: %w", t.claim.Job, c.dir, err)
	}
	return nil
}

func (c *remoteCommitter) AttemptDir(attempt string) string {
	return filepath.Join(c.scratch, attemptName(attempt))
}

func (c *remoteCommitter) Durable() bool { return false }

func (c *remoteCommitter) Accept(ctx context.Context, a Attempt) error {
	dir := c.AttemptDir(a.ID)
	if err := a.check(dir); err != nil || len(a.Files) == 0 {
		return err
	}
	err := forEach(ctx, uploadsAtOnce, a.Files, func(ctx context.Context, f output.File) error {
		file, err := os.Open(filepath.Join(dir, f.Name))
		if err != nil {
			return err
		}
		return errors.Join(c.store.Put(ctx, c.upload(c.opts.Job, a.ID, f.Name), io.NewSectionReader(file, 0, f.Size)), file.Close())
	})
	if err != nil {
		return err
	}
	if err := c.checkStraggling(ctx); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

// checkStraggling removes uploads that came after the job's turn, since nobody else will.
func (c *remoteCommitter) checkStraggling(ctx context.Context) error {
	if number := int(c.seenTurn.Load()); number > 0 { // one request, where latest makes three
		if claim, _ := readEntry(ctx, c.entryDir("claim", number)+"/record"); claim != nil && claim.Job == c.opts.Job {
			return nil
		}
	}
	t, err := c.latest(ctx)
	if err != nil {
		return err
	}
	if t.openFor(c.opts.Job) {
		c.seenTurn.Store(int64(t.number))
		return nil
	}
	_ = c.store.RemoveAll(ctx, c.jobDir(c.opts.Job))
	if !t.committedBy(c.opts.Job) {
		return c.errLostClaim()
	}
	return nil
}

func (c *remoteCommitter) errLostClaim() error {
	return fmt.Errorf("the job no longer holds %s: it was cancelled, or was silent for so long that another job took over", c.dest)
}

// Commit publishes the winners that the first coordinator to get here chose, which may not be these.
func (c *remoteCommitter) Commit(ctx context.Context, winners []Attempt) error {
	t, err := c.decide(ctx, winners)
	if err != nil {
		// Another coordinator may have been at work meanwhile.
		var readErr error
		if t, readErr = c.latest(ctx); readErr != nil || !t.committedBy(c.opts.Job) {
			return fmt.Errorf("cannot commit the output: %w", err)
		}
	}
	c.stopBeat()
	// The old output goes from here on, so stopping would leave neither.
	if err := c.carryOut(context.WithoutCancel(ctx), t); err != nil {
		return fmt.Errorf("cannot finish the commit, which the next job with this output will do: %w", err)
	}
	c.committed = true
	_ = c.Suspend()
	return nil
}

func (c *remoteCommitter) decide(ctx context.Context, winners []Attempt) (t turn, err error) {
	record := entry{Job: c.opts.Job, Winners: slices.DeleteFunc(slices.Clone(winners), func(a Attempt) bool { return len(a.Files) == 0 })}
	var obsolete []string
	err = together(
		func() (err error) {
			if t, err = c.latest(ctx); err == nil && !t.openFor(c.opts.Job) {
				err = c.errLostClaim()
			}
			return err
		},
		func() error { return c.checkUploads(ctx, &record) },
		func() (err error) {
			obsolete, err = c.survey(ctx, winners)
			return err
		},
	)
	if t.committedBy(c.opts.Job) {
		return t, nil
	}
	if err != nil {
		return t, err
	}
	record.Obsolete = obsolete
	if _, err := c.propose(ctx, "commit", t.number, record); err != nil {
		return t, err
	}
	// Read afresh, in case so long has passed that the turn's records were cleared away.
	if t, err = c.latest(ctx); err == nil && !t.committedBy(c.opts.Job) {
		err = c.errLostClaim()
	}
	return t, err
}

// Abort leaves a commit that has been decided, for the next job to finish.
func (c *remoteCommitter) Abort() error {
	if c.committed {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), abortTimeout)
	defer cancel()
	local := c.Suspend()
	t, err := c.latest(ctx)
	if err != nil || !t.openFor(c.opts.Job) {
		return errors.Join(local, err)
	}
	if t.commit, err = c.propose(ctx, "commit", t.number, entry{Job: c.opts.Job, Void: true}); err == nil && t.commit.Void {
		err = c.carryOut(ctx, t)
	}
	return errors.Join(local, err)
}

// Suspend leaves the claim and the uploads for a Committer with the same job id.
func (c *remoteCommitter) Suspend() error {
	c.stopBeat()
	return os.RemoveAll(c.scratch)
}
