// Bystation files NOAA weather records under STATION/YEAR in the output directory, in their input order.
package main

import (
	"wasmr/examples/go/internal/noaa"
	mr "wasmr/sdk/go"
)

type Folder struct{ Station, Year string }

func main() {
	records := mr.Map(mr.Lines(), func(line string, out *mr.Out[Folder, string]) error {
		r, err := noaa.Parse(line)
		if err != nil {
			return err
		}
		out.Emit(Folder{r.Station, r.Year()}, line)
		return nil
	})
	// The shuffle brings a folder's records to one task, so that it gets one file.
	filed := mr.Reduce(records, func(g *mr.Group[Folder, string], out *mr.Out[string, mr.None]) error {
		path := g.Key().Station + "/" + g.Key().Year
		for line := range g.Values() {
			out.EmitTo(path, line, mr.None{})
		}
		return nil
	})
	mr.Run(filed, mr.Columns("record", ""), mr.Lazy())
}
