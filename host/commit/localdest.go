package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"wasmr/internal/storage"
)

// resolve makes a path absolute and follows its symbolic links, as far as it exists. So two names
// for one destination share one lock, and --overwrite replaces a link's target and not the link.
func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	parent, err := resolve(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}

// checkDest reports whether the destination exists, and refuses it if it may not be changed.
func (c *localCommitter) checkDest(ctx context.Context) (exists bool, err error) {
	info, err := os.Lstat(c.dest)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case !info.IsDir():
		return true, errNotDir(c.dest)
	case c.opts.Overwrite:
		if input := inputWithin(info, c.opts.Inputs); input != "" {
			return true, errHoldsInput(c.dest, input)
		}
	case c.opts.Grow == "":
		return true, errExists(c.dest)
	}
	_, err = os.Lstat(filepath.Join(c.dest, SuccessFile))
	if !errors.Is(err, fs.ErrNotExist) {
		return true, err
	}
	entries, err := storage.List(ctx, c.dest)
	if err != nil {
		return true, err
	}
	return true, c.opts.checkIsOutput(c.dest, entries)
}

// probeExchange learns now, and not after all the work, whether the destination can be swapped
// for another directory.
func (c *localCommitter) probeExchange() error {
	a, b := filepath.Join(c.staging, "a"), filepath.Join(c.staging, "b")
	if err := errors.Join(os.MkdirAll(filepath.Join(a, "filler"), 0o700), os.Mkdir(b, 0o700)); err != nil {
		return err
	}
	err := exchange(a, b)
	if err == nil {
		// No rename can replace a directory that holds something, so this moves nothing. It fails
		// in another way if the destination itself cannot move, as in a lower layer of overlayfs.
		err = syscall.Rename(c.dest, b)
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil
	case errors.Is(err, syscall.EBUSY):
		return errMountPoint(c.dest)
	}
	return fmt.Errorf("this file system cannot replace %s in one step (%w): remove it yourself, or choose another output", c.dest, err)
}

// probeAdding learns whether staged files can be moved into the destination. The kernel compares
// the mounts of a rename's two ends before it looks for the file.
func (c *localCommitter) probeAdding() error {
	err := syscall.Rename(filepath.Join(c.staging, "absent"), filepath.Join(c.dest, "absent"))
	if errors.Is(err, syscall.EXDEV) {
		return errMountPoint(c.dest)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = unix.Access(c.dest, unix.W_OK)
	}
	if err != nil {
		return fmt.Errorf("cannot add files to %s: %w", c.dest, err)
	}
	return nil
}

func errMountPoint(dest string) error {
	return fmt.Errorf("the output %s is a mount point, to which files cannot be moved: name a directory inside it", dest)
}
