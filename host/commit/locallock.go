package commit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

const lockName = "lock"

func (c *localCommitter) takeLock() error {
	path := filepath.Join(c.staging, lockName)
	if err := mkdirAllSynced(filepath.Dir(c.dest)); err != nil {
		return fmt.Errorf("cannot make the output directory: %w", err)
	}
	if err := os.Mkdir(c.staging, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("cannot write beside the output directory: %w", err)
	}
	// In a shared directory such as /tmp, someone else could have planted it.
	info, err := os.Lstat(c.staging)
	if err == nil && (!info.IsDir() || !ownedBySameUser(info, c.staging)) {
		return fmt.Errorf("%s is in the way, and is not a directory of yours", c.staging)
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		return errBusy(c.dest) // the other job is cleaning up
	}
	if err != nil {
		return err
	}
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		err = checkStillAt(file, path)
	}
	if err == nil {
		c.lock = file
		return nil
	}
	_ = file.Close()
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EWOULDBLOCK) {
		return errBusy(c.dest)
	}
	return fmt.Errorf("cannot lock %s: %w", path, err)
}

// ownedBySameUser compares dir's owner with that of a new file, and not with the process's user,
// because network file systems map users.
func ownedBySameUser(info fs.FileInfo, dir string) bool {
	owner := info.Sys().(*syscall.Stat_t).Uid
	if int(owner) == os.Geteuid() {
		return true
	}
	probe, err := os.CreateTemp(dir, "owner")
	if err != nil {
		return false
	}
	mine, err := probe.Stat()
	return errors.Join(err, probe.Close(), os.Remove(probe.Name())) == nil && mine.Sys().(*syscall.Stat_t).Uid == owner
}

// checkStillAt returns fs.ErrNotExist if an open file has been removed or replaced.
func checkStillAt(file *os.File, path string) error {
	held, err := file.Stat()
	named, statErr := os.Stat(path)
	if err = errors.Join(err, statErr); err == nil && !os.SameFile(held, named) {
		return fs.ErrNotExist
	}
	return err
}
