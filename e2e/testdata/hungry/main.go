// Hungry counts lines, and needs 100 MiB to map any of them.
package main

import mr "wasmr/sdk/go"

var held []byte

func main() {
	mr.Run(mr.Sum(mr.Map(mr.Lines(), func(line string, out *mr.Out[string, int64]) error {
		if held == nil {
			held = make([]byte, 100<<20)
		}
		out.Emit(line, 1)
		return nil
	})))
}
