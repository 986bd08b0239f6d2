package mr

import (
	"wasmr/abi"
	"wasmr/sdk/go/internal/codec"
	"wasmr/sdk/go/internal/hostcall"
)

// Option shapes the job's output, in [Run], or a named one, in [NewOutput].
type Option func(*abi.Output)

func format(name string) Option { return func(o *abi.Output) { o.Format = name } }

// AsCSV writes CSV, in place of tab-separated text.
func AsCSV() Option { return format(abi.FormatCSV) }

// AsJSONL writes JSON Lines.
func AsJSONL() Option { return format(abi.FormatJSONL) }

// AsMsgpack writes MessagePack, which another job can read without loss.
func AsMsgpack() Option { return format(abi.FormatMsgpack) }

// AsSequenceFile writes Hadoop's SequenceFiles.
func AsSequenceFile() Option { return format(abi.FormatSequenceFile) }

// AsParquet writes Parquet.
func AsParquet() Option { return format(abi.FormatParquet) }

// Columns names the key and the value, in formats that have columns. A struct's fields name themselves.
func Columns(key, value string) Option {
	return func(o *abi.Output) { o.Key.Name, o.Value.Name = key, value }
}

// Lazy writes no file for a task that has no records.
func Lazy() Option { return func(o *abi.Output) { o.Lazy = true } }

func describeOutput(name string, key, value *codec.Type, options []Option) abi.Output {
	o := abi.Output{Name: name, Key: key.Schema(false), Value: value.Schema(false)}
	for _, option := range options {
		option(&o)
	}
	return o
}

// Output is a directory of records beside the job's own, with types and a format of its own.
type Output[K, V any] struct {
	name  string
	paths *pathWriter[K, V]
}

// NewOutput declares a named output, which any mapper, reducer or hook may write to. Call it in main.
func NewOutput[K, V any](name string, options ...Option) *Output[K, V] {
	m := &current().manifest
	m.Named = append(m.Named, describeOutput(name, typeOf[K](), typeOf[V](), options))
	return &Output[K, V]{name: name}
}

// Emit writes a pair under the output's name.
func (o *Output[K, V]) Emit(key K, value V) { o.EmitTo("", key, value) }

// EmitTo writes a pair under NAME/path.
func (o *Output[K, V]) EmitTo(path string, key K, value V) {
	if o.paths == nil {
		o.paths = newPathWriter[K, V](o.name)
	}
	o.paths.write(path, key, value)
}

// pathWriter batches records for as long as their path stays the same.
type pathWriter[K, V any] struct {
	out  *Out[K, V]
	path string
}

func newPathWriter[K, V any](root string) *pathWriter[K, V] {
	w := new(pathWriter[K, V])
	w.out = newOut[K, V](func(batch []byte) {
		if root != "" && w.path != "" {
			hostcall.EmitTo(root+"/"+w.path, batch)
		} else {
			hostcall.EmitTo(root+w.path, batch)
		}
	})
	inst := current()
	inst.flushes = append(inst.flushes, w.out.flush)
	return w
}

func (w *pathWriter[K, V]) write(path string, key K, value V) {
	if path == w.path {
		w.out.Emit(key, value)
		return
	}
	w.out.flush()
	w.path = path
	w.out.Emit(key, value)
	w.out.flush() // now, so that a path which the host refuses is blamed on the record that made it
}
