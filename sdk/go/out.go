package mr

import (
	"unsafe"

	"wasmr/abi"
	"wasmr/sdk/go/internal/codec"
)

// Out takes the pairs that a mapper, a reducer or a hook emits.
type Out[K, V any] struct {
	stringInt bool             // whether pairs of a string and an int64 go straight to the writer
	shortKeys *foldTable[K, V] // the table, if its keys are strings or int64s
	divert    func(K, V)       // a fold or a partitioner, which takes the pairs in place of the writer
	table     *foldTable[K, V]
	paths     *pathWriter[K, V]
	types     pairType
	writer    codec.Writer
}

func newOut[K, V any](types pairType, sink func([]byte)) *Out[K, V] {
	var pair KV[K, V]
	o := &Out[K, V]{types: types}
	o.goDirect()
	o.writer.Init(codec.Part{Type: types.key}, codec.Part{Type: types.value, Offset: unsafe.Offsetof(pair.Val)}, sink)
	return o
}

// goDirect sends pairs straight to the writer.
func (o *Out[K, V]) goDirect() {
	o.divert, o.table, o.shortKeys = nil, nil, nil
	o.stringInt = o.types.key.IsString() && o.types.value.IsInt64()
}

func (o *Out[K, V]) partitionWith(partition func(K, V, int) int) {
	reducers := current().task.Reducers
	o.stringInt, o.divert = false, func(key K, value V) {
		chosen := partition(key, value, reducers)
		o.writer.Begin(abi.AppendInt(o.writer.Pending(), int64(chosen)))
		o.write(key, value)
	}
}

// Emit sends a pair on. It keeps neither argument, so slices may be reused.
func (o *Out[K, V]) Emit(key K, value V) {
	inline(func() {
		// The sizes are constants, so a plugin carries only the code for its own types.
		if unsafe.Sizeof(key) == 16 && unsafe.Sizeof(value) == 8 && o.stringInt &&
			o.writer.WriteShort(cast[string](key), cast[uint64](value)) {
			return
		}
		// Most emits to a fold have a short key that is in its first slot.
		if t := o.shortKeys; (unsafe.Sizeof(key) == 16 || unsafe.Sizeof(key) == 8) && t != nil {
			head, tail := cast[uint64](key), uint64(int64Tail)
			if unsafe.Sizeof(key) == 16 {
				at, n := codec.Address(cast[string](key)), uintptr(len(cast[string](key)))
				tail = unusedTail
				if (n|(n-1))>>4|codec.Overhang(at, 16) == 0 {
					head, tail = shortWords(at, uint64(n))
				}
			}
			if e := t.first(head, tail); (e.head^head)|(e.tail^tail) == 0 && t.merge(e, value) {
				t.folded++
				return
			}
		}
		if o.divert != nil {
			o.divert(key, value)
			return
		}
		o.write(key, value)
	})
}

// inline calls fn. The compiler inlines a function literal that is called once even if it is large, so a
// function whose body is wrapped in this costs no call, which in WebAssembly is some fifty instructions.
func inline(fn func()) { fn() }

// inlineInner is for use within inline, which the compiler would not inline into itself.
func inlineInner(fn func()) { fn() }

func cast[To, From any](v From) To { return *(*To)(unsafe.Pointer(&v)) }

func (o *Out[K, V]) write(key K, value V) { o.writer.Write(unsafe.Pointer(&KV[K, V]{key, value})) }

// EmitTo writes a pair under a path within the output directory, such as station/1950, in the format of
// the job's output. It does not go on to the shuffle or the next stage.
func (o *Out[K, V]) EmitTo(path string, key K, value V) {
	if o.paths == nil {
		o.paths = newPathWriter[K, V]("", o.types)
	}
	o.paths.write(path, key, value)
}

func (o *Out[K, V]) flush() {
	if o.table != nil {
		o.table.flush()
	}
	o.writer.Flush()
}

// Generic code is compiled with the plugin, and can inline the codec's helpers there only if this
// package has inlined them too. These instances see to that; the linker drops them.
var _, _ = (*Out[string, int64]).Emit, (*Out[string, int64]).foldWith
