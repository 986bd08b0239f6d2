// Failing refuses its first line, unless it is told to give it with a broadcast count of all lines.
package main

import (
	"errors"

	mr "wasmr/sdk/go"
)

func main() {
	fail := mr.Param("fail", true, "refuse every line")
	lines := mr.Lines()
	count := mr.Sum(mr.Map(lines, func(_ string, out *mr.Out[mr.None, int64]) error {
		out.Emit(mr.None{}, 1)
		return nil
	})).Named("count")
	mr.Run(mr.Map(lines, func(line string, out *mr.Out[string, int64]) error {
		if fail {
			return errors.New("refused")
		}
		for _, n := range count.All() {
			out.Emit(line, n)
		}
		return nil
	}).Using(count))
}
