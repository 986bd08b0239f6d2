// Stats reads lines such as "Oslo;-12.3", and prints each station's least, greatest and total
// temperature in tenths of a degree, and its number of readings.
package main

import mr "wasmr/sdk/go"

type Reading struct {
	Station string
	Tenths  int64 `mr:"scale=1"`
}

type Stats struct{ Min, Max, Sum, Count int64 }

func main() {
	readings := mr.Map(mr.Rows[Reading](";"), func(r Reading, out *mr.Out[string, Stats]) error {
		out.Emit(r.Station, Stats{r.Tenths, r.Tenths, r.Tenths, 1})
		return nil
	})
	// The function is both the combiner and the reducer.
	stats := mr.Fold(readings, func(a, b Stats) Stats {
		return Stats{min(a.Min, b.Min), max(a.Max, b.Max), a.Sum + b.Sum, a.Count + b.Count}
	})
	mr.Run(stats, mr.Columns("station", "stats"))
}
