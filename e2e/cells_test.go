package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"wasmr/abi"
	"wasmr/host/report/counter"
)

// The tables are large enough for cell batches, and for a join's filter to win its trial.
func TestQueriesOnLargerTablesMatchAPlainModel(t *testing.T) {
	t.Parallel()
	const customers, orders, items, day, lastDay = 500, 20_000, 90_000, 9204, 10471 // 1995-03-15 and 1998-09-02
	u, r := newUser(t), rand.New(rand.NewPCG(1, 1))
	field := func(name string, typ abi.Type) abi.Field { return abi.Field{Name: name, Type: typ} }
	money := func(name string) abi.Field {
		return abi.Field{Name: name, Type: abi.TypeDecimal, Precision: 15, Scale: 2}
	}

	var rows [][]any
	for key := range customers {
		rows = append(rows, []any{key, []string{"BUILDING", "OTHER", "OTHER"}[key%3]})
	}
	u.writeTable("c.parquet", []abi.Field{field("c_custkey", abi.TypeInt), field("c_mktsegment", abi.TypeString)}, rows...)

	rows, wanted := nil, map[int]bool{}
	for i := range orders {
		key, customer, date := 7*i-1000, r.IntN(customers), day-r.IntN(3)
		rows, wanted[key] = append(rows, []any{key, customer, date}), customer%3 == 0 && date < day
	}
	u.writeTable("o.parquet", []abi.Field{field("o_orderkey", abi.TypeInt), field("o_custkey", abi.TypeInt), field("o_orderdate", abi.TypeDate)}, rows...)

	rows = nil
	revenues, totals, shipped := map[int]int{}, map[string][5]int{}, 0
	for i := range items {
		order, quantity, price, discount, date := 7*r.IntN(orders)-1000, r.IntN(5000), r.IntN(1e7), r.IntN(11), day-100+r.IntN(1500)
		// Later rows have keys of every length, and too many for a dictionary.
		flag, status := strings.Repeat("f", r.IntN(2+i/1000)), fmt.Sprint(r.IntN(2+i/80_000*5000))
		rows = append(rows, []any{order, flag, status, quantity, price, discount, date})
		if date > day {
			shipped++
		}
		if date > day && wanted[order] {
			revenues[order] += price * (100 - discount)
		}
		if sum := totals[flag+"\t"+status]; date <= lastDay {
			totals[flag+"\t"+status] = [5]int{sum[0] + quantity, sum[1] + price, sum[2] + price*(100-discount), sum[3] + discount, sum[4] + 1}
		}
	}
	u.writeTable("l.parquet", []abi.Field{
		field("l_orderkey", abi.TypeInt), field("l_returnflag", abi.TypeString), field("l_linestatus", abi.TypeString),
		money("l_quantity"), money("l_extendedprice"), money("l_discount"), field("l_shipdate", abi.TypeDate),
	}, rows...)

	var first, third strings.Builder
	for key, sum := range totals {
		fmt.Fprintf(&first, "%s\t%d\t%d\t%d\t%d\t%d\n", key, sum[0], sum[1], sum[2], sum[3], sum[4])
	}
	for order, revenue := range revenues {
		fmt.Fprintf(&third, "%d\t%d\n", order, revenue)
	}
	for _, lang := range []string{"go", "rust"} {
		got := u.run("submit", example(t, lang, "tpch1"), "-i", "lineitem=l.parquet").ok().stdout
		same(t, sortedLines(got), sortedLines(first.String()))
		got = u.run("submit", example(t, lang, "tpch3"), "-i", "lineitem=l.parquet", "-i", "orders=o.parquet", "-i", "customer=c.parquet",
			"--report", "report.json").ok().stdout
		same(t, sortedLines(got), sortedLines(third.String()))
		if filtered := u.report("report.json").Counters[counter.GroupTask][counter.JoinFilteredRecords.Name]; filtered < int64(shipped/2) {
			t.Errorf("%s: %d records were filtered, and there are %d items", lang, filtered, shipped)
		}
	}
}
