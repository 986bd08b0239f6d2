// Tpch1 is TPC-H's first query, in whole numbers: totals for each return flag and line status.
//
//	wasmr submit tpch1.wasm -i lineitem=lineitem.parquet
package main

import mr "wasmr/sdk/go"

type Item struct {
	Flag     string `mr:"name=l_returnflag"`
	Status   string `mr:"name=l_linestatus"`
	Quantity int64  `mr:"name=l_quantity,scale=2"`
	Price    int64  `mr:"name=l_extendedprice,scale=2"`
	Discount int64  `mr:"name=l_discount,scale=2"`
}

type Group struct{ Flag, Status string }

// Totals are in hundredths, except that Net is in ten-thousandths.
type Totals struct{ Quantity, Price, Net, Discount, Count int64 }

func main() {
	shipped := mr.Parquet[Item]().Named("lineitem").Where(mr.LessEq("l_shipdate", mr.DateOf(1998, 9, 2)))
	totals := mr.Map(shipped, func(i Item, out *mr.Out[Group, Totals]) error {
		out.Emit(Group{i.Flag, i.Status}, Totals{i.Quantity, i.Price, i.Price * (100 - i.Discount), i.Discount, 1})
		return nil
	})
	mr.Run(mr.Sum(totals))
}
