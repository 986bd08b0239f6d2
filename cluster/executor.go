package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"wasmr/cluster/peer"
	"wasmr/cluster/wire"
	"wasmr/host/counter"
	"wasmr/host/job"
	"wasmr/host/task"
)

// uploadedBytes counts the bytes of blobs that a job's client sent.
var uploadedBytes = counter.ID{Group: counter.GroupIO, Name: "UPLOADED_BYTES"}

// Run puts an attempt's blobs on its node, runs it there, and has its files delivered.
func (c *coordinator) Run(ctx context.Context, work *job.Work, progress func(task.Progress)) (*task.Result, error) {
	result, err := c.runOnNode(ctx, work, progress)
	if _, failed := errors.AsType[*task.Failure](err); err == nil || failed {
		return result, err
	}
	// If the node has died, its lease is about to say so, and the attempt is not to blame.
	if !wire.Sleep(ctx, wire.Misses*beat) {
		return nil, job.ErrNodeLost
	}
	return nil, fmt.Errorf("node %s: %w", work.Node, err)
}

func (c *coordinator) runOnNode(ctx context.Context, work *job.Work, progress func(task.Progress)) (*task.Result, error) {
	if err := c.provide(ctx, work.Node, work.Attempt, blobsOf(work.Spec)); err != nil {
		return nil, err
	}
	attempt := wire.Attempt{Job: c.id, Term: c.term, Work: work}
	if c.submission.Shared() {
		attempt.Output = c.submission.Plan.Output
	}
	events, err := wire.Run.Open(ctx, c.node.rpc, work.Node, attempt)
	if err != nil {
		return nil, err
	}
	defer func() { _ = events.Close() }()
	for {
		var event wire.Event
		switch err := peer.ReadMessage(events, peer.MaxMessage, &event); {
		case err != nil:
			return nil, err
		case event.Failure != nil:
			return nil, event.Failure
		case event.Result != nil:
			_, _ = events.Read(make([]byte, 1)) // reaching the end frees the connection for reuse
			return event.Result, c.deliver(ctx, work, event.Result)
		case event.Progress != nil:
			progress(*event.Progress)
		}
	}
}

func (c *coordinator) deliver(ctx context.Context, work *job.Work, result *task.Result) error {
	if _, delivers := work.Delivers(result); !delivers || c.submission.Shared() {
		return nil
	}
	// The errand may still be on its way when the driver changes the result.
	sent := *result
	sent.Log, sent.Counters = "", counter.Set{}
	sent.Counters.Merge(result.Counters)
	finished := job.Finished{Task: work.Task, Attempt: work.Attempt, Basis: work.Basis, Result: &sent}
	return c.errands.send(ctx, wire.Errand{Node: work.Node, Collect: &finished, Order: work.Order})
}

func blobsOf(spec *task.Spec) []string {
	paths := []string{spec.Code.Module}
	for _, side := range spec.Sides {
		paths = append(paths, side.Path)
	}
	for _, split := range spec.Splits {
		for _, piece := range split.Pieces {
			paths = append(paths, piece.File.Path)
		}
	}
	hashes := map[string]bool{}
	for _, path := range paths {
		if hash, ok := wire.BlobOf(path); ok {
			hashes[hash] = true
		}
	}
	return slices.Collect(maps.Keys(hashes))
}

