package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"wasmr/host/report"
	"wasmr/host/report/counter"
)

// joinRow has a null key if that is negative.
type joinRow struct {
	key  int
	text string
}

func (u *user) writeSide(name string, random *rand.Rand, count, keys, width int, hot float64) []joinRow {
	rows := make([]joinRow, count)
	var text strings.Builder
	for i := range rows {
		r := joinRow{random.IntN(keys), fmt.Sprint(name, i, strings.Repeat("x", width))}
		key := ""
		switch draw := random.Float64(); {
		case draw < 0.03:
			r.key = -1
		case draw < hot:
			r.key, key = 0, "0"
		default:
			key = fmt.Sprint(r.key)
		}
		rows[i] = r
		fmt.Fprintf(&text, "%s\t%s\n", key, r.text)
	}
	u.write(name+".tsv", text.String())
	return rows
}

func plainJoin(kind string, left, right []joinRow) string {
	var lines strings.Builder
	rights, lefts := map[int][]string{}, map[int]bool{}
	for _, r := range right {
		rights[r.key] = append(rights[r.key], r.text)
	}
	delete(rights, -1)
	for _, l := range left {
		lefts[l.key] = l.key >= 0
		matches := rights[l.key]
		switch {
		case kind == "semi" && matches != nil, kind != "semi" && kind != "inner" && matches == nil:
			matches = []string{"-"}
		case kind == "anti":
			matches = nil
		}
		for _, text := range matches {
			fmt.Fprintf(&lines, "%s\t%s\n", l.text, text)
		}
	}
	for _, r := range right {
		if kind == "full" && !lefts[r.key] {
			fmt.Fprintf(&lines, "-\t%s\n", r.text)
		}
	}
	return sortedLines(lines.String())
}

func TestJoinsMatchAPlainModel(t *testing.T) {
	t.Parallel()
	// Between them, these have either side small, sides too large to broadcast, a hot key on either
	// side, and a build side that the least memory cannot hold.
	layouts := []struct {
		left, right, keys, width int
		hotLeft, hotRight        float64
		splitSize                string
		method                   string // of an inner join
		spills                   bool
	}{
		{left: 4000, right: 200, keys: 300, splitSize: "16K", method: "broadcast"},
		{left: 200, right: 4000, keys: 300, splitSize: "16K", method: "broadcast"},
		{left: 6000, right: 3000, keys: 3000, hotLeft: 0.9, splitSize: "16K", method: "hashed"},
		{left: 3000, right: 6000, keys: 3000, hotRight: 0.9, splitSize: "16K", method: "hashed"},
		{left: 12_000, right: 10_000, keys: 10_000, width: 800, splitSize: "32M", method: "broadcast", spills: true},
		{left: 50, right: 0, keys: 10, splitSize: "16K", method: "broadcast"},
	}
	for n, kind := range []string{"inner", "left", "full", "semi", "anti"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, 2)
			for seed := range scale("WASMR_TEST_SEEDS", len(layouts)) {
				l, random := layouts[seed%len(layouts)], rand.New(rand.NewPCG(uint64(seed), uint64(n)))
				left := c.writeSide("left", random, l.left, l.keys, l.width, l.hotLeft)
				right := c.writeSide("right", random, l.right, l.keys, l.width, l.hotRight)
				t.Logf("seed %d: %+v", seed, l)
				got := c.sameOnEveryMachine(kind, "-i", "left=left.tsv", "-i", "right=right.tsv", "--split-size", l.splitSize)
				same(t, sortedLines(got), plainJoin(kind, left, right))
				if kind != "inner" {
					continue
				}
				var r report.Report
				c.must(json.Unmarshal([]byte(c.read("report.json")), &r))
				method, spilled := r.Stages[len(r.Stages)-1].Joins[0].Method, r.Counters.Get(counter.SpilledRecords) > 0
				if method != l.method || spilled != l.spills {
					t.Errorf("the join was %s, and spilled: %v", method, spilled)
				}
			}
		})
	}
}
