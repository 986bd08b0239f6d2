// Tpch3 is TPC-H's third query: the revenue, in ten-thousandths, of each unshipped order of one market segment.
//
//	wasmr submit tpch3.wasm -i customer=customer.parquet -i orders=orders.parquet -i lineitem=lineitem.parquet
package main

import mr "wasmr/sdk/go"

type Customer struct {
	Key int64 `mr:"name=c_custkey"`
}

type Order struct {
	Key      int64 `mr:"name=o_orderkey"`
	Customer int64 `mr:"name=o_custkey"`
}

type Item struct {
	Order    int64 `mr:"name=l_orderkey"`
	Cents    int64 `mr:"name=l_extendedprice,scale=2"`
	Discount int64 `mr:"name=l_discount,scale=2"`
}

func main() {
	day := mr.DateOf(1995, 3, 15)
	customers := mr.KeyBy(mr.Parquet[Customer]().Named("customer").Where(mr.Eq("c_mktsegment", "BUILDING")),
		func(c Customer) int64 { return c.Key })
	orders := mr.KeyBy(mr.Parquet[Order]().Named("orders").Where(mr.Less("o_orderdate", day)),
		func(o Order) int64 { return o.Customer })
	items := mr.KeyBy(mr.Parquet[Item]().Named("lineitem").Where(mr.Greater("l_shipdate", day)),
		func(i Item) int64 { return i.Order })

	wanted := mr.Join(orders, customers, func(o Order, _ Customer, out *mr.Out[int64, mr.None]) error {
		out.Emit(o.Key, mr.None{})
		return nil
	})
	revenue := mr.Join(items, wanted, func(i Item, _ mr.None, out *mr.Out[int64, int64]) error {
		out.Emit(i.Order, i.Cents*(100-i.Discount))
		return nil
	})
	mr.Run(mr.Sum(revenue), mr.Columns("order", "revenue"))
}
