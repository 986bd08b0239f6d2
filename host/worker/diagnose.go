package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"wasmr/host/program"
	"wasmr/host/task"
	"wasmr/host/worker/spawn"
)

const (
	// traceSilence is how long a traced replay must show no progress to count as stuck.
	traceSilence = time.Second
	// diagnosisSilence bounds each step of a diagnosis, one of which compiles the module again.
	diagnosisSilence = 30 * time.Second
)

// diagnose explains why a worker was killed. A fresh worker finds the record that the guest was at,
// and for a timeout runs it again, traced, to see where it sticks.
func (p *Pool) diagnose(ctx context.Context, killed *process, spec *task.Spec, reason error) error {
	limits := watch{silence: diagnosisSilence, resident: residentLimit(p.setup.Budget.Total)}
	f := &task.Failure{Cause: task.OutOfMemory, Message: fmt.Sprintf(
		"the plugin took its worker past the memory limit of %d MiB; raise --memory, or lower --slots", limits.resident/mib)}
	if errors.Is(reason, errSilent) {
		f = task.TimedOut(spec.Timeout)
	}
	w, err := adopt(spawn.Start(p.scratchDir), p.setup)
	if err != nil {
		return f
	}
	defer w.release()
	cursor := killed.status.Current()
	locate := request{Op: opLocate, Spec: spec, Place: killed.place, Cursor: cursor.Value()}
	if cursor.Nested() && spec.Kind == task.Map {
		f.Message += " (in the combiner)"
		locate.Op = opLocateInCombiner
		if spec.Program.Traits.SortedCombiner || p.load(ctx, w, spec, nil) != nil {
			return cmp.Or(ctx.Err(), error(f))
		}
	}
	found, err := w.call(ctx, locate, limits)
	f.Case = found.Case
	if err == nil && f.Cause == task.Timeout && spec.Program.Kind == program.Plugin {
		traced, _ := w.call(ctx, request{Op: opTrace, Spec: traceSpec(*spec, killed.place, f.Case)}, limits)
		f.Stack = traced.Stack
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return f
}

// traceSpec replays a case, or with none just the set-up and finish hooks.
func traceSpec(spec task.Spec, place task.Place, c *task.Case) *task.Spec {
	if spec.Kind == task.Describe {
		return &spec
	}
	if spec.Kind != task.Replay {
		spec.Case = cmp.Or(c, new(task.CaseAt(&spec, place)))
	}
	spec.JoinSide = nil
	spec.Kind, spec.Final = task.Replay, false
	spec.ScratchDir = filepath.Join(spec.ScratchDir, "trace")
	spec.OutputDir = spec.ScratchDir
	return &spec
}
