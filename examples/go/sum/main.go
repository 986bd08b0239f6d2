// Sum adds up the integers from 1 to 2,147,483,647. It needs no input.
package main

import mr "wasmr/sdk/go"

func main() {
	last := mr.Param[int64]("last", 1<<31-1, "the last number to add")

	// Each task has its own subtotal, and emits it once.
	var subtotal int64
	subtotals := mr.Map(mr.Range(1, last), func(n int64, _ *mr.Out[mr.None, int64]) error {
		subtotal += n
		return nil
	}).Finish(func(out *mr.Out[mr.None, int64]) error {
		out.Emit(mr.None{}, subtotal)
		return nil
	})
	mr.Run(mr.Sum(subtotals.Reducers(1)), mr.Columns("", "sum"))
}
