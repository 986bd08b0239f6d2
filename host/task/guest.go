package task

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
	"wasmr/host/output"
	"wasmr/host/report/counter"
	"wasmr/host/sandbox"
	"wasmr/host/worker/board"
)

// sink takes a batch of emitted records.
type sink func(batch []byte) error

// guest is the host's side of one instance: it implements sandbox.Host.
type guest struct {
	*attempt
	task   abi.Task
	supply *supply
	emit   sink
	parts  *output.Parts
	// onBad decides whether the guest goes on after a bad record. Without it, it does not.
	onBad func(reason string) bool

	cursor      board.Cursor
	stall       stall
	ended, done bool
	atUnit      bool // the failure lies with the record or group at the cursor, not with an earlier one
}

func (a *attempt) newGuest(step abi.Step, source, index int) *guest {
	seed := fnv.New64a()
	_, _ = fmt.Fprintln(seed, step, a.spec.Stage, a.spec.Round, index)
	return &guest{attempt: a, task: abi.Task{
		Step: step, Stage: a.spec.Stage, Source: source, Round: a.spec.Round, Index: index, Reducers: a.spec.Reducers,
		Params: a.spec.Params, Columns: a.spec.Columns, Sides: a.sides.listed, Memory: a.allowance.Bytes, Seed: seed.Sum64(),
	}}
}

// run runs the instance to its end. Its error is a *Failure.
func (g *guest) run() error {
	g.cursor, g.atUnit = g.Board.Enter(g.task.Step == abi.StepCombine), true
	defer g.cursor.Leave()
	env := sandbox.Env{Cursor: g.cursor, Memory: &g.allowance, Log: logWriter{&g.log}, Now: g.spec.Started, Seed: g.task.Seed}
	err := g.Program.Run(g, env)
	if err == nil && (!g.done || g.supply != nil && !g.ended) {
		err = &Failure{Cause: Panic, Message: "the plugin exited with status 0 before it had finished its task"}
	}
	if err == nil {
		return nil
	}
	failure := FailureOf(err)
	if message, stack, ok := goPanic(g.log.String()); ok && errors.Is(err, sandbox.ExitError(2)) {
		if failure.Stack = stack; failure.Cause == Panic {
			failure.Message = message
		}
	}
	if errors.Is(err, sandbox.ErrMemory) {
		failure.Message = fmt.Sprintf("the plugin ran out of memory: its limit is %d MiB; raise --memory, or lower --slots", g.GuestMemory>>20)
	}
	return failure
}

// logWriter ends a guest that floods the log. An error from WASI would not: guests ignore those.
type logWriter struct{ log *guestLog }

func (w logWriter) Write(b []byte) (int, error) {
	n, err := w.log.Write(b)
	if err != nil {
		sandbox.Abort(err)
	}
	return n, nil
}

// notAtUnit marks an error that the current record is not to blame for: batches come and go apart
// from the records that the guest is at.
func (g *guest) notAtUnit(err error) error {
	if err != nil {
		g.atUnit = false
	}
	return err
}

func (g *guest) unexpected(call string) error {
	return g.notAtUnit(fmt.Errorf("%w: it called %s in a %s step", sandbox.ErrABI, call, g.task.Step))
}

func (g *guest) Task() []byte {
	message, _ := msgpack.Marshal(&g.task) // it holds nothing that cannot be encoded
	return message
}

func (g *guest) Next(buf []byte) (int, error) {
	if g.supply == nil {
		return 0, g.unexpected("next")
	}
	if g.ended {
		return 0, nil
	}
	// A cursor that is off would have the wrong record blamed, or skipped.
	if at := g.cursor.Value(); g.cursor.Attached() && at != uint64(g.supply.delivered) {
		return 0, g.notAtUnit(fmt.Errorf("%w: its cursor is %d after %d records or groups", sandbox.ErrABI, at, g.supply.delivered))
	}
	n, err := g.supply.fill(buf)
	if small, ok := errors.AsType[*abi.TooSmallError](err); ok {
		return -small.Need, nil
	}
	if g.ended = err == io.EOF; g.ended {
		err = nil
	}
	g.cursor.Deliver(g.supply.delivered)
	g.stall = stall{}
	return n, g.notAtUnit(err)
}

