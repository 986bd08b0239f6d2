package shuffle

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"wasmr/abi"
	"wasmr/internal/offheap"
)

// table finds the slot of a key, by open addressing. Slots fill its memory from the start, with each
// larger array after the last; long keys and values fill it from the end.
type table struct {
	memory    []byte
	slots     []slot
	low, high int // the free memory
	keys      int
	// The seeds are random so that no input can be made to collide. Nothing that is written depends on them.
	seed     [2]uint64
	longSeed maphash.Seed
}

// slot holds a key of up to inlineKey bytes itself, zero-padded; a longer one by hash and offset.
type slot struct {
	k0, k1 uint64
	value  int64  // an integer, or with boxed an offset in the table's memory
	meta   uint64 // the key's size; boxed; and from bit 32 the size of a boxed value. 0 is an empty slot.
}

const (
	slotSize     = 32
	inlineKey    = 16
	keySizeMask  = 1<<31 - 1
	boxed        = 1 << 31
	initialSlots = 1 << 12
)

// inlineMasks keep the first n bytes of two little-endian words.
var inlineMasks = func() (masks [32][2]uint64) {
	for n := range inlineKey + 1 {
		masks[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

func newTable(memory []byte) *table {
	t := &table{memory: memory, seed: [2]uint64{rand.Uint64(), rand.Uint64()}, longSeed: maphash.MakeSeed()}
	t.reset()
	return t
}

// reset empties the table. It keeps the slots at their size, since as many keys will come again.
func (t *table) reset() {
	t.low, t.high, t.keys = 0, len(t.memory), 0
	t.allocSlots(max(len(t.slots), initialSlots))
}

func (t *table) allocSlots(n int) {
	region := t.memory[t.low : t.low+n*slotSize]
	clear(region)
	t.slots, t.low = offheap.View[slot](region), t.low+len(region)
}

// alloc returns the offset of size free bytes, or -1.
func (t *table) alloc(size int) int {
	if size > t.high-t.low {
		return -1
	}
	t.high -= size
	return t.high
}

func (t *table) hash(k0, k1 uint64) uint64 {
	hi, lo := bits.Mul64(k0^t.seed[0], k1^t.seed[1])
	return (hi ^ lo) * 0x9e3779b97f4a7c15 >> 32
}

// words returns what a slot would hold for key, less the offset of a long one. It needs slack after key.
func (t *table) words(key []byte) (k0, k1 uint64) {
	if len(key) > inlineKey {
		return maphash.Bytes(t.longSeed, key), 0
	}
	mask, padded := &inlineMasks[len(key)], key[:inlineKey]
	return binary.LittleEndian.Uint64(padded) & mask[0], binary.LittleEndian.Uint64(padded[8:]) & mask[1]
}

// find returns the slot of a key, or the empty one where it belongs. Only a long key needs its bytes.
func (t *table) find(k0, k1 uint64, size int, long []byte) *slot {
	mask := uint64(len(t.slots) - 1)
	for i := t.hash(k0, k1); ; i++ {
		s := &t.slots[i&mask]
		if s.meta == 0 {
			return s
		}
		if s.k0 != k0 || s.keySize() != size {
			continue
		}
		if size <= inlineKey && s.k1 == k1 || size > inlineKey && bytes.Equal(t.memory[s.k1:][:size], long) {
			return s
		}
	}
}

func (s *slot) keySize() int { return int(s.meta & keySizeMask) }

// key appends the slot's key to dst.
func (t *table) key(dst []byte, s *slot) []byte {
	if s.keySize() > inlineKey {
		return append(dst, t.memory[s.k1:][:s.keySize()]...)
	}
	size := len(dst) + s.keySize()
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, s.k0), s.k1)[:size]
}

// crowded reports whether the table must grow before it takes another key. While the slots are few
// enough to stay in cache they are kept sparser, because each further probe is a mispredicted branch.
func (t *table) crowded() bool {
	if len(t.slots) < 1<<18 {
		return t.keys >= len(t.slots)/8
	}
	return t.keys >= len(t.slots)/2
}

// grow reports false if the table is too full and has no memory for more slots.
func (t *table) grow() bool {
	old := t.slots
	n := 2 * len(old)
	if n < 1<<20 {
		n *= 2
	}
	// Leave memory for keys and values.
	if n*slotSize > (t.high-t.low)*3/4 {
		return t.keys < len(old)*5/8
	}
	t.allocSlots(n)
	mask := uint64(n - 1)
	for i := range old {
		s := &old[i]
		if s.meta == 0 {
			continue
		}
		k1 := s.k1
		if s.keySize() > inlineKey {
			k1 = 0
		}
		at := t.hash(s.k0, k1)
		for t.slots[at&mask].meta != 0 {
			at++
		}
		t.slots[at&mask] = *s
	}
	return true
}

// value returns a slot's folded value, which it builds in scratch if it is not boxed.
func (t *table) value(scratch []byte, s *slot) []byte {
	if s.meta&boxed == 0 {
		return abi.AppendInt(scratch, s.value)
	}
	return t.memory[s.value:][:s.meta>>32]
}

// box sets a slot's value, in place if it can. Boxes have room to grow, as sums do.
func (t *table) box(s *slot, value []byte) bool {
	const spare = 15
	if s.meta&boxed == 0 || len(value) > int(s.meta>>32)|spare {
		at := t.alloc(len(value) | spare)
		if at < 0 {
			return false
		}
		s.value = int64(at)
	}
	copy(t.memory[s.value:], value)
	s.meta = s.meta&keySizeMask | boxed | uint64(len(value))<<32
	return true
}
