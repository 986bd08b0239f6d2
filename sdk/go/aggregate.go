package mr

import (
	"slices"

	"wasmr/abi"
	"wasmr/sdk/go/internal/codec"
)

// Op is a fold that is declared rather than written, so the host can run it.
type Op = abi.Fold

// The folds. MinOf and MaxOf go by key order, and FirstOf and LastOf by input order. All but FirstOf,
// LastOf and CountOf pass over nil values. A sum of floats is exact until it is rounded at the end, and
// a sum of integers fails the job if its total overflows.
const (
	SumOf            = abi.FoldSum
	MinOf            = abi.FoldMin
	MaxOf            = abi.FoldMax
	FirstOf          = abi.FoldFirst
	LastOf           = abi.FoldLast
	CountOf          = abi.FoldCount          // the records, as an integer
	CountValuesOf    = abi.FoldCountValues    // the values that are not nil, as an integer
	MeanOf           = abi.FoldMean           // a float
	ApproxDistinctOf = abi.FoldApproxDistinct // an integer
)

// Aggregate makes one value for each whole key. It takes one Op, or one for each field of a struct or
// array. SumOf alone adds up every field.
func Aggregate[K, V any](pairs *Pairs[K, V], ops ...Op) *Stage[K, V] {
	return AggregateAs[V](pairs, ops...)
}

// AggregateAs is [Aggregate] for a result R of another type than the values, as when MeanOf is given integers.
func AggregateAs[R, K, V any](pairs *Pairs[K, V], ops ...Op) *Stage[K, R] {
	s := &Stage[K, R]{stage: pairs.clone().declareFolds(ops).shuffled()}
	s.stage.value = resultType[R](s.stage.shuffle.Fold, s.stage.value)
	return s
}

// Aggregated has the values of each key folded into one, as [Aggregate] does, ahead of a reducer.
func (p *Pairs[K, V]) Aggregated(ops ...Op) *Pairs[K, V] {
	p.declareFolds(ops)
	resultType[V](p.shuffle.Fold, p.mapOnly.value)
	return p
}

func (p *Pairs[K, V]) declareFolds(ops []Op) *Pairs[K, V] {
	p.checkUncombined()
	if fields := len(p.mapOnly.value.Fields()); len(ops) == 1 && ops[0] == SumOf && fields > 1 {
		ops = slices.Repeat(ops, fields)
	}
	for i, part := range foldedParts(ops, p.mapOnly.value) {
		is := part.Schema().Type
		if (ops[i] == SumOf || ops[i] == MeanOf || ops[i] == abi.FoldQuantiles) && !isNumber(is) {
			fail("the fold " + string(ops[i]) + " takes a number, not a " + string(is))
		}
	}
	p.shuffle.Fold, p.shaped = ops, true
	return p
}

func isNumber(t abi.Type) bool {
	return slices.Contains([]abi.Type{abi.TypeInt, abi.TypeUint, abi.TypeFloat, abi.TypeDecimal, abi.TypeAny, abi.TypeInferred}, t)
}

// foldedParts returns the part of a value that each Op folds.
func foldedParts(ops []Op, value *codec.Type) []*codec.Type {
	if len(ops) == 1 {
		return []*codec.Type{value}
	}
	if len(ops) == 0 || len(ops) != len(value.Fields()) {
		fail("Aggregate takes one Op, or one for each field of the value")
	}
	return value.Fields()
}

// resultType describes what the folds make of values, and checks that an R can hold it.
func resultType[R any](ops []Op, value *codec.Type) *codec.Type {
	result := typeOf[R]()
	must(result.BindRows(value.RowInputs()...))
	from := foldedParts(ops, value)
	for i, part := range foldedParts(ops, result) {
		got, want := part.Schema(), from[i].Schema()
		switch ops[i] {
		case CountOf, CountValuesOf, ApproxDistinctOf:
			want = abi.Field{Type: abi.TypeInt}
		case MeanOf:
			want = abi.Field{Type: abi.TypeFloat, Optional: want.Optional}
		case abi.FoldQuantiles:
			part.SetOptional(want.Optional)
			continue
		}
		if got.Type != want.Type || got.Scale != want.Scale || got.Unit != want.Unit || want.Optional && !got.Optional {
			fail("the fold " + string(ops[i]) + " does not give what " + result.Describe(part) +
				" holds; give AggregateAs a result with the right types and tags, and pointers where the values have them")
		}
		if ops[i] != MinOf && ops[i] != MaxOf && ops[i] != FirstOf && ops[i] != LastOf {
			result.WidenPart(part)
		}
	}
	return result
}

