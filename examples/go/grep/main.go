// Grep prints the lines that match a regular expression. It has no shuffle, so they keep their order.
//
//	wasmr submit grep.wasm access.log -p 'pattern= 5\d\d$' -p sample=0.1
package main

import (
	"regexp"

	mr "wasmr/sdk/go"
)

func main() {
	pattern, err := regexp.Compile(mr.Required[string]("pattern", "a regular expression, in Go's syntax"))
	mr.Check(err)
	sample := mr.Param("sample", 1.0, "the share of matching lines to keep, chosen at random")

	matches := mr.Map(mr.Lines(), func(line string, out *mr.Out[string, mr.None]) error {
		if pattern.MatchString(line) && mr.Random() < sample {
			out.Emit(line, mr.None{})
		}
		return nil
	})
	mr.Run(matches, mr.Columns("line", ""))
}
