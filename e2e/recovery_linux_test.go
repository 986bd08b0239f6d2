package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"wasmr/host/output"
)

// numbers returns the lines 1 to n, and what testdata/faulty makes of them.
func numbers(n int) (input, counts string) {
	for i := 1; i <= n; i++ {
		input += fmt.Sprintln(i)
	}
	return input, sortedLines(strings.ReplaceAll(input, "\n", "\t1\n"))
}

// decider is a trap's decision on each operation.
type decider = func(job *os.Process, op fileOp) syscall.Errno

// nth acts on the n-th operation of a name whose path holds some text. The test fails if there is none.
func (u *user) nth(n int, name, inPath string, act decider) decider {
	var seen atomic.Int64
	u.t.Cleanup(func() {
		if seen.Load() < int64(n) {
			u.t.Errorf("operation %d of %q on %q never came", n, name, inPath)
		}
	})
	return func(job *os.Process, op fileOp) syscall.Errno {
		if op.name == name && strings.Contains(op.path, inPath) && seen.Add(1) == int64(n) {
			return act(job, op)
		}
		return 0
	}
}

// staged returns the name that a part has until the commit.
func staged(part string) string { return output.File{Name: part}.Staged() }

func (u *user) fileOf(op fileOp) string { return filepath.Join(filepath.Dir(u.dir), op.path) }

func (u *user) check(err error) syscall.Errno {
	if err != nil {
		u.t.Error(err)
	}
	return 0
}

func (u *user) killCaller(_ *os.Process, op fileOp) syscall.Errno {
	pid := op.process()
	if pid == 0 {
		return u.check(fmt.Errorf("nobody called %v", op))
	}
	return u.check(syscall.Kill(pid, syscall.SIGKILL))
}

func (u *user) removeFile(_ *os.Process, op fileOp) syscall.Errno {
	return u.check(os.Remove(u.fileOf(op)))
}

func (u *user) flipByte(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	content[len(content)/3] ^= 0x10
	return os.WriteFile(path, content, 0o600)
}

func (u *user) halveFile(_ *os.Process, op fileOp) syscall.Errno {
	info, err := os.Stat(u.fileOf(op))
	if err == nil {
		err = os.Truncate(u.fileOf(op), info.Size()/2)
	}
	return u.check(err)
}

func recordCounters(r jobReport) map[string]int64 {
	counters := maps.Clone(r.Counters["task"])
	maps.DeleteFunc(counters, func(name string, _ int64) bool {
		return !strings.HasSuffix(name, "_RECORDS") && !strings.HasSuffix(name, "_GROUPS")
	})
	maps.Copy(counters, r.Counters["test"])
	return counters
}

func TestPassingFaultCostsOnlyARetry(t *testing.T) {
	t.Parallel()
	input, counts := numbers(300)
	job := []string{"submit", goPlugin(t, "faulty"), "in", "-p", "second=true", "--reducers", "2", "--slots", "1", "-o", "out", "--report", "report.json"}
	clean := newUser(t)
	clean.write("in", input)
	clean.run(job...).ok()
	same(t, sortedLines(clean.parts("out")), counts)

	for name, fault := range map[string]func(u *user) decider{
		"a worker dies in a map":        func(u *user) decider { return u.nth(1, "write", "s0-m-00000", u.killCaller) },
		"a worker dies in a reduce":     func(u *user) decider { return u.nth(1, "write", "s0-r-00001", u.killCaller) },
		"a worker dies in a part":       func(u *user) decider { return u.nth(1, "write", staged("part-m-00000"), u.killCaller) },
		"map output is lost":            func(u *user) decider { return u.nth(2, "open", "s0-m-00000-a1/pass-0/", u.removeFile) },
		"a stage's output is lost":      func(u *user) decider { return u.nth(1, "open", "/records", u.removeFile) },
		"a segment is cut short":        func(u *user) decider { return u.nth(1, "open", "s0-m-00000-a1/pass-0/", u.halveFile) },
		"a stage's output is cut short": func(u *user) decider { return u.nth(1, "open", "/records", u.halveFile) },
		"a segment is corrupt": func(u *user) decider {
			return u.nth(1, "open", "s0-m-00000-a1/pass-0/", func(_ *os.Process, op fileOp) syscall.Errno { return u.check(u.flipByte(u.fileOf(op))) })
		},
		"a read of the input fails": func(u *user) decider {
			failed := false
			return func(job *os.Process, op fileOp) syscall.Errno {
				if failed || op.name != "read" || op.path != "work/in" || op.process() == job.Pid {
					return 0
				}
				failed = true
				return syscall.EIO
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.write("in", input)
			u.trap(fault(u), job...).wait().exits(0, "failed; 'wasmr logs")
			if !maps.Equal(u.tree("out"), clean.tree("out")) {
				t.Errorf("the output differs from that of a clean run")
			}
			if got, want := recordCounters(u.report("report.json")), recordCounters(clean.report("report.json")); !maps.Equal(got, want) || got["lines"] != 300 {
				t.Errorf("the counters are %v, want %v", got, want)
			}
			u.noLeftovers()
		})
	}
}

