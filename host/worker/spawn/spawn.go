// Package spawn starts the process of a worker.
//
// It imports as little as it can, and nothing else of wasmr, so that it can be used before the larger
// libraries have been initialised.
package spawn

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
)

// Arg makes the wasmr binary a worker. The worker reads requests on stdin, writes replies on
// ReplyFD, and finds the file that it shares with its supervisor on SharedFD.
const (
	Arg      = "__worker"
	ReplyFD  = 3
	SharedFD = 4
)

// Child is a worker's process, as its supervisor sees it. Call Started before anything else.
type Child struct {
	Requests io.Writer
	Replies  *os.File
	Shared   *os.File      // it is empty, and has no name
	Exited   chan struct{} // closed once the process has been waited for

	cmd     *exec.Cmd
	stderr  headBuffer
	started chan struct{}
	err     error
}

// headBuffer keeps the start of what a worker prints, which it does only as it crashes.
type headBuffer struct{ text []byte }

func (b *headBuffer) Write(p []byte) (int, error) {
	b.text = append(b.text, p[:min(len(p), 8<<10-len(b.text))]...)
	return len(p), nil
}

// Start starts a worker in the background. Some systems need dir for the shared file, and use their
// temporary directory if it is empty.
func Start(dir string) *Child {
	c := &Child{Exited: make(chan struct{}), started: make(chan struct{})}
	go func() {
		// The parent-death signal comes when the starting thread ends, so that thread is kept.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(c.Exited)
		c.err = c.start(dir)
		close(c.started)
		if c.err == nil {
			_ = c.cmd.Wait() // Ending tells how it went
		}
	}()
	return c
}

func (c *Child) start(dir string) error {
	self, err := SelfPath()
	if err != nil {
		return err
	}
	c.Shared, err = namelessFile(dir)
	if err != nil {
		return err
	}
	replies, replyEnd, err := os.Pipe()
	if err != nil {
		_ = c.Shared.Close()
		return err
	}
	defer func() { _ = replyEnd.Close() }()
	c.Replies = replies
	c.cmd = &exec.Cmd{
		Path:        self,
		Args:        []string{os.Args[0], Arg},
		Env:         []string{},
		Stderr:      &c.stderr,
		ExtraFiles:  []*os.File{replyEnd, c.Shared},
		SysProcAttr: attributes(),
		WaitDelay:   time.Second,
	}
	c.Requests, err = c.cmd.StdinPipe()
	if err == nil {
		err = c.cmd.Start()
	}
	if err != nil {
		c.closeFiles()
	}
	return err
}

func (c *Child) closeFiles() {
	_ = c.Replies.Close()
	_ = c.Shared.Close()
}

// Started waits until the process runs, or cannot.
func (c *Child) Started() error {
	<-c.started
	if c.err != nil {
		return fmt.Errorf("start a worker: %w", c.err)
	}
	return nil
}

// Pid is the id of the process.
func (c *Child) Pid() int { return c.cmd.Process.Pid }

// Kill ends the process and whatever it started, and waits.
func (c *Child) Kill() {
	select {
	case <-c.Exited:
	default:
		_ = syscall.Kill(-c.Pid(), syscall.SIGKILL)
		<-c.Exited
	}
}

// Ending returns how a process that has exited did so, and the start of what it printed.
func (c *Child) Ending() (state *os.ProcessState, stderr string) {
	return c.cmd.ProcessState, string(c.stderr.text)
}

// Close kills the process, if it started, and closes its files. It needs no call to Started.
func (c *Child) Close() {
	if c.Started() == nil {
		c.Kill()
		c.closeFiles()
	}
}

var spare atomic.Pointer[Child]

// StartSpare starts a worker before there is a pool for it. It waits for the start, since otherwise
// the system tends to queue the new process behind the caller, on one core.
func StartSpare() {
	c := Start("")
	<-c.started
	spare.Store(c)
}

// TakeSpare returns the worker that StartSpare started, once, and otherwise nil.
func TakeSpare() *Child { return spare.Swap(nil) }
