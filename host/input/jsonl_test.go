package input

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// A line that follows one of its shape must read as it does when no shape is used.
func TestJSONLinesOfOneShape(t *testing.T) {
	shapes := []string{`{"a":?,"n":?}`, `{"n": ?, "a name of more than sixteen bytes": ?, "a": ?} `, `{"n": ?, "a name of more than sixteen bites": ?, "A": ?} `,
		`{"N":?,"n":?}`, `{"a":?,"a":?}`, `{"o":?,"n":?}`, `{"n":?}x`, `{}`, ``}
	values := []string{`1`, `-2.5`, `"3"`, `40.25`, `0`, `1e2`, `""`, `"é"`, `"a\"\n"`, `"` + strings.Repeat("x", 200) + `"`, `null`, `true`, `[1,{"b":2}]`, `1.234`,
		`-Infinity`, ` 7`, `01`, `1.`, `-`, ``, `"`, `"\x"`, "\"\xff\"", "\"\t\"", `[1`, `nul`, `1,"n":2`,
		`-0`, `-0.0`, `00`, `-01`, `0.5`, `.5`, `-.5`, `1..2`, `1.2.3`, `1E2`, `1.5e1`, `1234567`, `12345678`, `1234567.8`, `123456.7`, `-12345.6`, `1234567.`, `0.00001`, `9:`, `1é`,
		`"1234567"`, `"12345678"`, `"sixteen bytes in"`, `"fifteen bytes i"`, `"twelve bytes\\"`}
	rng := rand.New(rand.NewPCG(5, 6))
	var lines []string
	for range 1500 {
		shape := shapes[rng.IntN(len(shapes))]
		for range 10 {
			line := shape
			for strings.Contains(line, "?") {
				line = strings.Replace(line, "?", values[rng.IntN([]int{5, len(values)}[rng.IntN(2)])], 1)
			}
			lines = append(lines, line)
		}
	}
	for _, spec := range []string{"a:string n:d2", "n:float? a:bytes? o:any?", "n:d9 a:int?", "a:bool? x:nil n:int? o:list?"} {
		plain := named("jsonl", spec)
		plain.Delimiter = "<>"
		want := must(read(t, plain, PlanOptions{}, 1<<16, writeFile(t, "in", strings.Join(lines, "<>"))))
		for _, room := range []int{200, 1 << 16} {
			if got := must(read(t, named("jsonl", spec), PlanOptions{}, room, writeFile(t, "in", strings.Join(lines, "\r\n")))); !slices.Equal(got, want) {
				t.Errorf("%s reads differently in batches of %d bytes", spec, room)
			}
		}
	}
}
