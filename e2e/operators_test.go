package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// sameOnEveryMachine runs a job with the least memory, with several slots, and on a cluster, and
// returns its records. The first run's report is in "report.json".
func (c *testCluster) sameOnEveryMachine(job string, args ...string) string {
	c.t.Helper()
	args = slices.Concat([]string{"submit", goPlugin(c.t, "operators"), "-p", "job=" + job, "--overwrite"}, args)
	c.run(append(args, "-o", "small", "--slots", "1", "--memory", "64MiB", "--report", "report.json")...).ok()
	c.run(append(args, "-o", "large", "--slots", "3", "--memory", "2G", "--spill-codec", "s2")...).ok()
	c.nodes[0].ask(append(args, "-o", "cluster")...).ok()
	for _, other := range []string{"large", "cluster"} {
		if !maps.Equal(c.tree(other), c.tree("small")) {
			c.t.Errorf("%s: the outputs %q and \"small\" differ", job, other)
		}
	}
	return c.parts("small")
}

func TestFoldsPassOverNulls(t *testing.T) {
	t.Parallel()
	const input = "a\t5\na\t\na\t1e100\na\t3\na\t-1e100\nb\t\n"
	for job, want := range map[string]string{
		"sum": `"a" 8 "b" null`, "min": `"a" -1e+100 "b" null`, "count": `"a" 5 "b" 1`, "mean": `"a" 2 "b" null`,
		"distinct": `"a" 4 "b" 0`, "top": `"a" 1e+100 "a" 5`, "bottom per key": `"a" -1e+100 "b" null`,
	} {
		got := newUser(t).pipe(input, "submit", goPlugin(t, "operators"), "-p", "job="+job, "--format", "jsonl", "--split-size", "10").ok().stdout
		got = strings.NewReplacer(`{"key":`, "", `,"value":`, " ", ".0}\n", " ", "}\n", " ").Replace(got)
		same(t, strings.TrimSpace(got), want)
	}
}

func TestFloatFoldsDoNotDependOnTheMachine(t *testing.T) {
	t.Parallel()
	c, random := newCluster(t, 2), rand.New(rand.NewPCG(1, 1))
	var text strings.Builder
	for range 30_000 {
		fmt.Fprintf(&text, "k%d\t%g\n", random.IntN(3), random.NormFloat64()*pick(random, 1, 1e6, 1e-6))
	}
	c.write("in.tsv", text.String())
	for _, job := range []string{"sum", "mean", "distinct", "median", "guest fold", "combiner"} {
		if got := c.sameOnEveryMachine(job, "in.tsv", "--split-size", "64K", "--reducers", "2"); strings.Count(got, "\n") != 3 {
			t.Errorf("%s gave %q", job, got)
		}
	}
}
