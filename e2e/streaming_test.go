package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// stream runs a Streaming job from in to a fresh out. What real Hadoop gives is checked in interop/jobs.
func (u *user) stream(args ...string) result {
	u.t.Helper()
	u.must(os.RemoveAll(u.path("out")))
	return u.run(append([]string{"streaming", "-input", "in", "-output", "out"}, args...)...)
}

func TestStreamingPartsAndCounters(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in/a", "a\t2\nhello\r\né\tx\ty\n")
	u.write("in/b", "\tempty\na\t1")
	u.write("map.sh", "cat; echo reporter:counter:job,maps,1 >&2; echo reporter:counter:bad >&2; printf reporter:counter:g,n,-2 >&2")
	u.stream("-file", "map.sh", "-mapper", "map.sh", "-numReduceTasks", "10", "-lazyOutput", "--report", "r.json",
		"-D", "mapreduce.map.memory.mb=4096", "-D", "mine=1").exits(0, "mean nothing here: mapreduce.map.memory.mb\n")
	want := map[string]string{"_SUCCESS": "", "part-00001": "\tempty\né\tx\ty\n", "part-00003": "hello\t\n", "part-00008": "a\t2\na\t1\n"}
	if got := u.tree("out"); !maps.Equal(got, want) {
		t.Errorf("the output is %q, want %q", got, want)
	}
	if c := u.report("r.json").Counters; c["user job"]["maps"] != 2 || c["g"]["n"] != -4 || c["task"]["MAP_OUTPUT_RECORDS"] != 5 {
		t.Errorf("the counters are %v", c)
	}
	u.noLeftovers()
}

func TestStreamingGlobsInADirectoryWhoseNameIsOne(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("[work]/a.txt", "a\n")
	u.write("[work]/map.sh", "cat")
	u.dir = u.path("[work]")
	u.run("streaming", "-input", "*.txt", "-output", "out", "-files", "*.sh", "-mapper", "map.sh").ok()
	same(t, u.read("out/part-00000"), "a\t\n")
}

func TestStreamingKeepsEveryRecord(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 3<<20)
	const comparator = "-Dmapred.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator"
	for name, c := range map[string]struct {
		in, want string
		args     []string
	}{
		"long lines": {"b\n" + long + "\na\n", "a\t\nb\t\n" + long + "\t\n", []string{"-mapper", "cat", "-combiner", "cat", "-reducer", "cat"}},
		"whole line as key": {"k\tv\n", "k=v=\t\n",
			[]string{"-Dstream.num.map.output.key.fields=2", "-mapper", "cat", "-reducer", `tr \t =`}},
		"values in input order": {"k\t2\nk\t1\nk\t3\n", "k\t2\nk\t1\nk\t3\n", []string{"-mapper", "cat", "--split-size", "4"}},
		"keys that compare as equal": {"b\t1\na\t01\nc\t0\n", "c\t0\t\na\t01\t\nb\t1\t\n",
			[]string{comparator, "-Dmapred.text.key.comparator.options=-k2,2n", "-Dstream.num.map.output.key.fields=2", "-mapper", "cat"}},
		"a combiner that changes keys": {"k\nk\n", "2 y\t\n2 x\t\n", []string{"-mapper", "cat", "-numReduceTasks", "2",
			"-combiner", `awk '{print "y"; print "x"}'`, "-reducer", `sh -c "uniq -c | sed 's/^ *//'"`}},
		"output after the command has ended": {"k\n", "late\t\n", []string{"-mapper", "sh -c '(sleep 0.1; echo late) &'"}},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.write("in", c.in)
			u.stream(c.args...).ok()
			same(t, u.parts("out"), c.want)
		})
	}
}

func TestStreamingSpillsAndCombines(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	var in, want strings.Builder
	for i := range 600_000 {
		fmt.Fprintf(&in, "LongValueSum:%04d\t%d\n", i%1000, i/1000)
	}
	for key := range 1000 {
		fmt.Fprintf(&want, "%04d\t%d\n", key, 599*600/2)
	}
	u.write("in", in.String())
	u.write("sum.awk", `{ sum[$1] += $2 } END { for (key in sum) print key "\t" sum[key] }`)
	small := []string{"--memory", "64MiB", "-numReduceTasks", "3", "--report", "r.json"}
	for _, args := range [][]string{
		{"-mapper", "cat", "-reducer", "aggregate"},
		{"-mapper", "cut -c 14-", "-combiner", "awk -f sum.awk", "-reducer", "awk -f sum.awk"},
	} {
		u.stream(append(args, small...)...).ok()
		same(t, sortedLines(u.parts("out")), want.String())
		if c := u.report("r.json").Counters["task"]; c["COMBINE_INPUT_RECORDS"] != 600_000 || c["REDUCE_INPUT_RECORDS"] > 60_000 {
			t.Errorf("%q did not combine: %v", args, c)
		}
	}
}

