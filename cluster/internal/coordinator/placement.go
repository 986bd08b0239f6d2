package coordinator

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

// round is one round of a stage.
type round struct{ stage, number int }

// NearSplits returns the nodes that hold at least half of a map's input.
func (c *coordinator) NearSplits(splits []task.Split) (near []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	held := map[string]int64{}
	var total int64
	add := func(bytes int64, nodes ...string) {
		total += bytes
		for _, name := range nodes {
			held[name] += bytes
		}
	}
	for _, split := range splits {
		for _, s := range split.Segments {
			add(s.Length, s.Node)
		}
		if len(split.Pieces) == 0 {
			continue
		}
		var bytes int64
		for _, piece := range split.Pieces {
			bytes += piece.Length
		}
		// The first piece speaks for the split.
		first := split.Pieces[0]
		if hash, ok := wire.BlobOf(first.File.Path); ok {
			add(bytes, c.liveHolders(hash)...)
		} else {
			add(bytes, c.nodesOn(first.Hosts)...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(held)) {
		if 2*held[name] >= total {
			near = append(near, name)
		}
	}
	return near
}

// nodesOn returns the nodes on some machines, which may be given by a node's name, an IP address or
// a host name with or without its domain.
func (c *coordinator) nodesOn(hosts []string) (names []string) {
	if len(hosts) == 0 {
		return nil
	}
	for name, n := range c.nodes {
		ip, _, _ := net.SplitHostPort(name)
		isThere := func(host string) bool {
			return host == name || host == ip || strings.EqualFold(withoutDomain(host), withoutDomain(n.Host))
		}
		if slices.ContainsFunc(hosts, isThere) {
			names = append(names, name)
		}
	}
	return names
}

func withoutDomain(host string) string {
	name, _, _ := strings.Cut(host, ".")
	return name
}

// homes says which node collects each partition of a round, while its maps still run.
type homes struct {
	inTurn     []string
	prefetched int // segments so far
}

func (h *homes) of(partition int) string { return h.inTurn[partition%len(h.inTurn)] }

// maxPrefetched bounds the hints of one round, of which there is one for each pair of map and
// partition. Reduces fetch the rest themselves.
const maxPrefetched = 1 << 20

// NearPartition returns a partition's home.
func (c *coordinator) NearPartition(stage, number, partition int) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := c.homes[round{stage, number}]
	if h == nil {
		return nil
	}
	return []string{h.of(partition)}
}

// Mapped has each partition's home fetch its segments of a map's output.
func (c *coordinator) Mapped(stage, number int, result *task.Result) {
	if result.Reuse.Reused {
		return // its reduces may be reused too
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	h := c.homes[round{stage, number}]
	if h == nil {
		h = &homes{inTurn: c.slotsInTurn()}
		if len(h.inTurn) == 0 {
			return
		}
		c.homes[round{stage, number}] = h
		delete(c.homes, round{stage, number - 1})
	}
	for _, run := range result.Runs {
		if h.prefetched+run.Segments > maxPrefetched {
			return
		}
		h.prefetched += run.Segments
		for partition := range run.Segments {
			s := run.Segment(partition)
			if home := h.of(partition); s.Length > 0 && home != s.Node {
				c.hint(home, func(hints *wire.Hints) { hints.Prefetch = append(hints.Prefetch, s) })
			}
		}
	}
}

// slotsInTurn names each node once for each of its slots, interleaved.
func (c *coordinator) slotsInTurn() (turns []string) {
	names := slices.Sorted(maps.Keys(c.nodes))
	for slot := 0; ; slot++ {
		before := len(turns)
		for _, name := range names {
			if n := c.nodes[name]; !n.draining && slot < n.Slots {
				turns = append(turns, name)
			}
		}
		if len(turns) == before {
			return turns
		}
	}
}
