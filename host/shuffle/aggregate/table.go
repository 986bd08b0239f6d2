package aggregate

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"wasmr/internal/offheap"
)

// table finds the slot of a sort key, by open addressing with linear probing.
//
// Slots fill its memory from the start, each larger array after the last. Long keys and values fill it
// from the end. Nothing is freed until reset. So whether the table is full depends only on the size of
// its memory and on the records that it was given, and not on its seeds.
type table struct {
	memory    []byte
	slots     []slot
	low, high int // the free memory
	keys      int
	// The seeds are random so that no input can be made to collide. Nothing that is written depends on them.
	seed     [2]uint64
	longSeed maphash.Seed
}

// slot is a key and its value. The zero slot is empty.
//
// A key of up to inlineKey bytes is in k0 and k1, zero-padded. For a longer one, k0 is its hash and k1
// its offset in the table's memory.
//
// The low half of meta is the key's size, with the flag indirect. Without the flag, value is an integer
// sum or count. With it, value is the offset of a fold's cells, or else value and the high half of meta
// describe a chain, as chain.go says.
type slot struct {
	k0, k1 uint64
	value  int64
	meta   uint64
}

const (
	slotSize     = 32
	inlineKey    = 16
	indirect     = 1 << 31
	initialSlots = 1 << 12
)

func (s *slot) isEmpty() bool    { return s.meta == 0 }
func (s *slot) isIndirect() bool { return s.meta&indirect != 0 }
func (s *slot) keySize() int     { return int(s.meta & (indirect - 1)) }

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
	t.slots = offheap.View[slot](region)
	t.low += len(region)
}

// alloc returns the offset of size free bytes, aligned to a power of two, or -1.
func (t *table) alloc(size, alignment int) int {
	at := (t.high - size) &^ (alignment - 1)
	if at < t.low {
		return -1
	}
	t.high = at
	return at
}

func (t *table) hash(k0, k1 uint64) uint32 {
	hi, lo := bits.Mul64(k0^t.seed[0], k1^t.seed[1])
	return uint32((hi ^ lo) * 0x9e3779b97f4a7c15 >> 32)
}

// find returns the slot of a probe's key, or the empty one where it belongs.
func (t *table) find(p *probe) *slot {
	mask, size := len(t.slots)-1, p.keySize()
	for i := int(p.hash); ; i++ {
		s := &t.slots[i&mask]
		if s.isEmpty() {
			return s
		}
		if s.k0 != p.k0 || s.keySize() != size {
			continue
		}
		// With equal hashes and equal rests, long keys have equal tags too.
		if size <= inlineKey && s.k1 == p.k1 || size > inlineKey && bytes.Equal(t.memory[s.k1+1:][:size-1], p.rest) {
			return s
		}
	}
}

// prepare makes room for a probe's key, which is new. It returns the empty slot where the key belongs,
// and what that must hold besides a value; or nil if the table is full.
func (t *table) prepare(p *probe, free *slot) (*slot, slot) {
	if t.crowded() {
		if !t.grow() {
			return nil, slot{}
		}
		free = t.find(p)
	}
	key := slot{k0: p.k0, k1: p.k1, meta: uint64(p.keySize())}
	if p.keySize() > inlineKey {
		at := t.alloc(p.keySize(), 1)
		if at < 0 {
			return nil, slot{}
		}
		t.memory[at] = p.tag
		copy(t.memory[at+1:], p.rest)
		key.k1 = uint64(at)
	}
	return free, key
}

// appendKey appends a slot's key.
func (t *table) appendKey(dst []byte, s *slot) []byte {
	if s.keySize() > inlineKey {
		return append(dst, t.memory[s.k1:][:s.keySize()]...)
	}
	return appendInline(dst, s.k0, s.k1, s.keySize())
}

func appendInline(dst []byte, k0, k1 uint64, size int) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, k0), k1)[:len(dst)+size]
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
	for i := range old {
		s := &old[i]
		if s.isEmpty() {
			continue
		}
		k1 := s.k1
		if s.keySize() > inlineKey {
			k1 = 0
		}
		at := int(t.hash(s.k0, k1))
		for !t.slots[at&(n-1)].isEmpty() {
			at++
		}
		t.slots[at&(n-1)] = *s
	}
	return true
}
