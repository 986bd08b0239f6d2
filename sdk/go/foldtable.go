package mr

import (
	"math/bits"
	"unsafe"

	"wasmr/abi"
	"wasmr/sdk/go/internal/codec"
)

const (
	minFoldEntries   = 1 << 8
	maxFoldEntries   = 1 << 17
	slotsPerEntry    = 16 // a sparse index, since Emit looks at only one slot
	keyBytesPerEntry = 64 // room for long keys, on average
	maxFoldKey       = 1 << 10

	// The host folds a single integer so fast that a table pays only while it stays in the core's own cache,
	// and each key comes many times.
	maxEntriesOfOneInteger = 1 << 13
	minRepeatsOfOneInteger = 16

	// floatFoldBytes is the size of a table that folds floats. It is the same whatever the task's memory,
	// because the table's size decides which values are rounded together.
	floatFoldBytes = 6 << 20
)

type foldEntry[V any] struct {
	foldKey
	val V
}

// foldTable folds the values of each key inside a mapper, so that few pairs leave it. When it is full it is
// flushed, and if keys did not repeat it is then given up. The values of a key leave in their order.
type foldTable[K, V any] struct {
	fold    func(a, b V) V // nil if the folds are declared
	words   wordFolds
	index   []uintptr // open addressing: the address of an entry, which for a free slot is the first
	shift   uint64
	folded  int64          // since the last flush
	entries []foldEntry[V] // the first matches no key
	long    []byte
	most    int   // entries
	repeats int64 // how often keys must come again, on average, for the table to be kept

	out     *Out[K, V]
	scratch [maxFoldKey + 16]byte
}

// wordFolds is the declared folds of a value that is made of int64s. Each has a bit for each field that it
// folds. A field with no bit keeps its first value.
type wordFolds struct{ sum, least, greatest, last uint64 }

// declaredFolds reports whether folding in the mapper gives exactly what the host's fold would.
func declaredFolds(ops []Op, value *codec.Type) (w wordFolds, ok bool) {
	if len(ops) == 0 || len(ops) > 64 {
		return w, false
	}
	for i, part := range foldedParts(ops, value) {
		if !part.IsInt64() && !value.IsNil() {
			return w, false
		}
		switch ops[i] {
		case SumOf:
			w.sum |= 1 << i
		case MinOf:
			w.least |= 1 << i
		case MaxOf:
			w.greatest |= 1 << i
		case LastOf:
			w.last |= 1 << i
		case FirstOf:
		default:
			return w, false
		}
	}
	return w, true
}

// foldWith folds values before they leave the mapper, by fold or else by the declared ops, if that is
// allowed. Values that point to other memory are left to the host, since the mapper may reuse it.
func (o *Out[K, V]) foldWith(fold func(a, b V) V, ops []Op) {
	task := &current().task
	words, declared := declaredFolds(ops, o.types.value)
	if fold == nil && !declared || !task.Combine || !o.types.key.Canonical() || o.types.value.HasPointers() {
		return
	}
	budget := int(task.Memory / 8)
	if o.types.value.HasFloats() {
		budget = floatFoldBytes
	}
	most := min(maxFoldEntries, budget/int(unsafe.Sizeof(foldEntry[V]{})+8*slotsPerEntry))
	if most < minFoldEntries {
		return
	}
	t := &foldTable[K, V]{fold: fold, words: words, out: o, most: most, entries: make([]foldEntry[V], 1)}
	t.repeats = 1
	if len(ops) == 1 {
		t.most, t.repeats = min(most, maxEntriesOfOneInteger), minRepeatsOfOneInteger
	}
	t.resize(minFoldEntries)
	o.table, o.divert, o.stringInt = t, t.add, false
	if o.types.key.IsString() || o.types.key.IsInt64() {
		o.shortKeys = t
	}
}

// first returns the entry in a short key's first slot, which is usually its own.
func (t *foldTable[K, V]) first(head, tail uint64) *foldEntry[V] {
	slot := uintptr(unsafe.Pointer(unsafe.SliceData(t.index))) + uintptr(hashKey(head, tail)>>(t.shift&63))*8
	return (*foldEntry[V])(codec.At(uintptr(codec.Load(slot))))
}

// merge folds value into an entry. It changes nothing and reports false if a sum would overflow.
func (t *foldTable[K, V]) merge(e *foldEntry[V], value V) (merged bool) {
	inlineInner(func() {
		if t.fold != nil {
			e.val, merged = t.fold(e.val, value), true
			return
		}
		total := e.val
		for i := range unsafe.Sizeof(value) / 8 {
			to := (*int64)(unsafe.Add(unsafe.Pointer(&total), 8*i))
			a, b := *to, *(*int64)(unsafe.Add(unsafe.Pointer(&value), 8*i))
			switch bit := uint64(1) << (i & 63); {
			case t.words.sum&bit != 0:
				if (a^(a+b))&(b^(a+b)) < 0 {
					return
				}
				*to = a + b
			case b < a && t.words.least&bit != 0, b > a && t.words.greatest&bit != 0, t.words.last&bit != 0:
				*to = b
			}
		}
		e.val, merged = total, true
	})
	return merged
}

