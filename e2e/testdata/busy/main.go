//go:build wasip1

// Busy spends nearly all its time in one function.
package main

import mr "wasmr/sdk/go"

//go:noinline
func churn(state uint64) uint64 {
	for range 3_000_000 {
		state = state*6364136223846793005 + state>>29
	}
	return state
}

func main() {
	mr.Run(mr.Max(mr.Map(mr.Lines(), func(line string, out *mr.Out[string, int64]) error {
		out.Emit(line, int64(churn(uint64(len(line)))))
		return nil
	})))
}
