package task

import (
	"errors"
	"fmt"
	"io"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
	"wasmr/host/format/table"
	"wasmr/host/report/counter"
	"wasmr/host/sandbox"
)

// These are the ABI's imports, as sandbox.Host has them.

// notAtItem marks an error that the current record is not to blame for: batches come and go apart
// from the records that the guest is at.
func (g *instance) notAtItem(err error) error {
	if err != nil {
		g.blamesItem = false
	}
	return err
}

func (g *instance) unexpected(call string) error {
	return g.notAtItem(fmt.Errorf("%w: it called %s in a %s step", sandbox.ErrABI, call, g.task.Role))
}

func (g *instance) Task() []byte {
	message, _ := msgpack.Marshal(&g.task) // it holds nothing that cannot be encoded
	return message
}

func (g *instance) Next(buf []byte) (int, error) {
	if g.input == nil {
		return 0, g.unexpected("next")
	}
	if g.ended {
		return 0, nil
	}
	// A cursor that is off would have the wrong record blamed, or skipped.
	if at, given := g.cursor.Value(), g.input.Delivered(); g.cursor.Attached() && at != uint64(given) {
		return 0, g.notAtItem(fmt.Errorf("%w: its cursor is %d after %d records or groups", sandbox.ErrABI, at, given))
	}
	watch := g.pass.watch
	defer watch.switchTo(watch.switchTo(g.readTime))
	n, err := g.input.Fill(buf)
	if small, ok := errors.AsType[*abi.TooSmallError](err); ok {
		return -small.Need, nil
	}
	if err == io.EOF {
		g.ended, err = true, nil
	}
	g.cursor.Deliver(g.input.Delivered())
	g.stall = stall{}
	return n, g.notAtItem(err)
}

func (g *instance) Emit(batch []byte) error {
	if g.emit == nil {
		return g.unexpected("emit")
	}
	if err := g.checkStall(); err != nil || g.pass.needsRerun {
		return err
	}
	return g.notAtItem(g.emit(batch))
}

func (g *instance) EmitTo(path string, batch []byte) error {
	p := g.pass
	if err := g.checkStall(); err != nil || p.needsRerun || p.spec.Kind == Sample {
		return err
	}
	if g.parts == nil {
		return g.unexpected("emit_to")
	}
	if path == "" {
		return g.notAtItem(&Failure{Cause: BadRecord, Message: "the plugin emitted to a named output with an empty path"})
	}
	defer p.watch.switchTo(p.watch.switchTo(&p.watch.times.Writing))
	n, err := g.parts.Write(path, batch)
	p.count(counter.NamedOutputRecords, int64(n))
	return g.notAtItem(err)
}

func (g *instance) MayMatch(keys, kept []byte) int {
	if g.filter == nil {
		return -1
	}
	return g.filter.MayMatch(keys, kept)
}

func (g *instance) Read(side int, offset int64, buf []byte) (int, error) {
	return g.pass.sides.read(side, offset, buf)
}

func (g *instance) Position() ([]byte, error) {
	if g.input == nil {
		return nil, g.unexpected("position")
	}
	g.pass.result.UsedPosition = true
	file, offset := g.input.PositionAt(g.cursor.Value())
	return abi.AppendInt(abi.AppendString([]byte{abi.PairByte}, file), offset), nil
}

// maxText bounds a guest's status, and its reasons for failing.
const maxText = 4 << 10

func (g *instance) Report(message []byte) error {
	r, err := parseReport(message)
	if err != nil {
		return err
	}
	if err := g.record(r); err != nil {
		return err
	}
	if r.Panic != "" {
		return &Failure{Cause: Panic, Message: table.Shorten(r.Panic, maxText)}
	}
	if reason := table.Shorten(r.Bad, maxText); reason != "" && (g.onBad == nil || !g.onBad(reason)) {
		return &Failure{Cause: BadRecord, Message: reason}
	}
	g.done = g.done || r.Done
	return nil
}

func parseReport(message []byte) (*abi.Report, error) {
	if len(message) > abi.MaxMessage {
		return nil, fmt.Errorf("%w: a report is over the fixed limit of %d MiB", sandbox.ErrABI, abi.MaxMessage>>20)
	}
	var r abi.Report
	err := abi.Check(message)
	if err == nil {
		err = msgpack.Unmarshal(message, &r)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: its report is malformed: %w", sandbox.ErrABI, err)
	}
	return &r, nil
}

// record adds what a report tells to the result and the log.
func (g *instance) record(r *abi.Report) error {
	p := g.pass
	for _, c := range r.Counters {
		if err := p.result.Counters.AddUser(counter.ID{Group: c.Group, Name: c.Name}, c.Add); err != nil {
			return g.notAtItem(&Failure{Cause: OverLimit, Message: err.Error()})
		}
	}
	if r.Folded > 0 && g.task.Combine {
		p.count(counter.MapOutputRecords, r.Folded)
		p.count(counter.CombineInputRecords, r.Folded)
	}
	if r.Manifest != nil && g.task.Role == abi.RoleDescribe {
		p.result.Manifest = r.Manifest
	}
	if r.Status != "" {
		p.result.Status = table.Shorten(r.Status, maxText)
		p.runner.Status.SetText(r.Status)
	}
	p.result.UsedIndex = p.result.UsedIndex || r.UsedIndex
	_, err := p.log.Write([]byte(r.Log))
	return err
}