// add takes any pair, and makes few calls for a key that the table already has.
func (t *foldTable[K, V]) add(key K, value V) {
	var at, n uintptr
	if unsafe.Sizeof(key) == 16 && t.out.shortKeys != nil {
		at, n = codec.Address(cast[string](key)), uintptr(len(cast[string](key)))
	} else if t.out.shortKeys == nil {
		at, n = t.out.writer.EncodeKey(unsafe.Pointer(&key))
	}
	if n == 0 || n <= shortKey && codec.Overhang(at, 16) != 0 {
		at, n = t.copyKey(key)
	}
	if n > maxFoldKey {
		t.out.write(key, value)
		return
	}
	var want foldKey
	if n <= shortKey {
		want.head, want.tail = shortWords(at, uint64(n))
	} else {
		want.head = hashLong(at, n)
	}
	slot := t.home(want)
	for {
		e := (*foldEntry[V])(codec.At(t.index[slot]))
		switch {
		case e.tail == 0:
			t.insert(slot, foldEntry[V]{want, value}, unsafe.Slice((*byte)(codec.At(at)), n))
			return
		case e.head != want.head:
		case e.tail == want.tail, n > shortKey && !e.isShort() && uintptr(uint16(e.tail)) == n &&
			sameLong(uintptr(unsafe.Pointer(unsafe.SliceData(t.long)))+uintptr(e.tail>>16), at, n):
			if t.merge(e, value) {
				t.folded++
				return
			}
			// The host's sums are wider, so it takes over the total so far.
			t.write(e)
			e.val = value
			return
		}
		slot = (slot + 1) & (len(t.index) - 1)
	}
}

// copyKey puts a key's bytes in the scratch space. One that is too long for the table gives only its length.
func (t *foldTable[K, V]) copyKey(key K) (at, n uintptr) {
	b := t.scratch[:0]
	switch keyType := t.out.types.key; {
	case keyType.IsString():
		b = append(b, cast[string](key)...)
	case keyType.IsInt64():
		b = append(b, (*[8]byte)(unsafe.Pointer(&key))[:]...)
	default:
		b = keyType.Append(b, unsafe.Pointer(&key))
	}
	return uintptr(unsafe.Pointer(&t.scratch)), uintptr(len(b))
}

// home returns the first slot for a key. A long one's tail is not part of it.
func (t *foldTable[K, V]) home(k foldKey) int {
	if k.tail>>56 == 0 {
		k.tail = 0
	}
	return int(hashKey(k.head, k.tail) >> (t.shift & 63))
}

func (t *foldTable[K, V]) insert(slot int, e foldEntry[V], key []byte) {
	if len(key) > shortKey {
		e.tail = uint64(len(t.long))<<16 | uint64(len(key))
		t.long = append(t.long, key...)
	}
	t.entries = append(t.entries, e)
	size := len(t.entries)
	t.index[slot] = uintptr(unsafe.Pointer(&t.entries[size-1]))
	switch roomForKeys := len(t.long) < keyBytesPerEntry*t.most; {
	case roomForKeys && size < cap(t.entries):
	case roomForKeys && 2*size <= t.most:
		t.resize(2 * size)
	default:
		keysRepeat := t.folded >= t.repeats*int64(size)
		t.flush()
		if !keysRepeat {
			t.out.goDirect()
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
		i := t.home(e.foldKey)
		for t.index[i] != free {
			i = (i + 1) & (len(t.index) - 1)
		}
		t.index[i] = uintptr(unsafe.Pointer(e))
	}
}

// write emits an entry.
func (t *foldTable[K, V]) write(e *foldEntry[V]) {
	var key []byte
	if e.isShort() {
		key = unsafe.Slice((*byte)(unsafe.Pointer(e)), e.tail>>56-1)
	} else {
		key = t.long[e.tail>>16:][:uint16(e.tail)]
	}
	b := t.out.writer.Pending()
	switch keyType := t.out.types.key; {
	case keyType.IsString():
		b = abi.AppendString(b, key)
	case keyType.IsInt64():
		b = abi.AppendInt(b, int64(e.head))
	default:
		b = append(b, key...)
	}
	t.out.writer.Commit(t.out.types.value.Append(b, unsafe.Pointer(&e.val)))
}

func (t *foldTable[K, V]) flush() {
	for n := 1; n < len(t.entries); n++ {
		t.write(&t.entries[n])
	}
	current().folded += t.folded
	t.entries, t.long, t.folded = t.entries[:1], t.long[:0], 0
	t.reindex()
}
