package mr

import (
	"math/bits"
	"unsafe"

	"wasmr/abi"
	"wasmr/sdk/go/internal/codec"
)

const (
	maxFoldKey     = 31 // bytes; longer keys are left to the host
	firstFoldSize  = 1 << 10
	maxFoldSize    = 1 << 17
	slotsPerEntry  = 16 // a sparse index, since Emit looks at only one slot
	worthwhileFold = 1  // folds for each entry, below which a full table is given up
)

// foldKey is a string key's bytes, or any other key's encoding, padded with zeros. The last byte is
// the length plus 1.
type foldKey [4]uint64

// keyMasks[n] keeps the first n bytes of a foldKey.
var keyMasks = func() (masks [maxFoldKey + 1]foldKey) {
	for n := 1; n < len(masks); n++ {
		masks[n] = masks[n-1]
		masks[n][(n-1)/8] |= 0xff << ((n - 1) % 8 * 8)
	}
	return masks
}()

func hashKey(a, b, c, d uint64) uint64 {
	h := (a^bits.RotateLeft64(c, 29))*0x9e3779b97f4a7c15 + (b^bits.RotateLeft64(d, 37))*0xc2b2ae3d27d4eb4f
	return (h ^ h>>32) * 0x9e3779b97f4a7c15
}

type foldEntry[V any] struct {
	key foldKey
	val V
}

// foldTable folds the values of each key inside a mapper. All values of one key take the same route
// between flushes, so they keep their order.
type foldTable[V any] struct {
	shortString uintptr        // maxFoldKey if Emit may look up a key's own bytes, otherwise 0
	fold        func(a, b V) V // nil when the table is not in use
	index       []uint32       // open addressing; 0 is free
	shift       uint64
	entries     []foldEntry[V] // the first matches no key
	folded      int64          // since the last flush
	most        int

	key, value *codec.Type
	writer     *codec.Writer
}

func (t *foldTable[V]) start(fold func(a, b V) V, key, value *codec.Type, w *codec.Writer) {
	*t = foldTable[V]{fold: fold, key: key, value: value, writer: w, most: maxFoldSize}
	if key.IsString() {
		t.shortString = maxFoldKey
	}
	if memory := current().task.Memory; memory > 0 {
		t.most = min(t.most, int(memory/8)/int(unsafe.Sizeof(t.entries[0])+4*slotsPerEntry))
	}
	t.entries = make([]foldEntry[V], 1)
	t.resize(firstFoldSize)
}

// candidate returns the entry that a hash first leads to.
func (t *foldTable[V]) candidate(hash uint64) *foldEntry[V] {
	i := *(*uint32)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(t.index)), hash>>(t.shift&63)*4))
	return (*foldEntry[V])(unsafe.Add(unsafe.Pointer(unsafe.SliceData(t.entries)), uintptr(i)*unsafe.Sizeof(t.entries[0])))
}

// find returns the slot that holds the key, or the free one where it belongs.
func (t *foldTable[V]) find(k *foldKey) *uint32 {
	for i := hashKey(k[0], k[1], k[2], k[3]) >> (t.shift & 63); ; i = (i + 1) & uint64(len(t.index)-1) {
		slot := &t.index[i]
		if e := &t.entries[*slot].key; (e[0]^k[0])|(e[1]^k[1])|(e[2]^k[2])|(e[3]^k[3]) == 0 || *slot == 0 {
			return slot
		}
	}
}

// add reports whether it took the pair.
func (t *foldTable[V]) add(key unsafe.Pointer, value V) bool {
	var k foldKey
	bytes := (*[unsafe.Sizeof(k)]byte)(unsafe.Pointer(&k))
	var n int
	if t.shortString != 0 {
		s := *(*string)(key)
		n = len(s)
		copy(bytes[:], s)
	} else {
		n = len(t.key.Append(bytes[:0], key))
	}
	if n > maxFoldKey {
		return false
	}
	k[3] |= uint64(n+1) << 56
	slot := t.find(&k)
	if *slot != 0 {
		e := &t.entries[*slot]
		e.val = t.fold(e.val, value)
		t.folded++
		return true
	}
	*slot = uint32(len(t.entries))
	if t.entries = append(t.entries, foldEntry[V]{k, value}); len(t.entries) == cap(t.entries) {
		t.makeRoom()
	}
	return true
}

func (t *foldTable[V]) makeRoom() {
	size := cap(t.entries)
	if 2*size <= t.most {
		t.resize(2 * size)
		return
	}
	worthwhile := t.folded >= worthwhileFold*int64(size)
	if t.flush(); !worthwhile {
		*t = foldTable[V]{}
	}
}

func (t *foldTable[V]) resize(size int) {
	t.entries = append(make([]foldEntry[V], 0, size), t.entries...)
	t.index = make([]uint32, size*slotsPerEntry)
	t.shift = uint64(bits.LeadingZeros64(uint64(len(t.index) - 1)))
	for i := 1; i < len(t.entries); i++ {
		*t.find(&t.entries[i].key) = uint32(i)
	}
}

func (t *foldTable[V]) flush() {
	if t.fold == nil {
		return
	}
	for i := 1; i < len(t.entries); i++ {
		e := &t.entries[i]
		key := unsafe.Slice((*byte)(unsafe.Pointer(&e.key)), e.key[3]>>56-1)
		b := t.writer.Pending()
		if t.shortString != 0 {
			b = abi.AppendStringHead(b, len(key))
		}
		t.writer.Commit(t.value.Append(append(b, key...), unsafe.Pointer(&e.val)))
	}
	current().folded += t.folded
	t.entries, t.folded = t.entries[:1], 0
	clear(t.index)
}
