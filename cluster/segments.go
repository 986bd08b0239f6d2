package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
	"wasmr/host/shuffle"
	"wasmr/host/task"
)

// segmentCopy is another node's segment, here or on its way. The worker that reads it checks it.
type segmentCopy struct {
	ready chan struct{}
	local shuffle.Segment
	err   error
}

// fetchSegments returns a copy of each segment that is elsewhere, and starts those not yet begun,
// in one batch from each node. The caller is one of h.users.
func (n *Node) fetchSegments(h *hosted, segments []shuffle.Segment) map[shuffle.Segment]*segmentCopy {
	copies, batches := map[shuffle.Segment]*segmentCopy{}, map[string][]shuffle.Segment{}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range segments {
		if s.Node == n.name {
			continue
		}
		if h.copies[s] == nil {
			h.copies[s] = &segmentCopy{ready: make(chan struct{})}
			batches[s.Node] = append(batches[s.Node], s)
		}
		copies[s] = h.copies[s]
	}
	for source, batch := range batches {
		h.users.Go(func() { n.fetchBatch(h, source, batch, copies) })
	}
	return copies
}

// errNotTried marks the segments of a batch that come after one that is lost.
var errNotTried = errors.New("not tried")

func (n *Node) fetchBatch(h *hosted, source string, batch []shuffle.Segment, copies map[shuffle.Segment]*segmentCopy) {
	err := h.fetchFrom(h.ctx, source, func(ctx context.Context) error {
		return wire.GetSegments.Download(ctx, n.rpc, source, wire.Segments{Job: h.id, Segments: batch}, func(r io.Reader) error {
			f, err := os.CreateTemp(h.dir, "copies")
			if err != nil {
				return err
			}
			for offset := int64(0); len(batch) > 0; batch = batch[1:] {
				s, c := batch[0], copies[batch[0]]
				if err = peer.Copy(f, r, s.Length); err != nil {
					break
				}
				c.local = shuffle.Segment{Path: f.Name(), Offset: offset, Length: s.Length, Block: s.Block}
				offset += s.Length
				n.metrics.segmentBytesFetched.Add(s.Length)
				close(c.ready)
			}
			return errors.Join(err, f.Close())
		})
	})
	for _, s := range batch {
		h.dropCopy(s)
		copies[s].err, err = err, errNotTried
		close(copies[s].ready)
	}
}

func (h *hosted) dropCopy(s shuffle.Segment) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.copies, s)
}

func (c *segmentCopy) wait(ctx context.Context) error {
	select {
	case <-c.ready:
		return c.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func lost(s shuffle.Segment, err error) error {
	return &task.Failure{Cause: task.LostSegment, Segment: &s, Message: fmt.Sprintf("cannot get a segment from %s: %v", s.Node, err)}
}

// holds reports whether a segment's path is one of the job's.
func (h *hosted) holds(s shuffle.Segment) bool {
	relative, err := filepath.Rel(h.dir, s.Path)
	return err == nil && filepath.IsLocal(relative)
}

func (n *Node) sendSegments(_ context.Context, request wire.Segments, x *peer.Exchange) error {
	h, err := n.use(request.Job)
	if err != nil {
		return err
	}
	defer h.users.Done()
	for _, s := range request.Segments {
		if !h.holds(s) {
			return fmt.Errorf("node %s has no such segment of job %s", n.name, h.id)
		}
		if err := sendRange(x, s.Path, s.Offset, s.Length); err != nil {
			return err
		}
	}
	return nil
}