// Number is a Go type of number.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Sum adds up the values of each key: a [Number], a [Decimal], a pointer to one, or a struct of those.
// As in SQL, it passes over nils, and gives nil for a key that has nothing else.
func Sum[K, V any](pairs *Pairs[K, V]) *Stage[K, V] { return Aggregate(pairs, SumOf) }

// Min keeps the least value of each key. It passes over nils.
func Min[K, V any](pairs *Pairs[K, V]) *Stage[K, V] { return Aggregate(pairs, MinOf) }

// Max keeps the greatest value of each key. It passes over nils.
func Max[K, V any](pairs *Pairs[K, V]) *Stage[K, V] { return Aggregate(pairs, MaxOf) }

// First keeps the value of each key that comes first in the input.
func First[K, V any](pairs *Pairs[K, V]) *Stage[K, V] { return Aggregate(pairs, FirstOf) }

// Last keeps the value of each key that comes last in the input.
func Last[K, V any](pairs *Pairs[K, V]) *Stage[K, V] { return Aggregate(pairs, LastOf) }

// Count counts the pairs of each key, whatever their values.
func Count[K, V any](pairs *Pairs[K, V]) *Stage[K, int64] { return AggregateAs[int64](pairs, CountOf) }

// Mean averages the values of each key. It passes over nils, and gives nil for a key that has nothing else.
func Mean[K, V any](pairs *Pairs[K, V]) *Stage[K, *float64] {
	return AggregateAs[*float64](pairs, MeanOf)
}

// ApproxDistinct estimates how many different values each key has, in little memory.
func ApproxDistinct[K, V any](pairs *Pairs[K, V]) *Stage[K, int64] {
	return AggregateAs[int64](pairs, ApproxDistinctOf)
}

// Quantiles estimates, for each key, the values at these fractions of the way through its sorted values.
// So 0.5 is the median.
func Quantiles[K, V any](pairs *Pairs[K, V], fractions ...float64) *Stage[K, []float64] {
	s := AggregateAs[[]float64](pairs, abi.FoldQuantiles)
	s.stage.shuffle.Quantiles = fractions
	return s
}

// Distinct keeps each key once, in an order that the input fixes. For whole records, give it [Keys].
func Distinct[K any](keys *Pairs[K, None]) *Stage[K, None] {
	s := First(keys)
	s.stage.shuffle.Unordered = s.stage.shuffle.Partitioner == "" && s.stage.shuffle.Descending == nil
	return s
}

// Top keeps the n pairs with the greatest values, greatest first. Values compare as keys do. Ties go
// by key and then by input order, and nils come last.
func Top[K, V any](pairs *Pairs[K, V], n int) *Stage[K, V] {
	return top(pairs, abi.Top{N: n, Overall: true})
}

// TopPerKey is [Top] for each key by itself.
func TopPerKey[K, V any](pairs *Pairs[K, V], n int) *Stage[K, V] { return top(pairs, abi.Top{N: n}) }

// Bottom is [Top] for the least values, least first.
func Bottom[K, V any](pairs *Pairs[K, V], n int) *Stage[K, V] {
	return top(pairs, abi.Top{N: n, Overall: true, Smallest: true})
}

// BottomPerKey is [Bottom] for each key by itself.
func BottomPerKey[K, V any](pairs *Pairs[K, V], n int) *Stage[K, V] {
	return top(pairs, abi.Top{N: n, Smallest: true})
}

func top[K, V any](pairs *Pairs[K, V], spec abi.Top) *Stage[K, V] {
	pairs.checkUncombined()
	s := Sort(pairs)
	s.stage.shuffle.Top = &spec
	return s
}

// Fold makes one value for each whole key, by calling fn on neighbours in input order. It is both
// combiner and reducer, so fn must be associative, and must not rely on what a hook has set up.
//
// Floats round, so their result depends on which neighbours go first. That is decided by the splits alone.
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
	pairs = pairs.clone().Combine(func(g *Group[K, V], emit func(V)) error {
		emit(foldGroup(g))
		return nil
	})
	pairs.fold = fn
	shuffled := pairs.shuffled()
	shuffled.shuffle.Group = 0
	return withReducer(shuffled, shuffled.pairType, func(g *Group[K, V], out *Out[K, V]) error {
		out.Emit(g.Key(), foldGroup(g))
		return nil
	})
}
