package taskhost

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"wasmr/cluster/internal/wire"
	"wasmr/host/plan"
	"wasmr/host/program"
	"wasmr/host/report"
)

// jobState is what a node has of one job.
type jobState struct {
	id, owner string
	dir       string
	ctx       context.Context // ends when the job is dropped
	stop      context.CancelCauseFunc
	users     sync.WaitGroup // requests and goroutines that use dir
	copies    *copies

	openResults sync.Once
	results     atomic.Pointer[results] // nil if the job has no store

	current termState // guarded by the host's mutex

	mu        sync.Mutex
	running   map[string]bool        // by attempt
	held      map[string]wire.Held   // by attempt
	keys      map[string]plan.Digest // of the attempts that are held
	runLists  []*runList
	transfers map[*transfer]bool
	verified  map[program.Part]bool
}

// termState is what a node keeps for the term that it obeys, and hands on to the next.
type termState struct {
	ctx  context.Context // ends with the term
	stop context.CancelCauseFunc

	resumable bool // the job is ending without success

	// A standby has these.
	submission *wire.Submission
	decided    *report.Report
	log        wire.Log
}

func newJobState(ctx context.Context, id, dir string) *jobState {
	j := &jobState{
		id: id, dir: dir, copies: newCopies(),
		running: map[string]bool{}, held: map[string]wire.Held{},
		keys: map[string]plan.Digest{}, transfers: map[*transfer]bool{}, verified: map[program.Part]bool{},
	}
	j.owner, _ = report.OwnerOf(id)
	j.ctx, j.stop = context.WithCancelCause(ctx)
	return j
}

func (j *jobState) release() { j.users.Done() }

// The directories of an attempt.
const (
	scratchDir = "scratch"
	inputDir   = "input"
	outputDir  = "output"
)

func checkAttempt(attempt string) error {
	if !filepath.IsLocal(attempt) || strings.Contains(attempt, "/") {
		return fmt.Errorf("%q cannot name an attempt", attempt)
	}
	return nil
}

// attemptDir names a directory of an attempt whose id has passed checkAttempt.
func (j *jobState) attemptDir(attempt, kind string) string {
	return filepath.Join(j.dir, attempt+"."+kind)
}

// removeLater deletes directories of an attempt. The caller is using the job.
func (j *jobState) removeLater(attempt string, kinds ...string) {
	for _, kind := range kinds {
		j.users.Go(func() { _ = os.RemoveAll(j.attemptDir(attempt, kind)) }) // the job's end tries again
	}
}

// discard frees the files of an attempt. Its result stays on record with no node, since a coordinator
// that takes over needs it to know that later attempts were built on it.
func (j *jobState) discard(attempt string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	held, ok := j.held[attempt]
	if !ok {
		return
	}
	held.Finished.Node = ""
	j.held[attempt] = held
	if store := j.results.Load(); store != nil {
		store.Release(j.keys[attempt])
	}
	j.removeLater(attempt, scratchDir, outputDir)
}
