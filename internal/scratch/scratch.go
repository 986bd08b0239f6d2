// Package scratch gives a job a private temporary directory, and clears those that dead jobs left.
//
// All of a user's directories lie under one root. Whoever uses one holds a lock on it, which the
// kernel drops if the process dies, so any other run can tell what may be cleared.
package scratch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// removersAtOnce bounds the threads that deleting files can occupy.
const removersAtOnce = 4

// A directory whose name starts with keptPrefix outlasts its job by KeepFor.
const (
	keptPrefix = "kept-"
	KeepFor    = 24 * time.Hour
)

// Dir is a job's private directory.
type Dir struct {
	Root string // shared by the user's jobs
	Path string

	lock     *os.File
	removing sync.WaitGroup
	removers chan struct{}
}

// Open makes a directory under parent, or under $TMPDIR if that is empty. It clears abandoned ones
// in the background.
func Open(parent string) (*Dir, error) {
	parent, err := filepath.Abs(cmp.Or(parent, os.TempDir()))
	if err != nil {
		return nil, err
	}
	d := &Dir{Root: filepath.Join(parent, fmt.Sprintf("wasmr-%d", os.Getuid())), removers: make(chan struct{}, removersAtOnce)}
	// Another job may remove the root as it ends, or take the new directory for a dead job's.
	for range 10 {
		err = d.create()
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.EWOULDBLOCK) {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the scratch directory (--scratch): %w", err)
	}
	d.Background(d.sweep)
	return d, nil
}

// Temp is Open for a caller that needs only the path.
func Temp(parent string) (dir string, remove func(), err error) {
	d, err := Open(parent)
	if err != nil {
		return "", nil, err
	}
	return d.Path, d.Close, nil
}

func (d *Dir) create() (err error) {
	if err := MakePrivate(d.Root); err != nil {
		return err
	}
	if d.Path, err = os.MkdirTemp(d.Root, "job"); err != nil {
		return err
	}
	d.lock, err = LockDir(d.Path)
	return err
}

// MakePrivate makes a directory that only this user can enter, or checks that one is this user's.
func MakePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return fmt.Errorf("%s is not a directory of yours", dir)
	}
	return nil
}

// LockDir takes a directory for this process until the file is closed. The error matches
// syscall.EWOULDBLOCK if it is taken.
func LockDir(dir string) (*os.File, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		_, err = os.Stat(dir) // its last holder may just have removed it
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Kept makes and locks a directory beside d that a later job can find by the same name. Unless the
// caller removes it, it lasts until it has been unchanged for KeepFor.
func (d *Dir) Kept(name string) (path string, lock *os.File, err error) {
	path = filepath.Join(d.Root, keptPrefix+name)
	if err := os.MkdirAll(path, 0o700); err != nil {
		return "", nil, err
	}
	lock, err = LockDir(path)
	return path, lock, err
}

// HasExpired reports whether a kept directory has been unchanged for KeepFor.
func HasExpired(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && time.Since(info.ModTime()) >= KeepFor
}

// sweep removes the directories of jobs that are no longer running.
func (d *Dir) sweep() {
	entries, _ := os.ReadDir(d.Root)
	for _, entry := range entries {
		dir := filepath.Join(d.Root, entry.Name())
		if strings.HasPrefix(entry.Name(), keptPrefix) && !HasExpired(dir) {
			continue
		}
		if lock, err := LockDir(dir); err == nil {
			_ = os.RemoveAll(dir)
			_ = lock.Close()
		}
	}
}

// Background runs a removal that Close will wait for. One that fails is left to the next run.
func (d *Dir) Background(remove func()) {
	d.removing.Go(func() {
		d.removers <- struct{}{}
		remove()
		<-d.removers
	})
}

// Remove deletes a path in the background.
func (d *Dir) Remove(path string) { d.Background(func() { _ = os.RemoveAll(path) }) }

// Close removes the directory.
func (d *Dir) Close() {
	d.removing.Wait()
	entries, _ := os.ReadDir(d.Path)
	for _, entry := range entries {
		d.Remove(filepath.Join(d.Path, entry.Name()))
	}
	d.removing.Wait()
	_ = os.RemoveAll(d.Path)
	_ = d.lock.Close()
	_ = os.Remove(d.Root) // only if no other job has anything in it
}
