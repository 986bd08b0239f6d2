package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"wasmr/abi"
)

// pairSorter sorts lines by what comes before their first tab.
func pairSorter() guest {
	return guest{Manifest: oneStage(abi.FormatKeyValue, true, &abi.Shuffle{})}
}

func TestFlagsMayComeAnywhere(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	plugin := u.guest(sorter())
	for _, name := range []string{"a,1", " b", "-c", "help", "d\xff"} {
		u.write(name, name+"\n")
	}
	u.run("submit", "--reducers=1", plugin, "-i", "{a\\,1,none}", "help", "-o", "out", "--input", " b", "-i", "d\xff", "-q", "--", "-c").ok()
	same(t, u.parts("out"), " b\n-c\na,1\nd\xff\nhelp\n")
	same(t, u.run("submit", plugin, "help", "-o", "-").ok().stdout, "help\n")
	same(t, u.run("h", "cat").ok().stdout, u.run("cat", "--help").ok().stdout)
}

func TestConfigFile(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in", "b|a|c")
	u.write("job.conf", "\ufeff# nightly\r\n--input in\r\n\r\ndelimiter = '\\x7c'\r\nreducers=5\r\n-o out\r\nquiet\r\n")
	if r := u.run("submit", "--reducers", "1", u.guest(sorter()), "--config", "job.conf").ok(); r.stderr != "" {
		t.Errorf("a quiet job said %q", r.stderr)
	}
	same(t, u.read("out/part-r-00000"), "a\nb\nc\n")
	u.run("submit", "guest.wasm", "--config", u.write("bad.conf", "quiet\nreducer 3\n")).refused("bad.conf:2", "did you mean --reducers")
}

func TestBadCallIsRefusedInOneLine(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.guest(sorter())
	u.write("in", "a\n")
	u.write("_in.txt", "a\n")
	u.write("taken/file", "precious")
	u.write("done/_SUCCESS", "")
	u.write("done/part-r-00000", "a\n")
	for args, says := range map[string]string{
		"sumbit":                          `no command "sumbit"`,
		"help sumbit":                     `no command "sumbit"`,
		"--verbose":                       "--verbose",
		"submit":                          "usage: wasmr submit",
		"submit none.wasm in":             "none.wasm",
		"submit guest.wasm":               "no input",
		"submit in in":                    "in is not a wasmr plugin",
		"submit guest.wasm missing":       "missing",
		"submit guest.wasm *.none":        "*.none",
		"submit guest.wasm _in.txt":       "_in.txt",
		"submit guest.wasm in -o taken":   "exists",
		"submit guest.wasm in -o":         "-o needs a value",
		"submit guest.wasm in -o=":        "empty",
		"submit guest.wasm in --stray":    "no flag --stray",
		"submit guest.wasm in -p a=1":     `no parameter "a"`,
		"submit guest.wasm in --slots 0":  "--slots",
		"submit guest.wasm in --memory 1": "--memory",
		"inspect in":                      "not a wasmr plugin",
		"cat missing":                     "missing",
		"cat in --format xml":             "xml",
		"cat in --format parquet":         "cannot be printed",
		"nodes":                           "--cluster",
		"status":                          "no jobs",
		"replay 123":                      `no job "123"`,
		"completion tcsh":                 "tcsh",

		"submit guest.wasm in -o --overwrite":        "-o needs a value",
		"submit guest.wasm in -o taken --overwrite":  "_SUCCESS",
		"submit guest.wasm done -o done --overwrite": "input",
		"submit guest.wasm in --split-size 3XB":      "--split-size",
		"submit guest.wasm in --task-timeout 5":      "--task-timeout",
		"submit guest.wasm in --format xml":          "xml",
		"submit guest.wasm in --format parquet":      "-o",
		"submit guest.wasm in --compress rar":        "rar",
		"submit guest.wasm in --show-map nothing":    "nothing",
		"submit guest.wasm in --report none/r.json":  "none",
		"submit guest.wasm in --report in":           "reads that file",
		"submit guest.wasm -i a=in --report in":      "reads that file",
	} {
		u.run(strings.Fields(args)...).refused(says)
	}
	same(t, u.read("taken/file")+u.read("in"), "preciousa\n")
	u.noLeftovers()
}

func TestReportHasTheSameKeysHoweverAJobEnds(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for _, test := range []struct{ stdin, flag, state, says string }{
		{"a\n", "--quiet", "succeeded", ""},
		{"map error\n", "--quiet", "failed", "refused: map error"},
		{"a\n", "--input=missing", "failed", "missing"},
	} {
		u.pipe(test.stdin, "submit", goPlugin(t, "faulty"), test.flag, "--report", "report.json")
		var keys map[string]json.RawMessage
		u.must(json.Unmarshal([]byte(u.read("report.json")), &keys))
		if r := u.report("report.json"); r.State != test.state || !strings.Contains(r.Error, test.says) || (test.says == "") != (string(keys["error"]) == "null") ||
			!strings.HasPrefix(string(keys["counters"]), "{") || !strings.HasPrefix(string(keys["stages"]), "[") {
			t.Errorf("for %q, the report is %s", test.stdin, u.read("report.json"))
		}
	}
}