// Under Hadoop, a script that skips a header loses nothing from such files.
func TestStreamingLeavesWholeWhatHadoopDoes(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	var lines strings.Builder
	for i := range 500_000 {
		fmt.Fprintf(&lines, "%08x\n", uint32(i)*0x9e3779b1)
	}
	u.write("in/a", lines.String())
	u.shell("gzip -1 <in/a >in/b.gz").ok()
	u.stream("-mapper", "grep -c ^").ok()
	same(t, u.parts("out"), "500000\t\n500000\t\n")
	u.stream("-input", "in/b.gz", "-mapper", "grep -c ^", "-reducer", "wc -l", "--split-size", "1MiB").ok()
	same(t, strings.TrimSpace(u.parts("out")), "7") // five for the plain file
}

func TestStreamingRefusals(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in", "a\n")
	u.write("plain.py", "print(1)\n")
	for says, args := range map[string][]string{
		`"stray"`:                       {"-mapper", "cat", "stray"},
		"no flag -maper":                {"-maper", "cat"},
		"-reducer needs a value":        {"-mapper", "cat", "-reducer"},
		"-mapper is given twice":        {"-mapper", "cat", "-mapper", "sort"},
		"not found":                     {"-mapper", "no-such-program"},
		"not executable":                {"-mapper", "./plain.py"},
		"runs no Java":                  {"-mapper", "com.example.Mapper"},
		"com.example.Parts":             {"-mapper", "cat", "-partitioner", "com.example.Parts"},
		"typedbytes":                    {"-mapper", "cat", "-io", "typedbytes"},
		"group.comparator.class is not": {"-mapper", "cat", "-D", "mapreduce.job.output.group.comparator.class=Groups"},
		"skip.maxrecords is not":        {"-mapper", "cat", "-D", "mapreduce.map.skip.maxrecords=5"},
		`the option "-rn"`: {"-mapper", "cat", "-partitioner", "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner",
			"-D", "mapreduce.partition.keypartitioner.options=-rn"},
		"fs.s3a.endpoint is not read": {"-mapper", "cat", "-Dfs.s3a.endpoint=http://127.0.0.1:1"},
		"whole number":                {"-mapper", "cat", "-numReduceTasks", "many"},
		"-files absent":               {"-mapper", "cat", "-files", "absent"},
		"not a file":                  {"-mapper", "cat", "-files", "in#../in"},
		"wasmr submit":                {"-mapper", example(t, "go", "wordcount")},
		"-mapper cat":                 {"-reducer", "cat"},
		"does not exist":              {"-mapper", "cat", "-input", "absent"},
	} {
		if u.stream(args...).refused(says); u.exists("out") {
			t.Errorf("%q made the output", args)
		}
	}
}

func TestStreamingFailures(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in", strings.Repeat("LongValueSum:k\t9223372036854775807\n", 10_000))
	filter := goPlugin(t, "filter")
	for _, c := range [][2][]string{
		{{"-mapper", "sh -c 'echo boom >&2; exit 7'"}, {"exit status 7", "boom", "4 attempts"}},
		{{"-mapper", "cat", "-reducer", "sh -c 'cat; kill -9 $$'"}, {"reducer", "killed"}},
		{{"-mapper", "cat", "-combiner", "false"}, {"combiner", "exit status 1"}},
		{{"-mapper", "head -n 1"}, {"before it had read all its input"}},
		{{"-mapper", "cat", "-reducer", "aggregate"}, {"LongValueSum:k", "past 64 bits"}},
		{{"-mapper", "cut -c 2-", "-reducer", "aggregate"}, {"ongValueSum:k", "does not start with a type"}},
		{{"-mapper", "sleep 600", "-Dmapred.task.timeout=200", "--max-attempts", "1"}, {"timed out"}},
		{{"-mapper", filter + " wrong"}, {"exit status 3", "no such mode"}},
		{{"-mapper", filter + " reach"}, {"before it had read all its input"}},
		{{"-mapper", filter + " spin", "--task-timeout", "500ms", "--max-attempts", "1"}, {"timed out"}},
	} {
		if u.stream(c[0]...).exits(1, c[1]...); u.exists("out") {
			t.Errorf("%q made the output", c[0])
		}
	}
	u.noLeftovers()
}