func TestRerunMapThatRoutesDifferently(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	input, counts := numbers(200)
	// The second reducer finds the map's output gone.
	u.trap(u.nth(2, "open", "s0-m-00000-a1/pass-0/", u.removeFile), "submit", goPlugin(t, "faulty"), u.write("in", input),
		"-p", "partition=random", "--reducers", "2", "--slots", "1", "-o", "out").wait().ok()
	same(t, sortedLines(u.parts("out")), counts)
}

func TestFilesOfATaskComeFromOneAttempt(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.trap(u.nth(1, "create", staged("b/part-m-00000"), u.killCaller), "submit", goPlugin(t, "faulty"), u.write("in", "stamp\n"), "-o", "out").wait().ok()
	if a, b := u.tree("out/a"), u.tree("out/b"); len(a) != 1 || !maps.Equal(a, b) {
		t.Errorf("the named outputs are %q and %q", a, b)
	}
}

func TestTaskIsTriedFourTimes(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.trap(func(job *os.Process, op fileOp) syscall.Errno {
		if op.name == "write" && strings.Contains(op.path, "s0-m-00000") {
			return u.killCaller(job, op)
		}
		return 0
	}, "submit", u.guest(sorter()), u.write("in", "a\n")).wait().exits(1, "after 4 attempts", "worker process died")
}

func TestLastingFaultFailsTheJobClearly(t *testing.T) {
	t.Parallel()
	failing := func(errno syscall.Errno, which func(fileOp) bool) func(*user) decider {
		return func(*user) decider {
			return func(_ *os.Process, op fileOp) syscall.Errno {
				if which(op) {
					return errno
				}
				return 0
			}
		}
	}
	for name, test := range map[string]struct {
		fault func(*user) decider
		says  string
	}{
		"scratch is full":    {failing(syscall.ENOSPC, func(op fileOp) bool { return op.writes && strings.Contains(op.path, "s0-m-") }), "no space left"},
		"the output is full": {failing(syscall.ENOSPC, func(op fileOp) bool { return op.writes && strings.HasSuffix(op.path, ".staged") }), "no space left"},
		"renames fail":       {failing(syscall.EIO, func(op fileOp) bool { return op.name == "rename" && strings.HasSuffix(op.path, "/output") }), "input/output error"},
		"syncs fail":         {failing(syscall.EIO, func(op fileOp) bool { return op.name == "sync" }), "input/output error"},
		"the input changes": {func(u *user) decider {
			changed := false
			return func(job *os.Process, op fileOp) syscall.Errno {
				if changed || op.name != "read" || op.path != "work/in" || op.process() == job.Pid {
					return 0
				}
				changed = true
				return u.check(os.WriteFile(u.path("in"), []byte("c\nd\ne\n"), 0o644))
			}
		}, "/in changed while"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.write("out/_SUCCESS", "")
			u.write("out/part-r-00000", "old\n")
			plugin := u.guest(guest{Manifest: oneStage("lines", true, shuffled.Stages[0].Shuffle)})
			u.trap(test.fault(u), "submit", plugin, u.write("in", "b\na\n"), "-o", "out", "--overwrite").wait().exits(1, test.says)
			same(t, u.parts("out"), "old\n")
			u.noLeftovers()
		})
	}
}

