package sorting

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"sort"

	"wasmr/host/shuffle/segment"
	"wasmr/internal/overcopy"
)

// Ranges finds a key's partition among boundaries, mostly by comparing one word of each.
type Ranges struct {
	boundaries [][]byte
	shared     []byte   // what they all start with
	prefixes   []uint64 // of what follows that; padded with the largest word to a power of two
}

// NewRanges takes at least one boundary. They must be in order.
func NewRanges(boundaries [][]byte) *Ranges {
	last := withSlack(boundaries[len(boundaries)-1])
	r := &Ranges{boundaries: boundaries, shared: last[:overcopy.CommonPrefix(withSlack(boundaries[0]), last)]}
	for _, b := range boundaries {
		r.prefixes = append(r.prefixes, prefixOf(withSlack(b), len(r.shared)))
	}
	for len(r.prefixes) < 1<<bits.Len(uint(len(boundaries))) {
		r.prefixes = append(r.prefixes, 1<<64-1)
	}
	return r
}

func withSlack(key []byte) []byte { return slices.Grow(slices.Clip(key), segment.Slack) }

// Find counts the boundaries that key is at or past.
func (r *Ranges) Find(key []byte) int {
	if cap(key)-len(key) < segment.Slack || overcopy.CommonPrefix(key, r.shared) < len(r.shared) {
		return r.search(key)
	}
	prefix, below := prefixOf(key, len(r.shared)), 0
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

// prefixOf returns 7 bytes of a key, zero-padded, and then how many it has, up to 8. Prefixes order as the
// keys do. It needs slack after the key.
func prefixOf(key []byte, from int) uint64 {
	word, n := binary.BigEndian.Uint64(key[from:from+8]), uint(min(len(key)-from, 8))
	return word&^(^uint64(0)>>(8*min(n, 7)&63)) | uint64(n)
}
