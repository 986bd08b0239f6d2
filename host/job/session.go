package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"wasmr/abi"
	"wasmr/host/commit"
	"wasmr/host/input"
	"wasmr/host/program"
	"wasmr/host/report"
	"wasmr/host/task"
	"wasmr/host/worker"
	"wasmr/internal/scratch"
	"wasmr/internal/storage"
	"wasmr/internal/usage"
)

// Options adapts a Session to a job that will run elsewhere.
type Options struct {
	// Nodes plans an input whose paths start with storage.NodeScheme. It is set for every job on a cluster.
	Nodes func(ctx context.Context, in abi.Input, paths []string, opts input.PlanOptions) (Input, error)
}

// Session is the submitter's side of a job: it checks the request, claims the output and cuts the
// input, and holds the scratch space that these need.
type Session struct {
	Plan      *Plan
	Committer commit.Committer

	spec    Spec
	options Options
	scratch *scratch.Dir
	pool    *worker.Pool
	inputs  []listing
	sides   []sideFile

	journal     *journal
	resumed     string // the scratch directory of the run that this one continues
	resumedLock *os.File
	committed   bool
	handedOver  bool
}

func newSession(spec Spec, options Options) (_ *Session, err error) {
	plan := &Plan{
		ID: cmp.Or(spec.ID, report.NewID("")), Name: cmp.Or(spec.Name, filepath.Base(spec.Module)), Started: time.Now(),
		Output: spec.Output, Program: spec.Program, Tuning: spec.Tuning,
	}
	s := &Session{Plan: plan, spec: spec, options: options, journal: &journal{}}
	if err = checkTuning(&plan.Tuning); err == nil && spec.Manifest == nil {
		plan.Program, err = program.OpenPlugin(spec.Module)
	}
	if err == nil && options.Nodes != nil && plan.Program.Traits.Native {
		err = program.ErrNative
	}
	if err == nil && plan.Output != "" && !storage.IsRemote(plan.Output) {
		plan.Output, err = filepath.Abs(plan.Output)
	}
	if err == nil {
		s.scratch, err = scratch.Open(spec.Scratch)
	}
	if err != nil {
		return nil, &usage.Error{Err: err}
	}
	s.pool, err = worker.NewPool(worker.Config{Slots: spec.Slots, Memory: spec.Memory, CacheDir: spec.CacheDir, ScratchDir: s.scratch.Path, Submitter: spec.Submitter})
	if err != nil {
		s.Close()
		return nil, &usage.Error{Err: err}
	}
	plan.Slots, plan.Memory = s.pool.Slots(), s.pool.Memory()
	return s, nil
}

// Open checks a job, and returns a *usage.Error if it cannot start. The plan lacks only its splits.
func Open(ctx context.Context, spec Spec, options Options) (*Session, error) {
	return open(ctx, spec, options, (*Session).check)
}

func open(ctx context.Context, spec Spec, options Options, check func(*Session, context.Context) error) (*Session, error) {
	s, err := newSession(spec, options)
	if err != nil {
		return nil, err
	}
	if err := check(s, ctx); err != nil {
		s.Close()
		return nil, refusal(ctx, err)
	}
	return s, nil
}

func (s *Session) check(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	list := listAhead(ctx, s.spec.Inputs)
	if err := s.bindPlugin(ctx); err != nil {
		return err
	}
	if err := s.listInputs(ctx, list); err != nil {
		return err
	}
	if err := s.sweep(s.spec.Resume); err != nil {
		return err
	}
	return s.claimOutput(ctx)
}

// bindPlugin gives the plugin its parameters, flags and side files.
func (s *Session) bindPlugin(ctx context.Context) (err error) {
	if err := s.describe(ctx); err != nil {
		return err
	}
	if err := checkRequired(s.Plan.Manifest.Params, s.Plan.Params); err != nil {
		return err
	}
	if err := s.layStages(); err != nil {
		return err
	}
	if err := s.applyReadingFlags(); err != nil {
		return err
	}
	s.sides, err = bindFiles(ctx, s.Plan.Manifest.Files, s.spec.Files)
	return err
}

func (s *Session) claimOutput(ctx context.Context) (err error) {
	read := []string{s.Plan.Program.Module.File.Path}
	for _, in := range s.inputs {
		for _, f := range in.Files {
			read = append(read, f.Path)
		}
	}
	for _, side := range s.sides {
		read = append(read, side.File.Path)
	}
	s.Committer, err = commit.Begin(ctx, s.spec.Output, commit.Options{
		Job: s.Plan.ID, Overwrite: s.spec.Overwrite, Inputs: read, Spec: s.Plan.Parts,
		Keep: s.journal.withFiles(), Stdout: s.spec.Stdout, ScratchDir: s.scratch.Path,
	})
	if err == nil {
		s.Plan.Parts.Durable = s.Committer.Durable() && s.options.Nodes == nil
	}
	return err
}

// Load reads what can be read only once or only from afar: pipes, and remote side files.
func (s *Session) Load(ctx context.Context) error {
	for i, side := range s.sides {
		file := side.File
		if storage.IsRemote(file.Path) {
			var err error
			if file, err = storage.Fetch(ctx, file, nil, filepath.Join(s.scratch.Path, fmt.Sprint("side-", i))); err != nil {
				return fmt.Errorf("side file %s: %w", side.Name, err)
			}
		}
		s.Plan.Files = append(s.Plan.Files, task.Side{Name: side.Name, File: file})
	}
	return s.loadInputs(ctx)
}

// Commit publishes the winners, unless a side file has changed under them.
func (s *Session) Commit(ctx context.Context, winners []commit.Attempt) error {
	for _, side := range s.sides {
		if storage.IsRemote(side.File.Path) {
			continue // tasks read a copy
		}
		if now, err := storage.Stat(ctx, side.File.Path); err != nil || now != side.File {
			return errors.Join(fmt.Errorf("the side file %s %w", side.File.Path, storage.ErrChanged), err)
		}
	}
	// What the tasks used is given back while the disk is busy with the commit.
	s.scratch.Remove(s.spoolDir())
	if pool := s.pool; pool != nil {
		s.pool = nil
		s.scratch.Background(pool.Close)
	}
	err := s.Committer.Commit(ctx, winners)
	s.committed = err == nil
	return err
}

// HandOver says that the claim on a remote output is now a cluster's to commit or give up.
func (s *Session) HandOver() { s.handedOver = true }

func (s *Session) closePool() {
	if s.pool != nil {
		s.pool.Close()
		s.pool = nil
	}
}

// Close removes all that the job has left, except the stages that a later run could resume from.
// What cannot be removed is left for the next run to clear.
func (s *Session) Close() {
	if s.committed {
		s.journal = &journal{}
	}
	if s.Committer != nil && (s.handedOver || len(s.journal.withFiles()) > 0) {
		_ = s.Committer.Suspend()
	} else if s.Committer != nil {
		s.scratch.Background(func() { _ = s.Committer.Abort() })
	}
	s.closePool()
	keep := s.journal.entries()
	if s.resumed != "" {
		s.scratch.Release(s.resumed, s.resumedLock, keep)
		keep = nil
	}
	s.scratch.Release(s.scratch.Path, s.scratch.Lock, keep)
}
