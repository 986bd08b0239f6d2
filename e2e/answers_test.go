package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestSortIsATotalOrderAtAnySize(t *testing.T) {
	t.Parallel()
	u, random := newUser(t), rand.New(rand.NewPCG(1, 11))
	var lines strings.Builder
	for range 200_000 { // more than one reducer's share
		fmt.Fprintf(&lines, "%016x%016x\n", random.Uint64(), random.Uint64())
	}
	u.run("submit", u.guest(sorter()), u.write("in", lines.String()), "-o", "out").ok()
	if !u.exists("out/part-r-00001") {
		t.Fatal("there was only one reducer")
	}
	same(t, u.parts("out"), sortedLines(lines.String()))
}

func TestRunningOutOfRoundsWarnsEvenWhenQuiet(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	job := []string{"submit", example(t, "go", "pagerank"), u.write("in", "a b\nb c\nc a\nd a\n"), "-q", "--report", "report.json"}
	u.run(append(job, "-p", "rounds=2")...).exits(0, "warning: ", "ran out of rounds")
	if report := u.read("report.json"); !strings.Contains(report, `"unsettled": true`) || !strings.Contains(report, "ran out of rounds") {
		t.Errorf("the report is silent:\n%s", report)
	}
	same(t, u.run(append(job, "-p", "rounds=500")...).ok().stderr, "")
}

func TestAForgottenInputReplacesNoOutput(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	job := []string{"submit", example(t, "go", "wordcount"), "-o", "out", "--overwrite"}
	u.pipe("a\n", job...).ok()
	u.pipe("", job...).refused("stdin is empty")
	same(t, u.parts("out"), "a\t1\n")
	u.pipe("", append(job, "-")...).ok()
	same(t, u.parts("out"), "")
}
