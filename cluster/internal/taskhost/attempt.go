package taskhost

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
	"wasmr/host/commit"
	"wasmr/host/job"
	"wasmr/host/task"
	"wasmr/internal/contain"
)

// run runs an attempt for as long as its coordinator stays connected and in charge.
func (h *Host) run(ctx context.Context, request wire.RunRequest, x *peer.Exchange) error {
	j, err := h.use(request.Job)
	if err != nil {
		return err
	}
	defer j.release()
	termCtx, err := h.admit(j, request)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(termCtx, cancel)()

	// A coordinator that does not read must not hold up the worker's supervisor.
	progress := make(chan task.Progress, 1)
	offerProgress := func(p task.Progress) {
		select {
		case progress <- p:
		default:
		}
	}
	last := make(chan wire.Event, 1)
	j.users.Go(func() {
		var result *task.Result
		err := contain.Panic(func() (err error) {
			result, err = h.attempt(ctx, j, request, offerProgress)
			return err
		})
		last <- h.conclude(ctx, j, request, result, err)
	})
	for {
		select {
		case p := <-progress:
			if err := x.Send(wire.Event{Progress: &p}); err != nil {
				return err
			}
		case event := <-last:
			if err := ctx.Err(); err != nil {
				return err
			}
			return x.Send(event)
		}
	}
}

// admit notes that an attempt has begun, unless it is of another term or has begun before. It returns
// a context that ends with the term.
func (h *Host) admit(j *jobState, request wire.RunRequest) (context.Context, error) {
	attempt := request.Work.Attempt
	if err := checkAttempt(attempt); err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	j.mu.Lock()
	defer j.mu.Unlock()
	_, finished := j.held[attempt]
	if finished || j.running[attempt] || !h.table.Obeys(j.id, request.Term) {
		return nil, fmt.Errorf("node %s refuses attempt %s, which is stale", h.name, attempt)
	}
	j.running[attempt] = true
	return j.current.ctx, nil
}

// attempt runs an attempt or reuses its result, and uploads its files if they go to a store.
func (h *Host) attempt(ctx context.Context, j *jobState, request wire.RunRequest, progress func(task.Progress)) (*task.Result, error) {
	work, spec := request.Work, request.Work.Spec
	spec.ScratchDir = j.attemptDir(work.Attempt, scratchDir)
	spec.OutputDir = j.attemptDir(work.Attempt, outputDir)
	var store commit.Committer
	if request.Output != "" {
		var err error
		store, err = commit.Join(ctx, request.Output, commit.Options{Job: j.id, ScratchDir: spec.OutputDir})
		if err != nil {
			return nil, err
		}
		spec.OutputDir = store.AttemptDir(work.Attempt)
	}
	result, err := h.reuseOrRun(ctx, j, request, func() (*task.Result, error) { return h.fetchAndRun(ctx, j, request, progress) })
	if err != nil || store == nil {
		return result, err
	}
	defer j.removeLater(work.Attempt, outputDir)
	if len(result.Files) == 0 {
		return result, nil
	}
	files, _ := work.Delivers(result)
	return result, store.Accept(ctx, files)
}

// fetchAndRun brings an attempt's input here, and runs it.
func (h *Host) fetchAndRun(ctx context.Context, j *jobState, request wire.RunRequest, progress func(task.Progress)) (_ *task.Result, err error) {
	work, spec := request.Work, request.Work.Spec
	if request.RunList > 0 {
		work.Runs, err = h.runsOf(ctx, j, request)
		if err != nil {
			return nil, err
		}
		work.AddSegments()
	}
	if err := h.localFiles(ctx, j, request); err != nil {
		return nil, err
	}
	reading := j.copies.startReading(spec)
	defer reading.finish()
	if err := h.localSegments(ctx, j, spec, reading); err != nil {
		return nil, err
	}
	result, err := h.runInSlot(ctx, j, spec, progress)
	if failure, ok := errors.AsType[*task.Failure](err); ok {
		reading.blame(failure)
		if failure.Cause == task.OutOfMemory {
			failure.Message += fmt.Sprintf(" (on a cluster that is the --memory of 'wasmr node': %s has %d MiB for %d slots)",
				h.name, h.config.Workers.Memory()>>20, h.config.Workers.Slots())
		}
	}
	return result, err
}