// provide has a node get blobs from its cache, else from its peers, else from the client. So input
// travels once, straight to the node that maps it, and a lost blob needs no other handling.
func (c *coordinator) provide(ctx context.Context, node, attempt string, hashes []string) error {
	for len(hashes) > 0 {
		var blobs wire.Gathering
		for _, hash := range hashes {
			blobs = append(blobs, c.blob(attempt, hash))
		}
		missing, err := wire.Gather.Call(ctx, c.node.rpc, node, blobs)
		if err != nil {
			return err
		}
		again := make([]string, len(blobs))
		group, ctx := errgroup.WithContext(ctx)
		for i, b := range blobs {
			group.Go(func() error {
				if slices.Contains(missing, b.Hash) {
					if sent, err := c.upload(ctx, node, b); !sent {
						again[i] = b.Hash
						return err
					}
				}
				c.mu.Lock()
				defer c.mu.Unlock()
				c.addHolder(b.Hash, node)
				return nil
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		hashes = slices.DeleteFunc(again, func(hash string) bool { return hash == "" })
	}
	return nil
}

// maxHolders bounds the peers that a node asks for one blob.
const maxHolders = 3

func (c *coordinator) blob(attempt, hash string) wire.Blob {
	plan, path := c.submission.Plan, wire.BlobPath(hash)
	if plan.Code.Module == path || slices.ContainsFunc(plan.Files, func(s task.Side) bool { return s.Path == path }) {
		attempt = "" // every attempt needs it
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// Asking the latest holders spreads the load of a blob that all nodes need.
	holders := c.liveHolders(hash)
	return wire.Blob{Job: c.id, Attempt: attempt, Hash: hash, Size: c.submission.Blobs[hash], Holders: holders[max(len(holders)-maxHolders, 0):]}
}

func (c *coordinator) addHolder(hash, node string) {
	if !slices.Contains(c.holders[hash], node) {
		c.holders[hash] = append(c.holders[hash], node)
	}
}

func (c *coordinator) liveHolders(hash string) []string {
	return slices.DeleteFunc(slices.Clone(c.holders[hash]), func(name string) bool { return c.links[name] == nil || !c.links[name].enlisted })
}

// upload has the client send a blob to a node, unless another node has it by now or is about to.
func (c *coordinator) upload(ctx context.Context, node string, b wire.Blob) (sent bool, err error) {
	c.mu.Lock()
	c.holders[b.Hash] = slices.DeleteFunc(c.holders[b.Hash], func(name string) bool { return name == node || slices.Contains(b.Holders, name) })
	ended, others := c.uploads[b.Hash], len(c.liveHolders(b.Hash)) > 0
	mine := ended == nil && !others
	if mine {
		ended = make(chan struct{})
		c.uploads[b.Hash] = ended
	}
	c.mu.Unlock()
	if !mine {
		if !others {
			select {
			case <-ended:
			case <-ctx.Done():
			}
		}
		return false, ctx.Err()
	}
	err = c.errands.send(ctx, wire.Errand{Node: node, Upload: &b})
	c.mu.Lock()
	if delete(c.uploads, b.Hash); err == nil {
		c.addHolder(b.Hash, node)
	}
	c.mu.Unlock()
	if close(ended); err == nil {
		c.driver.Load().Count(uploadedBytes, b.Size)
	}
	return err == nil, err
}

// Discard frees an attempt's scratch files.
func (c *coordinator) Discard(node, attempt string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hint(node, func(h *wire.Hints) { h.Discard = append(h.Discard, attempt) })
}

// NearSplits returns the nodes that hold at least half of a map's input.
func (c *coordinator) NearSplits(splits []task.Split) (near []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	held, total := map[string]int64{}, int64(0)
	add := func(bytes int64, nodes ...string) {
		total += bytes
		for _, node := range nodes {
			held[node] += bytes
		}
	}
	for _, split := range splits {
		for _, s := range split.Segments {
			add(s.Length, s.Node)
		}
		if len(split.Pieces) == 0 {
			continue
		}
		// The first piece speaks for the split.
		first, bytes := split.Pieces[0], int64(0)
		for _, piece := range split.Pieces {
			bytes += piece.Length
		}
		if hash, ok := wire.BlobOf(first.File.Path); ok {
			add(bytes, c.liveHolders(hash)...)
		} else {
			add(bytes, c.nodesOn(first.Hosts)...)
		}
	}
	for _, node := range slices.Sorted(maps.Keys(held)) {
		if 2*held[node] >= total {
			near = append(near, node)
		}
	}
	return near
}

// nodesOn returns the nodes on some machines, which may be given by a node's name, an IP address or
// a host name with or without its domain.
func (c *coordinator) nodesOn(hosts []string) (nodes []string) {
	if len(hosts) == 0 {
		return nil
	}
	short := func(host string) string {
		name, _, _ := strings.Cut(host, ".")
		return name
	}
	for name, l := range c.links {
		ip, _, _ := net.SplitHostPort(name)
		if l.enlisted && slices.ContainsFunc(hosts, func(host string) bool {
			return host == name || host == ip || strings.EqualFold(short(host), short(l.self.Host))
		}) {
			nodes = append(nodes, name)
		}
	}
	return nodes
}

// NearPartition returns a partition's home.
func (c *coordinator) NearPartition(stage, round, partition int) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if homes := c.homes[[2]int{stage, round}]; len(homes) > 0 {
		return []string{homes[partition%len(homes)]}
	}
	return nil
}

// Mapped starts the shuffle while maps still run: each partition has a home, which fetches its segments.
func (c *coordinator) Mapped(stage, round int, result *task.Result) {
	c.mu.Lock()
	defer c.mu.Unlock()
	homes := c.homes[[2]int{stage, round}]
	if homes == nil {
		homes = c.slotsInTurn()
		c.homes[[2]int{stage, round}] = homes
	}
	for _, run := range result.Runs {
		for partition := 0; partition < len(run.Ends) && len(homes) > 0; partition++ {
			if s, home := run.Segment(partition), homes[partition%len(homes)]; s.Length > 0 && home != s.Node {
				c.hint(home, func(h *wire.Hints) { h.Prefetch = append(h.Prefetch, s) })
			}
		}
	}
}

// slotsInTurn names each node once for each of its slots, interleaved.
func (c *coordinator) slotsInTurn() (turns []string) {
	names := slices.Sorted(maps.Keys(c.links))
	for slot, more := 0, true; more; slot++ {
		more = false
		for _, name := range names {
			if l := c.links[name]; l.enlisted && !l.draining() && slot < l.self.Slots {
				turns, more = append(turns, name), true
			}
		}
	}
	return turns
}
