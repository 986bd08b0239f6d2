// Profit reads lines of month, name, income and cost, and prints each name's profit, highest first.
package main

import mr "wasmr/sdk/go"

type Month struct {
	Month, Name  string
	Income, Cost int64
}

// Rank sorts by profit, and then by name.
type Rank struct {
	Profit int64 `mr:"desc"`
	Name   string
}

func main() {
	totals := mr.Sum(mr.Map(mr.Rows[Month](" "), func(m Month, out *mr.Out[string, int64]) error {
		out.Emit(m.Name, m.Income-m.Cost)
		return nil
	})).Named("total")

	ranks := mr.Map(totals, func(t mr.KV[string, int64], out *mr.Out[Rank, mr.None]) error {
		out.Emit(Rank{t.Val, t.Key}, mr.None{})
		return nil
	})
	ranked := mr.Reduce(ranks.TotalOrder(), func(g *mr.Group[Rank, mr.None], out *mr.Out[string, int64]) error {
		out.Emit(g.Key().Name, g.Key().Profit)
		return nil
	}).Named("rank")
	mr.Run(ranked, mr.Columns("name", "profit"))
}
