// Page puts each line of its input everywhere that the web page shows a user's text. It fails at a
// line that starts with "fail", and never gets past one that is "hang".
package main

import (
	"errors"
	"strings"

	mr "wasmr/sdk/go"
)

func main() {
	name := mr.Param("name", "tally", "of a counter and its group")
	lines := mr.NewCounter(name, name)
	large := mr.NewCounter("exact", "large")
	keys := mr.Map(mr.Lines(), func(line string, out *mr.Out[string, int64]) error {
		mr.Log(line)
		mr.Status(line)
		for line == "hang" {
		}
		if strings.HasPrefix(line, "fail") {
			return errors.New("refused " + line)
		}
		if line == "large" {
			large.Add(1<<53 + 1)
		}
		lines.Add(1)
		out.Emit(line, 1)
		return nil
	})
	tally := mr.Reduce(keys, func(g *mr.Group[string, int64], out *mr.Out[string, int64]) error {
		var n int64
		for range g.Values() {
			n++
		}
		out.Emit(g.Key(), n)
		return nil
	}).Named("tally")
	mr.Run(mr.Sort(mr.Identity(tally).TotalOrder()).Named("order"))
}
