package mr

import (
	"slices"
	"unsafe"

	"wasmr/abi"
	"wasmr/sdk/go/internal/hostcall"
)

// Pairs is the output of one or more mappers, on its way to a shuffle. Its methods change it and
// return it. Given straight to [Run] or [Map], it makes a map-only stage.
type Pairs[K, V any] struct {
	mapOnly   stage // holds the sources, whatever follows
	mappers   []mapper[K, V]
	shuffle   abi.Shuffle
	shaped    bool // whether shuffle has been changed
	partition func(K, V, int) int
	combine   func()
	fold      func(a, b V) V // what the mapper may fold values with
}

// hook is user code that runs once in a task.
type hook[K, V any] func(*Out[K, V]) error

// mapper is the guest's part of a source.
type mapper[K, V any] struct {
	loop          func(*Out[K, V])
	setup, finish []hook[K, V]
}

func newPairs[K, V any](types pairType, sources []source, mappers []mapper[K, V]) *Pairs[K, V] {
	p := &Pairs[K, V]{mappers: mappers}
	p.mapOnly = stage{pairType: types, sources: sources}
	p.mapOnly.runMap = func(source int) { p.mappers[source].run(newOut[K, V](types, hostcall.Emit)) }
	return p
}

// Map calls fn for each record of from. An error from fn makes the record a bad one, which fails the
// job unless the user has asked to skip them.
func Map[T, K, V any](from Source[T], fn func(record T, out *Out[K, V]) error) *Pairs[K, V] {
	o := from.origin(nil)
	return mapRecords(o, pairTypeOf[K, V](o.record), fn)
}

func mapRecords[T, K, V any](from origin, types pairType, fn func(T, *Out[K, V]) error) *Pairs[K, V] {
	loop := rawLoop[K, V](fn, from.input)
	if loop == nil {
		loop = func(out *Out[K, V]) { eachChunk(from, func(records []T) { mapChunk(records, fn, out) }) }
	}
	return newPairs(types, []source{{origin: from}}, []mapper[K, V]{{loop: loop}})
}

// Identity passes on pairs as they are. The host does it alone, unless a hook or a partitioner needs the plugin.
func Identity[K, V any](from Source[KV[K, V]]) *Pairs[K, V] {
	o := from.origin(nil)
	var types pairType
	if o.stage != nil {
		types = o.stage.pairType
	} else {
		types = pairTypeOf[K, V](o.record)
	}
	p := mapRecords(o, types, func(record KV[K, V], out *Out[K, V]) error {
		out.Emit(record.Key, record.Val)
		return nil
	})
	p.mapOnly.sources[0].identity = o.input == nil || holdsPairs(o.input)
	return p
}

// Keys is [Identity] for records that are not pairs: each becomes a key.
func Keys[T any](from *Input[T]) *Pairs[T, None] {
	p := Map(from, func(record T, out *Out[T, None]) error {
		out.Emit(record, None{})
		return nil
	})
	p.mapOnly.sources[0].identity = !holdsPairs(&from.spec)
	return p
}

// holdsPairs reports whether the host's identity mapper takes an input's records apart.
func holdsPairs(in *abi.Input) bool {
	return in.Format == abi.FormatKeyValue || in.Format == abi.FormatSequenceFile || in.Format == abi.FormatMsgpack
}

// Union sends the output of several mappers to one shuffle. The values of a key arrive in the order of
// the arguments.
func Union[K, V any](all ...*Pairs[K, V]) *Pairs[K, V] {
	if len(all) == 0 {
		fail("Union takes at least one argument")
	}
	u := newPairs[K, V](all[0].mapOnly.pairType, nil, nil)
	for _, p := range all {
		if p.shaped {
			fail("shape the shuffle on the result of Union, not on its arguments")
		}
		if !slices.Equal(p.mapOnly.rowInputs(), u.mapOnly.rowInputs()) {
			fail("Union cannot mix the Rows of different inputs; give one input all the files")
		}
		u.mapOnly.sources = append(u.mapOnly.sources, p.mapOnly.sources...)
		u.mapOnly.broadcasts = append(u.mapOnly.broadcasts, p.mapOnly.broadcasts...)
		u.mappers = append(u.mappers, p.mappers...)
	}
	return u
}

// Setup runs fn for each split, before its first record.
func (p *Pairs[K, V]) Setup(fn func(out *Out[K, V]) error) *Pairs[K, V] {
	for i := range p.inGuest() {
		p.mappers[i].setup = append(slices.Clip(p.mappers[i].setup), fn)
	}
	return p
}

// Finish runs fn for each split, after its last record.
func (p *Pairs[K, V]) Finish(fn func(out *Out[K, V]) error) *Pairs[K, V] {
	for i := range p.inGuest() {
		p.mappers[i].finish = append(slices.Clip(p.mappers[i].finish), fn)
	}
	return p
}

