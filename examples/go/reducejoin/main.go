// Reducejoin joins orders to customers in a reducer, as a Hadoop job would, and drops orders that have
// no customer. The join example does the same with mr.Join.
//
//	wasmr submit reducejoin.wasm -i customers=customers.tsv -i orders=orders.tsv
package main

import (
	"errors"

	mr "wasmr/sdk/go"
)

type Customer struct{ ID, Name string }

type Order struct {
	ID, Customer string
	Cents        int64
}

// Row is a customer or an order, on its way to the reducer for that customer.
type Row struct {
	IsOrder bool
	Label   string // the customer's name, or the order's id
	Cents   int64
}

type Sale struct {
	Order string
	Cents int64
}

func main() {
	customers := mr.Map(mr.Rows[Customer]("\t").Named("customers"), func(c Customer, out *mr.Out[string, Row]) error {
		out.Emit(c.ID, Row{Label: c.Name})
		return nil
	})
	orders := mr.Map(mr.Rows[Order]("\t").Named("orders"), func(o Order, out *mr.Out[string, Row]) error {
		out.Emit(o.Customer, Row{IsOrder: true, Label: o.ID, Cents: o.Cents})
		return nil
	})
	// Values arrive in the order of Union's arguments, so a customer comes before their orders.
	sales := mr.Reduce(mr.Union(customers, orders), func(g *mr.Group[string, Row], out *mr.Out[string, Sale]) error {
		name, known := "", false
		for row := range g.Values() {
			switch {
			case row.IsOrder && known:
				out.Emit(name, Sale{row.Label, row.Cents})
			case known:
				return errors.New("two customers have the id " + g.Key())
			case !row.IsOrder:
				name, known = row.Label, true
			}
		}
		return nil
	})
	mr.Run(sales, mr.Columns("name", "sale"))
}
