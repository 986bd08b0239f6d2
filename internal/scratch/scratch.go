// Package scratch gives a job a private temporary directory, and clears those that dead jobs left.
package scratch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// removersAtOnce bounds the threads that deleting files can occupy.
const removersAtOnce = 4

// Dir is a job's private directory. The job holds a lock on it, which the kernel drops if the
// process dies, so that another run can tell what may be cleared.
type Dir struct {
	Root     string // shared by the user's jobs
	Path     string
	Lock     *os.File
	removing sync.WaitGroup
	removers chan struct{}
}

// Open makes a directory under parent, or under $TMPDIR if that is empty.
func Open(parent string) (*Dir, error) {
	parent, err := filepath.Abs(cmp.Or(parent, os.TempDir()))
	if err != nil {
		return nil, err
	}
	s := &Dir{Root: filepath.Join(parent, fmt.Sprintf("wasmr-%d", os.Getuid())), removers: make(chan struct{}, removersAtOnce)}
	// Another job may remove the root as it ends, or take the new directory for a dead job's.
	for range 10 {
		if err = s.create(); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.EWOULDBLOCK) {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the scratch directory (--scratch): %w", err)
	}
	return s, nil
}

// Temp makes a directory for a job's front end. If the process dies, a later job clears it.
func Temp(parent string) (dir string, release func(), err error) {
	s, err := Open(parent)
	if err != nil {
		return "", nil, err
	}
	return s.Path, func() { s.Release(s.Path, s.Lock, nil) }, nil
}

func (s *Dir) create() error {
	if err := os.MkdirAll(s.Root, 0o700); err != nil {
		return err
	}
	info, err := os.Lstat(s.Root)
	if err != nil {
		return err
	}
	if !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return fmt.Errorf("%s is not a directory of yours", s.Root)
	}
	if s.Path, err = os.MkdirTemp(s.Root, "job"); err != nil {
		return err
	}
	s.Lock, err = LockDir(s.Path)
	return err
}

// LockDir takes a directory for this process until the file is closed. The error matches
// syscall.EWOULDBLOCK if it is taken.
func LockDir(dir string) (*os.File, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		_, err = os.Stat(dir) // its last holder may just have removed it
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Abandoned yields the directories of jobs that are no longer running, each with its lock.
func (s *Dir) Abandoned(yield func(string, *os.File) bool) {
	entries, _ := os.ReadDir(s.Root)
	for _, entry := range entries {
		dir := filepath.Join(s.Root, entry.Name())
		if lock, err := LockDir(dir); err == nil && !yield(dir, lock) {
			return
		}
	}
}

// Background runs a removal that release will wait for. One that fails is left to the next run.
func (s *Dir) Background(remove func()) {
	s.removing.Go(func() {
		s.removers <- struct{}{}
		remove()
		<-s.removers
	})
}

// Remove deletes a path in the background.
func (s *Dir) Remove(path string) { s.Background(func() { _ = os.RemoveAll(path) }) }

// Trim removes all that a directory holds but the named entries.
func (s *Dir) Trim(dir string, keep map[string]bool) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !keep[entry.Name()] {
			s.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// Release removes a directory, or all of it but the named entries, and drops its lock.
func (s *Dir) Release(dir string, lock *os.File, keep map[string]bool) {
	s.removing.Wait()
	s.Trim(dir, keep)
	s.removing.Wait()
	if len(keep) == 0 {
		_ = os.RemoveAll(dir)
	}
	_ = lock.Close()
	_ = os.Remove(s.Root) // only if no other job has anything in it
}
