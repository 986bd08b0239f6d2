package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

var oldOutput = map[string]string{"_SUCCESS": "", "part-r-00000": "old\n", "part-r-00005": "older\n"}

// resetOutput leaves the old output in out, or nothing.
func (u *user) resetOutput(overwrite bool) {
	u.must(os.RemoveAll(u.path("out")))
	for name, content := range oldOutput {
		if overwrite {
			u.write("out/"+name, content)
		}
	}
}

// outputIsAsReset reports whether out is as resetOutput left it.
func (u *user) outputIsAsReset(overwrite bool) bool {
	if !u.exists("out") {
		return !overwrite
	}
	return overwrite && maps.Equal(u.tree("out"), oldOutput)
}

// atEachOperation runs a small job again and again, and has act decide its first file operation,
// then its second, and so on to its last. verify gets each outcome, and whether the output is new.
func atEachOperation(t *testing.T, overwrite bool, act func(*user) decider, verify func(*user, fileOp, result, bool)) {
	u := newUser(t)
	u.env = append(u.env, "WASMR_CACHE="+u.path("../cache"))
	job := []string{"submit", u.guest(sorter()), u.write("in", "d\nb\nc\na\ne\n"), "-o", "out", "--slots", "1", "--reducers", "2"}
	u.run(job...).ok()
	want := u.tree("out")
	same(t, sortedLines(u.parts("out")), "a\nb\nc\nd\ne\n")
	for n := 1; ; n++ {
		u.resetOutput(overwrite)
		u.must(os.RemoveAll(u.path("../history")))
		if !overwrite { // one of the two series also covers filling the cache
			u.must(os.RemoveAll(u.path("../cache")))
		}
		var hit fileOp
		seen := 0
		r := u.trap(func(job *os.Process, op fileOp) syscall.Errno {
			if seen++; seen != n {
				return 0
			}
			hit = op
			return act(u)(job, op)
		}, append(job, "--overwrite="+fmt.Sprint(overwrite))...).wait()
		if seen < n {
			if r.ok(); n < 50 {
				t.Fatalf("the trap saw only %d operations", seen)
			}
			t.Log(seen, "operations")
			return
		}
		isNew := u.exists("out") && maps.Equal(u.tree("out"), want)
		if !isNew && !u.outputIsAsReset(overwrite) {
			t.Fatalf("at %v, the output is neither the old nor the new: %q\n%s", hit, u.tree("out"), r.stderr)
		}
		verify(u, hit, r, isNew)
		if left, _ := filepath.Glob(filepath.Join(u.scratch, "*", "*")); r.status != 0 || len(left) > 0 || len(u.list(".")) != 3 {
			u.run(append(job, "--overwrite")...).ok()
			if !maps.Equal(u.tree("out"), want) {
				t.Fatalf("after %v, the next run wrote %q", hit, u.tree("out"))
			}
		}
		u.noLeftovers()
	}
}

func (u *user) list(dir string) []os.DirEntry {
	entries, err := os.ReadDir(u.path(dir))
	u.must(err)
	return entries
}

func TestEveryFileOperationMayFail(t *testing.T) {
	t.Parallel()
	for _, overwrite := range []bool{false, true} {
		t.Run(fmt.Sprint("overwrite ", overwrite), func(t *testing.T) {
			t.Parallel()
			atEachOperation(t, overwrite,
				func(*user) decider { return func(*os.Process, fileOp) syscall.Errno { return syscall.EIO } },
				func(_ *user, op fileOp, r result, isNew bool) {
					if isNew != (r.status == 0) || !isNew && (r.status > 2 || !strings.Contains(r.stderr, "input/output error")) {
						t.Errorf("when %v fails: exit status %d, new output %v\n%s", op, r.status, isNew, r.stderr)
					}
				})
		})
	}
}

// A file that ends early gives no error from the system, so failing each operation does not cover it.
func TestEveryFileOperationMayFindItsFileCutShort(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.env = append(u.env, "WASMR_CACHE="+u.path("../cache"))
	input, _ := numbers(300)
	for _, plugin := range []string{"wordcount", "tfidf"} { // the second has stages and a broadcast
		job := []string{"submit", example(t, "rust", plugin), "--slots", "1", "--reducers", "2"}
		want := u.pipe(input, job...).ok().stdout
		for n, seen := 1, 1; seen >= n-1; n++ {
			var hit fileOp
			cmd := u.command(job...)
			cmd.Stdin, seen = strings.NewReader(input), 0
			r := u.trapCommand(cmd, func(job *os.Process, op fileOp) syscall.Errno {
				if info, err := os.Stat(u.fileOf(op)); err != nil || !info.Mode().IsRegular() || op.name != "read" {
					return 0
				}
				if seen++; seen != n {
					return 0
				}
				hit = op
				return u.halveFile(job, op)
			}).wait()
			if r.status == 0 && r.stdout != want || r.status > 2 || r.status < 0 {
				t.Errorf("%s, cut at %v: exit status %d, with %d of %d bytes\n%s", plugin, hit, r.status, len(r.stdout), len(want), r.stderr)
			}
			if seen < n && n < 10 {
				t.Fatalf("the trap saw only %d reads", seen)
			}
		}
	}
}

