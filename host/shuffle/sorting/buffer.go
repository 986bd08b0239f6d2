// Package sorting is an external sort of keyed records: a buffer that writes sorted runs, and a merge
// of their segments. Both are stable, so the values of one key keep their order.
package sorting

import (
	"wasmr/host/shuffle/segment"
	"wasmr/internal/offheap"
	"wasmr/internal/overcopy"
)

// Buffer holds records until they are sorted and written.
//
// Its memory starts with chunks of keyed records. Each chunk belongs to one partition, so that sorting
// a partition touches little enough to stay in cache. Partitions are sorted one at a time, in the memory
// after the chunks, which takes two entries for each record. So a chunk is opened only if that would
// still leave room to sort the fullest partition, even if its chunks were filled with the smallest records.
type Buffer struct {
	memory      []byte
	used        int // by chunks, from the start
	chunkSize   int
	partitions  []partition
	count       int
	mostRecords int  // that any one partition may come to hold in its present chunks
	sink        byte // keeps loads that only warm the cache
}

type partition struct {
	open   []byte // the records in its last chunk
	chunks []chunk
	count  int
}

type chunk struct{ start, end int } // end is set once the chunk is no longer open

const (
	entrySize     = 16
	minRecordSize = 4
	minChunk      = 128
	maxChunk      = 64 << 10
)

// NewBuffer returns a buffer that works in memory, which must be aligned.
func NewBuffer(memory []byte, partitions int) *Buffer {
	size := min(max(len(memory)/32/partitions, minChunk), maxChunk)
	return &Buffer{memory: memory, chunkSize: size, partitions: make([]partition, partitions)}
}

// RoomFor is the memory that a buffer needs for one record.
func RoomFor(key, value []byte) int {
	return segment.MaxRecordHead + len(key) + len(value) + 64*minChunk
}

// Len is how many records the buffer holds.
func (b *Buffer) Len() int { return b.count }

// Add reports false if the record does not fit. Key and value together take at least 2 bytes.
func (b *Buffer) Add(to int, key, value []byte) bool {
	p := &b.partitions[to]
	size := segment.MaxRecordHead + len(key) + len(value)
	if size > cap(p.open)-len(p.open) && !b.openChunk(p, size) {
		return false
	}
	p.open = segment.AppendRecord(p.open, key, value)
	p.count++
	b.count++
	return true
}

func (b *Buffer) openChunk(p *partition, first int) bool {
	size := first + b.chunkSize
	if first > b.chunkSize/2 {
		size = first
	}
	most := max(b.mostRecords, p.count+3+(size-first)/minRecordSize)
	if b.used+size+segment.Slack+(2*most+1)*entrySize > len(b.memory) {
		return false
	}
	p.closeChunk()
	p.open = b.memory[b.used : b.used : b.used+size]
	p.chunks = append(p.chunks, chunk{start: b.used})
	b.used += size
	b.mostRecords = most
	return true
}

func (p *partition) closeChunk() {
	if len(p.chunks) > 0 {
		last := &p.chunks[len(p.chunks)-1]
		last.end = last.start + len(p.open)
	}
}

// WriteSorted writes a sorted segment of keyed records for each partition, and empties the buffer.
func (b *Buffer) WriteSorted(w *segment.Writer) {
	room := offheap.View[entry](b.memory)[(b.used+segment.Slack)/entrySize+1:]
	b.writeEach(w, func(p *partition) {
		entries, spare := room[:p.count], room[p.count:]
		depth := b.list(p, entries)
		sortEntries(b.memory, entries, spare, depth)
		b.write(w, entries)
	})
}

// WriteUnsorted is WriteSorted, but keeps the order in which the records came, and writes each as its
// key and value alone, with no sizes.
func (b *Buffer) WriteUnsorted(w *segment.Writer) {
	b.writeEach(w, func(p *partition) {
		for _, c := range p.chunks {
			for at := c.start; at < c.end; {
				key, _, end := segment.RecordAt(b.memory, at)
				w.Commit(overcopy.Append(w.Pending(), b.memory[key:end]))
				at = end
			}
		}
	})
}

func (b *Buffer) writeEach(w *segment.Writer, write func(*partition)) {
	for i := range b.partitions {
		if p := &b.partitions[i]; p.count > 0 {
			p.closeChunk()
			write(p)
			*p = partition{chunks: p.chunks[:0]}
		}
		w.EndSegment()
	}
	b.used, b.count, b.mostRecords = 0, 0, 0
}

// list fills in a partition's entries. Their prefixes start after the bytes that all its keys share,
// and it returns how many those are.
func (b *Buffer) list(p *partition, entries []entry) (depth int) {
	data, n := b.memory, 0
	shared := keyAt(data, uint32(p.chunks[0].start))
	for _, c := range p.chunks {
		for at := c.start; at < c.end; n++ {
			key, value, end := segment.RecordAt(data, at)
			if len(shared) > 0 && !sharesShort(data[key:value], shared) {
				shared = shared[:commonPrefix(shared, data[key:value])]
			}
			entries[n].offset, entries[n].size = uint32(at), uint32(end-at)
			at = end
		}
	}
	loadPrefixes(data, entries, len(shared))
	return len(shared)
}

func (b *Buffer) write(w *segment.Writer, sorted []entry) {
	data := b.memory
	for len(sorted) > 0 {
		some := sorted[:min(len(sorted), 64)]
		sorted = sorted[len(some):]
		// Touching the records first lets their cache misses overlap.
		var touched byte
		for _, e := range some {
			touched += data[e.offset] + data[e.offset+e.size-1]
		}
		b.sink = touched
		for _, e := range some {
			w.Commit(overcopy.Append(w.Pending(), data[e.offset:e.offset+e.size]))
		}
	}
}
