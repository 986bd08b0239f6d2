package cluster

import (
	"context"

	"wasmr/cluster/internal/wire"
)

// hint queues something for a node. The caller holds the coordinator's mutex.
func (c *coordinator) hint(node string, add func(*wire.Hints)) {
	if l := c.links[node]; l != nil && l.enlisted {
		add(&l.pending)
		select {
		case l.hints <- struct{}{}:
		default:
		}
	}
}

func (c *coordinator) sendHints(ctx context.Context, l *link) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.hints:
		}
		c.mu.Lock()
		hints := l.pending
		l.pending = wire.Hints{}
		c.mu.Unlock()
		hints.Job = c.id
		_, _ = wire.Hint.Call(ctx, c.node.rpc, l.name, hints)
	}
}

func (n *Node) hint(_ context.Context, hints wire.Hints) (wire.None, error) {
	h, err := n.use(hints.Job)
	if err != nil {
		return wire.None{}, err
	}
	defer h.users.Done()
	n.fetchSegments(h, hints.Prefetch)
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, attempt := range hints.Discard {
		delete(h.held, attempt)
		h.removeLater(attempt, scratchDir, outputDir)
	}
	return wire.None{}, nil
}
