package coordinator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/term"
	"wasmr/cluster/internal/wire"
	"wasmr/host/job"
	"wasmr/host/report"
	"wasmr/host/report/counter"
	"wasmr/host/task"
)

// Run puts an attempt's blobs on its node, runs it there, and has its files delivered.
func (c *coordinator) Run(ctx context.Context, work *job.Work, progress func(task.Progress)) (*task.Result, error) {
	logged := report.Attempt{
		ID: work.Attempt, Task: work.Task, Node: work.Node, Epoch: c.Term.Epoch, InputBytes: work.Bytes,
		Stage: c.Submission.Plan.Manifest.Stages[work.Spec.Stage].Name, Round: work.Spec.Round, Kind: work.Spec.Kind,
		State: report.Running, Started: time.Now(),
	}
	c.log.add(logged)
	result, err := c.reuseOrRun(ctx, work, progress)
	if err == nil {
		logged.Records = result.Counters.Get(counter.MapInputRecords) + result.Counters.Get(counter.ReduceInputRecords)
		err = c.deliver(ctx, work, result)
	}
	c.log.addEnd(logged, err)
	if _, failed := errors.AsType[*task.Failure](err); err == nil || failed {
		return result, err
	}
	// If the node has died, its lease is about to say so, and the attempt is not to blame.
	if !wire.Sleep(ctx, term.MaxMisses*term.Tick) {
		return nil, job.ErrNodeLost
	}
	return nil, fmt.Errorf("node %s: %w", work.Node, err)
}

// uploadAndRun starts an attempt as soon as its node has the program and the side files. Input that
// must come from the client is mapped while it arrives.
func (c *coordinator) uploadAndRun(ctx context.Context, work *job.Work, progress func(task.Progress)) (*task.Result, error) {
	shared, input := c.blobsOf(work)
	missing, err := c.fetchOnNode(ctx, work.Node, append(shared, input...))
	if err != nil {
		return nil, err
	}
	var arriving []wire.Blob
	for _, b := range missing {
		if b.Attempt != "" {
			arriving = append(arriving, b)
		} else if err := c.upload(ctx, work.Node, b); err != nil {
			return nil, err
		}
	}
	if len(arriving) == 0 {
		return c.runOnNode(ctx, wire.RunRequest{Work: work}, progress)
	}
	// An attempt holds a slot while it waits for input, so it starts only when it is its turn.
	select {
	case c.turns <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	var result *task.Result
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer func() { <-c.turns }()
		return c.uploadInOrder(ctx, work.Node, arriving)
	})
	group.Go(func() (err error) {
		result, err = c.runOnNode(ctx, wire.RunRequest{Work: work, Arriving: arriving}, progress)
		return err
	})
	err = group.Wait()
	return result, err
}

// runOnNode completes a request with what all attempts have in common, and sends it.
func (c *coordinator) runOnNode(ctx context.Context, request wire.RunRequest, progress func(task.Progress)) (*task.Result, error) {
	work := *request.Work
	request.Job, request.Term, request.User, request.Work = c.id, c.Term, c.Submission.User, &work
	if len(work.Runs) > 0 {
		number, release := c.runLists.hold(work.Runs)
		defer release()
		request.RunList, work.Runs = number, nil
	}
	if c.Submission.Shared() {
		request.Output = c.Submission.Plan.Output
	}
	events, err := wire.Run.Open(ctx, c.service.RPC, work.Node, request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = events.Close() }()
	for {
		var event wire.Event
		err := peer.ReadMessage(events, peer.MaxMessage, &event)
		switch {
		case err != nil:
			return nil, err
		case event.NotStored:
			return nil, errNotStored
		case event.Failure != nil:
			return nil, event.Failure
		case event.Result != nil:
			_, _ = events.Read(make([]byte, 1)) // reaching the end frees the connection for reuse
			return event.Result, nil
		case event.Progress != nil:
			progress(*event.Progress)
		}
	}
}

// deliver has the client fetch an attempt's files, if the output is the client's.
func (c *coordinator) deliver(ctx context.Context, work *job.Work, result *task.Result) error {
	if _, delivers := work.Delivers(result); !delivers || c.Submission.Shared() {
		return nil
	}
	// The request may still be on its way when the driver changes the result.
	sent := *result
	sent.Log, sent.Counters = "", counter.Set{}
	sent.Counters.Merge(result.Counters)
	finished := job.Finished{Task: work.Task, Attempt: work.Attempt, Basis: work.Basis, Result: &sent}
	return c.requests.send(ctx, wire.ClientRequest{Node: work.Node, Collect: &finished, Order: work.Order})
}