// inGuest has the plugin map even those sources that the host could pass on alone.
func (p *Pairs[K, V]) inGuest() []mapper[K, V] {
	p.mapOnly.sources = slices.Clone(p.mapOnly.sources)
	for i := range p.mapOnly.sources {
		p.mapOnly.sources[i].identity = false
	}
	return p.mappers
}

// Named names the stage, in progress and reports.
func (p *Pairs[K, V]) Named(name string) *Pairs[K, V] {
	p.mapOnly.name = name
	return p
}

// Using lets the stage's code read the whole output of small earlier stages, with [Stage.All].
func (p *Pairs[K, V]) Using(broadcasts ...Result) *Pairs[K, V] {
	p.mapOnly.use(broadcasts)
	return p
}

// Reducers fixes the number of partitions, whatever --reducers says.
func (p *Pairs[K, V]) Reducers(n int) *Pairs[K, V] {
	if n < 1 {
		fail("Reducers takes at least 1; for a map-only job, give the result of Map to Run")
	}
	p.shuffle.Reducers, p.shaped = n, true
	return p
}

// Partition has fn choose each pair's partition, from 0 to n-1, in place of a hash of the key.
func (p *Pairs[K, V]) Partition(fn func(key K, value V, n int) int) *Pairs[K, V] {
	p.setPartitioner(abi.PartitionGuest)
	p.partition = fn
	p.inGuest()
	return p
}

// TotalOrder gives each partition a range of keys, so that the parts in name order are sorted as a
// whole. Each boundary starts a partition; with none, the host finds them by sampling.
func (p *Pairs[K, V]) TotalOrder(boundaries ...K) *Pairs[K, V] {
	p.setPartitioner(abi.PartitionRange)
	for i := range boundaries {
		p.shuffle.Boundaries = append(p.shuffle.Boundaries, p.mapOnly.key.Append(nil, unsafe.Pointer(&boundaries[i])))
	}
	return p
}

func (p *Pairs[K, V]) setPartitioner(name string) {
	if p.shuffle.Partitioner != "" {
		fail("a shuffle takes only one call to Partition or TotalOrder")
	}
	p.shuffle.Partitioner, p.shaped = name, true
}

// Descending sorts by the whole key from greatest to least. To reverse one field, tag it `mr:"desc"`.
func (p *Pairs[K, V]) Descending() *Pairs[K, V] {
	p.shuffle.Descending, p.shaped = slices.Repeat([]bool{true}, max(1, len(p.mapOnly.key.Fields()))), true
	return p
}

// Combine lets fn replace some values of one key with fewer, before they are shuffled. It may run any
// number of times, or never, so it must not change the answer. It runs apart from the mapper, and no
// hook runs before it.
func (p *Pairs[K, V]) Combine(fn func(g *Group[K, V], emit func(V)) error) *Pairs[K, V] {
	p.checkUncombined()
	p.shuffle.Combiner, p.shaped = true, true
	p.combine = func() { runCombiner(p.mapOnly.pairType, fn) }
	return p
}

func (p *Pairs[K, V]) checkUncombined() {
	if p.shuffle.Combiner || p.shuffle.Fold != nil {
		fail("a shuffle takes only one combiner or fold")
	}
}

func (p *Pairs[K, V]) result() *stage {
	if p.shaped {
		fail("a shuffle was shaped but never run; pass its pairs to Sort, Reduce, Fold or Sum")
	}
	return &p.mapOnly
}

//nolint:unused // it implements Source, which the linter cannot see through the type parameter
func (p *Pairs[K, V]) origin(*KV[K, V]) origin {
	return origin{stage: p.result(), record: recordOf[K, V](p.mapOnly.pairType)}
}

// clone lets one Pairs feed several stages that add to it differently.
func (p *Pairs[K, V]) clone() *Pairs[K, V] {
	c := *p
	c.mappers, c.mapOnly.broadcasts = slices.Clone(p.mappers), slices.Clone(p.mapOnly.broadcasts)
	return &c
}

// shuffled returns a stage that maps and shuffles.
func (p *Pairs[K, V]) shuffled() stage {
	p = p.clone()
	s := p.mapOnly
	s.shuffle, s.shuffled, s.runCombine = &p.shuffle, s.pairType, p.combine
	s.declareOrder()
	s.runMap = func(source int) {
		out := newOut[K, V](p.mapOnly.pairType, hostcall.Emit)
		if p.partition != nil {
			out.partitionWith(p.partition)
		} else {
			out.foldWith(p.fold, p.shuffle.Fold)
		}
		p.mappers[source].run(out)
	}
	return s
}
