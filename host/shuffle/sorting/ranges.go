package sorting

import (
	"bytes"
	"math/bits"
	"sort"

	"wasmr/host/shuffle/segment"
)

// Ranges finds a key's partition among boundaries, mostly by comparing one word of each.
type Ranges struct {
	boundaries [][]byte
	shared     []byte   // what they all start with
	prefixes   []uint64 // of what follows that; padded with the largest word to a power of two
}

// NewRanges takes at least one boundary. They must be in order.
func NewRanges(boundaries [][]byte) *Ranges {
	last := boundaries[len(boundaries)-1]
	r := &Ranges{boundaries: boundaries, shared: last[:commonPrefix(boundaries[0], last)]}
	for _, b := range boundaries {
		r.prefixes = append(r.prefixes, prefixOf(append(bytes.Clone(b), make([]byte, segment.Slack)...), len(r.shared), len(b)))
	}
	for len(r.prefixes) < 1<<bits.Len(uint(len(boundaries))) {
		r.prefixes = append(r.prefixes, 1<<64-1)
	}
	return r
}

// Find counts the boundaries that key is at or past.
func (r *Ranges) Find(key []byte) int {
	if cap(key)-len(key) < segment.Slack || !sharesShort(key, r.shared) && !bytes.HasPrefix(key, r.shared) {
		return r.search(key)
	}
	prefix, below := prefixOf(key[:cap(key)], len(r.shared), len(key)), 0
	for step := len(r.prefixes) / 2; step > 0; step /= 2 {
		_, less := bits.Sub64(r.prefixes[below+step-1], prefix, 0)
		below += step & -int(less)
	}
	if r.prefixes[below] == prefix {
		return r.search(key)
	}
	return below
}

func (r *Ranges) search(key []byte) int {
	return sort.Search(len(r.boundaries), func(i int) bool { return bytes.Compare(key, r.boundaries[i]) < 0 })
}