func TestKilledAtEveryFileOperation(t *testing.T) {
	t.Parallel()
	atEachOperation(t, true,
		func(*user) decider {
			return func(job *os.Process, _ fileOp) syscall.Errno {
				_ = job.Kill() // it may have just ended
				return 0
			}
		},
		func(*user, fileOp, result, bool) {})
}

// living returns the processes whose working directory is the user's: wasmr and its workers.
func (u *user) living() (pids []int) {
	for _, entry := range u.list("/proc") {
		pid, err := strconv.Atoi(entry.Name())
		if dir, _ := os.Readlink("/proc/" + entry.Name() + "/cwd"); err == nil && dir == u.dir {
			pids = append(pids, pid)
		}
	}
	return pids
}

func TestKilledAtRandomMoments(t *testing.T) {
	t.Parallel()
	u, random := newUser(t), rand.New(rand.NewPCG(7, 7))
	u.writeRows("a", randomRows(random, 60_000, 30_000), 2)
	u.writeRows("b", randomRows(random, 20_000, 30_000), 1)
	job := []string{"submit", goPlugin(t, "model"), "-p", "shape=inputs and stages", "-i", "a=a", "-i", "b=b", "--reducers", "4", "-o", "out", "--overwrite"}
	u.run(job...).ok()
	started := time.Now()
	u.run(job...).ok()
	whole, want := time.Since(started), u.tree("out")

	outcomes := map[string]int{}
	for kills := 0; kills < scale("WASMR_TEST_KILLS", 8); {
		overwrite := random.IntN(2) == 0
		u.resetOutput(overwrite)
		p := u.start(u.command(append(job, "--resume="+pick(random, "true", "false"))...))
		timer := time.AfterFunc(time.Duration(1.1*random.Float64()*float64(whole)), func() { _ = p.Process.Kill() })
		r := p.wait()
		timer.Stop()
		eventually(t, "no worker lives on", func() bool { return len(u.living()) == 0 })
		outcome := "ended first"
		if r.status != 0 {
			r.exits(-1)
			outcome = "killed"
			kills++
		}
		switch {
		case u.exists("out") && maps.Equal(u.tree("out"), want):
			outcomes[outcome+", new output"]++
		case r.status != 0 && u.outputIsAsReset(overwrite):
			outcomes[outcome+", old or no output"]++
		default:
			t.Fatalf("%s, with partial output: %v", outcome, u.list("out"))
		}
	}
	t.Log(outcomes)
	u.run(job...).ok()
	u.noLeftovers()
}

func TestStoppedWhileAGuestSpins(t *testing.T) {
	t.Parallel()
	for signal, want := range map[syscall.Signal]struct {
		status int
		state  string
	}{syscall.SIGINT: {130, "cancelled"}, syscall.SIGTERM: {130, "cancelled"}, syscall.SIGKILL: {-1, "killed"}} {
		u := newUser(t)
		plugin := u.guest(guest{Data: packed(map[string]string{"status": "spinning"}), Body: reportData + forever("")})
		p := u.start(u.command("submit", plugin, u.write("in", "a\n"), "-o", "out", "--report", "report.json"))
		eventually(t, "the guest spins", func() bool { return strings.Contains(u.run("status", "--json").stdout, "spinning") })
		if status := u.run("status").ok().stdout; len(u.living()) < 2 || !strings.Contains(status, "has been running") {
			t.Fatalf("want a running job with a worker, got %v and %s", u.living(), status)
		}
		u.must(p.Process.Signal(signal))
		p.wait().exits(want.status)
		eventually(t, "no worker lives on", func() bool { return len(u.living()) == 0 })
		if jobs := u.run("jobs").ok().stdout; !strings.Contains(jobs, want.state) || u.exists("out") {
			t.Errorf("after %v, there is output, or the job is not %s:\n%s", signal, want.state, jobs)
		}
		if signal != syscall.SIGKILL {
			same(t, u.report("report.json").State, want.state)
			u.noLeftovers()
		}
	}
}
