package codec

import (
	"reflect"
	"unsafe"
)

const slabSize = 4 << 10

// slab is an array that short lists and optionals are cut from, since allocation is slow in WebAssembly.
type slab struct {
	slice
	batch *byte // it serves only one, or its strings could keep hundreds in memory
}

// allocate makes the list or optional at p hold n new elements, to be read from batch, and returns where they are.
func (t *Type) allocate(p unsafe.Pointer, n int, batch []byte) unsafe.Pointer {
	elem := t.fields[0]
	// An empty list must point into the slab too, and not past its end.
	if max(n, 1) > t.slab.cap-t.slab.len || t.slab.batch != unsafe.SliceData(batch) {
		count := max(n, 1, slabSize/max(int(elem.size), 1))
		array := reflect.MakeSlice(reflect.SliceOf(elem.goType), count, count).UnsafePointer()
		t.slab = slab{slice{array, 0, count}, unsafe.SliceData(batch)}
	}
	data := unsafe.Add(t.slab.data, uintptr(t.slab.len)*elem.size)
	t.slab.len += n
	*(*unsafe.Pointer)(p) = data
	if t.kind == kindList {
		(*slice)(p).len, (*slice)(p).cap = n, n
	}
	return data
}
