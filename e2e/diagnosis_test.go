package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"wasmr/abi"
)

// followAdvice has a shell run the command that ends a failure's message.
func (u *user) followAdvice(failed result, more string) result {
	u.t.Helper()
	lines := strings.Split(strings.TrimSpace(failed.stderr), "\n")
	command := strings.TrimSpace(lines[len(lines)-1])
	if !strings.HasPrefix(command, "wasmr replay ") {
		u.t.Fatalf("no replay command ends:\n%s", failed.stderr)
	}
	shell := u.program("bash", "-c", command+" "+more)
	shell.Env = append(slices.Clip(u.env), "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"))
	return u.start(shell).wait()
}

func TestFailureNamesTheRecordAndReplays(t *testing.T) {
	t.Parallel()
	for lang, build := range map[string]func(testing.TB, string) string{"go": goPlugin, "rust": rustPlugin} {
		for line, says := range map[string][]string{
			"map error": {"refused: map error", "after 1 attempt"},
			"map panic": {"cannot digest map panic", "explode", "after 1 attempt"},
			"map loop":  {"--task-timeout", "spin"},
		} {
			t.Run(lang+" "+line, func(t *testing.T) {
				t.Parallel()
				u := newUser(t)
				u.write("in.txt", strings.Repeat("harmless\n", 50_000)+line+"\nlater\n")
				args := []string{"submit", build(t, "faulty"), "in.txt", "-o", "out"}
				if line == "map loop" {
					args = append(args, "--task-timeout", "2s", "--max-attempts", "1")
				}
				where := []string{"count", "in.txt, offset 450000", "record  " + line}
				failed := u.run(args...).exits(1, slices.Concat(says, where, []string{"s0-m-00000"})...)
				if strings.Count(failed.stderr, "main.main()") > 1 {
					t.Errorf("the stack is shown twice:\n%s", failed.stderr)
				}
				u.noLeftovers()
				u.must(os.Remove(u.path("in.txt")))
				u.followAdvice(failed, "").exits(1, slices.Concat(says[:len(says)-1], where)...)
			})
		}
	}
}

func TestFailureInEachStepReplays(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ line, says, emits string }{
		{"map exit", "status 3", "map exit\t1\n"},
		{"map hoard", "--memory", "map hoard\t1\n"},
		{"combine panic", "explode", "1\t2\n"},
		{"reduce error", "group  reduce error", "reduce error\t2\n"},
		{"reduce panic", "explode", "reduce panic\t2\n"},
		{"second panic", "copy", "side+++second panic\t2\n"},
	} {
		t.Run(test.line, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			failed := u.pipe("a\n"+test.line+"\nz\n"+test.line+"\n", "submit", goPlugin(t, "faulty"), "--memory", "128MiB",
				"-p", "second=true", "-p", "side=true", "--file", "prefix="+u.write("prefix", "side")).exits(1, test.says)
			u.must(os.RemoveAll(u.scratch))
			u.must(os.Remove(u.path("prefix")))
			u.followAdvice(failed, "").exits(1, test.says)
			same(t, u.followAdvice(failed, "-p harmless=true").exits(0, "passed").stdout, test.emits)
		})
	}
}

func TestReplayTriesARebuiltPlugin(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"it's a $job; \\*.wasm", "-\x1b[31m'\n\xff.wasm"} {
		u := newUser(t)
		u.must(os.Rename(u.path(u.guest(guest{Body: "unreachable"})), u.path(name)))
		failed := u.pipe("a\n", "submit", "--", name).exits(1, "unreachable")
		u.followAdvice(failed, "").exits(1, "unreachable")
		u.must(os.Rename(u.path(u.guest(guest{Data: packed("fixed") + packed(1), Body: emitData})), u.path(name)))
		same(t, u.followAdvice(failed, "").ok().stdout, "fixed\t1\n")
		u.run("replay").exits(1, "unreachable")
	}
}

