package worker

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/host/program"
	"wasmr/host/report/counter"
	"wasmr/host/sandbox"
	"wasmr/host/task"
	"wasmr/host/worker/shared"
	"wasmr/host/worker/spawn"
	"wasmr/internal/offheap"
)

// RunIfChild does not return in a worker process. A program that makes a Pool must call it first.
func RunIfChild() {
	if len(os.Args) != 2 || os.Args[1] != spawn.Arg {
		return
	}
	if err := serve(); err != nil {
		fmt.Fprintln(os.Stderr, "worker:", err)
		os.Exit(1)
	}
}

// child is a worker process.
type child struct {
	setup   setup
	runner  task.Runner
	replies *os.File
}

func serve() error {
	// A guest holds its thread, so writing in the background needs another.
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), 2))
	syscall.CloseOnExec(spawn.ReplyFD)
	syscall.CloseOnExec(spawn.SharedFD)
	c := &child{replies: os.NewFile(spawn.ReplyFD, "replies")}
	// A read that blocks its thread would set Go's monitor thread polling at each request, some sixty times.
	if err := syscall.SetNonblock(syscall.Stdin, true); err != nil {
		return err
	}
	decoder := msgpack.NewDecoder(bufio.NewReader(os.NewFile(uintptr(syscall.Stdin), "requests")))
	err := decoder.Decode(&c.setup)
	if err != nil {
		return err
	}
	c.runner = task.Runner{GuestMemory: c.setup.Budget.Guest, ReaderMemory: c.setup.Budget.Reader, OnInstance: func(p task.Place) { c.send(reply{Place: &p}) }}
	c.runner.Status, err = shared.Open(os.NewFile(spawn.SharedFD, "status"))
	if err != nil {
		return err
	}
	c.runner.Memory, err = offheap.Map(int(c.setup.Budget.Shuffle))
	if err != nil {
		return err
	}
	requests := make(chan *request)
	go func() {
		for {
			r := &request{}
			if decoder.Decode(r) != nil {
				os.Exit(0) // the parent has gone
			}
			requests <- r
		}
	}()
	for {
		c.send(c.handle(<-requests))
	}
}

func (c *child) send(r reply) {
	message, err := msgpack.Marshal(&r)
	if err == nil {
		_, err = c.replies.Write(message)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "worker:", err)
		os.Exit(1)
	}
}

func (c *child) handle(r *request) reply {
	var result *task.Result
	var err error
	switch r.Op {
	case opLoad, opLoadCached:
		err = c.load(&r.Spec.Program, r.Op == opLoadCached)
		if errors.Is(err, sandbox.ErrNotCached) {
			return reply{NotCached: true}
		}
	case opRun:
		result, err = c.run(r.Spec)
	case opLocate:
		return reply{Case: c.runner.Locate(r.Spec, r.Place, r.Cursor)}
	case opLocateInCombiner:
		return reply{Case: c.runner.LocateInCombiner(*r.Spec, r.Place, r.Cursor)}
	case opTrace:
		return reply{Stack: c.trace(r.Spec)}
	}
	if err != nil {
		return reply{Failure: task.FailureOf(err)}
	}
	return reply{Result: result}
}

// gcPercent lets a small job end before the first collection. The memory limit bounds a large one.
const gcPercent = 400

func (c *child) load(bundle *program.Bundle, cachedOnly bool) (err error) {
	if c.runner.Program != nil {
		c.runner.Program.Close()
	}
	c.runner.Program = nil
	// Loading makes much garbage at once; collecting it on the way would double its time.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(max(c.setup.Budget.Total/2, c.setup.Budget.Heap))
	machine := c.setup.Machine
	machine.CachedOnly = cachedOnly
	c.runner.Program, err = program.Load(bundle, machine)
	debug.SetGCPercent(gcPercent)
	// Only readers of columnar files and very large records take the heap this far, and guests seldom use all their share.
	debug.SetMemoryLimit(c.setup.Budget.Heap + c.setup.Budget.Guest/4)
	if err != nil {
		return err
	}
	if goMemory() > c.setup.Budget.Heap {
		debug.FreeOSMemory()
	}
	return nil
}

// goMemory is what Go's runtime holds of the system's memory.
func goMemory() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}

func (c *child) run(spec *task.Spec) (*task.Result, error) {
	before, _ := usage()
	result, err := c.runner.Run(spec)
	if err != nil || spec.Kind == task.Describe || spec.Kind == task.Sample || spec.Kind == task.Replay {
		return result, err
	}
	after, peak := usage()
	result.Counters.Add(counter.CPUMilliseconds, (after - before).Milliseconds())
	if spec.Kind == task.Reduce {
		result.Counters.Add(counter.PeakReduceMemory, peak)
	} else {
		result.Counters.Add(counter.PeakMapMemory, peak)
	}
	return result, nil
}

func usage() (cpu time.Duration, peakBytes int64) {
	var u syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u)
	return time.Duration(u.Utime.Nano() + u.Stime.Nano()), u.Maxrss * maxrssUnit
}

// trace returns the stack of a replay that gets stuck, or "". The worker is of no use afterwards.
func (c *child) trace(spec *task.Spec) string {
	tracer := &sandbox.Tracer{}
	module, err := sandbox.LoadTraced(spec.Program.Module.File.Path, spec.Program.Module.Hash, tracer)
	if err != nil {
		return ""
	}
	// A collection would wait for ever for a guest that spins.
	runtime.GC()
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(1 << 62)
	c.runner.Program, c.runner.OnInstance = module, func(task.Place) {}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = c.runner.Run(spec)
	}()
	// Start-up is slow when traced, so the wait starts again at each step forward.
	var pulse heartbeat
	for pulse.restart(); pulse.silence(c.runner.Status) < traceSilence; {
		select {
		case <-ended:
			return ""
		case <-time.After(watchInterval):
		}
	}
	return tracer.Stack()
}
