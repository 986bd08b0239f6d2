package sorting

import (
	"unsafe"

	"wasmr/host/shuffle/segment"
	"wasmr/internal/offheap"
)

// load holds blocks of unsorted records, and sorts them. The offsets of the records fill its memory from
// the start, and the blocks from the end. A block is taken only if that leaves room to sort.
type load struct {
	memory  []byte
	records int
	low     int // where the last block starts
}

func newLoad(memory []byte) *load { return &load{memory: memory, low: len(memory)} }

// roomForBlock is the memory in which an empty load takes a block.
func roomForBlock(b segment.Block) int { return b.BufferSize + roomToSort(b.Records) }

func (l *load) fits(b segment.Block) bool {
	return b.BufferSize+roomToSort(l.records+b.Records) <= l.low
}

// read takes a reader's next block, which fits, less the records that are not to be kept.
func (l *load) read(r *segment.Reader, next segment.Block, config *MergeConfig) (records int, err error) {
	l.low -= next.BufferSize
	r.Lend(l.memory[l.low:l.low:l.low+next.BufferSize], config.compressed)
	block, _, err := r.Next()
	if err != nil {
		return 0, err
	}
	start, _ := offsetIn(l.memory, block)
	offsets := offheap.View[uint32](l.memory)[l.records:][:next.Records]
	if config.Keep != nil {
		block, _ = filter(block, config.Keep)
	}
	records = listRecords(offsets, l.memory, start, start+len(block), false)
	l.records += records
	return records, nil
}

// sort empties the load. The records stay where they are until it reads again.
func (l *load) sort() inOrder {
	sorted := newInOrder(l.memory, sortRecords(l.memory, l.memory, l.records), len(l.memory)-l.low)
	l.records, l.low = 0, len(l.memory)
	return sorted
}

// listRecords writes the offsets of the records in data[at:end], and counts them. Each is found only
// through the one before, so those that are cold, and not in cache, are fetched ahead.
func listRecords(offsets []uint32, data []byte, at, end int, cold bool) (n int) {
	const ahead = 2 << 10
	for ; at < end; n++ {
		if cold {
			offheap.Prefetch(unsafe.Pointer(&data[min(at+ahead, end-1)]))
		}
		offsets[n] = uint32(at)
		_, _, at = segment.RecordAt(data, at)
	}
	return n
}

// filter drops from a block the records that are not to be kept.
func filter(block []byte, keep func(key, value []byte) bool) (kept []byte, records int) {
	kept = block[:0]
	for i := 0; i < len(block); {
		key, value, end := segment.RecordAt(block, i)
		if keep(block[key:value], block[value:end]) {
			kept = append(kept, block[i:end]...)
			records++
		}
		i = end
	}
	return kept, records
}

// offsetIn returns where part starts in memory, if it lies there.
func offsetIn(memory, part []byte) (offset int, inside bool) {
	at := uintptr(unsafe.Pointer(unsafe.SliceData(part))) - uintptr(unsafe.Pointer(unsafe.SliceData(memory)))
	return int(at), at < uintptr(len(memory))
}

// inOrder gives the offsets of sorted records a few at a time, and meanwhile fetches those that come next.
type inOrder struct {
	data    []byte
	offsets []uint32
	reach   int // the bytes of a record that are fetched: their mean size, and what a reader may overrun
}

// The processor drops fetches that come in a burst, so they go a few at a time, well ahead of their use.
const (
	fetchedAtOnce = 8
	fetchedAhead  = 24
)

func newInOrder(data []byte, offsets []uint32, bytes int) inOrder {
	const mostReach = 256 // the processor fetches the rest of a longer record by itself
	return inOrder{data, offsets, min(bytes/max(len(offsets), 1)+16, mostReach)}
}

func (o *inOrder) next() (offsets []uint32) {
	offsets = o.offsets[:min(len(o.offsets), fetchedAtOnce)]
	o.offsets = o.offsets[len(offsets):]
	if len(o.offsets) >= fetchedAhead {
		offheap.PrefetchEach(o.data, o.offsets[fetchedAhead-fetchedAtOnce:fetchedAhead], o.reach)
	}
	return offsets
}

// writeAll adds the records to a run.
func (o *inOrder) writeAll(w *segment.Writer) {
	for len(o.offsets) > 0 {
		writeRecords(w, o.data, o.next())
	}
}

func writeRecords(w *segment.Writer, data []byte, offsets []uint32) {
	for _, at := range offsets {
		_, _, end := segment.RecordAt(data, int(at))
		w.Commit(append(w.Pending(), data[at:end]...))
	}
}
