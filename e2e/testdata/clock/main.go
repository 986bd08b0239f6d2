//go:build wasip1

// Clock gives each line with the time that its mapper sees.
package main

import (
	"time"

	mr "wasmr/sdk/go"
)

func main() {
	mr.Run(mr.Map(mr.Lines(), func(line string, out *mr.Out[string, int64]) error {
		out.Emit(line, time.Now().UnixNano())
		return nil
	}))
}