func TestRecordThatTheFormatRefusedReplays(t *testing.T) {
	t.Parallel()
	reads := func(column abi.Type) guest {
		manifest := oneStage(abi.FormatCSV, false, nil)
		manifest.Inputs[0].Columns = []abi.Field{{Name: "n", Type: column}}
		// It emits the record's first column, if that is a string of three bytes.
		return guest{Manifest: manifest, Body: "(i32.store8 (i32.const 65541) (i32.const 0xc0)) (call $emit (i32.const 65537) (i32.const 5))"}
	}
	const text = "a title\nname;n\na;n/a\n"
	for _, input := range []string{"in.csv", "-"} {
		u := newUser(t)
		u.write("in.csv", text)
		failed := u.pipe(text, "submit", u.guest(reads(abi.TypeInt)), input, "--skip-rows", "1", "--separator", ";").exits(1, "offset 15", "a;n/a")
		u.followAdvice(failed, "").exits(1, "offset 15", `column "n"`)
		u.guest(reads(abi.TypeString))
		same(t, u.followAdvice(failed, "").ok().stdout, "n/a\n")
	}
}

func TestSkippedRecordsLeaveNoTrace(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	good := strings.Repeat("good\n", 40_000) // several batches
	u.write("in.txt", "map error\n"+good+"map panic\nreduce error\nreduce error\n"+good+"map exit\n")
	job := []string{"submit", goPlugin(t, "faulty"), "in.txt", "--report", "report.json", "--overwrite", "-o", "out"}
	for _, splitSize := range []string{"1M", "100K"} {
		job := append(job, "--split-size", splitSize)
		u.run(append(job, "--skip-bad-records", "4", "--quiet")...).exits(0, "skipped 3 bad records", "skipped 1 bad group")
		same(t, u.parts("out"), "good\t80000\n")
		if counters := u.report("report.json").Counters; counters["test"]["lines"] != 80_002 || counters["task"]["MAP_OUTPUT_RECORDS"] != 80_002 {
			t.Errorf("the counters include skipped records: %v", counters)
		}
		var rejects string
		for line := range strings.Lines(strings.Join(slices.Collect(maps.Values(u.tree("out/_rejects"))), "")) {
			var reject struct {
				File, Record, Reason string
				Offset               int
			}
			u.must(json.Unmarshal([]byte(line), &reject))
			if filepath.Base(reject.File) == "in.txt" {
				rejects += fmt.Sprintf("%s|%d|%s\n", reject.Record, reject.Offset, reject.Reason)
			}
		}
		same(t, sortedLines(rejects), "map error|0|refused: map error\n"+
			"map exit|400046|the plugin exited with status 3\nmap panic|200010|panic: cannot digest map panic\n")

		u.run(append(job, "--skip-bad-records", "3")...).exits(1, "--skip-bad-records")
		same(t, u.parts("out"), "good\t80000\n")
	}
	r := u.pipe("a\nmap panic\nmap error\na\n", "submit", rustPlugin(t, "faulty"), "--skip-bad-records", "2")
	same(t, r.exits(0, "cannot digest", "refused").stdout, "a\t2\n")
}

func TestUsersTextCannotDriveTheTerminal(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const nasty = "\x1b]0;title\x07\u009b\u202e\xff"
	u.write(nasty, "map log "+nasty+"\nmap error "+nasty+strings.Repeat("x", 100_000)+"\n")
	failed := u.run("submit", goPlugin(t, "faulty"), nasty, "-o", nasty+"out").exits(1, `\x1b]0;title\a\u009b\u202e\xff`)
	for _, text := range []string{failed.stderr, u.run("status").ok().stdout, u.run("logs").ok().stdout, u.run("jobs").ok().stdout, u.run("replay").stderr} {
		if !strings.Contains(text, `\x1b]0;title`) || strings.ContainsAny(text, "\x1b\x07\u009b\u202e") || len(text) > 20_000 {
			t.Errorf("not escaped and shortened: %.2000q", text)
		}
	}
}
