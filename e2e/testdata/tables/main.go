//go:build wasip1

// Tables copies a table, or sums its prices from some day on; -p mode=NAME picks the plan.
package main

import mr "wasmr/sdk/go"

type Sale struct {
	Name  string
	Price int64 `mr:"scale=2"`
}

func main() {
	if mr.Param("mode", "copy", "the plan") == "copy" {
		mr.Run(mr.Keys(mr.Parquet[mr.Row]()), mr.AsParquet())
		return
	}
	sales := mr.Parquet[Sale]().Where(mr.GreaterEq("day", mr.DateOf(1970, 1, 5)), mr.NotEq("region", "west"))
	mr.Run(mr.Sum(mr.Map(sales, func(s Sale, out *mr.Out[string, int64]) error {
		out.Emit(s.Name, s.Price)
		return nil
	})))
}
