package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"wasmr/cluster/internal/wire"
)

// keepers is how many other nodes get a job's report, and can take over a job that outlives its client.
const keepers = 2

// appoint makes a node a successor as soon as a place is free. A job that writes to its client needs
// none, since the client has the plan and picks the next coordinator.
func (c *coordinator) appoint(ctx context.Context, l *link) {
	if c.submission.Shared() && c.maySucceed(l) {
		for !c.brief(ctx, l) && wire.Sleep(ctx, beat) {
		}
	}
}

// brief reports whether it has made a node a successor.
func (c *coordinator) brief(ctx context.Context, l *link) bool {
	c.briefing.Lock()
	defer c.briefing.Unlock()
	rank := 1
	for len(c.linkedIf(func(other *link) bool { return other.rank == rank })) > 0 {
		rank++
	}
	if rank > keepers {
		return false
	}
	if _, err := wire.Brief.Call(ctx, c.node.rpc, l.name, wire.Briefing{Job: c.id, Term: c.term, Rank: rank, Submission: c.submission}); err != nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	l.rank = rank
	return true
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

// detach waits for a successor and puts each blob on two nodes, so that the job needs neither its
// client nor any one node.
func (c *coordinator) detach() {
	for !c.errands.hasClient() || c.awaitsSuccessor() { // after a takeover there may be no client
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
	c.detached.Store(true)
}

// awaitsSuccessor reports whether the job has no successor, but a node that may yet become one.
func (c *coordinator) awaitsSuccessor() (possible bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range c.links {
		if l.rank > 0 {
			return false
		}
		possible = possible || c.maySucceed(l)
	}
	return possible
}

func (c *coordinator) maySucceed(l *link) bool { return l.name != c.node.name && !l.draining() }