func TestStreamingRetriesANativeCommand(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in", "a\n")
	u.write("flaky", `sed "s|$| $HOME $GREETING|"; echo reporter:counter:g,runs,1 >&2; [ "${mapreduce_task_attempt_id##*_}" = 2 ]`)
	u.write("other", "")
	u.env = append(u.env, "HOME=/home/of/mine")
	u.stream("-files", "other", "-mapper", "sh flaky", "-cmdenv", "GREETING=good day", "--report", "r.json").ok()
	same(t, u.parts("out"), "a /home/of/mine good day\t\n")
	if runs := u.report("r.json").Counters["g"]["runs"]; runs != 1 {
		t.Errorf("the counter is %d, want only the last attempt's 1", runs)
	}
}

func (u *user) wasmWordCount() []string {
	filter := goPlugin(u.t, "filter")
	u.write("in/a", "b the a\nb\n")
	u.write("in/b", "the c b\n")
	u.write("lists/en/stop", "the\n")
	return []string{"-mapper", filter + " words lists/en/stop", "-combiner", filter + " sum", "-reducer", filter + " sum",
		"-files", "lists", "-numReduceTasks", "2", "--report", "r.json"}
}

func (u *user) hasWasmWordCount() {
	u.t.Helper()
	same(u.t, u.parts("out"), "a\t1\nc\t1\nb\t3\n")
	if lines := u.report("r.json").Counters["text"]["lines"]; lines != 3 {
		u.t.Errorf("the mappers counted %d lines, want 3", lines)
	}
}

func TestStreamingWASICommands(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.stream(u.wasmWordCount()...).ok()
	u.hasWasmWordCount()
}

func TestStreamingOnACluster(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	on := []string{"--cluster", c.nodes[0].addr}
	c.stream(slices.Concat(c.wasmWordCount(), on)...).ok()
	c.hasWasmWordCount()
	c.stream(append(on, "-mapper", "touch "+c.path("ran"))...).refused("local runs only")
	if c.exists("ran") {
		t.Error("a native command ran")
	}
}

func TestStreamingWASICommandSeesOnlyItsFiles(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in", "")
	u.write("given/file", "given\n")
	u.write("private", "private\n")
	u.must(os.Symlink(u.path("private"), u.path("given/out")))
	u.must(os.Symlink("file", u.path("given/in")))
	u.env = append(u.env, "PRIVATE=secret")
	paths := []string{"given/file", "given/in", "given/out", "given/new", "new", "private", u.path("private"),
		"given/../../private", "given/file/../../private", strings.Repeat("../", 12) + u.path("private")}
	u.stream("-files", "given", "-cmdenv", "GIVEN=yes", "-reducer", "NONE", "-mapper", goPlugin(t, "filter")+" reach "+strings.Join(paths, " ")).ok()
	same(t, u.parts("out"), "read given/file: given\t\nread given/in: given\t\nvariables: yes,\t\n")
	same(t, u.read("given/file")+u.read("private"), "given\nprivate\n")
	if files, _ := filepath.Glob(u.path("given/*")); len(files) != 3 || u.exists("new") {
		t.Errorf("the guest changed its files to %q", files)
	}
}

func TestStreamingArchives(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in", "b a\n")
	u.write("kit/stop", "a\n")
	u.shell("tar -czf kit.tgz kit && cd kit && tar -cPf ../climbs.tar ../in").ok()
	u.stream("-archives", "kit.tgz#k", "-mapper", goPlugin(t, "filter")+" words k/kit/stop", "-reducer", "cat - k/kit/stop").ok()
	same(t, u.parts("out"), "b\t1\na\t\n")
	u.stream("-archives", "climbs.tar", "-mapper", "cat").refused("climbs.tar", "escapes")
	u.noLeftovers()
}

func TestStreamingAndHadoopPages(t *testing.T) {
	t.Parallel()
	example(t, "go", "wordcount")
	u := newReader(t, filepath.Dir(binary))
	for _, dir := range []string{"examples", "bin"} {
		u.must(os.Symlink(filepath.Join(repo, dir), u.path(dir)))
	}
	u.follow("docs/streaming.md")
	u.follow("docs/hadoop.md")
}
