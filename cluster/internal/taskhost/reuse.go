package taskhost

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
	"wasmr/host/plan"
	"wasmr/host/reuse"
	"wasmr/host/task"
	"wasmr/internal/scratch"
)

// A node keeps the results of tasks in two kinds of store, both under Config.ResultsDir. A job states
// the keys of its own results, so no store is shared between users.
//
//	reuse/OWNER    all the jobs of one user that ask for reuse
//	resume/POINT   one job that did not succeed
//
// A job that does not ask for reuse has a store among its own files, which costs only links. If the job
// does not succeed, that is moved to resume/POINT, from where a later run of the same job may take it.

// maxResumePoints is for how many jobs that did not succeed a node keeps results.
const maxResumePoints = 4

// results is a job's store.
type results struct {
	*reuse.Store
	dir   string // if it is among the job's own files
	point string // where it is then kept
}

// openResults gives a job its store, the first time. A job needs none to succeed, so a fault is only logged.
func (h *Host) openResults(j *jobState, wanted wire.Reuse) {
	j.openResults.Do(func() {
		r, err := h.newResults(j, wanted)
		if err != nil {
			h.config.Log.Warn("cannot keep the results of tasks", "job", j.id, "error", err)
		} else if r != nil {
			j.results.Store(r)
		}
	})
}

func (h *Host) newResults(j *jobState, wanted wire.Reuse) (r *results, err error) {
	if wanted.Keep {
		store, err := reuse.Open(filepath.Join(h.config.ResultsDir, "reuse", "of-"+j.owner), h.config.ReuseQuota)
		return &results{Store: store}, err
	}
	if wanted.Point == "" {
		return nil, nil
	}
	name := fmt.Sprintf("%x", plan.DigestOf(j.owner, wanted.Point))
	r = &results{dir: filepath.Join(j.dir, "results"), point: filepath.Join(h.resumeDir(), name)}
	if wanted.Resume {
		_ = os.Rename(r.point, r.dir) // this node may have nothing of the earlier run
	}
	r.Store, err = reuse.OpenForResume(r.dir, wanted.Resume, nil)
	return r, err
}

func (h *Host) resumeDir() string { return filepath.Join(h.config.ResultsDir, "resume") }

// closeResults ends a job's use of its store, once nothing else uses the job.
func (h *Host) closeResults(j *jobState, resumable bool) {
	defer h.pruneResumePoints()
	r := j.results.Load()
	if r == nil {
		return
	}
	r.Close()
	if r.point == "" {
		return
	}
	// Whatever fails here costs a later run only time.
	_ = os.RemoveAll(r.point)
	if resumable && len(r.Keys()) > 0 {
		_ = os.MkdirAll(h.resumeDir(), 0o700)
		_ = os.Chtimes(r.dir, time.Time{}, time.Now())
		_ = os.Rename(r.dir, r.point)
	}
}

func (h *Host) pruneResumePoints() {
	entries, _ := os.ReadDir(h.resumeDir()) // there may be none
	var points []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			points = append(points, info)
		}
	}
	slices.SortFunc(points, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for i, point := range points {
		if i >= maxResumePoints || time.Since(point.ModTime()) > scratch.KeepFor {
			_ = os.RemoveAll(filepath.Join(h.resumeDir(), point.Name())) // or else the next time
		}
	}
}

// errNotStored ends an attempt that was sent with no input, and would need it.
var errNotStored = errors.New("the result is not stored")

// reuseOrRun returns an attempt's stored result, or else calls run and stores what that gives.
func (h *Host) reuseOrRun(ctx context.Context, j *jobState, request wire.RunRequest, run func() (*task.Result, error)) (*task.Result, error) {
	if len(request.StoredOn) > 0 {
		run = func() (*task.Result, error) { return nil, errNotStored }
	}
	store := j.results.Load()
	if store == nil {
		return run()
	}
	key := request.Work.Identity.Key()
	for _, holder := range request.StoredOn {
		if store.Has(key) {
			break
		}
		_ = j.transferFrom(ctx, holder, func(ctx context.Context) error { // if it fails, the task is run
			wanted := wire.ResultRequest{Job: j.id, Key: key}
			return wire.GetResult.Download(ctx, h.config.RPC, holder, wanted, func(r io.Reader) error { return store.Import(key, r) })
		})
	}
	return store.Run(&request.Work.Identity, request.Work.Spec, run)
}

func (h *Host) sendResult(_ context.Context, request wire.ResultRequest, x *peer.Exchange) error {
	j, err := h.use(request.Job)
	if err != nil {
		return err
	}
	defer j.release()
	store := j.results.Load()
	if store == nil || !store.Has(request.Key) {
		return errNotStored
	}
	return store.Export(request.Key, x)
}
