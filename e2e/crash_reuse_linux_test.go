package e2e

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// atEachReuseOperation runs a job that finds one file's map output in a store and adds another's,
// and has act decide each operation on the store in turn. The next run must give the right answer.
func atEachReuseOperation(t *testing.T, act decider, verify func(fileOp, result)) {
	const want = "a\nb\nc\nd\n"
	u := newUser(t)
	first := []string{"submit", u.guest(sorter()), "--reuse", "kept", "--slots", "1", "--reducers", "1", u.write("old", "d\nb\n")}
	job := append(first, u.write("new", "c\na\n"))
	u.run(first...).ok()
	u.must(os.Rename(u.path("kept"), u.path("warm")))
	for n := 1; ; n++ {
		u.must(os.RemoveAll(u.path("kept")))
		u.must(exec.Command("cp", "-a", u.path("warm"), u.path("kept")).Run())
		var hit fileOp
		seen := 0
		r := u.trap(func(job *os.Process, op fileOp) syscall.Errno {
			if !strings.Contains(op.path+"/", "/kept/") {
				return 0
			}
			if seen++; seen != n {
				return 0
			}
			hit = op
			return act(job, op)
		}, job...).wait()
		if r.status == 0 && r.stdout != want {
			t.Fatalf("at %v, the job succeeded with %q", hit, r.stdout)
		}
		if seen < n {
			if r.ok(); n < 15 {
				t.Fatalf("the trap saw only %d operations", seen)
			}
			t.Log(seen, "operations")
			return
		}
		verify(hit, r)
		if next := u.run(job...); next.status != 0 || next.stdout != want {
			t.Fatalf("after %v, the next run gave %q\n%s", hit, next.stdout, next.stderr)
		}
	}
}

func TestEveryFileOperationOnAReuseStoreMayFail(t *testing.T) {
	t.Parallel()
	atEachReuseOperation(t,
		func(*os.Process, fileOp) syscall.Errno { return syscall.EIO },
		func(op fileOp, r result) {
			if r.status != 0 && (r.status > 2 || !strings.Contains(r.stderr, "input/output error")) {
				t.Errorf("when %v fails: exit status %d\n%s", op, r.status, r.stderr)
			}
		})
}

func TestKilledAtEveryFileOperationOnAReuseStore(t *testing.T) {
	t.Parallel()
	atEachReuseOperation(t,
		func(job *os.Process, _ fileOp) syscall.Errno {
			_ = job.Kill() // it may have just ended
			return 0
		},
		func(fileOp, result) {})
}
