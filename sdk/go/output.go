package mr

import (
	"wasmr/abi"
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

// AsAvro writes Avro container files.
func AsAvro() Option { return format(abi.FormatAvro) }

// PartitionBy writes each record under Hive-style directories such as year=2024/, one for each of these
// columns, outermost first. The files then leave those columns out.
func PartitionBy(columns ...string) Option {
	return func(o *abi.Output) { o.PartitionBy = append(o.PartitionBy, columns...) }
}

// Columns names the key and the value, in formats that have columns. A struct's fields name themselves.
func Columns(key, value string) Option {
	return func(o *abi.Output) { o.Key.Name, o.Value.Name = key, value }
}

// Lazy writes no file for a task that has no records.
func Lazy() Option { return func(o *abi.Output) { o.Lazy = true } }

// outputSpec is an output without its Go types.
type outputSpec struct {
	name    string
	types   pairType
	options []Option
}

func (s *outputSpec) describe() abi.Output {
	o := abi.Output{Name: s.name, Key: s.types.key.Schema(), Value: s.types.value.Schema()}
	for _, option := range s.options {
		option(&o)
	}
	return o
}

// Output is a directory of records beside the job's own, with types and a format of its own.
type Output[K, V any] struct {
	spec  *outputSpec
	paths *pathWriter[K, V]
}

// NewOutput declares a named output, which any mapper, reducer or hook may write to. Call it in main.
func NewOutput[K, V any](name string, options ...Option) *Output[K, V] {
	spec := &outputSpec{name, pairType{typeOf[K](), typeOf[V]()}, options}
	inst := current()
	inst.outputs = append(inst.outputs, spec)
	return &Output[K, V]{spec: spec}
}

// Emit writes a pair under the output's name.
func (o *Output[K, V]) Emit(key K, value V) { o.EmitTo("", key, value) }

// EmitTo writes a pair under NAME/path.
func (o *Output[K, V]) EmitTo(path string, key K, value V) {
	if o.paths == nil {
		o.paths = newPathWriter[K, V](o.spec.name, o.spec.types)
	}
	o.paths.write(path, key, value)
}

// pathWriter batches records for as long as their path stays the same.
type pathWriter[K, V any] struct {
	out  *Out[K, V]
	path string
}

func newPathWriter[K, V any](root string, types pairType) *pathWriter[K, V] {
	w := new(pathWriter[K, V])
	w.out = newOut[K, V](types, func(batch []byte) {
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
