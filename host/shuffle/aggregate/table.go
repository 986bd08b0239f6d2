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
// Slots fill its memory from the start, and grow in place. Long keys and values fill it
// from the end. Nothing is freed until reset. So whether the table is full depends only on the size of
// its memory and on the records that it was given, and not on its seeds.
type table struct {
	memory    []byte
	slots     []slot
	low, high int // the free memory
	keys      int
	// The seeds are random so that no input can be made to collide. No result depends on them.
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
	t.extendSlots(max(len(t.slots), initialSlots))
}

// extendSlots adds empty slots, up to n in all.
func (t *table) extendSlots(n int) {
	clear(t.memory[t.low : n*slotSize])
	t.low = n * slotSize
	t.slots = offheap.View[slot](t.memory[:t.low])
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
	if t.keys >= len(t.slots)/2 {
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

// grow reports false if the table is too full and has no memory for more slots.
func (t *table) grow() bool {
	// Leave memory for keys and values.
	if 2*t.low > t.high*5/8 {
		return t.keys < len(t.slots)*5/8
	}
	t.double()
	return true
}

// thin makes the slots sparser, because each further probe is a mispredicted branch. Fresh memory is
// dear, so it does that only once enough records have come to pay for it, and while the slots fit in cache.
func (t *table) thin(records int64) {
	const mostSlots, recordsPerSlot = 1 << 19, 2
	if n := len(t.slots); t.keys > n/8 && n < mostSlots && records > int64(n)*recordsPerSlot && 2*t.low < t.high/4 {
		t.double()
	}
}

func (t *table) double() {
	old := len(t.slots)
	t.extendSlots(2 * old)
	// A key that had wrapped around to the first slots may be put just past the old ones, and is then moved again.
	for i := 0; i < old || !t.slots[i].isEmpty(); i++ {
		if !t.slots[i].isEmpty() {
			t.move(i)
		}
	}
}

// move puts a slot's key in the first place from its hash on that no other has.
func (t *table) move(i int) {
	s, mask := t.slots[i], len(t.slots)-1
	t.slots[i] = slot{}
	k1 := s.k1
	if s.keySize() > inlineKey {
		k1 = 0
	}
	at := int(t.hash(s.k0, k1))
	for !t.slots[at&mask].isEmpty() {
		at++
	}
	t.slots[at&mask] = s
}
