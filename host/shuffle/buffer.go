package shuffle

import (
	"wasmr/internal/offheap"
	"wasmr/internal/overcopy"
)

// buffer holds records until they are sorted and written. Each partition has its own chunks of the
// memory, so that sorting one touches little enough to stay in cache.
type buffer struct {
	memory     []byte
	used       int // by chunks, from the start; the sort's entries go after them
	chunkSize  int
	partitions []partition
	count      int
	mostAtOnce int  // records that any one partition may come to hold in its present chunks
	sink       byte // keeps loads that only warm the cache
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

func newBuffer(memory []byte, partitions int) *buffer {
	size := min(max(len(memory)/32/partitions, minChunk), maxChunk)
	return &buffer{memory: memory, chunkSize: size, partitions: make([]partition, partitions)}
}

// roomFor is the memory that a buffer needs for one record.
func roomFor(key, value []byte) int { return maxRecordHead + len(key) + len(value) + 64*minChunk }

// add reports false if the record does not fit.
func (b *buffer) add(to int, key, value []byte) bool {
	p := &b.partitions[to]
	if size := maxRecordHead + len(key) + len(value); size > cap(p.open)-len(p.open) && !b.openChunk(p, size) {
		return false
	}
	p.open = appendRecord(p.open, key, value)
	p.count++
	b.count++
	return true
}

func (b *buffer) openChunk(p *partition, first int) bool {
	size := first + b.chunkSize
	if first > b.chunkSize/2 {
		size = first
	}
	most := max(b.mostAtOnce, p.count+3+(size-first)/minRecordSize)
	if b.used+size+slack+(2*most+1)*entrySize > len(b.memory) {
		return false
	}
	p.closeChunk()
	p.open, p.chunks = b.memory[b.used:b.used:b.used+size], append(p.chunks, chunk{start: b.used})
	b.used, b.mostAtOnce = b.used+size, most
	return true
}

func (p *partition) closeChunk() {
	if len(p.chunks) > 0 {
		last := &p.chunks[len(p.chunks)-1]
		last.end = last.start + len(p.open)
	}
}

// drain writes a sorted segment for each partition, and empties the buffer.
func (b *buffer) drain(w *Writer) {
	room := offheap.View[entry](b.memory)[(b.used+slack)/entrySize+1:]
	for i := range b.partitions {
		if p := &b.partitions[i]; p.count > 0 {
			p.closeChunk()
			entries := room[:p.count]
			sortEntries(b.memory, entries, room[p.count:], b.list(p, entries))
			b.write(w, entries)
			*p = partition{chunks: p.chunks[:0]}
		}
		w.EndSegment()
	}
	b.used, b.count, b.mostAtOnce = 0, 0, 0
}

// list fills in a partition's entries, with prefixes from the depth that it returns: past what all keys share.
func (b *buffer) list(p *partition, entries []entry) (depth int) {
	data, n := b.memory, 0
	shared := keyAt(data, uint32(p.chunks[0].start))
	for _, c := range p.chunks {
		for at := c.start; at < c.end; n++ {
			key, value, end := recordAt(data, at)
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

func (b *buffer) write(w *Writer, sorted []entry) {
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
			w.buf = overcopy.Append(w.buf, data[e.offset:e.offset+e.size])
			w.endRecord()
		}
	}
}
