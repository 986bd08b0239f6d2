package commit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// syncsAtOnce lets a journalling file system share one commit among many files.
const syncsAtOnce = 32

// localCommitter stages output in a hidden directory beside the destination, on the same file
// system. A lock there, which the kernel drops if the process dies, tells a live job from a dead one.
type localCommitter struct {
	dest, staging string
	opts          Options
	lock          *os.File

	mu       sync.Mutex
	accepted map[string]func() error // waits until the attempt's files are on disk
	syncing  chan struct{}
}

func beginLocal(dest string, opts Options) (Committer, error) {
	dest, err := resolve(dest)
	if err != nil {
		return nil, fmt.Errorf("cannot use the output directory: %w", err)
	}
	c := &localCommitter{
		dest: dest, staging: filepath.Join(filepath.Dir(dest), stagingName(filepath.Base(dest))), opts: opts,
		accepted: map[string]func() error{}, syncing: make(chan struct{}, syncsAtOnce),
	}
	if err := c.takeLock(); err != nil {
		_, refusal := checkDest(dest, opts)
		if refusal != nil {
			return nil, refusal
		}
		return nil, err
	}
	if err := c.prepare(); err != nil {
		return nil, errors.Join(err, c.release(opts.Keep))
	}
	return c, nil
}

func (c *localCommitter) prepare() error {
	if err := c.clear(c.opts.Keep); err != nil {
		return fmt.Errorf("cannot clear what an earlier run left: %w", err)
	}
	exists, err := checkDest(c.dest, c.opts)
	if err != nil || !exists {
		return err
	}
	// Learn now, and not after all the work, whether this file system can swap directories.
	a, b := filepath.Join(c.staging, "a"), filepath.Join(c.staging, "b")
	if err := errors.Join(os.Mkdir(a, 0o700), os.Mkdir(b, 0o700)); err != nil {
		return err
	}
	if err := exchange(a, b); err != nil {
		return fmt.Errorf("this file system cannot replace %s in one step (%w): remove it yourself, or choose another output", c.dest, err)
	}
	return nil
}

// clear empties the staging directory of all but the lock and the given attempts.
func (c *localCommitter) clear(keep []string) error {
	kept := map[string]bool{lockName: true}
	for _, id := range keep {
		kept[attemptName(id)] = true
	}
	entries, err := os.ReadDir(c.staging)
	for _, entry := range entries {
		if !kept[entry.Name()] {
			err = errors.Join(err, os.RemoveAll(filepath.Join(c.staging, entry.Name())))
		}
	}
	return err
}

func (c *localCommitter) AttemptDir(attempt string) string {
	return filepath.Join(c.staging, attemptName(attempt))
}

func (c *localCommitter) Durable() bool { return true }

// Accept syncs the last stage's files in the background, so that the next task need not wait for the
// disk. Those of an earlier stage cannot wait, since a resumed job will trust them.
func (c *localCommitter) Accept(_ context.Context, a Attempt) error {
	dir := c.AttemptDir(a.ID)
	if err := a.check(dir); err != nil {
		return err
	}
	paths := make([]string, len(a.Files))
	for i, f := range a.Files {
		paths[i] = filepath.Join(dir, f.Name)
	}
	synced := sync.OnceValue(func() error { return c.syncAll(paths) })
	c.mu.Lock()
	c.accepted[a.ID] = synced
	c.mu.Unlock()
	if a.Order < 0 {
		return synced()
	}
	go func() { _ = synced() }() // Commit asks again
	return nil
}

func (c *localCommitter) syncAll(paths []string) error {
	var group errgroup.Group
	for _, path := range paths {
		c.syncing <- struct{}{}
		group.Go(func() error {
			defer func() { <-c.syncing }()
			return syncPath(path)
		})
	}
	return group.Wait()
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func (c *localCommitter) Commit(ctx context.Context, winners []Attempt) error {
	whole := filepath.Join(c.staging, "output")
	err := c.assemble(ctx, whole, winners)
	if err == nil {
		err = c.publish(whole)
	}
	if err != nil {
		return fmt.Errorf("cannot commit the output: %w", err)
	}
	_ = c.Abort() // the job has succeeded, and the next run clears anything that is left
	return nil
}

// assemble gathers the winners' files in one directory, and puts all of it on disk.
func (c *localCommitter) assemble(ctx context.Context, whole string, winners []Attempt) error {
	if err := checkDistinct(winners); err != nil {
		return err
	}
	if err := c.awaitSyncs(ctx, winners); err != nil {
		return err
	}
	if err := os.Mkdir(whole, 0o777); err != nil {
		return err
	}
	dirs := map[string]bool{whole: true}
	for _, a := range winners {
		for _, f := range a.Files {
			to := filepath.Join(whole, f.Name)
			if dir := filepath.Dir(to); !dirs[dir] {
				if err := os.MkdirAll(dir, 0o777); err != nil {
					return err
				}
				for ; !dirs[dir]; dir = filepath.Dir(dir) {
					dirs[dir] = true
				}
			}
			if err := os.Rename(filepath.Join(c.AttemptDir(a.ID), f.Name), to); err != nil {
				return err
			}
		}
	}
	success := filepath.Join(whole, SuccessFile)
	if err := os.WriteFile(success, nil, 0o666); err != nil {
		return err
	}
	return errors.Join(c.syncAll(append(slices.Collect(maps.Keys(dirs)), success)), ctx.Err())
}

// awaitSyncs first accepts the winners that have not been.
func (c *localCommitter) awaitSyncs(ctx context.Context, winners []Attempt) error {
	syncOf := func(a Attempt) func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.accepted[a.ID]
	}
	for _, a := range winners {
		if syncOf(a) == nil {
			if err := c.Accept(ctx, a); err != nil {
				return err
			}
		}
	}
	for _, a := range winners {
		if err := errors.Join(syncOf(a)(), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// publish is the one step that readers can see.
func (c *localCommitter) publish(whole string) error {
	exists, err := checkDest(c.dest, c.opts)
	if err != nil {
		return err
	}
	move := renameIfAbsent
	if exists {
		move = exchange
	}
	if err := move(whole, c.dest); err != nil {
		return fmt.Errorf("moving it to %s: %w", c.dest, err)
	}
	if err := syncPath(filepath.Dir(c.dest)); err != nil {
		return errors.Join(err, move(c.dest, whole)) // a job that fails must leave no output
	}
	return nil
}

func renameIfAbsent(from, to string) error {
	err := renameNoReplace(from, to)
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		// NFS lacks the flag. A plain rename of a directory can replace only an empty one.
		return os.Rename(from, to)
	}
	return err
}

func (c *localCommitter) Abort() error { return c.release(nil) }

func (c *localCommitter) Suspend() error {
	c.mu.Lock()
	keep := slices.AppendSeq(slices.Clone(c.opts.Keep), maps.Keys(c.accepted))
	c.mu.Unlock()
	return c.release(keep)
}

func (c *localCommitter) release(keep []string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lock == nil {
		return nil
	}
	err := errors.Join(c.clear(keep), os.Remove(c.lock.Name()), c.lock.Close())
	c.lock = nil
	_ = os.Remove(c.staging) // it stays if attempts are kept, or if another job has just moved in
	return err
}
