// Sort orders lines by their bytes. The parts, joined in name order, are sorted as a whole.
package main

import mr "wasmr/sdk/go"

func main() {
	// The mapper is the place to pick another key. For the line itself, mr.Keys(mr.Lines()) would do.
	lines := mr.Map(mr.Lines(), func(line string, out *mr.Out[string, mr.None]) error {
		out.Emit(line, mr.None{})
		return nil
	})
	mr.Run(mr.Sort(lines.TotalOrder()), mr.Columns("line", ""))
}