func TestReadingFlagsForOneInput(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("customers", "Our customers\n1=Zo\xeb\n")
	u.write("orders", "7\t1\t250\x00")
	same(t, u.run("submit", example(t, "go", "reducejoin"), "-i", "customers=customers", "-i", "orders=orders", "--separator", "customers==",
		"--skip-rows", "customers=1", "--encoding", "customers=latin1", "--delimiter", `orders=\0`).ok().stdout, "Zoë\t7\t250\n")
	stats := example(t, "go", "stats")
	same(t, u.pipe("a;1.234,5\n", "submit", stats, "--decimal-mark", ",").ok().stdout, u.pipe("a;1234.5\n", "submit", stats).ok().stdout)
}

func TestTryingAJob(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	job := []string{"submit", goPlugin(t, "faulty"), u.write("in", "b\na\nb\nmap error\n"), "--limit", "3", "--split-size", "2"}
	same(t, u.run(job...).exits(0, "test.lines  3").stdout, "a\t1\nb\t2\n")
	same(t, u.run(append(job, "--show-map", "count")...).ok().stdout, "b\t1\na\t1\nb\t1\n")
}

func TestInspect(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	text := strings.Join(strings.Fields(u.run("inspect", goPlugin(t, "faulty"), "-p", "second=true").ok().stdout), " ")
	for _, want := range []string{`partition string default "hash" hash, random or outside`, "combiner", "copy reads stage count; sees all of count; map only"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in %q", want, text)
		}
	}
	var manifest struct{ Params []struct{ Name, Default any } }
	u.must(json.Unmarshal([]byte(u.run("inspect", "--json", goPlugin(t, "faulty")).ok().stdout), &manifest))
	same(t, fmt.Sprint(manifest.Params), "[{harmless false} {side false} {partition hash} {second false}]")
}

func TestCatPrintsEveryFormatAndCodec(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const pairs = "a\t1\nb\t2\nc\t3\nd\t4\n"
	manifest := pairSorter().Manifest
	manifest.Stages[0].Shuffle.Partitioner = abi.PartitionRange
	manifest.Output.Key, manifest.Output.Value = abi.Field{Name: "k", Type: abi.TypeString}, abi.Field{Name: "v", Type: abi.TypeString}
	plugin := u.guest(guest{Manifest: manifest})
	for _, format := range []string{"text", "msgpack", "sequencefile", "parquet"} {
		for _, codec := range []string{"none", "gzip", "snappy"} {
			u.pipe(pairs, "submit", plugin, "--reducers", "2", "--format", format, "--compress", codec, "-o", format+codec).ok()
			same(t, u.run("cat", format+codec).ok().stdout, pairs)
		}
	}
	same(t, u.pipe(u.read("msgpacknone/part-r-00000"), "cat", "-", "msgpackgzip/*1*").ok().stdout, pairs)
	if got := u.run("cat", "--format", "jsonl", "parquetgzip").ok().stdout; !strings.HasPrefix(got, `{"k":"a","v":"1"}`+"\n") {
		t.Errorf("Parquet as JSON Lines is %q", got)
	}
	u.pipe(pairs, "submit", plugin, "--reducers", "2", "--format", "csv", "--compress", "zstd", "-o", "csv").ok()
	same(t, u.run("cat", "--input-format", "csv", "csv").ok().stdout, u.pipe(pairs, "submit", plugin, "--format", "csv").ok().stdout)

	whole := u.read("textgzip/part-r-00000.gz")
	u.run("cat", u.write("short.gz", whole[:len(whole)-5])).exits(1, "short.gz")
	u.noLeftovers()
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in", strings.Repeat("a line\n", 300_000))
	for _, args := range [][]string{{"submit", u.guest(sorter()), "in", "--report", "report.json"}, {"cat", "in"}} {
		from, to, err := os.Pipe()
		u.must(err)
		cmd := u.command(args...)
		cmd.Stdout = to
		p := u.start(cmd)
		u.must(to.Close())
		line, err := bufio.NewReader(from).ReadString('\n')
		u.must(err)
		u.must(from.Close())
		if r := p.wait().ok(); line != "a line\n" || strings.Contains(r.stderr, "Job") || strings.Contains(r.stderr, "wasmr") {
			t.Errorf("%s gave %q, and said %q", args[0], line, r.stderr)
		}
		u.noLeftovers()
	}
	same(t, u.report("report.json").State, "cancelled")
}

