package local

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/host/plan"
	"wasmr/host/reuse"
	"wasmr/internal/build"
	"wasmr/internal/scratch"
)

// resumePoint is where a job that has no --reuse keeps its finished tasks, in case it does not
// succeed. It is a directory beside the job's scratch space, named after the job and its output.
type resumePoint struct {
	dir  string
	lock *os.File
}

// runRecord says which run left the tasks at a resume point.
type runRecord struct {
	Job     plan.Digest
	Slots   int       // which decided how splits were grouped into tasks
	Started time.Time // which its guests took for the time
}

const runRecordFile = "run"

// openStore returns the store in which the job keeps its tasks, or nil if it can have none, and
// makes the plan agree with what is there. Close the store with closeStore.
func (s *Session) openStore(spec Spec) (*reuse.Store, error) {
	if spec.Reuse != "" {
		s.Plan.TaskPerSplit = true
		return reuse.Open(spec.Reuse, spec.ReuseSize)
	}
	note := func(text string) {
		if spec.Resume {
			s.Plan.Notes = append(s.Plan.Notes, text)
		}
	}
	if s.Fingerprint == "" || s.Plan.Program.Traits.Native {
		note("a job that reads a pipe cannot be resumed, so it starts from the beginning")
		return nil, nil
	}
	dir, lock, err := s.loaded.scratch.Kept(fmt.Sprintf("%.12x", plan.DigestOf(s.Plan.Name, s.Plan.Output)))
	if err != nil {
		note("another run of this job holds its finished tasks, so it starts from the beginning")
		return nil, nil
	}
	s.resumePoint = &resumePoint{dir, lock}
	note(s.resumePoint.takeOver(s.Plan, s.Fingerprint, spec.Resume))
	store, err := reuse.OpenForResume(dir, spec.Resume, s.loaded.scratch)
	if err != nil {
		return nil, nil // a job needs no store to succeed
	}
	return store, nil
}

// takeOver continues the run that left the point, or clears the point for this one. It says which.
func (r *resumePoint) takeOver(p *plan.Plan, fingerprint string, resume bool) string {
	record := runRecord{Job: plan.DigestOf(build.ID(), fingerprint, p.Reducers, p.SplitSize, p.NoCombine), Slots: p.Slots, Started: p.Started}
	path := filepath.Join(r.dir, runRecordFile)
	var earlier runRecord
	data, err := os.ReadFile(path)
	found := err == nil && msgpack.Unmarshal(data, &earlier) == nil && earlier.Slots > 0 && !scratch.HasExpired(r.dir)
	if resume && found && earlier.Job == record.Job {
		p.Slots, p.Started = earlier.Slots, earlier.Started
		return "resumed an earlier run of this job"
	}
	entries, _ := os.ReadDir(r.dir)
	for _, entry := range entries {
		_ = os.RemoveAll(filepath.Join(r.dir, entry.Name())) // what stays cannot match a key wrongly
	}
	if data, err := msgpack.Marshal(record); err == nil {
		_ = os.WriteFile(path, data, 0o600) // without it, the next run starts from the beginning
	}
	if found {
		return "the plugin, its parameters, its inputs, its flags or wasmr itself have changed, so the job starts from the beginning"
	}
	return "no finished task of this job was found, so it starts from the beginning"
}

// closeStore returns how many tasks stay for --resume, which they do only if keep is set.
func (s *Session) closeStore(store *reuse.Store, keep bool) (kept int) {
	point := s.resumePoint
	if point != nil && store != nil && keep {
		kept = store.Kept()
	}
	s.loaded.scratch.Background(func() {
		if store != nil {
			store.Close()
		}
		if point == nil {
			return
		}
		if kept == 0 {
			_ = os.RemoveAll(point.dir) // or else a later job clears it
		} else {
			_ = os.Chtimes(point.dir, time.Time{}, time.Now()) // or else it ages from the job's start
		}
		_ = point.lock.Close()
	})
	return kept
}
