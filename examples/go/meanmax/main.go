// Meanmax reads NOAA weather records. For each station and day of the year (MMDD), it prints the mean
// over the years of that day's highest temperature, in tenths of a degree.
package main

import (
	"wasmr/examples/go/internal/noaa"
	mr "wasmr/sdk/go"
)

type Date struct{ Station, Year, Day string }

type Day struct{ Station, Day string }

// Total can be combined, which a mean cannot.
type Total struct{ Sum, Count int64 }

func main() {
	maxima := mr.Max(mr.Map(mr.Lines(), func(line string, out *mr.Out[Date, int64]) error {
		r, err := noaa.Parse(line)
		if err == nil && !r.Missing && !r.Suspect {
			out.Emit(Date{r.Station, r.Year(), r.Day()}, r.Tenths)
		}
		return err
	})).Named("max")

	totals := mr.Map(maxima, func(m mr.KV[Date, int64], out *mr.Out[Day, Total]) error {
		out.Emit(Day{m.Key.Station, m.Key.Day}, Total{m.Val, 1})
		return nil
	}).Aggregated(mr.SumOf, mr.SumOf)
	means := mr.Reduce(totals, func(g *mr.Group[Day, Total], out *mr.Out[Day, float64]) error {
		for total := range g.Values() { // the host has folded them into one
			out.Emit(g.Key(), float64(total.Sum)/float64(total.Count))
		}
		return nil
	}).Named("mean")
	mr.Run(means, mr.Columns("day", "mean"))
}
