package e2e

import (
	"strings"
	"testing"
)

var exactFormats = []string{"csv", "jsonl", "msgpack", "parquet"}

func TestAwkwardValuesReadBack(t *testing.T) {
	t.Parallel()
	plugin := goPlugin(t, "awkward")
	for _, row := range []string{"wide", "text", "number"} {
		job := []string{"submit", plugin, "-p", "row=" + row}
		want := newUser(t).run(append(job, "-p", "describe=true")...).ok().stdout
		for _, format := range exactFormats {
			t.Run(row+"/"+format, func(t *testing.T) {
				u := newUser(t)
				u.run(append(job, "--format", format, "-o", "out")...).ok()
				same(t, u.run(append(job, "-p", "describe=true", "-p", "from="+format, "--split-size", "16K", "out")...).ok().stdout, want)
			})
		}
	}
}

func TestAwkwardPartitionsReadBack(t *testing.T) {
	t.Parallel()
	plugin := goPlugin(t, "awkward")
	want := sortedLines(newUser(t).run("submit", plugin, "-p", "describe=true").ok().stdout)
	for format, columns := range map[string][2]string{"csv": {"text", "flag"}, "jsonl": {"price", "day"}, "parquet": {"flag", "at"}, "msgpack": {"flag", "small"}} {
		t.Run(format, func(t *testing.T) {
			u := newUser(t)
			u.run("submit", plugin, "--format", format, "-o", "out", "--partition-by", columns[0], "--partition-by", columns[1]).ok()
			same(t, sortedLines(u.run("submit", plugin, "-p", "describe=true", "-p", "from="+format, "out").ok().stdout), want)
		})
	}
}

func TestGuardedCellsAreCountedAndCanBeRaw(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	in := u.write("in.jsonl", `{"text":"=1+1"}`+"\n"+`{"text":"+15550100"}`+"\n"+`{"text":"'@SUM(A1)"}`+"\n")
	job := []string{"submit", goPlugin(t, "awkward"), "-p", "row=text"}
	u.run(append(job, "-p", "from=jsonl", in, "--format", "csv", "-o", "guarded")...).exits(0, "2 cells", "--raw-cells")
	same(t, u.read("guarded/part-m-00000.csv"), "text\n\"'=1+1\"\n+15550100\n\"''@SUM(A1)\"\n")
	summary := u.run(append(job, "-p", "from=jsonl", in, "--format", "csv", "-o", "raw", "--raw-cells", "--compress", "gzip")...).ok().stderr
	if strings.Contains(summary, "--raw-cells") {
		t.Errorf("nothing was guarded, but the summary is %q", summary)
	}
	for _, path := range []string{"guarded", "guarded/part-m-00000.csv", "raw", "raw/*.csv.gz"} {
		same(t, u.run(append(job, "-p", "from=csv", path, "--format", "jsonl")...).ok().stdout, u.read(in))
	}
}
