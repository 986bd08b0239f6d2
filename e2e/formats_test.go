package e2e

import (
	"strings"
	"testing"
)

func TestEachInputReachesAPlugin(t *testing.T) {
	const (
		csv  = "count,name\n1,ann\n-20,\"bé\"\n300,ann\n"
		sums = "ann\t301\nbé\t-20\n"
	)
	for _, c := range []struct{ lang, job, flags, input, want string }{
		{"rust", "csv", "", csv, sums},
		{"rust", "tsv", "", strings.ReplaceAll(csv, ",", "\t"), sums},
		{"rust", "jsonl", "", `{"name":"ann","count":1}` + "\n" + `{"count":-20,"name":"b\u00e9"}` + "\n" + `{"count":300,"name":"ann"}`, sums},
		{"rust", "keyvalue", "", "ann\t1\nbé\t-20\nann\t300\n", sums},
		{"rust", "fixed", "--split-size 7", "ann001bé-20ann300", sums},
		// With no input, a job reads what the CSV job writes in the job's format.
		{"rust", "parquet", "", "", sums},
		{"rust", "msgpack", "", "", sums},
		{"rust", "sequencefile", "", "", sums},
		{"go", "tsv", "", "count\tname\n1\t\"a,b\"\n2\tc\n", "0\ta,b\t1\n0\tc\t2\n"},
		{"go", "no-header", "", "name,1\nb,2\n", "0\tname\t1\n0\tb\t2\n"},
		{"go", "fixed", "--split-size 6", "abcdefghi", "0\tabc\n0\tdef\n1\tghi\n"},
		{"go", "delimiter", "", "a<b<>c<>", "0\ta<b\n0\tc\n"},
		{"go", "lines-per-task", "", "a\nb\nc\nd\ne\n", "0\ta\n0\tb\n1\tc\n1\td\n2\te\n"},
		{"go", "unsplit", "--split-size 2 in", "a\nb\n", "0\ta\n0\tb\n1\ta\n1\tb\n"},
		{"go", "open", "--file side=in", "a\nbcd", "a\td\nbcd\tbcd\n"},
		{"go", "round", "", "a\n", "a\t012\n"},
	} {
		t.Run(c.lang+"/"+c.job, func(t *testing.T) {
			t.Parallel()
			u, plugin := newUser(t), ""
			if c.lang == "rust" {
				plugin = rustPlugin(t, "features")
			} else {
				plugin = goPlugin(t, "inputs")
			}
			if c.input != "" {
				u.write("in", c.input)
			} else {
				u.pipe(csv, "submit", plugin, "-p", "job=csv", "--format", c.job, "-o", "in").ok()
			}
			same(t, u.run(append([]string{"submit", plugin, "-p", "job=" + c.job, "in"}, strings.Fields(c.flags)...)...).ok().stdout, c.want)
		})
	}
}
