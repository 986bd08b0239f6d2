package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// row is a line of testdata/model's inputs.
type row struct {
	key  string
	n    int64
	text string
}

func (r row) String() string { return fmt.Sprintf("%s\t%d\t%s\n", r.key, r.n, r.text) }

// shapes has, for each job of testdata/model, the plain way to its answer.
var shapes = []struct {
	name    string
	ordered bool // the parts, end to end, have a promised order
	answer  func(a, b []row) []string
}{
	{"map only", true, func(a, _ []row) []string { return keyed(a) }},
	{"declared folds", false, func(a, _ []row) []string {
		return perKey(a, func(rows []row) string {
			sum, least, most := int64(0), rows[0].n, rows[0].n
			for _, r := range rows {
				sum, least, most = sum+r.n, min(least, r.n), max(most, r.n)
			}
			return fmt.Sprintf("%d\t%d\t%d\t%s\t%s", sum, least, most, rows[0].text, rows[len(rows)-1].text)
		})
	}},
	{"guest fold", false, func(a, _ []row) []string { return perKey(a, trail) }},
	{"combiner and partitioner", false, func(a, _ []row) []string { return perKey(a, trail) }},
	{"secondary sort", false, func(a, _ []row) []string {
		return perKey(a, func(rows []row) string {
			slices.SortStableFunc(rows, func(x, y row) int { return cmp.Compare(y.n, x.n) })
			var steps []row
			for _, r := range rows {
				steps = append(steps, r, row{n: int64(len(r.text))})
			}
			return trail(steps)
		})
	}},
	{"total order", true, func(a, _ []row) []string {
		return keyed(slices.SortedStableFunc(slices.Values(a), func(x, y row) int { return cmp.Compare(x.key, y.key) }))
	}},
	{"inputs and stages", true, func(a, b []row) (lines []string) {
		groups := byKey(slices.Concat(a, b))
		for _, key := range slices.SortedFunc(maps.Keys(groups), func(x, y string) int {
			return cmp.Or(len(groups[y])-len(groups[x]), cmp.Compare(x, y))
		}) {
			hash, _, _ := strings.Cut(trail(groups[key]), "\t")
			lines = append(lines, fmt.Sprintf("%d\t%s\t%s\n", len(groups[key]), key, hash))
		}
		return lines
	}},
	{"float sum", false, func(a, _ []row) []string {
		return perKey(a, func(rows []row) string {
			exact := new(big.Float).SetPrec(200)
			for _, r := range rows {
				exact.Add(exact, big.NewFloat(float64(r.n)/7))
			}
			sum, _ := exact.Float64()
			return fmt.Sprint(math.Float64bits(sum))
		})
	}},
}

func keyed(rows []row) (lines []string) {
	for _, r := range rows {
		lines = append(lines, r.key+"\t"+r.String())
	}
	return lines
}

func byKey(rows []row) map[string][]row {
	groups := map[string][]row{}
	for _, r := range rows {
		groups[r.key] = append(groups[r.key], r)
	}
	return groups
}

func perKey(rows []row, value func([]row) string) (lines []string) {
	for key, group := range byKey(rows) {
		lines = append(lines, key+"\t"+value(group)+"\n")
	}
	slices.Sort(lines)
	return lines
}

func trail(rows []row) string {
	hash, scale := int64(0), int64(1)
	for _, r := range rows {
		hash, scale = (hash*31+r.n&0xffffff)%1_000_000_007, scale*31%1_000_000_007
	}
	return fmt.Sprintf("%d\t%d\t%d", hash, scale, len(rows))
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomRows has keys that share long prefixes, are prefixes of each other, or hold odd bytes.
func randomRows(random *rand.Rand, count, keys int) []row {
	hot := pick(random, 0, 0.1, 0.9)
	rows := make([]row, count)
	for i := range rows {
		k := random.IntN(keys)
		key := []string{"k", "k\x00", "k\x01", "k\xff", "é", "a long prefix that many keys share/"}[k%6] + strconv.Itoa(k/6)
		if random.Float64() < hot {
			key = "k1"
		}
		n := random.Int64N(pick[int64](random, 3, 300, 1<<40)) * pick[int64](random, 1, -1)
		rows[i] = row{key, n, strconv.Itoa(i) + strings.Repeat("x", random.IntN(30))}
	}
	return rows
}

// writeRows spreads rows over some files in a directory, and returns their size.
func (u *user) writeRows(dir string, rows []row, files int) (size int) {
	for file := range files {
		var text strings.Builder
		for _, r := range rows[len(rows)*file/files : len(rows)*(file+1)/files] {
			text.WriteString(r.String())
		}
		u.write(fmt.Sprintf("%s/%d.tsv", dir, file), text.String())
		size += text.Len()
	}
	return size
}

// scale returns the number in an environment variable, by which a make target asks for a longer test.
func scale(variable string, usual int) int {
	n, _ := strconv.Atoi(os.Getenv(variable))
	return cmp.Or(n, usual)
}

func TestSettingsNeverChangeTheAnswer(t *testing.T) {
	t.Parallel()
	for seed := range scale("WASMR_TEST_SEEDS", 4*len(shapes)) {
		shape := shapes[seed%len(shapes)]
		t.Run(fmt.Sprintf("%d %s", seed, shape.name), func(t *testing.T) {
			t.Parallel()
			u, random := newUser(t), rand.New(rand.NewPCG(uint64(seed), 1))
			count, keys := pick(random, 0, 1, 100, 5000, 5000, 30_000), pick(random, 1, 50, 3000, 1<<30)
			memory, splits := pick(random, "64MiB", "200MiB", "1G"), pick(random, 1, 3, 12)
			// Each shape has one run in four that is too large for its buffer.
			if seed/len(shapes)%4 == 0 {
				count, keys, memory, splits = 300_000, 500_000, "64MiB", pick(random, 1, 2)
			}
			a, b := randomRows(random, count, keys), []row(nil)
			size := u.writeRows("a", a, pick(random, 1, 2, 7))
			reducers := pick(random, 1, 2, 3, 8)
			args := []string{"submit", goPlugin(t, "model"), "-p", "shape=" + shape.name, "-i", "a=a", "-o", "out", "--report", "report.json",
				"--split-size", fmt.Sprint(size/splits + 1), "--memory", memory, "--slots", pick(random, "1", "2", "3"),
				"--reducers", fmt.Sprint(reducers), "--spill-codec", pick(random, "none", "s2", "zstd"),
				"--no-combine=" + pick(random, "true", "false", "false")}
			if shape.name == "inputs and stages" {
				b = randomRows(random, count/3, keys)
				u.writeRows("b", b, 2)
				args = append(args, "-i", "b=b")
			}
			t.Log(count, "rows:", args[2:])
			u.run(args...).ok()

			got, want := u.parts("out"), shape.answer(a, b)
			if !shape.ordered {
				got = sortedLines(got)
			}
			same(t, got, strings.Join(want, ""))
			if counters := u.report("report.json").Counters["task"]; b == nil && shape.name != "float sum" &&
				(counters["MAP_INPUT_RECORDS"] != int64(count) || counters["MAP_OUTPUT_RECORDS"] != int64(count)) {
				t.Errorf("for %d rows, the counters are %v", count, counters)
			}
			if shape.name == "combiner and partitioner" {
				for part := range reducers {
					for line := range strings.Lines(u.read(fmt.Sprintf("out/part-r-%05d", part))) {
						if strings.Index(line, "\t")%reducers != part {
							t.Fatalf("part %d holds %q", part, line)
						}
					}
				}
			}
			u.noLeftovers()
		})
	}
}
