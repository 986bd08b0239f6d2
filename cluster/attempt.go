package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
	"wasmr/host/commit"
	"wasmr/host/job"
	"wasmr/host/task"
)

// The directories of an attempt.
const (
	scratchDir = "scratch"
	inputDir   = "input"
	outputDir  = "output"
)

func (h *hosted) attemptDir(attempt, kind string) (string, error) {
	if !filepath.IsLocal(attempt) || strings.Contains(attempt, "/") {
		return "", fmt.Errorf("%q cannot name an attempt", attempt)
	}
	return filepath.Join(h.dir, attempt+"."+kind), nil
}

// removeLater deletes directories of an attempt. The caller is one of h.users.
func (h *hosted) removeLater(attempt string, kinds ...string) {
	for _, kind := range kinds {
		if dir, err := h.attemptDir(attempt, kind); err == nil {
			h.users.Go(func() { _ = os.RemoveAll(dir) }) // the job's end tries again
		}
	}
}

// run runs an attempt for as long as its coordinator stays connected and in charge.
func (n *Node) run(ctx context.Context, attempt wire.Attempt, x *peer.Exchange) error {
	h, err := n.use(attempt.Job)
	if err != nil {
		return err
	}
	defer h.users.Done()
	n.mu.Lock()
	term, termCtx := h.term, h.termCtx
	n.mu.Unlock()
	if term != attempt.Term || !h.begin(attempt.Work.Attempt) {
		return fmt.Errorf("node %s refuses attempt %s, which is stale", n.name, attempt.Work.Attempt)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(termCtx, cancel)()

	// A coordinator that does not read must not hold up the worker's supervisor.
	progress, last := make(chan task.Progress, 1), make(chan wire.Event, 1)
	h.users.Go(func() {
		result, err := n.attempt(ctx, h, attempt, func(p task.Progress) {
			select {
			case progress <- p:
			default:
			}
		})
		last <- n.conclude(ctx, h, attempt, result, err)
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

func (h *hosted) begin(attempt string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	_, held := h.held[attempt]
	if held || h.running[attempt] {
		return false
	}
	h.running[attempt] = true
	return true
}

func (n *Node) conclude(ctx context.Context, h *hosted, attempt wire.Attempt, result *task.Result, err error) wire.Event {
	work := attempt.Work
	h.removeLater(work.Attempt, inputDir)
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.running, work.Attempt)
	if err != nil {
		h.removeLater(work.Attempt, scratchDir, outputDir)
		if ctx.Err() == nil {
			n.metrics.attemptsFailed.Add(1)
			n.log.Warn("attempt failed", "job", h.id, "attempt", work.Attempt, "error", err)
		}
		return wire.Event{Failure: job.IOFailure(err)}
	}
	n.metrics.attemptsSucceeded.Add(1)
	for i := range result.Runs {
		result.Runs[i].Node = n.name
	}
	if result.Records != nil {
		result.Records.Node = n.name
	}
	if result.Records == nil && len(result.Runs) == 0 {
		h.removeLater(work.Attempt, scratchDir)
	}
	_, delivers := work.Delivers(result)
	h.held[work.Attempt] = wire.Held{
		Finished: job.Finished{Task: work.Task, Attempt: work.Attempt, Node: n.name, Basis: work.Basis, Result: result},
		ToClient: delivers && attempt.Output == "",
	}
	return wire.Event{Result: result}
}

func (n *Node) attempt(ctx context.Context, h *hosted, attempt wire.Attempt, progress func(task.Progress)) (_ *task.Result, err error) {
	work, spec := attempt.Work, attempt.Work.Spec
	if spec.ScratchDir, err = h.attemptDir(work.Attempt, scratchDir); err != nil {
		return nil, err
	}
	spec.OutputDir, _ = h.attemptDir(work.Attempt, outputDir)
	var store commit.Committer
	if attempt.Output != "" {
		if store, err = commit.Join(ctx, attempt.Output, commit.Options{Job: h.id, ScratchDir: spec.OutputDir}); err != nil {
			return nil, err
		}
		defer h.removeLater(work.Attempt, outputDir)
		spec.OutputDir = store.AttemptDir(work.Attempt)
	}
	if err := n.localFiles(ctx, h, work.Attempt, spec); err != nil {
		return nil, err
	}
	originals, err := n.localSegments(ctx, h, spec)
	if err == nil {
		err = n.slots.acquire(ctx, h.id)
	}
	if err != nil {
		return nil, err
	}
	result, err := n.pool.Run(ctx, spec, progress)
	n.slots.release(h.id)
	if failure, ok := errors.AsType[*task.Failure](err); ok && failure.Segment != nil {
		if original, copied := originals[*failure.Segment]; copied {
			h.dropCopy(original)
			failure.Segment = &original
		}
	}
	if err == nil && store != nil && len(result.Files) > 0 {
		files, _ := work.Delivers(result)
		err = store.Accept(ctx, files)
	}
	return result, err
}

// sendFiles hands an attempt's files to the client, once.
func (n *Node) sendFiles(_ context.Context, files wire.Files, x *peer.Exchange) error {
	h, err := n.use(files.Job)
	if err != nil {
		return err
	}
	defer h.users.Done()
	h.mu.Lock()
	held, ok := h.held[files.Attempt]
	h.mu.Unlock()
	if !ok {
		return fmt.Errorf("node %s does not hold attempt %s", n.name, files.Attempt)
	}
	defer h.removeLater(files.Attempt, outputDir)
	dir, _ := h.attemptDir(files.Attempt, outputDir)
	for _, f := range held.Finished.Result.Files {
		if err := sendRange(x, filepath.Join(dir, f.Name), 0, f.Size); err != nil {
			return err
		}
	}
	return nil
}
