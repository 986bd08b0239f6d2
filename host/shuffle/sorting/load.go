package sorting

import (
	"io"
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

// sortAll returns sorted segments of the same records, or none if it has them all in m.loaded.
func (m *Merger) sortAll(segments []segment.Segment) (sorted []segment.Segment, err error) {
	l := newLoad(m.config.Memory)
	for _, s := range segments {
		sorted, err = m.take(sorted, l, s)
		if err != nil {
			return nil, err
		}
	}
	if len(sorted) == 0 {
		m.loaded = l.sort()
		return nil, nil
	}
	return m.spill(sorted, l)
}

// take adds a segment to the load if it is unsorted, and otherwise to sorted.
func (m *Merger) take(sorted []segment.Segment, l *load, s segment.Segment) ([]segment.Segment, error) {
	r, err := segment.Open(s)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	defer m.config.Tick()
	for {
		block, err := r.Peek()
		if err == io.EOF {
			m.traffic.BytesRead += r.BytesRead()
			return sorted, nil
		}
		if err == nil && (!block.Unsorted || !l.fits(block)) {
			sorted, err = m.spill(sorted, l)
		}
		if err != nil || !block.Unsorted {
			return append(sorted, s), err
		}
		into := l
		if !l.fits(block) {
			into = newLoad(make([]byte, roomForBlock(block)))
		}
		records, err := into.read(r, block, &m.config)
		m.traffic.Records += int64(records)
		if err == nil && into != l {
			sorted, err = m.spill(sorted, into)
		}
		if err != nil {
			return nil, err
		}
	}
}

// spill empties a load into a file, and adds that to sorted.
func (m *Merger) spill(sorted []segment.Segment, l *load) ([]segment.Segment, error) {
	records := l.sort()
	if len(records.offsets) == 0 {
		return sorted, nil
	}
	s, err := m.writeFile(records.writeAll)
	m.config.Tick()
	return append(sorted, s), err
}