// stall is how long a guest has been emitting without moving on.
type stall struct {
	cursor  uint64
	since   time.Time
	batches int
}

// checkStall ends a guest that emits for ever. The supervisor would take the spills for progress.
func (g *guest) checkStall() error {
	const patience = 16 // batches, so that the host's time in one slow spill is not held against the guest
	if g.supply == nil || !g.cursor.Attached() || g.spec.Timeout == 0 {
		return nil
	}
	if cursor := min(g.cursor.Value(), uint64(g.supply.delivered)+1); cursor > g.stall.cursor || g.stall.batches == 0 {
		g.stall = stall{cursor: cursor, since: time.Now()}
	}
	if g.stall.batches++; g.stall.batches > patience && time.Since(g.stall.since) > g.spec.Timeout {
		return TimedOut(g.spec.Timeout)
	}
	return nil
}

func (g *guest) Emit(batch []byte) error {
	if g.emit == nil {
		return g.unexpected("emit")
	}
	if err := g.checkStall(); err != nil || g.tainted {
		return err
	}
	return g.notAtUnit(g.emit(batch))
}

func (g *guest) EmitTo(path string, batch []byte) error {
	if err := g.checkStall(); err != nil || g.tainted || g.spec.Kind == Sample {
		return err
	}
	if g.parts == nil {
		return g.unexpected("emit_to")
	}
	if path == "" {
		return g.notAtUnit(&Failure{Cause: BadRecord, Message: "the plugin emitted to a named output with an empty path"})
	}
	n, err := g.parts.Write(path, batch)
	g.count(counter.NamedOutputRecords, int64(n))
	return g.notAtUnit(err)
}

func (g *guest) Read(side int, offset int64, buf []byte) (int, error) {
	return g.sides.read(side, offset, buf)
}

func (g *guest) Position() ([]byte, error) {
	if g.supply == nil {
		return nil, g.unexpected("position")
	}
	file, offset := g.supply.position(g.cursor.Value())
	return abi.AppendInt(abi.AppendString([]byte{abi.PairByte}, file), offset), nil
}

// maxText bounds a guest's status, and its reasons for failing.
const maxText = 4 << 10

func (g *guest) Report(message []byte) error {
	if len(message) > abi.MaxMessage {
		return fmt.Errorf("%w: a report is over the fixed limit of %d MiB", sandbox.ErrABI, abi.MaxMessage>>20)
	}
	var r abi.Report
	err := abi.Check(message)
	if err == nil {
		err = msgpack.Unmarshal(message, &r)
	}
	if err != nil {
		return fmt.Errorf("%w: its report is malformed: %w", sandbox.ErrABI, err)
	}
	for _, c := range r.Counters {
		if err := g.result.Counters.AddUser(counter.ID{Group: c.Group, Name: c.Name}, c.Add); err != nil {
			return g.notAtUnit(&Failure{Cause: OverLimit, Message: err.Error()})
		}
	}
	if r.Folded > 0 && g.task.Combine {
		g.count(counter.MapOutputRecords, r.Folded)
		g.count(counter.CombineInputRecords, r.Folded)
	}
	if r.Manifest != nil && g.task.Step == abi.StepDescribe {
		g.result.Manifest = r.Manifest
	}
	if r.Status != "" {
		g.result.Status = output.Shorten(r.Status, maxText)
		g.Board.SetStatus(r.Status)
	}
	if _, err := g.log.Write([]byte(r.Log)); err != nil {
		return err
	}
	if r.Panic != "" {
		return &Failure{Cause: Panic, Message: output.Shorten(r.Panic, maxText)}
	}
	if reason := output.Shorten(r.Bad, maxText); reason != "" && (g.onBad == nil || !g.onBad(reason)) {
		return &Failure{Cause: BadRecord, Message: reason}
	}
	g.done = g.done || r.Done
	return nil
}
