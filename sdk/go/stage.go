package mr

import (
	"iter"
	"slices"

	"wasmr/abi"
	"wasmr/sdk/go/internal/codec"
	"wasmr/sdk/go/internal/hostcall"
)

// Stage is the output of a shuffle and what follows it. Its methods change it and return it.
type Stage[K, V any] struct {
	stage   stage
	reducer mapper[K, V]
}

// Result is a [Stage], or [Pairs] as a map-only stage.
type Result interface{ result() *stage }

func (s *Stage[K, V]) result() *stage { return &s.stage }

//nolint:unused // it implements Source, which the linter cannot see through the type parameter
func (s *Stage[K, V]) origin(*KV[K, V]) origin { return origin{stage: &s.stage} }

// Sort shuffles pairs and passes them on in key order, with no reducer.
func Sort[K, V any](pairs *Pairs[K, V]) *Stage[K, V] {
	return &Stage[K, V]{stage: pairs.shuffled(nil)}
}

// Reduce shuffles pairs and calls fn for each group, in key order. An error from fn makes the group a
// bad one.
func Reduce[K, V, K2, V2 any](pairs *Pairs[K, V], fn func(g *Group[K, V], out *Out[K2, V2]) error) *Stage[K2, V2] {
	return withReducer(pairs.shuffled(nil), fn)
}

func withReducer[K, V, K2, V2 any](shuffled stage, fn func(*Group[K, V], *Out[K2, V2]) error) *Stage[K2, V2] {
	s := &Stage[K2, V2]{stage: shuffled}
	s.stage.key, s.stage.value, s.stage.shuffle.Reducer = typeOf[K2](), typeOf[V2](), true
	s.reducer.loop = func(out *Out[K2, V2]) { groupLoop(fn, out) }
	s.stage.runReduce = func() { s.reducer.run(newOut[K2, V2](hostcall.Emit)) }
	return s
}

// Fold makes one value for each whole key, by calling fn on neighbours in input order. It is both
// combiner and reducer, so fn must be associative, and must not rely on what a hook has set up.
func Fold[K, V any](pairs *Pairs[K, V], fn func(a, b V) V) *Stage[K, V] {
	foldGroup := func(g *Group[K, V]) (total V) {
		started := false
		for v := range g.Values() {
			if started {
				v = fn(total, v)
			}
			total, started = v, true
		}
		return total
	}
	shuffled := pairs.clone().Combine(func(g *Group[K, V], emit func(V)) error {
		emit(foldGroup(g))
		return nil
	}).shuffled(func(out *Out[K, V]) { out.foldWith(fn) })
	shuffled.shuffle.Group = 0
	return withReducer(shuffled, func(g *Group[K, V], out *Out[K, V]) error {
		out.Emit(g.Key(), foldGroup(g))
		return nil
	})
}

// Op is a fold that the host runs itself, which is the fastest kind.
type Op = abi.Fold

// The folds. MinOf and MaxOf go by key order, and FirstOf and LastOf by input order. A sum of integers
// that overflows fails the job.
const (
	SumOf   = abi.FoldSum
	MinOf   = abi.FoldMin
	MaxOf   = abi.FoldMax
	FirstOf = abi.FoldFirst
	LastOf  = abi.FoldLast
)

// Aggregate makes one value for each whole key. It takes one Op, or one for each field of a struct or
// array. SumOf alone adds up every field.
func Aggregate[K, V any](pairs *Pairs[K, V], ops ...Op) *Stage[K, V] {
	return Sort(pairs.clone().Aggregated(ops...))
}

func foldsFor(ops []Op, value *codec.Type) []Op {
	fields := value.Fields()
	switch {
	case len(ops) == 1 && ops[0] == SumOf && len(fields) > 1:
		ops = slices.Repeat(ops, len(fields))
	case len(ops) == 1:
		fields = []*codec.Type{value}
	}
	if len(ops) == 0 || len(ops) != len(fields) {
		fail("Aggregate takes one Op, or one for each field of the value")
	}
	for i, f := range fields {
		if is := f.Schema(false).Type; ops[i] == SumOf && is != abi.TypeInt && is != abi.TypeFloat && is != abi.TypeAny {
			fail("SumOf takes a number, not a " + string(is))
		}
	}
	return ops
}

// Number is what [Sum] can add.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Sum adds up the values of each key.
func Sum[K any, V Number](pairs *Pairs[K, V]) *Stage[K, V] { return Aggregate(pairs, SumOf) }

// Min keeps the least value of each key.
func Min[K, V any](pairs *Pairs[K, V]) *Stage[K, V] { return Aggregate(pairs, MinOf) }

// Max keeps the greatest value of each key.
func Max[K, V any](pairs *Pairs[K, V]) *Stage[K, V] { return Aggregate(pairs, MaxOf) }

// First keeps the value of each key that comes first in the input.
func First[K, V any](pairs *Pairs[K, V]) *Stage[K, V] { return Aggregate(pairs, FirstOf) }

// Last keeps the value of each key that comes last in the input.
func Last[K, V any](pairs *Pairs[K, V]) *Stage[K, V] { return Aggregate(pairs, LastOf) }

// Named names the stage, in progress and reports.
func (s *Stage[K, V]) Named(name string) *Stage[K, V] {
	s.stage.name = name
	return s
}

// Setup runs fn in each reduce task, before its first group.
func (s *Stage[K, V]) Setup(fn func(out *Out[K, V]) error) *Stage[K, V] {
	s.hookable().setup = append(s.reducer.setup, fn)
	return s
}

// Finish runs fn in each reduce task, after its last group.
func (s *Stage[K, V]) Finish(fn func(out *Out[K, V]) error) *Stage[K, V] {
	s.hookable().finish = append(s.reducer.finish, fn)
	return s
}

func (s *Stage[K, V]) hookable() *mapper[K, V] {
	if s.reducer.loop == nil {
		fail("Setup and Finish need a reducer; only Reduce and Fold run one")
	}
	return &s.reducer
}

// Using lets the stage's code read the whole output of small earlier stages, with [Stage.All].
func (s *Stage[K, V]) Using(broadcasts ...Result) *Stage[K, V] {
	s.stage.use(broadcasts)
	return s
}

// Repeat runs the stage up to rounds times, each with the last one's output in place of its first
// source, which must be a stage of the same types. It stops early after a round that adds nothing to
// the counter while, unless that is nil.
func (s *Stage[K, V]) Repeat(rounds int, while *Counter) *Stage[K, V] {
	first := s.stage.sources[0].stage
	if first == nil || !first.key.Same(s.stage.key) || !first.value.Same(s.stage.value) {
		fail("a repeated stage must first read a stage with the same key and value types as its own output")
	}
	s.stage.repeat = &abi.Repeat{Max: rounds}
	if while != nil {
		s.stage.repeat.Group, s.stage.repeat.Counter = while.group, while.name
	}
	return s
}

// All reads the stage's whole output, in the code of a later stage that named it in Using.
func (s *Stage[K, V]) All() iter.Seq2[K, V] { return broadcast[K, V](&s.stage) }

// All reads the whole output of a map-only stage, in the code of a later one that named it in Using.
func (p *Pairs[K, V]) All() iter.Seq2[K, V] { return broadcast[K, V](&p.mapOnly) }
