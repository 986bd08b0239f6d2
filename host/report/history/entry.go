package history

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"wasmr/host/report"
)

// Limits on one job's entry. Attempts that failed or were reruns are kept first, then those that
// logged, and then an even spread of the others.
const (
	MaxAttempts = 2000
	MaxLogBytes = 4 << 20
)

const updateInterval = time.Second

// Entry is the place of one job in the history. It writes nothing until the job has started, and
// syncs nothing: the history must never be why a job is slow.
type Entry struct {
	store   Store
	id      string
	lock    *os.File
	updated time.Time
	pruned  bool
}

// NewEntry returns the entry for a new job. Its methods must not be called concurrently.
func (s Store) NewEntry(id string) *Entry { return &Entry{store: s, id: id} }

// ReplayDir is the value for local.Spec.ReplayDir.
func (e *Entry) ReplayDir() string {
	if e.store.Dir == "" {
		return ""
	}
	return e.store.replayDir(e.id)
}

// Update records the status of a running job, unless it has just done so.
func (e *Entry) Update(status report.Status) {
	if time.Since(e.updated) >= updateInterval {
		_ = e.write(report.Report{Status: status}) // Finish reports a fault that lasts
		// While the job runs, this costs its user no time.
		e.pruned = e.pruned || e.store.prune(e.id, false) == nil
	}
}

// Finish records how the job ended.
func (e *Entry) Finish(rep *report.Report, settings Settings) error {
	kept := *rep
	kept.Attempts = boundAttempts(rep.Attempts)
	kept.Tolerated = rep.Tolerated[:min(len(rep.Tolerated), 100)]
	if err := e.write(kept); err != nil {
		return err
	}
	var err error
	hasReplay := rep.Failure != nil && rep.Failure.Replay != nil
	if hasReplay {
		err = saveReplay(e.ReplayDir(), *rep.Failure.Replay, settings)
	}
	if hasReplay || !e.pruned {
		err = errors.Join(err, e.store.prune(e.id, hasReplay))
	}
	return errors.Join(err, e.lock.Close())
}

func (e *Entry) write(rep report.Report) (err error) {
	if e.store.Dir == "" {
		return errors.New("neither WASMR_HISTORY nor HOME is set")
	}
	e.updated = time.Now()
	dir := e.store.jobDir(e.id)
	if e.lock == nil {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		if e.lock, err = lock(dir, syscall.LOCK_EX); err != nil {
			return err
		}
	}
	text, err := json.Marshal(record{formatVersion, e.updated, rep})
	if err != nil {
		return err
	}
	path := filepath.Join(dir, recordFile)
	if err := os.WriteFile(path+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// boundAttempts returns the attempts that fit the limits, in the order in which they started.
func boundAttempts(all []report.Attempt) []report.Attempt {
	rank := func(a report.Attempt) int {
		switch {
		case a.Error != "" || a.Reason != "":
			return 0
		case a.Log != "":
			return 1
		}
		return 2
	}
	var byRank [3][]report.Attempt
	for _, a := range all {
		byRank[rank(a)] = append(byRank[rank(a)], a)
	}
	var kept []report.Attempt
	for _, ranked := range byRank {
		count := min(len(ranked), MaxAttempts-len(kept))
		for i := range count {
			kept = append(kept, ranked[i*len(ranked)/count])
		}
	}
	logged := 0
	for i := range kept {
		logged += len(kept[i].Log)
		if logged > MaxLogBytes && kept[i].Log != "" {
			kept[i].Log = "(not kept: the job's logs are over the history's limit)"
		}
	}
	slices.SortStableFunc(kept, func(a, b report.Attempt) int { return a.Started.Compare(b.Started) })
	return kept
}
