package shuffle

import (
	"bytes"
	"sort"

	"wasmr/host/offheap"
)

// buffer holds records until they are sorted and written. Records fill its memory from the start
// and their refs from the end; the gap that is kept between them takes the entries for the sort.
type buffer struct {
	memory []byte
	data   []byte
	refs   []ref // all of memory; the last count are in use, in reverse
	count  int
	first  []byte // the start of the first key, as far as all keys share it
	sizes  []int  // records in each partition
	sink   byte   // keeps loads that only warm the cache
}

type ref struct{ offset, partition uint32 }

const (
	entrySize = 16
	overhead  = 8 + 2*entrySize // a ref, an entry and a spare one
)

func newBuffer(memory []byte, partitions int) *buffer {
	memory = memory[:len(memory)&^(entrySize-1)]
	return &buffer{memory: memory, data: memory[:0], refs: offheap.View[ref](memory), sizes: make([]int, partitions)}
}

// roomFor is the memory that a buffer needs for one record.
func roomFor(key, value []byte) int {
	return maxRecordHead + len(key) + len(value) + overhead + slack + 2*entrySize
}

// add reports false if the record does not fit.
func (b *buffer) add(partition int, key, value []byte) bool {
	offset := len(b.data)
	if offset+b.count*overhead+roomFor(key, value) > len(b.memory) {
		return false
	}
	b.data = appendRecord(b.data, key, value)
	if b.count == 0 {
		b.first = keyAt(b.data, 0)
	} else if len(b.first) > 0 {
		b.first = b.first[:commonPrefix(b.first, key)]
	}
	b.count++
	b.refs[len(b.refs)-b.count] = ref{uint32(offset), uint32(partition)}
	b.sizes[partition]++
	return true
}

// drain writes a sorted segment for each partition, and empties the buffer. With boundaries there
// is one partition, which is cut at them once it is sorted.
func (b *buffer) drain(w *Writer, boundaries [][]byte) {
	entries, spare := b.entriesByPartition()
	for _, size := range b.sizes {
		sorted := entries[:size]
		entries = entries[size:]
		sortEntries(b.memory, sorted, spare, len(b.first))
		for _, boundary := range boundaries {
			n := sort.Search(len(sorted), func(i int) bool { return bytes.Compare(keyAt(b.data, sorted[i].offset), boundary) >= 0 })
			b.writeSegment(w, sorted[:n])
			sorted = sorted[n:]
		}
		b.writeSegment(w, sorted)
	}
	b.data, b.count = b.data[:0], 0
	clear(b.sizes)
}

func (b *buffer) entriesByPartition() (entries, spare []entry) {
	gap := offheap.View[entry](b.memory)[(len(b.data)+slack)/entrySize+1:]
	entries, spare = gap[:b.count], gap[b.count:2*b.count]
	next := make([]int, len(b.sizes))
	for p := 1; p < len(next); p++ {
		next[p] = next[p-1] + b.sizes[p-1]
	}
	data, depth, refs := b.memory, len(b.first), b.refs[len(b.refs)-b.count:]
	for i := len(refs) - 1; i >= 0; i-- {
		r := refs[i]
		key, value, end := recordAt(data, int(r.offset))
		entries[next[r.partition]] = entry{prefixOf(data, key+depth, value), r.offset, uint32(end) - r.offset}
		next[r.partition]++
	}
	return entries, spare
}

func (b *buffer) writeSegment(w *Writer, sorted []entry) {
	data := b.memory
	for len(sorted) > 0 {
		some := sorted[:min(len(sorted), 64)]
		sorted = sorted[len(some):]
		// Touching the records first lets their cache misses overlap.
		var touched byte
		for _, e := range some {
			touched += data[e.offset] + data[e.offset+e.size/2] + data[e.offset+e.size-1]
		}
		b.sink = touched
		for _, e := range some {
			w.buf = append(w.buf, data[e.offset:e.offset+e.size]...)
			w.endRecord()
		}
	}
	w.EndSegment()
}
