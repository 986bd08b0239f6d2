package mr

import (
	"unsafe"

	"wasmr/sdk/go/internal/codec"
	"wasmr/sdk/go/internal/hostcall"
)

// Out takes the pairs that a mapper, a reducer or a hook emits.
type Out[K, V any] struct {
	writer codec.Writer
	// shortBelow is the position below which a short string with a small count takes Emit's own path.
	// It is 0 for other types.
	shortBelow uintptr
	direct     bool // whether pairs go straight to the writer
	table      foldTable[V]
	partition  func(K, V, int) int
	reducers   int
	paths      *pathWriter
}

// pair is a record as the codec wants it, with the partition if the plugin chooses that.
type pair[K, V any] struct {
	key       K
	val       V
	partition int64
}

func pairParts[K, V any]() []codec.Part {
	var p pair[K, V]
	return []codec.Part{
		{Type: typeOf[K](), Offset: unsafe.Offsetof(p.key)},
		{Type: typeOf[V](), Offset: unsafe.Offsetof(p.val)},
	}
}

func newOut[K, V any](partition func(K, V, int) int) *Out[K, V] {
	o := &Out[K, V]{partition: partition, reducers: current().task.Reducers, direct: partition == nil}
	parts := pairParts[K, V]()
	if partition != nil {
		parts = append([]codec.Part{{Type: typeOf[int64](), Offset: unsafe.Offsetof(pair[K, V]{}.partition)}}, parts...)
	} else if parts[0].Type.IsString() && parts[1].Type.IsInt64() {
		o.shortBelow = batchSize - 64
	}
	o.writer = *codec.NewWriter(batchSize, hostcall.Emit, parts...)
	return o
}

// Emit sends a pair on. It keeps neither argument, so slices may be reused.
func (o *Out[K, V]) Emit(key K, value V) {
	p := pair[K, V]{key: key, val: value}
	// A call costs as much as the work, so the two commonest cases are spelled out here. The sizes are
	// constants, which leave each instance of Emit only the code that can apply to it.
	if unsafe.Sizeof(key) == unsafe.Sizeof("") {
		s, n := *(*unsafe.Pointer)(unsafe.Pointer(&p)), uintptr(codec.Load(unsafe.Pointer(&p), 8))
		if unsafe.Sizeof(value) == 8 {
			pos, count := o.writer.Pos, *(*uint64)(unsafe.Pointer(&p.val))
			if pos < o.shortBelow && n-1 < 31 && count < 128 && codec.Readable(s, 32) {
				dst := unsafe.Add(unsafe.Pointer(unsafe.SliceData(o.writer.Buf)), pos)
				*(*byte)(dst) = 0xa0 | byte(n)
				codec.Copy32(unsafe.Add(dst, 1), s)
				*(*byte)(unsafe.Add(dst, 1+n)) = byte(count)
				o.writer.Pos = pos + n + 2
				return
			}
		}
		if t := &o.table; n-1 < t.shortString && codec.Readable(s, 32) {
			mask := &keyMasks[n&31]
			a, b := codec.Load(s, 0)&mask[0], codec.Load(s, 8)&mask[1]
			c, d := codec.Load(s, 16)&mask[2], codec.Load(s, 24)&mask[3]|uint64(n+1)<<56
			e := t.candidate(hashKey(a, b, c, d))
			if (e.key[0]^a)|(e.key[1]^b)|(e.key[2]^c)|(e.key[3]^d) == 0 {
				t.folded++
				e.val = t.fold(e.val, value)
				return
			}
		}
	}
	if o.direct {
		o.writer.Write(unsafe.Pointer(&p))
		return
	}
	o.route(&p)
}

// route emits through the partitioner or the fold table.
func (o *Out[K, V]) route(p *pair[K, V]) {
	if o.partition != nil {
		p.partition = int64(o.partition(p.key, p.val, o.reducers))
	} else if o.table.add(unsafe.Pointer(p), p.val) {
		o.direct = o.table.fold == nil
		return
	}
	o.writer.Write(unsafe.Pointer(p))
}

// EmitTo writes a pair under a path within the output directory, such as station/1950, in the format of
// the job's output. It does not go on to the shuffle or the next stage.
func (o *Out[K, V]) EmitTo(path string, key K, value V) {
	if o.paths == nil {
		o.paths = newPathWriter("", pairParts[K, V]())
	}
	o.paths.write(path, unsafe.Pointer(&pair[K, V]{key: key, val: value}))
}

// foldWith folds the values of a key before they leave the mapper, where that is allowed and safe.
func (o *Out[K, V]) foldWith(fn func(a, b V) V) {
	key, value := typeOf[K](), typeOf[V]()
	if current().task.Combine && o.partition == nil && key.Canonical() && !value.HasPointers() {
		o.table.start(fn, key, value, &o.writer)
		o.direct, o.shortBelow = false, 0
	}
}

func (o *Out[K, V]) flush() {
	o.table.flush()
	o.writer.Flush()
}
