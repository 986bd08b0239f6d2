package e2e

import (
	"syscall"
	"testing"
)

func TestStreamingChildrenDieWithTheJob(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
		u := newUser(t)
		u.write("in", "a\n")
		u.write("map.sh", "trap '' HUP INT TERM; sleep 600 & sh -c 'touch started; sleep 600' | cat")
		job := u.start(u.command("streaming", "-input", "in", "-output", "out", "-mapper", "sh map.sh"))
		eventually(t, "the mapper's children start", func() bool { return u.exists("started") })
		u.must(job.Process.Signal(signal))
		job.wait()
		eventually(t, "nothing of the job is left", func() bool { return len(u.living()) == 0 })
	}
}

func TestStreamingEndsWhatACommandLeavesRunning(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in", "a\n")
	u.stream("-mapper", "sh -c 'sleep 600 >/dev/null & cat'").ok()
	same(t, u.parts("out"), "a\t\n")
	eventually(t, "nothing of the job is left", func() bool { return len(u.living()) == 0 })
}
