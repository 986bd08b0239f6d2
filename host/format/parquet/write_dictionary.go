package parquet

import (
	"bytes"
	"hash/maphash"

	"wasmr/host/format/vector"
)

// maxDictionaryBytes is the limit that other writers use too.
const maxDictionaryBytes = 1 << 20

// dictionary gives codes to the distinct values of a column chunk, in the order that they come.
//
// slots is a hash table with linear probing that is at most half full. Once the dictionary is closed
// the table is stale, the entries that earlier pages use stay, and later pages are plain.
type dictionary struct {
	plain    []byte
	count    int
	slots    []dictionarySlot
	isClosed bool
}

type dictionarySlot struct {
	hash  uint32
	next  uint32 // the code plus 1, so that 0 is an empty slot
	start uint32 // of the value in plain
	end   uint32
}

// The seed changes where values lie in the table, and never their codes.
var dictionarySeed = maphash.MakeSeed()

func (d *dictionary) reset() {
	clear(d.slots)
	*d = dictionary{plain: d.plain[:0], slots: d.slots}
}

// encode appends the codes of a page's values. It closes the dictionary instead, and returns false,
// if that grows too large, or if nearly all the values of the first page differ.
func (d *dictionary) encode(codes []int32, values *vector.Entries, width int) (_ []int32, isCoded bool) {
	sizeBefore, countBefore := len(d.plain), d.count
	for i := range uint32(values.Len()) {
		if 2*d.count >= len(d.slots) {
			d.grow()
		}
		codes = append(codes, d.code(values.Bytes(i), width))
		if len(d.plain) > maxDictionaryBytes {
			break
		}
	}
	if len(d.plain) > maxDictionaryBytes || countBefore == 0 && d.count > values.Len()*4/5 {
		d.plain, d.count, d.isClosed = d.plain[:sizeBefore], countBefore, true
	}
	return codes, !d.isClosed
}

func (d *dictionary) code(value []byte, width int) int32 {
	hash, mask := uint32(maphash.Bytes(dictionarySeed, value)), uint32(len(d.slots)-1)
	for at := hash & mask; ; at = (at + 1) & mask {
		slot := &d.slots[at]
		if slot.next == 0 {
			d.plain = appendPlainValue(d.plain, value, width)
			d.count++
			*slot = dictionarySlot{hash, uint32(d.count), uint32(len(d.plain) - len(value)), uint32(len(d.plain))}
			return int32(slot.next - 1)
		}
		if slot.hash == hash && bytes.Equal(d.plain[slot.start:slot.end], value) {
			return int32(slot.next - 1)
		}
	}
}

func (d *dictionary) grow() {
	old := d.slots
	d.slots = make([]dictionarySlot, max(2*len(old), 16))
	mask := uint32(len(d.slots) - 1)
	for _, slot := range old {
		if slot.next == 0 {
			continue
		}
		at := slot.hash & mask
		for d.slots[at].next != 0 {
			at = (at + 1) & mask
		}
		d.slots[at] = slot
	}
}
