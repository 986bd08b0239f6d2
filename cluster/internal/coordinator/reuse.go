package coordinator

import (
	"context"
	"errors"
	"slices"

	"wasmr/cluster/internal/wire"
	"wasmr/host/job"
	"wasmr/host/plan"
	"wasmr/host/task"
)

// Each node keeps the results of the tasks that it has run, and lists their keys when it registers. A
// task whose result is stored prefers a node that has it, and any other node copies it from there. Such
// an attempt is first sent with no input, so that nothing is uploaded or fetched for it.

var errNotStored = errors.New("the result is not stored")

// NearResult returns the nodes that have a task's result from an earlier job.
func (c *coordinator) NearResult(key plan.Digest) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.stored[key]), func(name string) bool { return c.nodes[name] == nil })
}

// noteStored takes in what a node has stored. The caller holds the mutex.
func (c *coordinator) noteStored(name string, keys []plan.Digest) {
	for _, key := range keys {
		if !slices.Contains(c.stored[key], name) {
			c.stored[key] = append(c.stored[key], name)
		}
	}
}

// reuseOrRun runs an attempt, unless an earlier job's result will do.
func (c *coordinator) reuseOrRun(ctx context.Context, work *job.Work, progress func(task.Progress)) (*task.Result, error) {
	key := work.Identity.Key()
	result, err := (*task.Result)(nil), errNotStored
	if holders := c.NearResult(key); len(holders) > 0 && work.Spec.Attempt == 0 {
		result, err = c.runOnNode(ctx, wire.RunRequest{Work: work, StoredOn: holders[:min(len(holders), maxHolders)]}, progress)
	}
	if errors.Is(err, errNotStored) {
		result, err = c.uploadAndRun(ctx, work, progress)
	}
	if err == nil && key != (plan.Digest{}) && (!work.Spec.Final || c.Submission.Reuse.Resume) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.resumable[work.Task] = true
	}
	return result, err
}
