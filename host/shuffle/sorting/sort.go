package sorting

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"wasmr/host/shuffle/segment"
)

// entry stands for a record while it is sorted, so that records are visited only to break ties.
type entry struct {
	// prefix is prefixBytes of the key from some depth, zero-padded, then how many of those the key
	// has, or keyGoesOn. Prefixes order as the keys do.
	prefix       uint64
	offset, size uint32
}

const (
	prefixBytes   = 7
	keyGoesOn     = prefixBytes + 1
	insertionSize = 24
	maxRadixBits  = 11
)

// prefixOf needs slack after the key.
func prefixOf(data []byte, from, end int) uint64 {
	word, n := binary.BigEndian.Uint64(data[from:]), uint(min(end-from, keyGoesOn))
	return word&^(^uint64(0)>>(8*min(n, prefixBytes)&63)) | uint64(n)
}

func keyAt(data []byte, offset uint32) []byte {
	key, end, _ := segment.RecordAt(data, int(offset))
	return data[key:end]
}

// sortEntries sorts, stably, entries whose keys agree before depth and whose prefixes start there.
func sortEntries(data []byte, entries, spare []entry, depth int) {
	sortPrefixes(entries, spare)
	for i := 1; i < len(entries); i++ {
		prefix := entries[i].prefix
		if prefix != entries[i-1].prefix || byte(prefix) != keyGoesOn {
			continue
		}
		start := i - 1
		for i < len(entries) && entries[i].prefix == prefix {
			i++
		}
		breakTies(data, entries[start:i], spare, depth+prefixBytes)
	}
}

func breakTies(data []byte, tied, spare []entry, depth int) {
	const deep = 4 * prefixBytes
	if depth >= deep {
		// Keys that agree this far often agree much further.
		if len(tied) <= insertionSize {
			slices.SortStableFunc(tied, func(a, b entry) int {
				return bytes.Compare(keyAt(data, a.offset)[depth:], keyAt(data, b.offset)[depth:])
			})
			return
		}
		shared := keyAt(data, tied[0].offset)[depth:]
		for _, e := range tied[1:] {
			shared = shared[:commonPrefix(shared, keyAt(data, e.offset)[depth:])]
		}
		depth += len(shared)
	}
	loadPrefixes(data, tied, depth)
	sortEntries(data, tied, spare, depth)
}

func loadPrefixes(data []byte, entries []entry, depth int) {
	for i := range entries {
		key, end, _ := segment.RecordAt(data, int(entries[i].offset))
		entries[i].prefix = prefixOf(data, key+depth, end)
	}
}

// sharesShort is a quick test that key starts with a prefix of under a word. It may miss one that does.
func sharesShort(key, prefix []byte) bool {
	return len(prefix) < 8 && len(key) >= len(prefix) && cap(key) >= 8 && cap(prefix) >= 8 &&
		(binary.LittleEndian.Uint64(key[:8])^binary.LittleEndian.Uint64(prefix[:8]))&(1<<(8*len(prefix)&63)-1) == 0
}

func commonPrefix(a, b []byte) int {
	n, i := min(len(a), len(b)), 0
	for ; i+8 <= n; i += 8 {
		if diff := binary.LittleEndian.Uint64(a[i:]) ^ binary.LittleEndian.Uint64(b[i:]); diff != 0 {
			return i + bits.TrailingZeros64(diff)/8
		}
	}
	for i < n && a[i] == b[i] {
		i++
	}
	return i
}

// sortPrefixes is a stable radix sort from the highest bit in which the prefixes differ.
func sortPrefixes(entries, spare []entry) {
	if len(entries) > insertionSize {
		distribute(entries, spare)
	}
	// Only short runs are still out of order.
	for i := 1; i < len(entries); i++ {
		if entries[i].prefix >= entries[i-1].prefix {
			continue
		}
		e, j := entries[i], i
		for ; j > 0 && entries[j-1].prefix > e.prefix; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
}

// distribute sorts entries into buckets, each at most insertionSize long or already in order.
func distribute(entries, spare []entry) {
	var differ, descents uint64
	last := entries[0].prefix
	for i := range entries {
		prefix := entries[i].prefix
		_, borrow := bits.Sub64(prefix, last, 0)
		differ, descents, last = differ|(prefix^last), descents|borrow, prefix
	}
	if descents == 0 {
		return
	}
	width := min(bits.Len(uint(len(entries)))+1, maxRadixBits)
	shift := uint(max(bits.Len64(differ)-width, 0)) & 63
	mask := uint64(1<<width-1) & (differ >> shift) & (1<<maxRadixBits - 1)

	var ends [1 << maxRadixBits]uint32
	for i := range entries {
		ends[entries[i].prefix>>shift&mask]++
	}
	var total, largest uint32
	for digit, n := range ends[:mask+1] {
		ends[digit], total, largest = total, total+n, max(largest, n)
	}
	spare = spare[:len(entries)]
	for _, e := range entries {
		digit := e.prefix >> shift & mask
		spare[ends[digit]] = e
		ends[digit]++
	}
	copy(entries, spare)
	if largest <= insertionSize || differ<<1<<(63-shift) == 0 {
		return
	}
	var start uint32
	for _, end := range ends[:mask+1] {
		if end-start > insertionSize {
			distribute(entries[start:end], spare)
		}
		start = end
	}
}
