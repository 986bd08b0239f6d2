package join

import (
	"bytes"
	"encoding/binary"

	"wasmr/abi"
	"wasmr/host/shuffle/segment"
)

// table holds records of the build side, and finds them by sort key.
//
// Its memory holds entries from firstEntry on, in the order of the side, and then the index. An entry is named by
// its offset, so 0 is none:
//
//	u8 whether it was matched | u32 next entry with the same key | a keyed record
//
// The keyed record is the sort key, which is empty for a key that matches nothing, and the MessagePack value. If
// the join has a remainder, the MessagePack key comes before that value. The index has each key's first entry.
// An entry that can be read within one cache line is placed so, and paddingByte fills the end of the line before it.
type table struct {
	memory    []byte
	end       int // of the entries
	entries   int
	hasKeys   bool // the entries hold MessagePack keys
	index     index
	fetchSize int // how much of an entry is worth fetching ahead of its use
}

const (
	firstEntry  = 8
	entryHead   = 5
	paddingByte = 0xff
	cacheLine   = 64
)

func (t *table) isMatched(entry int) bool { return t.memory[entry] != 0 }
func (t *table) next(entry int) int       { return int(binary.LittleEndian.Uint32(t.memory[entry+1:])) }
func (t *table) setNext(entry, next int) {
	binary.LittleEndian.PutUint32(t.memory[entry+1:], uint32(next))
}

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

// record returns an entry's MessagePack key and value, and where it ends. The table must have keys.
func (t *table) record(entry int) (key, value []byte, end int) {
	_, start, end := segment.RecordAt(t.memory, entry+entryHead)
	middle := abi.Skip(t.memory, start)
	return t.memory[start:middle], t.memory[middle:end], end
}

// entryFrom returns the first entry at or after an offset, or the end of the entries.
func (t *table) entryFrom(offset int) int {
	for offset < t.end && t.memory[offset] == paddingByte {
		offset++
	}
	return offset
}

// markMatched marks all entries of a key, given the first.
func (t *table) markMatched(entry int) {
	for ; entry != 0 && !t.isMatched(entry); entry = t.next(entry) {
		t.memory[entry] = 1
	}
}

// find returns the bucket and the slot of a key, or else the free slot where it belongs.
func (t *table) find(sortKey []byte, hash uint64) (*bucket, int) {
	for at := t.index.home(hash); ; at = t.index.after(at) {
		b := &t.index.buckets[at]
		for slots := b.tagged(hash); slots != 0; slots = slots.rest() {
			if bytes.Equal(t.sortKey(int(b.entries[slots.first()])), sortKey) {
				return b, slots.first()
			}
		}
		if free := b.free(); free != 0 {
			return b, free.first()
		}
	}
}

// prepend makes an entry the first of its key.
func (t *table) prepend(entry int, hash uint64) {
	b, slot := t.find(t.sortKey(entry), hash)
	t.setNext(entry, int(b.entries[slot]))
	b.entries[slot] = uint32(entry)
	b.tags |= tagOf(hash) << (8 * slot)
}
