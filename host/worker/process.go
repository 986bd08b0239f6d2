package worker

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/host/task"
	"wasmr/host/worker/shared"
	"wasmr/host/worker/spawn"
)

// process is the supervisor's side of one worker.
type process struct {
	child   *spawn.Child
	status  *shared.Status
	replies chan reply // closed when the worker's pipe is
	loaded  string     // the hash of its code
	place   task.Place // of its latest instance
	dead    bool
}

// adopt makes a worker of a process that has been started for that.
func adopt(child *spawn.Child, s setup) (*process, error) {
	if err := child.Started(); err != nil {
		return nil, err
	}
	status, err := shared.New(child.Shared)
	if err != nil {
		child.Close()
		return nil, err
	}
	p := &process{child: child, status: status, replies: make(chan reply)}
	go p.readReplies()
	p.send(s)
	return p, nil
}

func (p *process) readReplies() {
	defer close(p.replies)
	decoder := msgpack.NewDecoder(bufio.NewReader(p.child.Replies))
	for {
		var r reply
		if decoder.Decode(&r) != nil {
			return
		}
		select {
		case p.replies <- r:
		case <-p.child.Exited:
			return
		}
	}
}

// send kills a worker that it cannot write to, which then shows as any other death.
func (p *process) send(message any) {
	encoded, err := msgpack.Marshal(message)
	if err == nil {
		_, err = p.child.Requests.Write(encoded)
	}
	if err != nil {
		p.child.Kill()
	}
}

// kill ends the worker and whatever it started, and waits. The shared status stays readable until release.
func (p *process) kill() {
	p.dead = true
	p.child.Kill()
}

func (p *process) release() {
	p.child.Close()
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
			if residentBytes(p.child.Pid()) > w.resident {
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
	state, stderr := p.child.Ending()
	first, _, _ := strings.Cut(stderr, "\n")
	if strings.Contains(stderr, "out of memory") {
		return errResident
	}
	return &task.Failure{
		Cause:   task.Crash,
		Message: strings.TrimSuffix(fmt.Sprintf("the worker process died (%s): %s", state, first), ": "),
		Log:     stderr,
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
