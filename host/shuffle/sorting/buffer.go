// Package sorting is an external sort of keyed records: a buffer that writes runs, and a merge of their
// segments, which sorts those that the buffer did not. Both are stable, so the values of one key keep their order.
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
// after the chunks, which takes sortRoom for each record. So a chunk is opened only if that would
// still leave room to sort the fullest partition, even if its chunks were filled with the smallest records.
type Buffer struct {
	memory      []byte
	used        int // by chunks, from the start
	chunkSize   int
	partitions  []partition
	count       int
	mostRecords int // that any one partition may come to hold in its present chunks
}

type partition struct {
	open   []byte // the records in its last chunk
	chunks []chunk
	count  int
}

// chunk is a stretch of records. Its end, and the partition's count up to there, are set once it is no longer open.
type chunk struct{ start, end, count int }

const (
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

// Place is where one of a row of keyed records ends, and where it is to go.
type Place struct{ End, Partition uint32 }

// AddAll adds keyed records from data[at] on, which slack follows, for as long as they fit in open chunks.
// It returns the places of the rest, and where those start.
func (b *Buffer) AddAll(data []byte, at int, places []Place) (rest []Place, next int) {
	const piece = overcopy.Size
	added := 0
	for _, place := range places {
		p := &b.partitions[place.Partition]
		size, used := int(place.End)-at, len(p.open)
		if size+piece > cap(p.open)-used {
			break
		}
		for i := 0; i < size; i += piece {
			overcopy.Move((*[piece]byte)(p.open[used+i:used+i+piece]), (*[piece]byte)(data[at+i:at+i+piece]))
		}
		p.open = p.open[:used+size]
		p.count++
		added++
		at += size
	}
	b.count += added
	return places[added:], at
}

func (b *Buffer) openChunk(p *partition, first int) bool {
	size := first + b.chunkSize
	if first > b.chunkSize/2 {
		size = first
	}
	most := max(b.mostRecords, p.count+3+(size-first)/minRecordSize)
	if roomStart(b.used+size)+roomToSort(most) > len(b.memory) {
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
		last.end, last.count = last.start+len(p.open), p.count
	}
}

// roomStart is where the room to sort starts, after so many bytes of chunks.
func roomStart(used int) int { return (used + segment.Slack + 7) &^ 7 }

// WriteSorted writes a sorted segment of keyed records for each partition, and empties the buffer.
func (b *Buffer) WriteSorted(w *segment.Writer) {
	room := b.memory[roomStart(b.used):]
	b.writeEach(w, func(p *partition) {
		offsets, bytes := offheap.View[uint32](room), 0
		for _, c := range p.chunks {
			offsets = offsets[listRecords(offsets, b.memory, c.start, c.end, true):]
			bytes += c.end - c.start
		}
		sorted := newInOrder(b.memory, sortRecords(b.memory, room, p.count), bytes)
		sorted.writeAll(w)
	})
}

// WriteUnsorted is WriteSorted, but leaves the sort to Merge.
func (b *Buffer) WriteUnsorted(w *segment.Writer) {
	w.MarkUnsorted()
	b.writeEach(w, func(p *partition) {
		written := 0
		for _, c := range p.chunks {
			w.Append(b.memory[c.start:c.end], c.count-written)
			written = c.count
		}
	})
}

// WriteBare is WriteSorted, but keeps the order in which the records came, and writes each as its
// key and value alone, with no sizes.
func (b *Buffer) WriteBare(w *segment.Writer) {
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