func TestResumeOnlyTheSameJob(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		change func(*user) []string
		reuses bool
	}{
		"unchanged":       {func(*user) []string { return nil }, true},
		"another param":   {func(*user) []string { return []string{"-p", "partition=hash"} }, false},
		"a changed input": {func(u *user) []string { u.write("in", "second error\na\n"); return nil }, false},
		"another wasmr":   {func(u *user) []string { u.asAnotherBuild("wasmr"); return nil }, false},
		"another module": {func(u *user) []string {
			u.write("job.wasm", u.read("job.wasm")+"\x00\x02\x01x") // a custom section
			return nil
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			job := []string{"submit", u.write("job.wasm", u.read(goPlugin(t, "faulty"))), u.write("in", "a\nsecond error\n"), "-p", "second=true", "-o", "out"}
			u.start(u.program("cp", binary, "wasmr")).wait().ok()
			run := func(args []string) result { return u.start(u.program(u.path("wasmr"), args...)).wait() }
			run(job).exits(1, "--resume")
			r := run(slices.Concat(job, test.change(u), []string{"--resume", "--skip-bad-records", "1", "--report", "report.json"})).ok()
			same(t, u.parts("out"), "a\t1\n")
			if first := u.report("report.json").Attempts[0]; (first.Stage == "copy") != test.reuses || strings.Contains(r.stderr, "from the beginning") == test.reuses {
				t.Errorf("it began with %v, and said %s", first, r.stderr)
			}
			u.noLeftovers()
		})
	}
}

func TestJobsStatusAndLogs(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	same(t, u.run("jobs", "--json").ok().stdout, "[]\n")
	u.pipe("map log hello\n", "submit", goPlugin(t, "faulty")).ok()
	u.pipe("reduce error\n", "submit", goPlugin(t, "faulty")).exits(1)
	var jobs []struct{ ID, State string }
	u.must(json.Unmarshal([]byte(u.run("jobs", "--json").ok().stdout), &jobs))
	if len(jobs) != 2 || jobs[0].State != "failed" || jobs[1].State != "succeeded" {
		t.Fatalf("the jobs are %v", jobs)
	}
	older := jobs[1].ID[len(jobs[1].ID)-6:]
	for args, want := range map[string]string{
		"status":                               "refused: reduce error",
		"status " + older:                      "task.MAP_INPUT_RECORDS",
		"status --json " + jobs[1].ID:          `"state": "succeeded"`,
		"logs":                                 "s0-r-00000-a1",
		"logs " + older:                        "    hello\n",
		"logs " + older + " s0-m-00000 --json": `"log": "hello\n"`,
	} {
		if got := u.run(strings.Fields(args)...).ok().stdout; !strings.Contains(got, want) {
			t.Errorf("wasmr %s lacks %q:\n%s", args, want, got)
		}
	}
	u.run("logs", older, "s9-m-00000").refused("s9-m-00000")
	u.run("replay", older).refused("nothing to replay")

	u.env = append(u.env, "WASMR_HISTORY="+u.path(u.write("a file", "")))
	same(t, u.pipe("a\n", "submit", goPlugin(t, "faulty")).exits(0, "not in the history").stdout, "a\t1\n")
}

func TestHelpAndCompletion(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	complete := func(words string) []string {
		script := `source <("$0" completion bash); COMP_WORDS=(wasmr ` + words + `); COMP_CWORD=$((${#COMP_WORDS[@]}-1)); _wasmr; echo "${COMPREPLY[@]}"`
		return strings.Fields(u.start(u.program("bash", "-c", script, binary)).wait().ok().stdout)
	}
	same(t, fmt.Sprint(complete("submit job.wasm -- --spl")), "[--split-size]")
	commands := slices.DeleteFunc(complete("''"), func(name string) bool { return name == "help" })
	if !slices.Contains(commands, "submit") {
		t.Fatalf("the commands are %q", commands)
	}
	manual := u.read(repo + "/docs/cli.md")
	for _, name := range commands {
		if help := u.run("help", name).ok().stdout; !regexp.MustCompile(`(?s)Examples?:.*wasmr ` + name).MatchString(help) {
			t.Errorf("the help for %s has no example:\n%s", name, help)
		}
	}
	for _, word := range slices.Concat(commands, complete("submit --")) {
		if !strings.Contains(manual, word) {
			t.Errorf("docs/cli.md does not mention %s", word)
		}
	}
	if version := u.run("--version").ok().stdout; !strings.HasPrefix(version, "wasmr version ") {
		t.Errorf("the version is %q", version)
	}
}
