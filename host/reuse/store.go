// Package reuse keeps the results of tasks, so that a later run need not repeat them. --reuse and
// --resume are two uses of it.
//
// A store is a directory with an entry for each result, named by the key of its plan.Identity. An
// entry is a directory that is built elsewhere and renamed into place, and is never changed in place.
// It has a checksummed description and the result's files. Nothing is synced: what a crash or a user
// damages fails a check, and counts as absent. A reader takes its own link to each file, or a copy,
// before it checks it, so any entry may be removed at any time, by another job or by hand.
package reuse

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"wasmr/host/plan"
	"wasmr/internal/scratch"
)

// DefaultLimit is the size to which a store is cut back, unless the user gives another.
const DefaultLimit = 16 << 30

// storeName is the store's directory within the one that the user names. It holds the version of
// the layout, and its first character keeps it out of the listing of an input.
const storeName = "_reuse-1"

// Store is one job's use of a store. Its methods are safe for concurrent use.
type Store struct {
	dir         string
	staging     *scratch.Dir // on the same file system
	ownsStaging bool         // it is not the job's own scratch space, so Close removes it
	limit       int64
	// forResume says that the store serves only the next try at one job. It then costs a job that
	// succeeds next to nothing: it links files and does not read them, relying on the checksums of
	// their blocks, and lets go of them when the job does.
	forResume bool
	keepFinal bool // also the results that are the job's output

	mu      sync.Mutex
	added   int64                    // bytes, by this job
	kept    int                      // results that this job has added or reused
	earlier map[string][]plan.Factor // by phase, as the last run had them
}

// Open opens the store in a directory, and makes it if need be. Close cuts it back to limit bytes.
func Open(dir string, limit int64) (*Store, error) {
	s, err := open(dir, nil)
	if err != nil {
		return nil, fmt.Errorf("cannot keep reusable output in %s: %w", dir, err)
	}
	s.limit, s.keepFinal = cmp.Or(limit, DefaultLimit), true
	return s, nil
}

// OpenForResume opens a store that lies on the file system of the job's scratch space. With
// keepFinal it also keeps the parts of the job's output, which takes a copy of each. The store
// builds its entries in jobScratch, or in a directory of its own if that is nil.
func OpenForResume(dir string, keepFinal bool, jobScratch *scratch.Dir) (*Store, error) {
	s, err := open(dir, jobScratch)
	if err != nil {
		return nil, err
	}
	s.forResume, s.keepFinal = true, keepFinal
	return s, nil
}

func open(parent string, staging *scratch.Dir) (_ *Store, err error) {
	s := &Store{dir: filepath.Join(parent, storeName), staging: staging, ownsStaging: staging == nil, earlier: map[string][]plan.Factor{}}
	if err := scratch.MakePrivate(s.dir); err != nil {
		return nil, err
	}
	if s.ownsStaging {
		s.staging, err = scratch.Open(s.dir)
	}
	return s, err
}

// Kept returns how many of this job's results the store has.
func (s *Store) Kept() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.kept
}

// Close ends the job's use of the store.
func (s *Store) Close() {
	if !s.forResume {
		s.evict()
	}
	if s.ownsStaging {
		s.staging.Close()
	}
}

func (s *Store) entryDir(key plan.Digest) string {
	return filepath.Join(s.dir, fmt.Sprintf("%s%x", entryPrefix, key))
}

// remove takes an entry out of sight in one step, and then deletes it.
func (s *Store) remove(entryDir string) {
	doomed := filepath.Join(s.staging.Path, "old-"+rand.Text())
	if os.Rename(entryDir, doomed) == nil {
		s.staging.Remove(doomed)
	}
}
