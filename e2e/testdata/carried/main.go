//go:build wasip1

// Carried has a plan for each kind of join and fold, over lines of a key and a number. -p plan=NAME picks one.
package main

import (
	"fmt"

	mr "wasmr/sdk/go"
)

type row struct {
	Key *string
	N   int64
}

func keyed[V any](input string, value func(n int64) V) *mr.Pairs[*string, V] {
	return mr.Map(mr.Rows[row](",").Named(input), func(r row, out *mr.Out[*string, V]) error {
		out.Emit(r.Key, value(r.N))
		return nil
	})
}

func numbers(input string) *mr.Pairs[*string, int64] {
	return keyed(input, func(n int64) int64 { return n })
}

func show(n *int64) string {
	if n == nil {
		return "none"
	}
	return fmt.Sprint(*n)
}

func both(left, right *int64, out *mr.Out[string, int64]) error {
	out.Emit(show(left)+"+"+show(right), 1)
	return nil
}

func inner(left, right int64, out *mr.Out[string, int64]) error { return both(&left, &right, out) }

type summary struct {
	Count    int64
	Mean     *float64
	Distinct int64
	Sum      float64
}

func main() {
	switch mr.Param("plan", "", "the plan") {
	case "full":
		mr.Run(mr.FullJoin(numbers("a"), numbers("b"), both))
	case "anti":
		mr.Run(mr.AntiJoin(numbers("a"), numbers("b")))
	case "inner-sum":
		mr.Run(mr.Sum(mr.Join(numbers("a"), mr.Max(numbers("b")), inner)))
	case "self":
		least := mr.Min(numbers("a"))
		mr.Run(mr.Join(least, least, inner))
	case "top":
		mr.Run(mr.Top(numbers("a"), 7))
	case "top-per-key":
		mr.Run(mr.TopPerKey(numbers("a"), 2))
	case "quantiles":
		mr.Run(mr.Quantiles(numbers("a"), 0.1, 0.5))
	case "folds":
		type values struct {
			Count, Mean, Distinct int64
			Sum                   float64
		}
		spread := keyed("a", func(n int64) values { return values{n, n, n, 1 / float64(n)} })
		mr.Run(mr.AggregateAs[summary](spread, mr.CountOf, mr.MeanOf, mr.ApproxDistinctOf, mr.SumOf))
	default: // keys whose type is inferred, and which come back from their order as integers or floats
		mr.Run(mr.Count(mr.Map(mr.Rows[row](",").Named("a"), func(r row, out *mr.Out[mr.Decimal, mr.None]) error {
			out.Emit(mr.DecimalOf(r.N*25, 2), mr.None{})
			return nil
		})))
	}
}
