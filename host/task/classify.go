package task

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"wasmr/abi"
	"wasmr/host/format/table"
	"wasmr/host/input"
	"wasmr/host/program"
	"wasmr/host/sandbox"
	"wasmr/host/shuffle"
	"wasmr/host/shuffle/emitted"
	"wasmr/host/task/diagnose"
)

// FailureOf says what kind of failure an error is.
func FailureOf(err error) *Failure {
	f, ok := errors.AsType[*Failure](err)
	if !ok {
		f = classify(err)
	}
	if errors.Is(err, sandbox.ErrMemory) {
		f.Cause = OutOfMemory
	}
	// The stack at a call that reports a bad record or takes a batch is the SDK's, and of no use.
	stackHelps := f.Cause == Panic || f.Cause == OverLimit || f.Cause == OutOfMemory || f.Cause == Timeout
	if trap, ok := errors.AsType[*sandbox.Trap](err); ok && f.Stack == "" && stackHelps {
		f.Stack = trap.Stack
	}
	return f
}

// TimedOut is the failure of a guest that made no progress.
func TimedOut(limit time.Duration) *Failure {
	return &Failure{Cause: Timeout, Message: fmt.Sprintf("the plugin timed out: it made no progress for %v, the limit that --task-timeout sets", limit)}
}

func classify(err error) *Failure {
	f := &Failure{Cause: Crash, Message: err.Error()}
	if lost, ok := errors.AsType[*shuffle.LostError](err); ok {
		f.Cause, f.Segment = LostSegment, &lost.Segment
		return f
	}
	if data, ok := errors.AsType[*shuffle.DataError](err); ok {
		return dataFailure(data)
	}
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		f.Cause = DiskFull
	case is[*input.FileError](err):
		f.Cause = BadInput
	case is[*table.RecordError](err):
		f.Cause = BadRecord
	case errors.Is(err, diagnose.ErrLogFlood), errors.Is(err, sandbox.ErrStack):
		f.Cause = OverLimit
	case errors.Is(err, sandbox.ErrABI), errors.Is(err, sandbox.ErrInvalid), is[sandbox.ExitError](err), is[sandbox.Fault](err), is[*program.Fault](err):
		f.Cause = Panic
	}
	return f
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func dataFailure(e *shuffle.DataError) *Failure {
	f := &Failure{Cause: BadRecord, Message: e.Error()}
	switch {
	case errors.Is(e.Err, abi.ErrMalformed):
		f.Cause, f.Message = Panic, fmt.Sprintf("%v: it emitted %v", sandbox.ErrABI, e.Err)
	case errors.Is(e.Err, emitted.ErrTooLarge):
		f.Cause = OverLimit
	}
	if e.Key != nil {
		f.Message = fmt.Sprintf("for the key %q, %s", diagnose.Text(e.Key), f.Message)
	}
	return f
}

// blameScratch names the flag that moves the scratch directory, if that is the disk that is full.
func blameScratch(f *Failure, spec *Spec) *Failure {
	if f.Cause == DiskFull && strings.Contains(f.Message, filepath.Dir(spec.ScratchDir)+string(filepath.Separator)) {
		f.Message += "; free some space there, or name another directory with --scratch"
	}
	return f
}