func (h *Host) runInSlot(ctx context.Context, j *jobState, spec *task.Spec, progress func(task.Progress)) (*task.Result, error) {
	holder := slotHolder{owner: j.owner, job: j.id}
	asked := time.Now()
	if err := h.slots.acquire(ctx, holder); err != nil {
		return nil, err
	}
	defer h.slots.release(holder)
	started := time.Now()
	h.config.Metrics.SlotWaitSeconds.Observe(started.Sub(asked).Seconds())
	result, err := h.config.Workers.Run(ctx, spec, progress)
	h.config.Metrics.AttemptSeconds.Observe(time.Since(started).Seconds())
	return result, err
}

// conclude frees what an attempt no longer needs, keeps its result, and returns its last event.
func (h *Host) conclude(ctx context.Context, j *jobState, request wire.RunRequest, result *task.Result, err error) wire.Event {
	work := request.Work
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.running, work.Attempt)
	if errors.Is(err, errNotStored) { // the same attempt will come again, with its input
		return wire.Event{NotStored: true}
	}
	j.removeLater(work.Attempt, inputDir)
	if err != nil {
		j.removeLater(work.Attempt, scratchDir, outputDir)
		if ctx.Err() == nil {
			h.config.Metrics.AttemptsFailed.Inc()
			h.config.Log.Warn("attempt failed", "job", j.id, "attempt", work.Attempt, "error", err)
		}
		return wire.Event{Failure: job.IOFailure(err)}
	}
	h.config.Metrics.AttemptsSucceeded.Inc()
	for run := range result.ScratchFiles {
		run.Node = h.name
	}
	if result.Records == nil && len(result.Runs) == 0 {
		j.removeLater(work.Attempt, scratchDir)
	}
	_, delivers := work.Delivers(result)
	j.keys[work.Attempt] = work.Identity.Key()
	j.held[work.Attempt] = wire.Held{
		Finished: job.Finished{Task: work.Task, Attempt: work.Attempt, Node: h.name, Basis: work.Basis, Result: forSuccessor(result)},
		ToClient: delivers && request.Output == "",
	}
	return wire.Event{Result: result}
}

// manyPartitions is from how many a held result lacks the size of each. A coordinator that takes over
// gets the results of all maps at once, and could not hold a number for each pair of map and partition.
const manyPartitions = 1000

func forSuccessor(result *task.Result) *task.Result {
	kept := *result
	kept.Runs = slices.Clone(result.Runs)
	for i := range kept.Runs {
		if kept.Runs[i].Segments >= manyPartitions {
			kept.Runs[i].DropIndex()
		}
	}
	return &kept
}

// sendFiles hands an attempt's files to the client, once.
func (h *Host) sendFiles(_ context.Context, request wire.FilesRequest, x *peer.Exchange) error {
	j, err := h.use(request.Job)
	if err != nil {
		return err
	}
	defer j.release()
	j.mu.Lock()
	held, ok := j.held[request.Attempt]
	j.mu.Unlock()
	if !ok {
		return fmt.Errorf("node %s does not hold attempt %s", h.name, request.Attempt)
	}
	defer j.removeLater(request.Attempt, outputDir)
	dir := j.attemptDir(request.Attempt, outputDir)
	for _, f := range held.Finished.Result.Files {
		if err := sendRange(x, filepath.Join(dir, f.Staged()), 0, f.Size); err != nil {
			return err
		}
	}
	return nil
}

func (h *Host) hint(_ context.Context, hints wire.Hints) (wire.None, error) {
	j, err := h.use(hints.Job)
	if err != nil {
		return wire.None{}, err
	}
	defer j.release()
	h.fetchSegments(j, hints.Prefetch)
	for _, attempt := range hints.Discard {
		j.discard(attempt)
	}
	return wire.None{}, nil
}
