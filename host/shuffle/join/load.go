package join

import (
	"bytes"
	"io"

	"wasmr/abi"
	"wasmr/abi/order"
	"wasmr/host/shuffle/emitted"
	"wasmr/host/shuffle/segment"
	"wasmr/internal/offheap"
)

// loader reads the build side into one table after another.
type loader struct {
	blocks   *segment.Sequence
	order    order.Order
	keepKeys bool
	tick     func()
	block    []byte // what is left of the last
	done     bool   // all of the side has been loaded
	key      []byte
}

// load returns a table of as many of the next records as fit in memory. A record that does not fit by
// itself gets memory of its own.
func (l *loader) load(memory []byte) (*table, error) {
	t := &table{memory: memory, end: firstEntry, hasKeys: l.keepKeys}
	last := 0 // until there is an index, each entry's next is the one before it
	for {
		if err := l.refill(); err != nil || l.done {
			t.buildIndex(last)
			return t, err
		}
		key, _, value, err := l.order.Append(l.key[:0], l.block, 1)
		if err != nil {
			return nil, &emitted.Error{Err: err}
		}
		l.key = key
		if order.HoldsNil(key) {
			key = nil
		}
		end := abi.Skip(l.block, value)
		kept := l.block[value:end]
		if l.keepKeys {
			kept = l.block[1:end]
		}
		const margins = 2*cacheLine + 2*segment.Slack // padding before the entry and the index, and slack after them
		need := t.end + entryHead + segment.MaxRecordHead + len(key) + len(kept) + indexBytes(t.entries+1) + margins
		if need > len(t.memory) && t.entries > 0 {
			t.buildIndex(last)
			return t, nil
		}
		if need > len(t.memory) {
			t.memory = make([]byte, need)
		}
		last, l.block = t.add(key, kept, last), l.block[end:]
	}
}

var padding = [cacheLine]byte(bytes.Repeat([]byte{paddingByte}, cacheLine))

// add appends an entry, for which there is room, and returns it.
func (t *table) add(sortKey, kept []byte, next int) (entry int) {
	size := entryHead + segment.ShortRecordHead + len(sortKey) + max(len(kept), shortKey) // of what is read
	entry = t.end
	if size <= cacheLine && entry%cacheLine+size > cacheLine {
		*(*[cacheLine]byte)(t.memory[entry:]) = padding
		entry += cacheLine - entry%cacheLine
	}
	t.memory[entry] = 0
	t.setNext(entry, next)
	t.end = len(segment.AppendRecord(t.memory[:entry+entryHead], sortKey, kept))
	t.entries++
	return entry
}

func (l *loader) refill() (err error) {
	if len(l.block) > 0 {
		return nil
	}
	l.tick()
	l.block, _, err = l.blocks.Next()
	if err == io.EOF {
		l.done = true
		return nil
	}
	return err
}

// buildIndex goes from the last entry to the first, which leaves each key's entries chained in order.
func (t *table) buildIndex(last int) {
	start := (t.end + segment.Slack + cacheLine) &^ (cacheLine - 1)
	t.index = newIndex(t.memory[start:][:indexBytes(t.entries)])
	t.fetchSize = 1
	if usual := t.end / max(t.entries, 1); usual > cacheLine {
		t.fetchSize = min(usual, 4*cacheLine)
	}
	var entries [batchSize]int
	var hashes [batchSize]uint64
	var homes [batchSize]uint32
	for last != 0 {
		n := 0
		for ; n < batchSize && last != 0; last = t.next(last) {
			if key := t.sortKey(last); len(key) > 0 {
				entries[n], hashes[n] = last, t.index.hash(key)
				homes[n] = uint32(t.index.home(hashes[n]) * bucketBytes)
				n++
			}
		}
		offheap.PrefetchEach(t.index.memory, homes[:n], 1)
		for i, entry := range entries[:n] {
			t.prepend(entry, hashes[i])
		}
	}
}
