package mr

import (
	"wasmr/abi"
	"wasmr/sdk/go/internal/codec"
	"wasmr/sdk/go/internal/hostcall"
)

// Out takes the pairs that a mapper, a reducer or a hook emits.
type Out[K, V any] struct {
	emit   func(K, V) // chosen once, for the types and the stage
	writer *codec.Writer
	table  *foldTable[K, V]
	paths  *pathWriter[K, V]
}

func newOut[K, V any](partition func(K, V, int) int) *Out[K, V] {
	w := codec.NewWriter(hostcall.Emit)
	write := codec.Pairs[K, V](w, typeOf[K](), typeOf[V]())
	if partition == nil {
		return &Out[K, V]{emit: write, writer: w}
	}
	reducers := current().task.Reducers
	return &Out[K, V]{writer: w, emit: func(key K, value V) {
		chosen := partition(key, value, reducers)
		w.Begin(abi.AppendInt(w.Pending(), int64(chosen)))
		write(key, value)
	}}
}

// Emit sends a pair on. It keeps neither argument, so slices may be reused.
func (o *Out[K, V]) Emit(key K, value V) { o.emit(key, value) }

// EmitTo writes a pair under a path within the output directory, such as station/1950, in the format of
// the job's output. It does not go on to the shuffle or the next stage.
func (o *Out[K, V]) EmitTo(path string, key K, value V) {
	if o.paths == nil {
		o.paths = newPathWriter[K, V]("")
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
var _, _ = codec.Pairs[string, int64], (*Out[string, int64]).foldWith
