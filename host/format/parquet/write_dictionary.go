package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"wasmr/host/format/vector"
)

// maxDictionaryBytes is the limit that other writers use too.
const maxDictionaryBytes = 1 << 20

// After a first page of at least fairSample values that gain nothing from a dictionary, the next
// chunksOfRest chunks of the column do not try one.
const (
	fairSample   = 1000
	chunksOfRest = 7
)

// dictionary gives codes to the distinct values of a column chunk, in the order that they come.
//
// slots is a hash table with linear probing that is at most half full. Once the dictionary is closed
// the table is stale, the entries that earlier pages use stay, and later pages are plain.
type dictionary struct {
	plain    []byte
	count    int
	slots    []dictionarySlot
	isClosed bool
	// rest is how many more chunks start closed, since the last that was tried gained nothing.
	rest int
}

type dictionarySlot struct {
	key   uint64 // as keyOf gives it
	next  uint32 // the code plus 1, so that 0 is an empty slot
	start uint32 // of the value in plain
}

// These change where values lie in the table, and never their codes.
var (
	dictionarySeed   = maphash.MakeSeed()
	dictionaryFactor = rand.Uint64() | 1
)

func (d *dictionary) reset() {
	if d.rest > 0 {
		*d = dictionary{isClosed: true, rest: d.rest - 1}
		return
	}
	clear(d.slots)
	*d = dictionary{plain: d.plain[:0], slots: d.slots}
}

// encode appends the codes of a page's values. It closes the dictionary instead, and returns false,
// if that grows too large, or if nearly all the values of the first page differ.
func (d *dictionary) encode(codes []int32, values *vector.Entries, width int) (_ []int32, isCoded bool) {
	sizeBefore, countBefore := len(d.plain), d.count
	for i := uint32(0); int(i) < values.Len() && len(d.plain) <= maxDictionaryBytes; i++ {
		if d.isCrowded() {
			d.grow()
		}
		value := values.Bytes(i)
		key, isExact := keyOf(value, width)
		at := d.home(key)
		for slot := &d.slots[at]; slot.next != 0; slot = &d.slots[at] {
			if slot.key == key && (isExact || d.holds(slot, value, width)) {
				break
			}
			at = (at + 1) & (len(d.slots) - 1)
		}
		if d.slots[at].next == 0 {
			d.plain = appendPlainValue(d.plain, value, width)
			d.count++
			d.slots[at] = dictionarySlot{key, uint32(d.count), uint32(len(d.plain) - len(value))}
		}
		codes = append(codes, int32(d.slots[at].next-1))
	}
	if len(d.plain) > maxDictionaryBytes || countBefore == 0 && d.count > values.Len()*4/5 {
		d.plain, d.count, d.isClosed = d.plain[:sizeBefore], countBefore, true
		if countBefore == 0 && values.Len() >= fairSample {
			d.rest = chunksOfRest
		}
	}
	return codes, !d.isClosed
}

// isCrowded keeps a small table sparser than a large one, since there a mispredicted probe costs more than a cache miss.
func (d *dictionary) isCrowded() bool {
	const small = 4096
	return 2*d.count >= len(d.slots) || len(d.slots) < small && 16*d.count >= len(d.slots)
}

// keyOf returns a short value itself, which is exact, and a hash of any other. The lowest byte of a
// string's key is its length if it is short, and otherwise all ones.
func keyOf(value []byte, width int) (key uint64, isExact bool) {
	if width == 8 {
		return binary.LittleEndian.Uint64(value), true
	}
	if len(value) >= 8 {
		return maphash.Bytes(dictionarySeed, value) | 0xff, false
	}
	return prefixOf(value) | uint64(len(value)), true
}

func (d *dictionary) holds(slot *dictionarySlot, value []byte, width int) bool {
	if width == 0 {
		width = int(binary.LittleEndian.Uint32(d.plain[slot.start-4:]))
	}
	return bytes.Equal(d.plain[slot.start:][:width], value)
}

// home returns the first slot to try for a key.
func (d *dictionary) home(key uint64) int {
	high, low := bits.Mul64(key, dictionaryFactor)
	return int((high ^ low) * dictionaryFactor >> 32 & uint64(len(d.slots)-1))
}

func (d *dictionary) grow() {
	old := d.slots
	d.slots = make([]dictionarySlot, max(2*len(old), 16))
	for _, slot := range old {
		if slot.next == 0 {
			continue
		}
		at := d.home(slot.key)
		for d.slots[at].next != 0 {
			at = (at + 1) & (len(d.slots) - 1)
		}
		d.slots[at] = slot
	}
}
