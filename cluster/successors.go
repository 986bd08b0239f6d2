package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"wasmr/cluster/wire"
)

// keepers is how many other nodes get a job's report, and can take over a job that outlives its client.
const keepers = 2

// briefIfNeeded makes a node a successor if a place is free, and reports whether it is one now. A job
// that writes to its client needs none, since the client has the plan and picks the next coordinator.
func (c *coordinator) briefIfNeeded(ctx context.Context, l *link) bool {
	if !c.submission.Shared() || l.name == c.node.name || l.draining() {
		return false
	}
	c.briefing.Lock()
	defer c.briefing.Unlock()
	taken := map[int]bool{}
	c.mu.Lock()
	for _, other := range c.links {
		taken[other.rank] = true
	}
	c.mu.Unlock()
	for rank := 1; rank <= keepers; rank++ {
		if taken[rank] {
			continue
		}
		if _, err := wire.Brief.Call(ctx, c.node.rpc, l.name, wire.Briefing{Job: c.id, Term: c.term, Rank: rank, Submission: c.submission}); err != nil {
			return false
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		l.rank = rank
		return true
	}
	return false
}

func (c *coordinator) successors() []string {
	return c.linkedIf(func(l *link) bool { return l.rank > 0 })
}

func (n *Node) brief(_ context.Context, briefing wire.Briefing) (wire.None, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	h := n.hosted[briefing.Job]
	switch {
	case h == nil || h.term != briefing.Term:
		return wire.None{}, fmt.Errorf("node %s is not in that term of job %s", n.name, briefing.Job)
	case briefing.Submission != nil:
		h.submission, h.rank = briefing.Submission, briefing.Rank
	default:
		h.decided = briefing.Decided
	}
	return wire.None{}, nil
}

// detach puts each blob on two nodes and waits for a successor, so that the job needs neither its
// client nor any one node.
func (c *coordinator) detach() {
	for !c.errands.hasClient() { // after a takeover there may be none
		if !wire.Sleep(c.ctx, beat/10) {
			return
		}
	}
	nodes := c.linked()
	for i, hash := range slices.Sorted(maps.Keys(c.submission.Blobs)) {
		copies := 0
		var err error
		for j := 0; j < len(nodes) && copies < 2; j++ {
			if err = c.provide(c.ctx, nodes[(i+j)%len(nodes)], "", []string{hash}); err == nil {
				copies++
			}
		}
		if copies == 0 {
			c.stop(fmt.Errorf("cannot put the job's files on any node: %w", err))
			return
		}
	}
	for len(c.successors()) == 0 && len(c.linked()) > 1 && wire.Sleep(c.ctx, beat/10) {
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.detached = true
}
