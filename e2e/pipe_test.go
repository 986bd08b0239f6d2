package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// piped runs a stage as Hadoop would: a map for each split, a sort, and the reduce.
func (u *user) piped(splits []string, args ...string) string {
	u.t.Helper()
	var mapped strings.Builder
	for i, split := range splits {
		cmd := u.command(append([]string{"pipe", "map"}, args...)...)
		cmd.Stdin, cmd.Env = strings.NewReader(split), append(slices.Clone(u.env), fmt.Sprint("mapreduce_map_input_start=", i*200))
		lines := u.start(cmd).wait().ok().stdout
		mapped.WriteString(u.pipe(lines, append([]string{"pipe", "combine"}, args...)...).ok().stdout)
	}
	return u.pipe(sortedLines(mapped.String()), append([]string{"pipe", "reduce"}, args...)...).ok().stdout
}

func TestPipeGivesTheLocalAnswer(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		line   func(r *rand.Rand) string
		stages []string
	}{
		"wordcount": {line: func(r *rand.Rand) string { return fmt.Sprintf("w%d \x00\xff%d w", r.IntN(200), r.IntN(3)) }},
		"sessions":  {line: func(r *rand.Rand) string { return fmt.Sprintf("u%d\t%d\t/", r.IntN(30), r.IntN(90_000)-500) }},
		"profit": {stages: []string{"total", "rank"},
			line: func(r *rand.Rand) string { return fmt.Sprintf("1 n%d %d %d", r.IntN(90), r.IntN(999), r.IntN(999)) }},
	} {
		t.Run(name, func(t *testing.T) {
			u, r, plugin := newUser(t), rand.New(rand.NewPCG(1, 2)), example(t, "rust", name)
			splits := make([]string, 3) // the last stays empty
			for i := range 800 {
				splits[i%2] += c.line(r) + "\n"
			}
			want := u.pipe(strings.Join(splits, ""), "submit", plugin, "--reducers", "12").ok().stdout
			if c.stages == nil {
				splits = []string{u.piped(splits, plugin, "--reducers", "12")}
			}
			for _, stage := range c.stages {
				splits = []string{u.piped(splits, plugin, "--reducers", "12", "--stage", stage)}
			}
			same(t, splits[0], want)
			u.noLeftovers()
		})
	}
}

// Hadoop drops the output of a reducer that gets no line, and with it that of a finish hook.
func TestPipeGivesEveryReducerALine(t *testing.T) {
	t.Parallel()
	lines := newUser(t).pipe("", "pipe", "map", example(t, "rust", "wordcount"), "--reducers", "3").ok().stdout
	var partitions []string
	for line := range strings.Lines(lines) {
		partitions = append(partitions, line[:2])
	}
	same(t, strings.Join(partitions, ""), "0.1.2.")
}

func TestPipeRefusals(t *testing.T) {
	t.Parallel()
	u, wordcount := newUser(t), example(t, "rust", "wordcount")
	u.run("pipe", "hadoop", example(t, "rust", "tfidf"), "in", "-o", "out").refused("cannot run under Hadoop", "broadcast")
	u.run("pipe", "hadoop", wordcount, "in", "-o", "out", "--format", "parquet").refused("format parquet")
	u.run("pipe", "hadoop", wordcount, "in", "-o", "out", "--input-format", "whole").refused("format whole")
	u.run("pipe", "hadoop", wordcount, "in", "-o", "out", "--file", u.write("a b", "")).refused("-files cannot carry")
	u.run("pipe", "hadoop", wordcount, "in").refused("-o DIR")
	u.pipe("", "pipe", "map", example(t, "rust", "profit")).refused("--stage", "total, rank")
	u.pipe("", "pipe", "shuffle", wordcount).refused("map, join, combine, reduce or hadoop")

	lines := u.pipe("a b c d e f g h\n", "pipe", "map", wordcount, "--reducers", "2").ok().stdout
	u.pipe("a\t1\n", "pipe", "reduce", wordcount).exits(1, "line 1", "not one that wasmr pipe prints")
	u.pipe(lines[:len(lines)-3], "pipe", "reduce", wordcount).exits(1, "line 8", "not one that wasmr pipe prints")
	u.pipe(lines+lines, "pipe", "reduce", wordcount).exits(1, "line 9", "sort")
	u.pipe("ann\tnever\t/\n", "pipe", "map", example(t, "rust", "sessions")).exits(1, "map step failed", "never")
}

// runRecipe runs the script that `pipe hadoop` prints, with wasmr's own Streaming in Hadoop's place.
func (u *user) runRecipe(args ...string) {
	u.t.Helper()
	script := u.run(append([]string{"pipe", "hadoop", "--jar", "none"}, args...)...).ok().stdout
	hadoop := `hadoop() { if [ "$1" = jar ]; then shift 2; "$0" streaming --quiet "$@"; else rm -r "$4"; fi; }`
	u.start(u.program("sh", "-c", hadoop+"\n"+script, binary)).wait().ok()
}

func TestPipeCarriesJoinsAndFolds(t *testing.T) {
	t.Parallel()
	plugin := goPlugin(t, "carried")
	for _, plan := range []string{"full", "anti", "inner-sum", "self", "top", "top-per-key", "quantiles", "folds", "decimals"} {
		t.Run(plan, func(t *testing.T) {
			u, r := newUser(t), rand.New(rand.NewPCG(3, 4))
			for _, name := range []string{"a/1", "a/2", "b/1"} {
				var lines strings.Builder
				for range 40 {
					fmt.Fprintf(&lines, "%s,%d\n", strings.Repeat("k", r.IntN(20)), 1+r.IntN(30))
				}
				u.write(name, lines.String())
			}
			job := []string{plugin, "-p", "plan=" + plan, "--reducers", "2", "--format", "jsonl", "-i", "a=a"}
			joins := slices.Contains([]string{"full", "anti", "inner-sum"}, plan)
			if joins {
				job = append(job, "-i", "b=b")
			}
			u.run(slices.Concat([]string{"submit", "-o", "local"}, job)...).ok()
			u.runRecipe(append(job, "-o", "piped")...)
			got, want := u.parts("piped"), u.parts("local")
			if joins || plan == "self" { // their order is that of the way that they ran
				got, want = sortedLines(got), sortedLines(want)
			}
			same(t, got, want)
			if want == "" || u.exists("piped.stages") {
				t.Errorf("the output is empty, or the records between stages are left")
			}
			if !joins && plan != "self" { // with a combine step too
				same(t, u.piped([]string{u.read("a/1"), u.read("a/2")}, job[:len(job)-2]...), want)
			}
		})
	}
}

func TestPipeTakesCellsFromPartitionDirectories(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in/text=a%2Fb/day", "{}\n")
	u.runRecipe(goPlugin(t, "awkward"), "-p", "row=text", "-p", "from=jsonl", "in", "-o", "out")
	same(t, u.parts("out"), "a/b\n")
}
