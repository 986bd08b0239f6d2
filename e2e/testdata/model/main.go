// Model has a job for each way of shuffling. Where the order of values is promised, a job's answer
// depends on it.
package main

import (
	"math"

	mr "wasmr/sdk/go"
)

type Row struct {
	Key  string
	N    int64
	Text string
}

type Folded struct {
	Sum, Min, Max int64
	First, Last   string
}

// Trail stands for a sequence of numbers. Joining trails is associative, and not commutative.
type Trail struct{ Hash, Scale, Count int64 }

const modulus = 1_000_000_007

func step(n int64) Trail { return Trail{n & 0xffffff, 31, 1} }

func join(a, b Trail) Trail {
	return Trail{(a.Hash*b.Scale + b.Hash) % modulus, a.Scale * b.Scale % modulus, a.Count + b.Count}
}

func whole(g *mr.Group[string, Trail]) Trail {
	all := Trail{Scale: 1}
	for t := range g.Values() {
		all = join(all, t)
	}
	return all
}

func steps(input string) *mr.Pairs[string, Trail] {
	return mr.Map(mr.Rows[Row]("\t").Named(input), func(r Row, out *mr.Out[string, Trail]) error {
		out.Emit(r.Key, step(r.N))
		return nil
	})
}

func trails(pairs *mr.Pairs[string, Trail]) *mr.Stage[string, Trail] {
	pairs.Combine(func(g *mr.Group[string, Trail], emit func(Trail)) error {
		emit(whole(g))
		return nil
	})
	return mr.Reduce(pairs, func(g *mr.Group[string, Trail], out *mr.Out[string, Trail]) error {
		out.Emit(g.Key(), whole(g))
		return nil
	})
}

func copied() *mr.Pairs[string, Row] {
	return mr.Map(mr.Rows[Row]("\t").Named("a"), func(r Row, out *mr.Out[string, Row]) error {
		out.Emit(r.Key, r)
		return nil
	})
}

func declaredFolds() mr.Result {
	rows := mr.Map(mr.Rows[Row]("\t").Named("a"), func(r Row, out *mr.Out[string, Folded]) error {
		out.Emit(r.Key, Folded{r.N, r.N, r.N, r.Text, r.Text})
		return nil
	})
	return mr.Aggregate(rows, mr.SumOf, mr.MinOf, mr.MaxOf, mr.FirstOf, mr.LastOf)
}

// floatSum gives the bits of each key's sum.
func floatSum() mr.Result {
	sums := mr.Sum(mr.Map(mr.Rows[Row]("\t").Named("a"), func(r Row, out *mr.Out[string, float64]) error {
		out.Emit(r.Key, float64(r.N)/7)
		return nil
	}))
	return mr.Map(sums, func(sum mr.KV[string, float64], out *mr.Out[string, uint64]) error {
		out.Emit(sum.Key, math.Float64bits(sum.Val))
		return nil
	})
}

func secondarySort() mr.Result {
	type Key struct {
		Key string `mr:"group"`
		N   int64  `mr:"desc"`
	}
	rows := mr.Map(mr.Rows[Row]("\t").Named("a"), func(r Row, out *mr.Out[Key, string]) error {
		out.Emit(Key{r.Key, r.N}, r.Text)
		return nil
	})
	return mr.Reduce(rows, func(g *mr.Group[Key, string], out *mr.Out[string, Trail]) error {
		all := Trail{Scale: 1}
		for key, text := range g.All() {
			all = join(join(all, step(key.N)), step(int64(len(text))))
		}
		out.Emit(g.Key().Key, all)
		return nil
	})
}

func ranking() mr.Result {
	type Rank struct {
		Count int64 `mr:"desc"`
		Key   string
	}
	joined := trails(mr.Union(steps("a"), steps("b")))
	return mr.Sort(mr.Map(joined, func(t mr.KV[string, Trail], out *mr.Out[Rank, int64]) error {
		out.Emit(Rank{t.Val.Count, t.Key}, t.Val.Hash)
		return nil
	}).TotalOrder())
}

func main() {
	switch mr.Param("shape", "map only", "") {
	case "map only":
		mr.Run(copied())
	case "declared folds":
		mr.Run(declaredFolds())
	case "float sum":
		mr.Run(floatSum())
	case "guest fold":
		mr.Run(mr.Fold(steps("a"), join))
	case "combiner and partitioner":
		mr.Run(trails(steps("a").Partition(func(key string, _ Trail, n int) int { return len(key) % n })))
	case "secondary sort":
		mr.Run(secondarySort())
	case "total order":
		mr.Run(mr.Sort(copied().TotalOrder()))
	case "inputs and stages":
		mr.Run(ranking())
	}
}
