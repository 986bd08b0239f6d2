// Operators has a job for each kind of join, and for the folds whose answers might follow the machine.
package main

import mr "wasmr/sdk/go"

// Row is a line of either side of a join.
type Row struct {
	Key  *int64
	Text string
}

// Reading is a line of the input of a fold.
type Reading struct {
	Key string
	X   *float64
}

func side(name string) *mr.Pairs[*int64, string] {
	return mr.Map(mr.Rows[Row]("\t").Named(name), func(r Row, out *mr.Out[*int64, string]) error {
		out.Emit(r.Key, r.Text)
		return nil
	})
}

func both(left, right *string, out *mr.Out[string, string]) error {
	absent := "-"
	if left == nil {
		left = &absent
	}
	if right == nil {
		right = &absent
	}
	out.Emit(*left, *right)
	return nil
}

func leftOnly(kept *mr.Pairs[*int64, string]) mr.Result {
	return mr.Map(kept, func(kv mr.KV[*int64, string], out *mr.Out[string, string]) error { return both(&kv.Val, nil, out) })
}

func readings() *mr.Pairs[string, *float64] {
	return mr.Map(mr.Rows[Reading]("\t"), func(r Reading, out *mr.Out[string, *float64]) error {
		out.Emit(r.Key, r.X)
		return nil
	})
}

func numbers() *mr.Pairs[string, float64] {
	return mr.Map(mr.Rows[Reading]("\t"), func(r Reading, out *mr.Out[string, float64]) error {
		if r.X != nil {
			out.Emit(r.Key, *r.X)
		}
		return nil
	})
}

func total(g *mr.Group[string, float64]) (sum float64) {
	for x := range g.Values() {
		sum += x
	}
	return sum
}

func combined() mr.Result {
	pairs := numbers().Combine(func(g *mr.Group[string, float64], emit func(float64)) error {
		emit(total(g))
		return nil
	})
	return mr.Reduce(pairs, func(g *mr.Group[string, float64], out *mr.Out[string, float64]) error {
		out.Emit(g.Key(), total(g))
		return nil
	})
}

func main() {
	switch mr.Param("job", "sum", "") {
	case "inner":
		mr.Run(mr.Join(side("left"), side("right"), func(l, r string, out *mr.Out[string, string]) error { return both(&l, &r, out) }))
	case "left":
		mr.Run(mr.LeftJoin(side("left"), side("right"), func(l string, r *string, out *mr.Out[string, string]) error { return both(&l, r, out) }))
	case "full":
		mr.Run(mr.FullJoin(side("left"), side("right"), both))
	case "semi":
		mr.Run(leftOnly(mr.SemiJoin(side("left"), side("right"))))
	case "anti":
		mr.Run(leftOnly(mr.AntiJoin(side("left"), side("right"))))
	case "sum":
		mr.Run(mr.Sum(readings()))
	case "min":
		mr.Run(mr.Min(readings()))
	case "count":
		mr.Run(mr.Count(readings()))
	case "mean":
		mr.Run(mr.Mean(readings()))
	case "distinct":
		mr.Run(mr.ApproxDistinct(readings()))
	case "median":
		mr.Run(mr.Quantiles(readings(), 0.5))
	case "top":
		mr.Run(mr.Top(readings(), 2))
	case "bottom per key":
		mr.Run(mr.BottomPerKey(readings(), 1))
	case "guest fold":
		mr.Run(mr.Fold(numbers(), func(a, b float64) float64 { return a + b }))
	case "combiner":
		mr.Run(combined())
	}
}
