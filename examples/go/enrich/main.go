// Enrich replaces the country code of each order in a CSV file with a name from a small table, with no
// shuffle. Orders with an unknown code go under unmatched/ in the output directory.
//
//	wasmr submit enrich.wasm orders.csv --file countries=countries.tsv -o out
package main

import (
	"errors"
	"strings"

	mr "wasmr/sdk/go"
)

type Order struct {
	OrderID string
	Country string
	Cents   int64 `mr:"name=amount,scale=2"`
}

type Sale struct {
	Country string
	Cents   int64
}

func main() {
	table := mr.SideFile("countries", "lines of a code, a tab and a name")
	unmatched := mr.NewOutput[string, Sale]("unmatched", mr.Columns("order_id", "sale"))

	names := map[string]string{}
	sales := mr.Map(mr.CSV[Order](), func(o Order, out *mr.Out[string, Sale]) error {
		if name, ok := names[o.Country]; ok {
			out.Emit(o.OrderID, Sale{name, o.Cents})
		} else {
			unmatched.Emit(o.OrderID, Sale{o.Country, o.Cents})
		}
		return nil
	}).Setup(func(*mr.Out[string, Sale]) error {
		for line := range table.Lines() {
			if code, name, ok := strings.Cut(line, "\t"); ok {
				names[code] = name
			} else if line != "" {
				return errors.New("countries has a line with no tab: " + line)
			}
		}
		return nil
	})
	mr.Run(sales, mr.Columns("order_id", "sale"))
}
