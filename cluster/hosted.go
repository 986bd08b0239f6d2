package cluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"wasmr/cluster/internal/wire"
	"wasmr/host/report"
	"wasmr/host/shuffle"
)

// Silence is counted in beats of the node's own clock, so that a node which was frozen does not take
// the time that it missed for the silence of others.
const (
	beat           = 500 * time.Millisecond // also how often a lease is renewed
	takeOverAfter  = 6                      // beats without a lease, times the successor's rank, plus 2
	clientGoneAt   = 20                     // beats without a word from a client that is needed
	giveUpAlone    = 60                     // beats without a node to run a job on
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
	decided    *report.Report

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
		if c := n.coordinators[id]; c != nil && term.After(c.term) {
			c.stop(errSuperseded)
		}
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
