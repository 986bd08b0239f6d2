package sorting

import (
	"wasmr/host/shuffle/segment"
	"wasmr/internal/offheap"
)

// inOrder gives the offsets of sorted records a few at a time, and meanwhile fetches those that come next.
type inOrder struct {
	data    []byte
	offsets []uint32
	reach   int // the bytes of a record that are fetched: their mean size, and what a reader may overrun
}

// Fetches that come in a burst gain little, so they go a few at a time, well ahead of their use.
const (
	fetchedAtOnce = 8
	fetchedAhead  = 24
)

func newInOrder(data []byte, offsets []uint32, bytes int) inOrder {
	const (
		overrun   = 16
		mostReach = 256 // the processor fetches the rest of a longer record by itself
	)
	return inOrder{data, offsets, min(bytes/max(len(offsets), 1)+overrun, mostReach)}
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
