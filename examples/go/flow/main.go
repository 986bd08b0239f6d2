// Flow reads lines of phone, city, name and bytes, and prints each phone's total. Parts 0, 1 and 2 are
// for the cities bj, sh and sz, and part 3 for all others, so a phone may have a total in several.
package main

import mr "wasmr/sdk/go"

type Call struct {
	Phone, City string
	_           string // the name
	Bytes       int64
}

type Usage struct {
	City  string
	Bytes int64
}

func byCity(_ string, u Usage, _ int) int {
	switch u.City {
	case "bj":
		return 0
	case "sh":
		return 1
	case "sz":
		return 2
	}
	return 3
}

func total(g *mr.Group[string, Usage]) (sum Usage) {
	for u := range g.Values() {
		sum = Usage{u.City, sum.Bytes + u.Bytes}
	}
	return sum
}

func main() {
	usage := mr.Map(mr.Rows[Call](" "), func(c Call, out *mr.Out[string, Usage]) error {
		out.Emit(c.Phone, Usage{c.City, c.Bytes})
		return nil
	})
	// A combiner sees the values of one partition only, so it cannot move bytes between parts.
	usage.Partition(byCity).Reducers(4).Combine(func(g *mr.Group[string, Usage], emit func(Usage)) error {
		emit(total(g))
		return nil
	})
	totals := mr.Reduce(usage, func(g *mr.Group[string, Usage], out *mr.Out[string, int64]) error {
		out.Emit(g.Key(), total(g).Bytes)
		return nil
	})
	mr.Run(totals, mr.Columns("phone", "total"))
}
