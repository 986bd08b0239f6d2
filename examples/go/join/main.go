// Join prints each order with its customer's name, and drops orders that have no customer.
//
//	wasmr submit join.wasm -i customers=customers.tsv -i orders=orders.tsv
package main

import mr "wasmr/sdk/go"

type Customer struct{ ID, Name string }

type Order struct {
	ID, Customer string
	Cents        int64
}

type Sale struct {
	Order string
	Cents int64
}

func main() {
	names := mr.Map(mr.Rows[Customer]("\t").Named("customers"), func(c Customer, out *mr.Out[string, string]) error {
		out.Emit(c.ID, c.Name)
		return nil
	})
	sales := mr.Map(mr.Rows[Order]("\t").Named("orders"), func(o Order, out *mr.Out[string, Sale]) error {
		out.Emit(o.Customer, Sale{o.ID, o.Cents})
		return nil
	})
	named := mr.Join(sales, names, func(sale Sale, name string, out *mr.Out[string, Sale]) error {
		out.Emit(name, sale)
		return nil
	})
	mr.Run(named, mr.Columns("name", "sale"))
}
