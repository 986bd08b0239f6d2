package coordinator

import (
	"context"

	"wasmr/cluster/internal/wire"
)

// hint queues something for a node. The caller holds the coordinator's mutex.
func (c *coordinator) hint(name string, add func(*wire.Hints)) {
	n := c.nodes[name]
	if n == nil {
		return
	}
	add(&n.hints)
	select {
	case n.wake <- struct{}{}:
	default:
	}
}

// sendHints sends, in one request at a time, all that has been queued for a node meanwhile.
func (c *coordinator) sendHints(ctx context.Context, n *node) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-n.wake:
		}
		c.mu.Lock()
		hints := n.hints
		n.hints = wire.Hints{}
		c.mu.Unlock()
		hints.Job = c.id
		_, _ = wire.Hint.Call(ctx, c.service.RPC, n.Name, hints)
	}
}

// Discard frees an attempt's scratch files.
func (c *coordinator) Discard(node, attempt string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hint(node, func(h *wire.Hints) { h.Discard = append(h.Discard, attempt) })
}
