package commit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"wasmr/host/output"
	"wasmr/internal/storage"
)

const (
	uploadsAtOnce = 8
	abortTimeout  = 30 * time.Second
)

// remoteCommitter commits to S3 or HDFS. All that matters is in the store's ledger, so any number
// of them, on any machines, can work for one job.
type remoteCommitter struct {
	ledger
	opts      Options
	overtime  overtime
	scratch   string
	stopBeat  func()
	isBeating atomic.Bool
	seenTurn  atomic.Int64 // the number of the job's turn, once it has been seen open
	committed bool
}

func newRemote(ctx context.Context, dest string, opts Options) (*remoteCommitter, error) {
	if opts.Job == "" {
		return nil, errors.New("a remote output needs the job's id")
	}
	l, err := openLedger(dest)
	return &remoteCommitter{ledger: l, opts: opts, overtime: overtime{job: ctx, allowance: opts.StopWithin}, stopBeat: func() {}}, err
}

// Join returns a Committer for a job that has begun elsewhere, whose dest is a URL. A node that
// only uploads attempts ends with Suspend, since Abort ends the job's claim for all.
func Join(ctx context.Context, dest string, opts Options) (Committer, error) {
	c, err := newRemote(ctx, dest, opts)
	if err != nil {
		return nil, err
	}
	c.scratch, err = scratchDir(opts.ScratchDir)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Finish reports whether some coordinator has decided the commit of the job opts.Job to a URL, and
// if so completes it. If not, a successor calls Begin with the same id, and finds the uploads kept.
func Finish(ctx context.Context, dest string, opts Options) (committed bool, err error) {
	c, err := newRemote(ctx, dest, opts)
	if err != nil {
		return false, err
	}
	t, err := c.latestTurn(ctx)
	if err != nil || !t.committedBy(opts.Job) {
		return false, err
	}
	return true, c.finish(ctx, t)
}

func beginRemote(ctx context.Context, dest string, opts Options) (Committer, error) {
	c, err := newRemote(ctx, dest, opts)
	if err != nil {
		return nil, err
	}
	if err := c.claim(ctx); err != nil {
		return nil, err
	}
	c.isBeating.Store(true)
	c.stopBeat = sync.OnceFunc(c.beat(opts.Job))
	c.scratch, err = scratchDir(opts.ScratchDir)
	// A commit that was cut short has been finished from its record, unless the ledger was deleted.
	if opened := c.seenTurn.Load() > 0; err == nil && opened && opts.Grow != "" {
		err = mend(ctx, remoteDir{store: c.store, url: c.dest})
	}
	if err != nil {
		return nil, errors.Join(err, c.Abort())
	}
	return c, nil
}

func (c *remoteCommitter) latestTurn(ctx context.Context) (turn, error) {
	return c.latest(ctx, int(c.seenTurn.Load()))
}

func (c *remoteCommitter) SetSpec(ctx context.Context, spec output.Spec) error {
	c.opts.Spec = spec
	return checkFits(ctx, c.dest, c.opts)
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
	uploads := c.jobDir(c.opts.Job) + "/" + attemptName(a.ID)
	err := storage.ForEach(ctx, uploadsAtOnce, a.Files, func(ctx context.Context, f output.File) error {
		file, err := os.Open(filepath.Join(dir, f.Staged()))
		if err != nil {
			return err
		}
		return errors.Join(c.store.Put(ctx, uploads+"/"+f.Staged(), io.NewSectionReader(file, 0, f.Size)), file.Close())
	})
	if err != nil {
		return err
	}
	if !c.isBeating.Load() { // the committer that holds the claim cleans up at its end
		if err := c.removeIfLate(ctx); err != nil {
			return err
		}
	}
	return os.RemoveAll(dir)
}

// removeIfLate removes uploads that came after the job's turn, since nobody else will.
func (c *remoteCommitter) removeIfLate(ctx context.Context) error {
	t, err := c.latestTurn(ctx)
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
	t, err := c.proposeWinners(ctx, winners)
	// Once the record is there, stopping would leave an output that is neither old nor new.
	ctx, cancel := c.overtime.after(ctx)
	defer cancel()
	if err != nil {
		// The record may have been created all the same, or by another coordinator.
		t, _ = c.latestTurn(ctx)
		if !t.committedBy(c.opts.Job) {
			return fmt.Errorf("cannot commit the output: %w", err)
		}
	}
	c.stopBeat()
	if err := c.finish(ctx, t); err != nil {
		return fmt.Errorf("cannot finish the commit, which the next job with this output will do: %w", err)
	}
	c.committed = true
	_ = c.Suspend()
	return nil
}

// proposeWinners returns the job's turn with its commit record.
func (c *remoteCommitter) proposeWinners(ctx context.Context, winners []Attempt) (t turn, err error) {
	parts, err := partsOf(winners)
	if err != nil {
		return t, err
	}
	c.opts.Spec = withInferred(c.opts.Spec, winners)
	var ch *change
	err = storage.Together(
		func() (err error) {
			t, err = c.latestTurn(ctx)
			if err == nil && !t.openFor(c.opts.Job) {
				return c.errLostClaim()
			}
			return err
		},
		func() error { return c.checkUploads(ctx, parts) },
		func() error { return c.checkDest(ctx) },
		func() (err error) {
			ch, err = c.plan(ctx, parts)
			return err
		},
	)
	if err != nil {
		return t, err
	}
	t, err = c.decide(ctx, t.number, record{Job: c.opts.Job, Change: ch})
	if err == nil && !t.committedBy(c.opts.Job) {
		return t, c.errLostClaim()
	}
	return t, err
}

func (c *remoteCommitter) finish(ctx context.Context, t turn) error {
	if err := c.apply(ctx, t); err != nil {
		return err
	}
	if table := t.commit.Change.Table; table != nil {
		c.opts.notify(table.Note)
	}
	return nil
}

// Abort leaves a commit that has been decided, for the next job to finish.
func (c *remoteCommitter) Abort() error {
	if c.committed {
		return nil
	}
	return c.overtime.cleanUp(func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, abortTimeout)
		defer cancel()
		c.stopBeat()
		return storage.Together(func() error { return c.giveUpTurn(ctx) }, c.Suspend)
	})
}

func (c *remoteCommitter) giveUpTurn(ctx context.Context) error {
	t, err := c.latestTurn(ctx)
	switch {
	case err != nil:
		return err
	case !t.openFor(c.opts.Job):
		return c.store.RemoveAll(ctx, c.jobDir(c.opts.Job))
	}
	t, err = c.decide(ctx, t.number, record{Job: c.opts.Job, Void: true})
	if err != nil || t.commit == nil || !t.commit.Void {
		return err
	}
	return c.apply(ctx, t)
}

func (c *remoteCommitter) Suspend() error {
	c.stopBeat()
	c.isBeating.Store(false)
	return os.RemoveAll(c.scratch)
}
