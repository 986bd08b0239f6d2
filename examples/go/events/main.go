// Events reads a shop's events as nested JSON Lines, and sums the cents spent on each article.
package main

import mr "wasmr/sdk/go"

type Event struct{ Items []Item }

type Item struct {
	SKU          string
	Count, Cents int64
}

func main() {
	purchases := mr.JSONL[Event]().Where(mr.Eq("kind", "buy"))
	spent := mr.Map(purchases, func(e Event, out *mr.Out[string, int64]) error {
		for _, item := range e.Items {
			out.Emit(item.SKU, item.Count*item.Cents)
		}
		return nil
	})
	mr.Run(mr.Sum(spent), mr.Columns("sku", "cents"))
}
