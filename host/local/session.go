package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"wasmr/abi"
	"wasmr/host/commit"
	"wasmr/host/input"
	"wasmr/host/plan"
	"wasmr/host/program"
	"wasmr/host/report"
	"wasmr/host/task"
	"wasmr/host/worker"
	"wasmr/internal/storage"
)

// Options adapts a Session to a job that will run elsewhere.
type Options struct {
	// Nodes plans an input whose paths start with storage.NodeScheme. It is set for every job on a cluster.
	Nodes func(ctx context.Context, in abi.Input, paths []string, opts input.PlanOptions) (plan.Input, error)
}

// Session is a job that has been planned, and holds the claim on its output. Open does all that
// must come first, so its methods may be called in any order, and Close last.
type Session struct {
	Plan      *plan.Plan // it lacks only the splits that Cut gives
	Committer commit.Committer
	// Fingerprint is the same for two runs of a job on the same input, and empty if it reads a pipe.
	Fingerprint string

	loaded      *Loaded
	inputs      []listedInput
	sides       []task.Side // as they were found, before any was copied
	replayDir   string
	notes       []string // from the commit
	resumePoint *resumePoint
	warnings    []string // of the input
	handedOver  bool
}

// Open readies a job. Its error is a *usage.Error if the job was refused before any input was read.
func Open(ctx context.Context, spec Spec, options Options) (_ *Session, err error) {
	if options.Nodes != nil && spec.Program.Traits.Native {
		return nil, refusal(ctx, program.ErrNative)
	}
	if spec.Output != "" && !storage.IsRemote(spec.Output) {
		if spec.Output, err = filepath.Abs(spec.Output); err != nil {
			return nil, refusal(ctx, err)
		}
	}
	listing, stopListing := context.WithCancel(ctx)
	defer stopListing()
	list, listedBytes := listAhead(listing, spec.ListAhead)
	warm := func(pool *worker.Pool) {
		if options.Nodes == nil {
			warmWorkers(pool, &spec.Tuning, listedBytes())
		}
	}
	loaded, err := load(ctx, spec, loading{cachedManifest: true, meanwhile: warm})
	if err != nil {
		return nil, err
	}
	s := &Session{loaded: loaded, replayDir: spec.ReplayDir}
	if err := s.open(ctx, spec, options, list); err != nil {
		s.Close()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return s, nil
}

// open first does all that can refuse the job, and only then reads pipes, which can be read once.
func (s *Session) open(ctx context.Context, spec Spec, options Options, list lister) error {
	bound, err := spec.Bind(s.loaded.Manifest)
	if err != nil {
		return refusal(ctx, err)
	}
	listing, err := s.loaded.bind(ctx, bound)
	if err == nil {
		s.sides = slices.Clone(listing.Files)
		err = s.listInputs(ctx, spec, options, bound, listing, list)
	}
	if err == nil {
		s.Plan, err = s.loaded.plan(listing)
	}
	if err == nil {
		s.Fingerprint = s.fingerprint()
		err = s.claimOutput(ctx, spec)
	}
	if err != nil {
		return refusal(ctx, err)
	}

	if err := s.loaded.fetchSides(ctx, listing.Files); err != nil {
		return err
	}
	if err := s.measureInputs(ctx, spec, listing.Inputs); err != nil {
		return err
	}
	if bound.StdinByDefault && spec.Output != "" && spec.Overwrite && s.readsNothing() {
		return refusal(ctx, fmt.Errorf("no input was named and stdin is empty, so %s is left as it is; to replace it with nothing, name stdin as -", spec.Output))
	}
	// Sizes settle the order of joins, and those of pipes are known only now.
	if s.Plan, err = s.loaded.plan(listing); err != nil {
		return err
	}
	if err := s.Committer.SetSpec(ctx, s.Plan.Parts); err != nil {
		return refusal(ctx, err)
	}
	s.Plan.Warnings = s.warnings
	s.Plan.Parts.Durable = s.Committer.Durable() && options.Nodes == nil
	return nil
}

func (s *Session) claimOutput(ctx context.Context, spec Spec) (err error) {
	read := []string{spec.Source}
	for _, in := range s.inputs {
		for _, f := range in.files {
			read = append(read, f.Path)
		}
	}
	for _, side := range s.sides {
		read = append(read, side.File.Path)
	}
	s.Committer, err = commit.Begin(ctx, spec.Output, commit.Options{
		Job:         s.Plan.ID,
		Overwrite:   spec.Overwrite,
		Grow:        spec.Grow,
		Fingerprint: s.Fingerprint,
		Inputs:      slices.DeleteFunc(read, func(path string) bool { return path == "" }),
		Spec:        s.Plan.Parts,
		Stdout:      spec.Stdout,
		ScratchDir:  s.loaded.Dir(),
		Notify:      func(note string) { s.notes = append(s.notes, note) },
		Background:  s.loaded.scratch.Background,
		StopWithin:  cleanUpWithin,
	})
	return err
}

// Commit publishes the winners, unless a side file has changed under them.
func (s *Session) Commit(ctx context.Context, winners []commit.Attempt) error {
	for _, side := range s.sides {
		if side.File.Place() != storage.Local {
			continue // tasks read a copy
		}
		now, err := storage.Stat(ctx, side.File.Path)
		if err != nil || now != side.File {
			return errors.Join(fmt.Errorf("the side file %s %w", side.File.Path, storage.ErrChanged), err)
		}
	}
	// What the tasks used is given back while the disk is busy with the commit.
	s.loaded.scratch.Remove(s.spoolDir())
	s.loaded.stopWorkers()
	return s.Committer.Commit(ctx, winners)
}

// Conclude completes the report of the job: it adds what the commit had to say, and moves what a
// replay of its failure needs out of the scratch directory.
func (s *Session) Conclude(rep *report.Report) {
	rep.Warnings = append(rep.Warnings, s.notes...)
	if f := rep.Failure; f != nil && f.Replay != nil && s.keepReplay(f.Replay) != nil {
		f.Replay = nil
	}
}

// HandOver says that the claim on a remote output is now a cluster's to commit or give up.
func (s *Session) HandOver() { s.handedOver = true }

// Close removes all that the job has left. What cannot be removed is left for the next run to clear.
func (s *Session) Close() {
	switch {
	case s.Committer == nil:
	case s.handedOver:
		_ = s.Committer.Suspend()
	default:
		s.loaded.scratch.Background(func() { _ = s.Committer.Abort() })
	}
	s.loaded.Close()
}
