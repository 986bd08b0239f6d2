package conform

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/host/local"
	"wasmr/host/plan"
	"wasmr/host/report/counter"
)

// planParam is the parameter by which a job offers the plans of the model checks. docs/other-languages.md
// says what each must do.
const planParam = "plan"

// modelCheck runs one plan of such a job.
type modelCheck struct {
	name, plan string
	inputs     map[string]string // contents, by the input's name
	side       string
	params     map[string]string
	tuning     plan.Tuning
	want       map[string]string // for each directory of the output, its parts, one after another
	counted    int64             // in the counter conform/kept
}

func modelChecks() []modelCheck {
	one := plan.Tuning{Reducers: 1}
	input := func(content string) map[string]string { return map[string]string{"input": content} }
	output := func(content string) map[string]string { return map[string]string{".": content} }
	values, printed := everyValue()
	clicks, newestFirst := manyClicks()
	return []modelCheck{
		{name: "every kind of value", plan: "values", inputs: input(values), tuning: one, want: output(printed)},
		{
			name: "typed columns, conditions and folds", plan: "typed", tuning: one,
			inputs: input("amount,shop,day,at\n" +
				"12.50,b,2024-02-29,2024-02-29T23:59:59.000001Z\n0.05,a,1969-12-31,1969-12-31T23:59:59.5Z\n" +
				"9.99,closed,2024-02-29,\n-2.25,b,2024-02-29,2024-03-01T01:00:00+02:00\n123456789012345678901.00,c,0001-01-01,\n"),
			want: output("a\t1969-12-31\t0.05\t1969-12-31T23:59:59.500+00:00\nb\t2024-02-29\t10.25\t2024-02-29T23:59:59.000001+00:00\n" +
				"c\t0001-01-01\t123456789012345678901.00\t\n"),
		},
		{name: "a pattern and a secondary sort", plan: "secondary", inputs: input(clicks), tuning: one, want: output(newestFirst)},
		{
			name: "a partitioner and a combiner", plan: "partition", tuning: plan.Tuning{SplitSize: 1 << 10},
			inputs: input(strings.Repeat("1\n2\n3\n4\n5\n6\n", 500)), want: output("2\t3500\n1\t2500\n0\t4500\n"),
		},
		{
			name: "a join", plan: "join", tuning: one,
			inputs: map[string]string{"left": "a\t1\nb\t2\nc\t3\n", "right": "c\tx\na\ty\nd\tz\n"},
			want:   output("a\t1\ty\nb\t2\t-\nc\t3\tx\n"),
		},
		{
			name: "a broadcast and a repeated stage", plan: "stages", tuning: one,
			inputs: input("3\n40\n100\n"), want: output("3\t3\n40\t2\n100\t3\n"), counted: 9,
		},
		{
			name: "parameters, side files, hooks, counters, named outputs and bad records", plan: "context",
			inputs: input("oak\nelm\nbad\nash\n"), side: "elm\nyew\n", params: map[string]string{"times": "3"},
			tuning: plan.Tuning{SkipBadRecords: 1}, counted: 6,
			want: map[string]string{".": "setup\t3\noak\t0\nash\t12\nfinish\t2\n", "stopped": "elm\t4\n"},
		},
	}
}

// everyValue returns a file of MessagePack values, and the text of pairs of each one's position and itself.
func everyValue() (file, printed string) {
	ext := func(kind byte, body string) string { return string(abi.AppendExtHead(nil, kind, len(body))) + body }
	zeros := func(n int) string { return strings.Repeat("\x00", n) }
	for i, value := range []struct{ packed, text string }{
		{"\xc3", "true"},
		{"\xd0\x80", "-128"},
		{"\xd3\x80" + zeros(7), "-9223372036854775808"},
		{"\xcf" + strings.Repeat("\xff", 8), "18446744073709551615"},
		{ext(abi.ExtWide, zeros(7)+"\x01"+zeros(8)), "18446744073709551616"},
		{"\xca\x3f\xc0\x00\x00", "1.5"},
		{"\xcb\x3f\xb9\x99\x99\x99\x99\x99\x9a", "0.1"},
		{"\xa7é\xf0\x9f\x8c\xb3\xff", "é\xf0\x9f\x8c\xb3\xff"},
		{ext(abi.ExtDecimal, "\x03"+strings.Repeat("\xff", 15)+"\x06"), "-0.250"},
		{ext(abi.ExtDate, zeros(6)+"\x4d\x46"), "2024-02-29"},
		{ext(abi.ExtInstant, strings.Repeat("\xff", 8)+"\x00\x00\x03\xe8"), "1969-12-31T23:59:59.000001+00:00"},
		{ext(abi.ExtLocal, zeros(7)+"\x3c"+zeros(4)), "1970-01-01T00:01:00"},
		{ext(abi.ExtTime, zeros(4)+"\x3b\x9a\xca\x00"), "00:00:01"},
		{"\x81\xa1k\x92\x01\xc0", `{"k":[1,null]}`},
	} {
		file += value.packed
		printed += fmt.Sprintf("%d\t%s\n", i, value.text)
	}
	return file, printed
}

// manyClicks has groups that span batches.
func manyClicks() (file, printed string) {
	const each = 30_000
	var lines strings.Builder
	for i := range each {
		at := i * 7919 % each // every number below each, out of order
		fmt.Fprintf(&lines, "bo at %d\nann at %d\n", at, -at)
	}
	return lines.String(), fmt.Sprintf("ann\t0\t%d\t%d\nbo\t%d\t0\t%d\n", 1-each, each, each-1, each)
}

func (c modelCheck) run(ctx context.Context, spec local.Spec, dir string) error {
	bindings := local.Bindings{Paths: map[string][]string{}}
	var err error
	write := func(name, content string) string {
		path := filepath.Join(dir, name)
		err = errors.Join(err, os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	for name, content := range c.inputs {
		bindings.Paths[name] = []string{write(name, content)}
	}
	if c.side != "" {
		bindings.Files = []local.SideFile{{Name: "stop", Path: write("stop", c.side)}}
	}
	if err != nil {
		return err
	}
	spec.Params = map[string]string{planParam: c.plan}
	maps.Copy(spec.Params, c.params)
	spec.Bind, spec.Output, spec.Tuning = bindings.Bind, filepath.Join(dir, "output"), strict(c.tuning)
	report, err := local.Run(ctx, spec, nil)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(c.want)) {
		got, err := readParts(os.DirFS(filepath.Join(spec.Output, name)))
		if err != nil {
			return err
		}
		if got != c.want[name] {
			return fmt.Errorf("%s holds %q, not %q", filepath.Join("output", name), got, c.want[name])
		}
	}
	if n := report.Counters.Get(counter.ID{Group: "conform", Name: "kept"}); n != c.counted {
		return fmt.Errorf("the counter conform/kept is %d, not %d", n, c.counted)
	}
	return nil
}

func readParts(dir fs.FS) (string, error) {
	var all bytes.Buffer
	names, _ := fs.Glob(dir, "part-*")
	for _, name := range names {
		part, err := fs.ReadFile(dir, name)
		if err != nil {
			return "", err
		}
		all.Write(part)
	}
	return all.String(), nil
}
