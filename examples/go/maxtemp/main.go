// Maxtemp reads NOAA weather records, and prints each year's highest temperature in tenths of a degree.
package main

import (
	"wasmr/examples/go/internal/noaa"
	mr "wasmr/sdk/go"
)

func main() {
	missing, suspect := mr.NewCounter("skipped", "missing"), mr.NewCounter("skipped", "suspect")
	readings := mr.Map(mr.Lines(), func(line string, out *mr.Out[string, int64]) error {
		r, err := noaa.Parse(line)
		switch {
		case err != nil:
			return err
		case r.Missing:
			missing.Add(1)
		case r.Suspect:
			suspect.Add(1)
		default:
			out.Emit(r.Year(), r.Tenths)
		}
		return nil
	})
	mr.Run(mr.Max(readings), mr.Columns("year", "max"))
}
