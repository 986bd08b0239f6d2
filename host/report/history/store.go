// Package history keeps the reports of a user's recent jobs, and what a replay of a failure needs.
//
// Each job has a directory named by its id. The process that runs the job holds a lock on that
// directory, so a job that is neither ended nor locked was killed.
package history

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"wasmr/host/report"
)

// Limits on the history. The oldest jobs go first, but never a running one.
const (
	MaxJobs  = 100
	MaxBytes = 1 << 30
)

const (
	formatVersion = 1
	recordFile    = "job.json"
)

// record is the content of recordFile.
type record struct {
	Version int           `json:"version"`
	Updated time.Time     `json:"updated"`
	Report  report.Report `json:"report"`
}

// Store is a directory of jobs. Several processes may use it at once.
type Store struct{ Dir string }

// Default returns the user's history. Its Dir is empty if the user has no home.
func Default() Store {
	if dir := os.Getenv("WASMR_HISTORY"); dir != "" {
		return Store{dir}
	}
	state := os.Getenv("XDG_STATE_HOME")
	if state == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return Store{}
		}
		state = filepath.Join(home, ".local", "state")
	}
	return Store{filepath.Join(state, "wasmr", "history")}
}

// jobDir names a job's directory. The prefix keeps pruning away from anything else in Dir.
func (s Store) jobDir(id string) string { return filepath.Join(s.Dir, dirPrefix+filepath.Base(id)) }

const dirPrefix = "wasmr-job-"

// ids returns the ids in the store, oldest first.
func (s Store) ids() (ids []string, err error) {
	entries, err := os.ReadDir(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if id, ok := strings.CutPrefix(entry.Name(), dirPrefix); ok {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// Jobs returns the jobs that can be read, newest first.
func (s Store) Jobs(ctx context.Context) ([]report.Status, error) {
	ids, err := s.ids()
	var jobs []report.Status
	for _, id := range ids {
		if rep, err := s.Report(ctx, id); err == nil {
			jobs = append(jobs, rep.Status)
		}
	}
	slices.SortFunc(jobs, func(a, b report.Status) int { return cmp.Or(b.Started.Compare(a.Started), cmp.Compare(b.ID, a.ID)) })
	return jobs, err
}

// Report returns what is known of a job.
func (s Store) Report(_ context.Context, id string) (*report.Report, error) {
	// The lock is tested first, since a job may end between the two steps.
	running := isLocked(s.jobDir(id))
	text, err := os.ReadFile(filepath.Join(s.jobDir(id), recordFile))
	if err != nil {
		return nil, err
	}
	var r record
	if err := json.Unmarshal(text, &r); err != nil {
		return nil, fmt.Errorf("the history of job %s is damaged: %w", id, err)
	}
	if err := checkVersion(id, r.Version); err != nil {
		return nil, err
	}
	if rep := &r.Report; !rep.State.Ended() && !running {
		rep.State, rep.Ended, rep.Error = report.Killed, r.Updated, "its process died"
		for i := range rep.Stages {
			if stage := &rep.Stages[i]; stage.State == report.Running {
				stage.State, stage.Ended = report.Killed, r.Updated
			}
		}
	}
	return &r.Report, nil
}

func checkVersion(id string, version int) error {
	if version != formatVersion {
		return fmt.Errorf("job %s is stored in history format %d, and this wasmr reads format %d", id, version, formatVersion)
	}
	return nil
}

// prune removes the oldest jobs beyond the limits, but not the job keep. Only saved replays are
// large, so sizes are added up only on request.
func (s Store) prune(keep string, bySize bool) error {
	ids, err := s.ids()
	var bytes int64
	for age := range ids {
		id := ids[len(ids)-1-age]
		if bySize {
			bytes += treeSize(s.jobDir(id))
		}
		if (age >= MaxJobs || bytes > MaxBytes) && id != keep && !isLocked(s.jobDir(id)) {
			err = errors.Join(err, os.RemoveAll(s.jobDir(id)))
		}
	}
	return err
}

func treeSize(dir string) (size int64) {
	// Another process may be removing the tree, and what has gone takes no space.
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}

// lock opens a directory and locks it until it is closed or the process dies.
func lock(dir string, how int) (*os.File, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), how); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func isLocked(dir string) bool {
	file, err := lock(dir, syscall.LOCK_SH|syscall.LOCK_NB)
	if err == nil {
		_ = file.Close() // nothing was written
	}
	return errors.Is(err, syscall.EWOULDBLOCK)
}
