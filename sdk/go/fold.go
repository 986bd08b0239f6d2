package mr

import (
	"math/bits"
	"unsafe"

	"wasmr/abi"
	"wasmr/sdk/go/internal/codec"
)

const (
	shortKey      = 15 // bytes that an entry holds itself
	firstFoldSize = 1 << 10
	maxFoldSize   = 1 << 17
	slotsPerEntry = 16 // a sparse index, since the fast path looks at only one slot
	maxFoldKey    = 1 << 10

	int64Tail  = (8 + 1) << 56
	unusedTail = 1 // no entry has it
)

// foldEntry holds a key, as a string's or an int64's own bytes, or another type's encoding. A short key is in head
// and tail, with its length plus 1 in the last byte. For a long one, head is a hash and tail is its
// offset in foldTable.long and its length.
type foldEntry[V any] struct {
	head, tail uint64
	val        V
}

// foldTable folds the values of each key inside a mapper. All values of one key take the same route
// between flushes, so they keep their order.
type foldTable[K, V any] struct {
	fold    func(a, b V) V
	index   []uintptr // open addressing: the address of an entry, which for a free slot is the first
	shift   uint64
	folded  int64          // since the last flush
	entries []foldEntry[V] // the first matches no key
	long    []byte
	most    int // entries

	out        *Out[K, V]
	key, value *codec.Type
	scratch    [maxFoldKey + 16]byte
}

// foldWith folds values before they leave the mapper, if that is allowed. Values that point to other
// memory are left to the host, since the mapper may reuse it.
func (o *Out[K, V]) foldWith(fold func(a, b V) V) {
	t := &foldTable[K, V]{fold: fold, out: o, key: typeOf[K](), value: typeOf[V](), most: maxFoldSize}
	task := &current().task
	if !task.Combine || !t.key.Canonical() || t.value.HasPointers() {
		return
	}
	if task.Memory > 0 {
		t.most = min(t.most, int(task.Memory/8)/int(unsafe.Sizeof(foldEntry[V]{})+8*slotsPerEntry))
	}
	if t.most < firstFoldSize {
		return
	}
	t.entries = make([]foldEntry[V], 1)
	t.resize(firstFoldSize)
	o.table, o.divert, o.counted = t, t.add, false
	if t.key.IsString() || t.key.IsInt64() {
		o.shortKeys = t
	}
}

func hashKey(head, tail uint64) uint64 {
	h := head*0x9e3779b97f4a7c15 ^ tail
	return (h ^ h>>32) * 0x9e3779b97f4a7c15
}

// shortWords returns the head and tail for up to 15 bytes, of which 16 can be loaded.
func shortWords(at uintptr, n uint64) (head, tail uint64) {
	partial, both := uint64(1)<<(8*n&63)-1, -(n >> 3)
	return codec.Load(at) & (partial | both), codec.Load(at+8)&partial&both | (n+1)<<56
}

// first returns the entry in a short key's first slot, which is usually its own.
func (t *foldTable[K, V]) first(head, tail uint64) *foldEntry[V] {
	slot := uintptr(unsafe.Pointer(unsafe.SliceData(t.index))) + uintptr(hashKey(head, tail)>>(t.shift&63))*8
	return (*foldEntry[V])(codec.At(uintptr(codec.Load(slot))))
}

func (t *foldTable[K, V]) add(key K, value V) {
	b := t.scratch[:0]
	switch {
	case t.key.IsString():
		b = append(b, *(*string)(unsafe.Pointer(&key))...)
	case t.key.IsInt64():
		b = append(b, (*[8]byte)(unsafe.Pointer(&key))[:]...)
	default:
		b = t.key.Append(b, unsafe.Pointer(&key))
	}
	n := len(b)
	if n > maxFoldKey {
		t.out.write(key, value)
		return
	}
	at := uintptr(unsafe.Pointer(unsafe.SliceData(b)))
	head, tail := shortWords(at, uint64(n))
	if n > shortKey {
		head, tail = codec.Load(at+uintptr(n)-8), 0
		for i := 0; i+8 < n; i += 8 {
			head = hashKey(head, codec.Load(at+uintptr(i)))
		}
	}
	for i := t.home(head, tail); ; i = (i + 1) & (len(t.index) - 1) {
		e := (*foldEntry[V])(codec.At(t.index[i]))
		if e.head == head && (n <= shortKey && e.tail == tail || n > shortKey && string(t.longKey(e)) == string(b)) {
			t.folded++
			e.val = t.fold(e.val, value)
			return
		}
		if e.tail == 0 {
			if n > shortKey {
				tail, t.long = uint64(len(t.long))<<16|uint64(n), append(t.long, b...)
			}
			t.insert(i, foldEntry[V]{head, tail, value})
			return
		}
	}
}

// home returns the first slot for a key. A long one's tail is not part of it.
func (t *foldTable[K, V]) home(head, tail uint64) int {
	if tail>>56 == 0 {
		tail = 0
	}
	return int(hashKey(head, tail) >> (t.shift & 63))
}

// longKey returns an entry's key, or nothing if that is short.
func (t *foldTable[K, V]) longKey(e *foldEntry[V]) []byte {
	if e.tail>>56 != 0 {
		return nil
	}
	return t.long[e.tail>>16:][:uint16(e.tail)]
}

func (t *foldTable[K, V]) insert(slot int, e foldEntry[V]) {
	t.entries = append(t.entries, e)
	size := len(t.entries)
	t.index[slot] = uintptr(unsafe.Pointer(&t.entries[size-1]))
	switch roomForKeys := len(t.long) < 64*t.most; {
	case roomForKeys && size < cap(t.entries):
	case roomForKeys && 2*size <= t.most:
		t.resize(2 * size)
	default:
		keysRepeat := t.folded >= int64(size)
		if t.flush(); !keysRepeat {
			t.out.divert, t.out.table, t.out.shortKeys = nil, nil, nil
		}
	}
}

func (t *foldTable[K, V]) resize(size int) {
	t.entries = append(make([]foldEntry[V], 0, size), t.entries...)
	t.index = make([]uintptr, size*slotsPerEntry)
	t.shift = uint64(bits.LeadingZeros64(uint64(len(t.index) - 1)))
	t.reindex()
}

func (t *foldTable[K, V]) reindex() {
	free := uintptr(unsafe.Pointer(&t.entries[0]))
	t.index[0] = free
	for n := 1; n < len(t.index); n *= 2 {
		copy(t.index[n:], t.index[:n])
	}
	for n := 1; n < len(t.entries); n++ {
		e := &t.entries[n]
		i := t.home(e.head, e.tail)
		for t.index[i] != free {
			i = (i + 1) & (len(t.index) - 1)
		}
		t.index[i] = uintptr(unsafe.Pointer(e))
	}
}

func (t *foldTable[K, V]) flush() {
	w := &t.out.writer
	for n := 1; n < len(t.entries); n++ {
		e := &t.entries[n]
		key := t.longKey(e)
		if key == nil {
			key = unsafe.Slice((*byte)(unsafe.Pointer(e)), e.tail>>56-1)
		}
		b := w.Pending()
		switch {
		case t.key.IsString():
			b = abi.AppendString(b, key)
		case t.key.IsInt64():
			b = abi.AppendInt(b, int64(e.head))
		default:
			b = append(b, key...)
		}
		w.Commit(t.value.Append(b, unsafe.Pointer(&e.val)))
	}
	current().folded += t.folded
	t.entries, t.long, t.folded = t.entries[:1], t.long[:0], 0
	t.reindex()
}