func TestOutputIsSyncedBeforeItIsCommitted(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	var before, after []string
	u.trap(func(_ *os.Process, op fileOp) syscall.Errno {
		if op.name == "sync" && u.exists("out") {
			after = append(after, filepath.Base(op.path))
		} else if op.name == "sync" {
			before = append(before, filepath.Base(op.path))
		}
		return 0
	}, "submit", u.guest(sorter()), u.write("in", "b\na\n"), "--reducers", "1", "-o", "out").wait().ok()
	if !slices.Contains(before, staged("part-r-00000")) || len(before) < 2 || !slices.Contains(after, "work") {
		t.Errorf("synced %q before the commit and %q after it; want the part and its directory, then their parent", before, after)
	}
}

func TestOneOfTwoRacingJobsIsRefused(t *testing.T) {
	t.Parallel()
	for _, overwrite := range []string{"--overwrite=false", "--overwrite"} {
		u := newUser(t)
		job := []string{"submit", u.guest(sorter()), "-o", "out", overwrite}
		held, release := make(chan struct{}), make(chan struct{})
		first := u.trap(u.nth(1, "create", ".staged", func(*os.Process, fileOp) syscall.Errno {
			close(held)
			<-release
			return 0
		}), append(job, u.write("a", "a\n"))...)
		<-held
		second := u.run(append(job, u.write("b", "b\n"))...)
		close(release)
		first.wait().ok()
		second.refused("another job")
		same(t, u.parts("out"), "a\n")
		u.noLeftovers()
	}
}

func TestResumeAfterAnInterruption(t *testing.T) {
	t.Parallel()
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		u := newUser(t)
		input, counts := numbers(50)
		job := []string{"submit", goPlugin(t, "faulty"), u.write("in", input+"stamp\n"), "-p", "second=true", "-o", "out", "--report", "report.json"}
		u.trap(u.nth(1, "mkdir", "s1-m-00000", func(job *os.Process, op fileOp) syscall.Errno {
			_ = u.check(job.Signal(signal))
			eventually(t, "the worker is gone", func() bool { return op.process() == 0 || isZombie(op.thread) })
			return 0
		}), job...).wait().exits(status)
		u.run(append(job, "--resume")...).exits(0, "resumed")
		same(t, u.parts("out"), counts+"stamp\t1\n")
		if r := u.report("report.json"); len(r.Attempts) != 1 || r.Counters["test"]["lines"] != 51 || len(u.tree("out/a")) != 1 {
			t.Errorf("after %v, the first stage was run again, or its counters or named output were lost: %+v", signal, r)
		}
		u.noLeftovers()
	}
}

func isZombie(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return strings.Contains(string(status), "\nState:\tZ")
}

func TestCorruptCacheEntryIsRebuilt(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.env = append(u.env, "WASMR_CACHE="+u.path("cache"))
	job := []string{"submit", u.guest(guest{Data: packed("fine") + "\xc0", Body: emitData}), u.write("in", "a\n")}
	u.run(job...).ok()
	entries := u.tree("cache")
	if len(entries) == 0 {
		t.Fatal("nothing was cached")
	}
	for name, content := range entries {
		// Every part of an entry is tried: its header, its tables and its code.
		damaged := []string{"", content[:len(content)/2]}
		for at := 0; at < len(content); at += 1 + at/8 {
			damaged = append(damaged, content[:at]+string([]byte{content[at] ^ 0x41})+content[at+1:])
		}
		for i, content := range damaged {
			u.write("cache/"+name, content)
			if r := u.run(job...); r.status != 0 || r.stdout != "fine\n" || strings.Contains(r.stderr, "warning") {
				t.Fatalf("with damage %d to %s: %q, %s", i, name, r.stdout, r.stderr)
			}
		}
	}
}

func TestScratchCacheAndHistoryArePrivate(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.env = append(u.env, "WASMR_CACHE="+u.path("../cache"))
	created := map[string]bool{}
	u.trap(func(_ *os.Process, op fileOp) syscall.Errno {
		place, _, _ := strings.Cut(op.path, "/")
		if op.name != "write" || place == "work" {
			return 0
		}
		created[place] = true
		for dir := filepath.Dir(op.path); dir != "."; dir = filepath.Dir(dir) {
			if info, err := os.Stat(u.fileOf(fileOp{path: dir})); err != nil || info.Mode().Perm() == 0o700 {
				return 0
			}
		}
		t.Errorf("others can reach %s", op.path)
		return 0
	}, "submit", u.guest(sorter()), u.write("in", "a\n")).wait().ok()
	if len(created) != 3 {
		t.Errorf("want writes to scratch, cache and history, got %v", created)
	}
}
