package cluster

import (
	"context"
	"errors"
	"fmt"

	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
	"wasmr/host/job"
	"wasmr/host/report/counter"
	"wasmr/host/task"
)

// Run puts an attempt's blobs on its node, runs it there, and has its files delivered.
func (c *coordinator) Run(ctx context.Context, work *job.Work, progress func(task.Progress)) (*task.Result, error) {
	result, err := c.runOnNode(ctx, work, progress)
	if _, failed := errors.AsType[*task.Failure](err); err == nil || failed {
		return result, err
	}
	// If the node has died, its lease is about to say so, and the attempt is not to blame.
	if !wire.Sleep(ctx, wire.Misses*beat) {
		return nil, job.ErrNodeLost
	}
	return nil, fmt.Errorf("node %s: %w", work.Node, err)
}

func (c *coordinator) runOnNode(ctx context.Context, work *job.Work, progress func(task.Progress)) (*task.Result, error) {
	if err := c.provide(ctx, work.Node, work.Attempt, blobsOf(work.Spec)); err != nil {
		return nil, err
	}
	attempt := wire.Attempt{Job: c.id, Term: c.term, Work: work}
	if c.submission.Shared() {
		attempt.Output = c.submission.Plan.Output
	}
	events, err := wire.Run.Open(ctx, c.node.rpc, work.Node, attempt)
	if err != nil {
		return nil, err
	}
	defer func() { _ = events.Close() }()
	for {
		var event wire.Event
		switch err := peer.ReadMessage(events, peer.MaxMessage, &event); {
		case err != nil:
			return nil, err
		case event.Failure != nil:
			return nil, event.Failure
		case event.Result != nil:
			_, _ = events.Read(make([]byte, 1)) // reaching the end frees the connection for reuse
			return event.Result, c.deliver(ctx, work, event.Result)
		case event.Progress != nil:
			progress(*event.Progress)
		}
	}
}

func (c *coordinator) deliver(ctx context.Context, work *job.Work, result *task.Result) error {
	if _, delivers := work.Delivers(result); !delivers || c.submission.Shared() {
		return nil
	}
	// The errand may still be on its way when the driver changes the result.
	sent := *result
	sent.Log, sent.Counters = "", counter.Set{}
	sent.Counters.Merge(result.Counters)
	finished := job.Finished{Task: work.Task, Attempt: work.Attempt, Basis: work.Basis, Result: &sent}
	return c.errands.send(ctx, wire.Errand{Node: work.Node, Collect: &finished, Order: work.Order})
}

// Discard frees an attempt's scratch files.
func (c *coordinator) Discard(node, attempt string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hint(node, func(h *wire.Hints) { h.Discard = append(h.Discard, attempt) })
}
