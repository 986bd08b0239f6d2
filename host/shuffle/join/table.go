package join

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"io"
	"math/bits"
	"unsafe"

	"wasmr/abi"
	"wasmr/abi/order"
	"wasmr/host/shuffle/emitted"
	"wasmr/host/shuffle/segment"
	"wasmr/internal/offheap"
)

// table holds records of the build side, and finds them by sort key.
//
// Its memory holds entries back to back, from firstEntry on and in the order of the side, and then the
// index. An entry is named by its offset, so 0 is none:
//
//	u32 next entry with the same key | u8 whether it was matched | a keyed record
//
// The keyed record is the sort key, which is empty for a key that matches nothing, and the MessagePack
// value. If the join has a remainder, the MessagePack key comes before that value. The index is open addressing. A slot has 32 bits of the hash above the key's first
// entry, and 0 is an empty one.
type table struct {
	memory  []byte
	end     int // of the entries
	entries int
	hasKeys bool // the entries hold MessagePack keys
	index   []uint64
	seed    maphash.Seed // random, so that no input can be made to collide
}

const (
	firstEntry = 8
	entryHead  = 5
	indexBytes = 16  // for each entry, so that half the slots are empty
	batchSize  = 128 // records whose cache misses overlap
	// touchedBytes is about as far into an entry as a match reads, which may be in the next cache line.
	touchedBytes = 48
)

func (t *table) next(entry int) int { return int(binary.LittleEndian.Uint32(t.memory[entry:])) }
func (t *table) setNext(entry, next int) {
	binary.LittleEndian.PutUint32(t.memory[entry:], uint32(next))
}
func (t *table) isMatched(entry int) bool { return t.memory[entry+4] != 0 }

func (t *table) sortKey(entry int) []byte {
	key, end, _ := segment.RecordAt(t.memory, entry+entryHead)
	return t.memory[key:end]
}

// value returns an entry's MessagePack value.
func (t *table) value(entry int) []byte {
	_, start, end := segment.RecordAt(t.memory, entry+entryHead)
	if t.hasKeys {
		start = abi.Skip(t.memory, start)
	}
	return t.memory[start:end]
}

// record returns an entry's MessagePack key and value, and the entry that follows it in memory.
// The table must have keys.
func (t *table) record(entry int) (key, value []byte, following int) {
	_, start, end := segment.RecordAt(t.memory, entry+entryHead)
	middle := abi.Skip(t.memory, start)
	return t.memory[start:middle], t.memory[middle:end], end
}

// markMatched marks all entries of a key, given the first.
func (t *table) markMatched(entry int) {
	for ; entry != 0 && !t.isMatched(entry); entry = t.next(entry) {
		t.memory[entry+4] = 1
	}
}

func (t *table) hash(sortKey []byte) uint64 { return maphash.Bytes(t.seed, sortKey) }

func (t *table) home(hash uint64) int {
	at, _ := bits.Mul64(hash, uint64(len(t.index)))
	return int(at)
}

// slotOf returns the slot of a key, or the empty one where it belongs.
func (t *table) slotOf(sortKey []byte, hash uint64) *uint64 {
	for at := t.home(hash); ; at++ {
		if at == len(t.index) {
			at = 0
		}
		slot := t.index[at]
		if slot == 0 || uint32(slot>>32) == uint32(hash) && bytes.Equal(t.sortKey(entryOf(slot)), sortKey) {
			return &t.index[at]
		}
	}
}

func entryOf(slot uint64) int { return int(uint32(slot)) }

func (t *table) prefetchSlot(hash uint64) { offheap.Prefetch(unsafe.Pointer(&t.index[t.home(hash)])) }

// candidate returns the first entry whose slot has the same 32 bits of hash, or 0, and prefetches it.
// A candidate nearly always has the key that was hashed.
func (t *table) candidate(hash uint64) int {
	index, at := t.index, t.home(hash)
	for index[at] != 0 && uint32(index[at]>>32) != uint32(hash) {
		at++
		if at == len(index) {
			at = 0
		}
	}
	entry := entryOf(index[at])
	offheap.Prefetch(unsafe.Pointer(&t.memory[entry]))
	offheap.Prefetch(unsafe.Pointer(&t.memory[entry+touchedBytes]))
	return entry
}

// confirm returns the first entry of a key, or 0, given the candidate for its hash.
func (t *table) confirm(candidate int, sortKey []byte, hash uint64) int {
	if candidate == 0 || bytes.Equal(t.sortKey(candidate), sortKey) {
		return candidate
	}
	return entryOf(*t.slotOf(sortKey, hash))
}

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
	t := &table{memory: memory, end: firstEntry, hasKeys: l.keepKeys, seed: maphash.MakeSeed()}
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
		need := t.end + entryHead + segment.MaxRecordHead + len(key) + len(kept) + 2*segment.Slack + indexBytes*(t.entries+2)
		if need > len(t.memory) && t.entries > 0 {
			t.buildIndex(last)
			return t, nil
		}
		if need > len(t.memory) {
			t.memory = make([]byte, need)
		}
		entry := t.end
		t.setNext(entry, last)
		t.end = len(segment.AppendRecord(append(t.memory[:entry+4], 0), key, kept))
		t.entries++
		last, l.block = entry, l.block[end:]
	}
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
	start := (t.end + segment.Slack) &^ 7
	t.index = offheap.View[uint64](t.memory[start:][:indexBytes*(t.entries+1)])
	clear(t.index)
	var entries [batchSize]int
	var hashes [batchSize]uint64
	for last != 0 {
		n := 0
		for ; n < batchSize && last != 0; last = t.next(last) {
			if key := t.sortKey(last); len(key) > 0 {
				entries[n], hashes[n] = last, t.hash(key)
				t.prefetchSlot(hashes[n])
				n++
			}
		}
		for i, entry := range entries[:n] {
			slot := t.slotOf(t.sortKey(entry), hashes[i])
			t.setNext(entry, entryOf(*slot))
			*slot = hashes[i]<<32 | uint64(entry)
		}
	}
}
