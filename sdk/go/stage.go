package mr

import (
	"iter"

	"wasmr/abi"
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
func (s *Stage[K, V]) origin(*KV[K, V]) origin {
	return origin{stage: &s.stage, record: recordOf[K, V](s.stage.pairType)}
}

// Sort shuffles pairs and passes them on in key order, with no reducer. The parts in name order are
// sorted as a whole, unless [Pairs.Partition] picks them.
func Sort[K, V any](pairs *Pairs[K, V]) *Stage[K, V] {
	s := &Stage[K, V]{stage: pairs.shuffled()}
	if ops := s.stage.shuffle.Fold; ops != nil { // from Aggregated
		s.stage.value = resultType[V](ops, s.stage.value)
	}
	return s
}

// Reduce shuffles pairs and calls fn for each group, in key order. An error from fn makes the group a
// bad one.
func Reduce[K, V, K2, V2 any](pairs *Pairs[K, V], fn func(g *Group[K, V], out *Out[K2, V2]) error) *Stage[K2, V2] {
	return withReducer(pairs.shuffled(), pairTypeOf[K2, V2](pairs.mapOnly.key, pairs.mapOnly.value), fn)
}

func withReducer[K, V, K2, V2 any](shuffled stage, output pairType, fn func(*Group[K, V], *Out[K2, V2]) error) *Stage[K2, V2] {
	s := &Stage[K2, V2]{stage: shuffled}
	s.stage.pairType, s.stage.shuffle.Reducer = output, true
	s.reducer.loop = func(out *Out[K2, V2]) { groupLoop(shuffled.pairType, fn, out) }
	s.stage.runReduce = func() { s.reducer.run(newOut[K2, V2](output, hostcall.Emit)) }
	return s
}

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
