package mr

import (
	"strings"
	"unsafe"

	"wasmr/abi"
	"wasmr/sdk/go/internal/codec"
	"wasmr/sdk/go/internal/hostcall"
)

// maxMessage is how many bytes are kept of an error or a status.
const maxMessage = 16 << 10

// instance is the state of one run of main.
type instance struct {
	task     abi.Task
	manifest abi.Manifest
	outputs  []*outputSpec // the named ones
	flushes  []func()      // for output that is still buffered
	folded   int64
	random   uint64
	heap     gcPacer
	spare    []byte // the buffer of the last batch, if no record points into it

	usedIndex   bool // the job's code has called TaskIndex
	lacksParams bool // the host is still asking what the parameters are
}

func current() *instance {
	inst, ok := hostcall.Instance.(*instance)
	if !ok {
		inst = &instance{task: hostcall.Task()}
		inst.random = inst.task.Seed
		inst.heap.limitTo(inst.task.Memory)
		hostcall.Instance = inst
	}
	return inst
}

// start forgets what was counted outside any task, such as while main built the plan.
func (inst *instance) start() { takeCounts() }

func (inst *instance) finish() {
	for _, flush := range inst.flushes {
		flush()
	}
	hostcall.Report(&abi.Report{Counters: takeCounts(), Folded: inst.folded, UsedIndex: inst.usedIndex, Done: true})
}

// nextBatch resets r to the next batch, and reports whether there is one. The strings of each have a buffer of their
// own, so that they stay valid. The rows of cell batches share one, which saves collections.
func (inst *instance) nextBatch(r *codec.Reader) bool {
	size := codec.BatchSize - codec.ReadSlack
	if r.TakesCells {
		size += codec.BatchSize // each cell batch repeats its dictionaries
	}
	for {
		buf := inst.spare
		if len(buf) < size {
			buf = inst.allocate(size)
		}
		n := hostcall.Next(buf)
		if n < 0 {
			size = -n
			continue
		}
		inst.spare = nil
		r.Reset(buf[:n])
		if r.TakesCells && codec.IsCellBatch(buf[:n]) {
			r.MoveStrings(inst.allocate)
			inst.spare = buf
		}
		return n > 0
	}
}

// allocate returns a buffer for a batch.
func (inst *instance) allocate(size int) []byte {
	inst.heap.before(size)
	return uncleared(size + codec.ReadSlack)[:size]
}

// uncleared allocates bytes without zeroing them, which only a strings.Builder offers.
func uncleared(size int) []byte {
	var b strings.Builder
	b.Grow(size)
	b.WriteByte(0)
	return unsafe.Slice(unsafe.StringData(b.String()), size)
}

// fail ends the task for a reason that no record is to blame for.
func fail(why string) {
	hostcall.Report(&abi.Report{Panic: shorten(why)})
	panic(why)
}

// reportBad returns only if bad records are being skipped.
func reportBad(err error) { hostcall.Report(&abi.Report{Bad: shorten(err.Error())}) }

func shorten(text string) string {
	if text == "" {
		return "an error with no message"
	}
	return text[:min(len(text), maxMessage)]
}

// run is a map or reduce task.
func (m *mapper[K, V]) run(out *Out[K, V]) {
	runHooks("set-up", m.setup, out)
	m.loop(out)
	hostcall.Cursor = abi.CursorFinish
	runHooks("finish", m.finish, out)
	out.flush()
}

func runHooks[K, V any](name string, hooks []hook[K, V], out *Out[K, V]) {
	for _, fn := range hooks {
		if err := fn(out); err != nil {
			fail(name + ": " + err.Error())
		}
	}
}
