package local

import (
	"context"
	"path/filepath"

	"wasmr/host/job"
	"wasmr/host/task"
	"wasmr/internal/storage"
)

// Presample ends the session's own use of the program. If the job starts by sampling this machine's
// files, it first does so here and returns the results: a sample reads a little of many splits,
// all of which would otherwise have to travel to one node. The plan must have all its splits.
func (s *Session) Presample(ctx context.Context) (finished []job.Finished) {
	defer s.loaded.stopWorkers()
	for _, work := range job.FirstSamples(s.Plan, "-client") {
		spec := work.Spec
		if !readsOnlyLocal(spec) {
			continue
		}
		spec.ScratchDir = filepath.Join(s.loaded.Dir(), work.Attempt)
		spec.OutputDir = spec.ScratchDir
		result, err := s.loaded.RunTask(ctx, spec, func(task.Progress) {})
		if err != nil {
			continue // it will fail on the cluster too, and be reported there
		}
		finished = append(finished, job.Finished{Task: work.Task, Attempt: work.Attempt, Basis: work.Basis, Result: result})
	}
	return finished
}

func readsOnlyLocal(spec *task.Spec) bool {
	for piece := range spec.Pieces {
		if piece.File.Place() != storage.Local {
			return false
		}
	}
	return true
}
