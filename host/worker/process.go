package worker

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/host/task"
	"wasmr/host/worker/shared"
)

// process is the supervisor's side of one worker.
type process struct {
	cmd      *exec.Cmd
	status   *shared.Status
	requests io.Writer
	replies  chan reply    // closed when the worker's pipe is
	exited   chan struct{} // closed once it has been waited for
	stderr   headBuffer
	loaded   string     // the hash of its code
	place    task.Place // of its latest instance
	dead     bool
}

// headBuffer keeps the start of what a worker prints, which it does only as it crashes.
type headBuffer struct{ text []byte }

func (b *headBuffer) Write(p []byte) (int, error) {
	b.text = append(b.text, p[:min(len(p), 8<<10-len(b.text))]...)
	return len(p), nil
}

func startProcess(s setup, scratchDir string) (*process, error) {
	self, err := SelfPath()
	if err != nil {
		return nil, err
	}
	p := &process{replies: make(chan reply), exited: make(chan struct{})}
	p.status, err = shared.New(scratchDir)
	if err != nil {
		return nil, err
	}
	replies, replyEnd, err := os.Pipe()
	if err != nil {
		p.status.Close()
		return nil, err
	}
	p.cmd = &exec.Cmd{Path: self, Args: []string{os.Args[0], childArg}, Env: []string{}, Stderr: &p.stderr,
		ExtraFiles: []*os.File{replyEnd, p.status.File()}, SysProcAttr: childAttributes(), WaitDelay: time.Second}
	started := make(chan error)
	go p.startAndWait(started)
	err = <-started
	_ = replyEnd.Close()
	if err != nil {
		_ = replies.Close()
		p.status.Close()
		return nil, fmt.Errorf("start a worker: %w", err)
	}
	go p.readReplies(replies)
	p.send(s)
	return p, nil
}

func (p *process) startAndWait(started chan<- error) {
	// The parent-death signal comes when the starting thread ends, so that thread is kept.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer close(p.exited)
	var err error
	p.requests, err = p.cmd.StdinPipe()
	if err == nil {
		err = p.cmd.Start()
	}
	started <- err
	if err == nil {
		_ = p.cmd.Wait()
	}
}

func (p *process) readReplies(pipe *os.File) {
	defer close(p.replies)
	defer func() { _ = pipe.Close() }()
	decoder := msgpack.NewDecoder(bufio.NewReader(pipe))
	for {
		var r reply
		if decoder.Decode(&r) != nil {
			return
		}
		select {
		case p.replies <- r:
		case <-p.exited:
			return
		}
	}
}

// send kills a worker that it cannot write to, which then shows as any other death.
func (p *process) send(message any) {
	encoded, err := msgpack.Marshal(message)
	if err == nil {
		_, err = p.requests.Write(encoded)
	}
	if err != nil {
		_ = p.cmd.Process.Kill()
	}
}

// kill ends the worker and whatever it started, and waits. The shared status stays readable until release.
func (p *process) kill() {
	p.dead = true
	select {
	case <-p.exited:
	default:
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
		<-p.exited
	}
}

func (p *process) release() {
	p.kill()
	p.status.Close()
}

// watch is what a request may cost.
type watch struct {
	silence    time.Duration // without progress; 0 is no limit
	resident   int64
	onProgress func(task.Progress)
}

// The ways in which a supervisor ends a request.
var (
	errSilent   = errors.New("no progress")
	errResident = errors.New("too much memory")
)

// call makes one request. If it returns an error, the worker is dead.
func (p *process) call(ctx context.Context, r request, w watch) (answer reply, err error) {
	defer func() {
		if err != nil {
			p.kill()
		}
	}()
	p.status.Reset()
	p.place = task.Place{}
	p.send(&r)
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	var pulse heartbeat
	pulse.restart()
	for reported := time.Now(); ; {
		select {
		case answer, ok := <-p.replies:
			if !ok {
				return reply{}, p.deathError()
			}
			if answer.Place == nil {
				return answer, nil
			}
			p.place = *answer.Place
		case <-ctx.Done():
			return reply{}, ctx.Err()
		case now := <-ticker.C:
			if residentBytes(p.cmd.Process.Pid) > w.resident {
				return reply{}, errResident
			}
			if silence := pulse.silence(p.status); w.silence > 0 && silence > w.silence {
				return reply{}, errSilent
			}
			if w.onProgress != nil && now.Sub(reported) >= progressInterval {
				fraction, records, status := p.status.Progress()
				w.onProgress(task.Progress{Fraction: fraction, Records: records, Status: status})
				reported = now
			}
		}
	}
}

const progressInterval = 100 * time.Millisecond

func (p *process) deathError() error {
	p.kill()
	first, _, _ := strings.Cut(string(p.stderr.text), "\n")
	if strings.Contains(string(p.stderr.text), "out of memory") {
		return errResident
	}
	return &task.Failure{
		Cause:   task.Crash,
		Message: strings.TrimSuffix(fmt.Sprintf("the worker process died (%s): %s", p.cmd.ProcessState, first), ": "),
		Log:     string(p.stderr.text),
	}
}

// heartbeat measures how long a shared status has shown no progress.
type heartbeat struct {
	ticks, begun uint64
	looked       time.Time
	silent       time.Duration
}

func (h *heartbeat) restart() { h.looked, h.silent = time.Now(), 0 }

func (h *heartbeat) silence(b *shared.Status) time.Duration {
	if ticks, begun := b.Pulse(); ticks != h.ticks || begun > h.begun {
		h.ticks, h.begun = ticks, begun
		h.restart()
	}
	// A long gap between looks means that the watcher was stopped too, as by Ctrl-Z or a laptop's sleep.
	h.silent += min(time.Since(h.looked), time.Second)
	h.looked = time.Now()
	return h.silent
}
