package cluster

import (
	"maps"
	"net"
	"slices"
	"strings"

	"wasmr/cluster/internal/wire"
	"wasmr/host/job"
	"wasmr/host/task"
)

var _ job.Placer = (*coordinator)(nil)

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
