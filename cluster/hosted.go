package cluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"wasmr/cluster/member"
	"wasmr/cluster/wire"
	"wasmr/host/job"
	"wasmr/host/shuffle"
)

// Silence is counted in beats of the node's own clock, so that a node which was frozen does not take
// the time that it missed for the silence of others.
const (
	beat           = 500 * time.Millisecond // also how often a lease is renewed
	takeOverAfter  = 6                      // beats without a lease, times the successor's rank, plus 2
	clientGoneAt   = 20                     // beats without a word from a client that is needed
	forgetAfter    = 120                    // beats without a lease, before a job's files are deleted
	rememberedEnds = 1000
)

// hosted is a job's place on a node.
type hosted struct {
	id, incarnation string
	dir             string
	ctx             context.Context // ends when the job is evicted
	stop            context.CancelFunc
	users           sync.WaitGroup // requests that use dir

	// The node's mutex guards these.
	term       wire.Term
	termCtx    context.Context
	endTerm    context.CancelFunc
	silence    int
	rank       int
	submission *wire.Submission
	decided    *job.Report

	mu      sync.Mutex
	running map[string]bool
	held    map[string]wire.Held
	copies  map[shuffle.Segment]*segmentCopy
	fetches map[*fetch]bool
}

func (h *hosted) load() (running int, holds bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.running), len(h.held) > 0
}

// host returns a job's place, which it makes if need be, and moves it on to a term that is later
// than its own. The caller holds the node's mutex.
func (n *Node) host(id string, term wire.Term) (*hosted, error) {
	if err := n.ctx.Err(); err != nil {
		return nil, err
	}
	h := n.hosted[id]
	if h == nil {
		h = &hosted{
			id: id, incarnation: token(), endTerm: func() {},
			running: map[string]bool{}, held: map[string]wire.Held{},
			copies: map[shuffle.Segment]*segmentCopy{}, fetches: map[*fetch]bool{},
		}
		h.dir = filepath.Join(n.scratch, h.incarnation)
		if err := os.Mkdir(h.dir, 0o700); err != nil {
			return nil, err
		}
		h.ctx, h.stop = context.WithCancel(n.ctx)
		n.hosted[id] = h
	}
	if term.After(h.term) {
		h.endTerm()
		h.term, h.silence, h.rank = term, 0, 0
		h.termCtx, h.endTerm = context.WithCancel(h.ctx)
	}
	return h, nil
}

// evict ends a job's use of the node. The caller holds the node's mutex.
func (n *Node) evict(h *hosted) {
	delete(n.hosted, h.id)
	h.stop()
	n.tasks.Go(func() {
		h.users.Wait()
		if err := os.RemoveAll(h.dir); err != nil {
			n.log.Warn("cannot free scratch space", "job", h.id, "error", err)
		}
	})
}

// use returns a job's place, whose files last until the caller calls users.Done.
func (n *Node) use(id string) (*hosted, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	h := n.hosted[id]
	if h == nil {
		return nil, fmt.Errorf("node %s has nothing of job %s", n.name, id)
	}
	h.users.Add(1)
	return h, nil
}

func (n *Node) enlist(_ context.Context, lease wire.Lease) (wire.Grant, error) {
	grant, h, err := n.lease(lease, true)
	if h == nil {
		return grant, err
	}
	for _, hash := range lease.Blobs {
		if n.blobs.Has(hash) || h.hasBlob(hash) {
			grant.Blobs = append(grant.Blobs, hash)
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, held := range h.held {
		grant.Held = append(grant.Held, held)
	}
	return grant, nil
}

func (n *Node) renew(_ context.Context, lease wire.Lease) (wire.Grant, error) {
	grant, h, err := n.lease(lease, false)
	if h != nil {
		h.abandonFetches(lease.Lost)
	}
	return grant, err
}

// lease returns the job's place too, if the lease is granted.
func (n *Node) lease(lease wire.Lease, first bool) (wire.Grant, *hosted, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if slices.Contains(n.ended, lease.Job) {
		return wire.Grant{}, nil, nil
	}
	if !first && n.hosted[lease.Job] == nil {
		return wire.Grant{Term: lease.Term}, nil, nil // with no incarnation, so that it enlists anew
	}
	h, err := n.host(lease.Job, lease.Term)
	if err != nil {
		return wire.Grant{}, nil, err
	}
	grant := wire.Grant{Term: h.term, Incarnation: h.incarnation, Self: n.members.Self()}
	if h.term != lease.Term {
		return grant, nil, nil
	}
	h.silence = 0
	return grant, h, nil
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

func (n *Node) end(_ context.Context, ending wire.Ending) (wire.None, error) {
	n.mu.Lock()
	h, c := n.hosted[ending.Job], n.coordinators[ending.Job]
	stale := !ending.Final && (slices.Contains(n.ended, ending.Job) || h != nil && h.term.After(ending.Term))
	if ending.Final && !slices.Contains(n.ended, ending.Job) {
		n.ended = append(n.ended[max(len(n.ended)+1-rememberedEnds, 0):], ending.Job)
	}
	if !stale && h != nil {
		n.evict(h)
	}
	if !stale && c != nil {
		c.stop(errSuperseded) // if it is the one that has ended, this comes too late to matter
	}
	n.mu.Unlock()
	if !stale && ending.Report != nil {
		n.record(ending.Report)
	}
	return wire.None{}, nil
}

// watch acts on silence.
func (n *Node) watch() {
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	for {
		select {
		case <-n.ctx.Done():
			return
		case <-ticker.C:
		}
		running := n.slots.inUse()
		n.members.Update(func(m *member.Member) { m.Running = running })
		n.mu.Lock()
		for _, h := range n.hosted {
			n.watchJob(h)
		}
		for id, c := range n.coordinators {
			if c.watchClient() > forgetAfter && !c.active() {
				delete(n.coordinators, id)
			}
		}
		n.mu.Unlock()
	}
}

func (n *Node) watchJob(h *hosted) {
	switch h.silence++; {
	case h.rank > 0 && h.silence > takeOverAfter*h.rank+2 && !n.draining():
		if _, err := n.coordinate(h.submission, h.term); err != nil {
			n.log.Error("cannot take over", "job", h.id, "error", err)
		}
	case h.silence > forgetAfter:
		n.log.Warn("dropping a job that has no coordinator", "job", h.id)
		n.evict(h)
	}
}
