package cluster

import (
	"context"
	"slices"
	"time"

	"wasmr/cluster/internal/member"
	"wasmr/cluster/internal/wire"
)

func (n *Node) enlist(_ context.Context, lease wire.Lease) (wire.Grant, error) {
	grant, h, err := n.lease(lease, true)
	if h == nil {
		return grant, err
	}
	for _, hash := range lease.Blobs {
		if _, err := h.findBlob("", hash); err == nil || n.blobs.Has(hash) {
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

func (n *Node) end(_ context.Context, ending wire.Ending) (wire.None, error) {
	// The report comes first, since whoever is told that the job has ended asks for it.
	if ending.Report != nil && !n.outdated(ending) {
		n.record(ending.Report)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if ending.Final && !slices.Contains(n.ended, ending.Job) {
		n.ended = append(n.ended[max(len(n.ended)+1-rememberedEnds, 0):], ending.Job)
	}
	if h := n.hosted[ending.Job]; h != nil && (ending.Final || !h.term.After(ending.Term)) {
		n.evict(h)
	}
	if c := n.coordinators[ending.Job]; c != nil && (ending.Final || !c.term.After(ending.Term)) {
		c.stop(errSuperseded) // if it is the one that has ended, this comes too late to matter
	}
	return wire.None{}, nil
}

// outdated reports whether the node knows of a later term than one that failed.
func (n *Node) outdated(ending wire.Ending) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	h := n.hosted[ending.Job]
	return !ending.Final && (slices.Contains(n.ended, ending.Job) || h != nil && h.term.After(ending.Term))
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
