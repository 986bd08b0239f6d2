package commit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

const assemblyName = "assembly"

// commitWhole puts a new output together out of sight, and makes it the destination in one step.
// It begins while the files of unsynced may still be on their way to the disk.
func (c *localCommitter) commitWhole(ctx context.Context, unsynced []Attempt, parts []stagedPart, others []smallFiles) error {
	whole, err := c.makeAssembly()
	if err != nil {
		return err
	}
	if err := c.awaitSyncs(ctx, unsynced); err != nil {
		return err
	}
	batch := c.newBatch(whole)
	if err := batch.move(ctx, parts); err != nil {
		return err
	}
	if err := batch.create(ctx, append(others, successFile)); err != nil {
		return err
	}
	if err := batch.sync(ctx); err != nil {
		return err
	}
	return c.publish(ctx, whole)
}

// makeAssembly returns an empty directory that can be renamed to the destination.
//
// Files have their final names there, and so has the old output after the swap. Some programs'
// globs go into hidden directories, so it should not lie beside the destination. It is made there,
// to inherit the group and the ACL that it would have, and then moved to scratch. If that is on
// another file system it stays, under a directory that may be entered but not listed.
func (c *localCommitter) makeAssembly() (string, error) {
	const name = "output"
	beside := filepath.Join(c.staging, assemblyName)
	if err := os.MkdirAll(filepath.Join(beside, name), 0o777); err != nil {
		return "", err
	}
	inScratch := filepath.Join(c.opts.ScratchDir, assemblyName+"-"+rand.Text())
	if c.opts.ScratchDir != "" && os.Rename(beside, inScratch) == nil {
		c.assembly = inScratch
		return filepath.Join(inScratch, name), nil
	}
	_ = os.Chmod(beside, 0o300) // some file systems have no modes
	return filepath.Join(beside, name), nil
}

// publish is the one step that readers can see.
func (c *localCommitter) publish(ctx context.Context, whole string) error {
	exists, err := c.checkDest(ctx)
	if err != nil {
		return err
	}
	move := renameIfAbsent
	if exists && c.opts.Overwrite {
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

// renameIfAbsent moves a file or a directory, but never in place of another.
func renameIfAbsent(from, to string) error {
	err := renameNoReplace(from, to)
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		// NFS lacks the flag. The lock keeps other jobs from coming between these two calls.
		if _, err := os.Lstat(to); err == nil {
			return syscall.EEXIST
		}
		return os.Rename(from, to)
	}
	return err
}
