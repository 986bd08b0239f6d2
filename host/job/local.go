package job

import (
	"context"
	"errors"

	"wasmr/abi"
)

// Runner is the shape of Run, and of a cluster client's.
type Runner func(ctx context.Context, spec Spec, watch func(Status)) (*Report, error)

// Run runs a job on this machine. It calls watch, if not nil, when work starts and some times a
// second after that, never concurrently and never after it returns.
//
// The error is nil only if the job succeeded. It is a *UsageError, with no report, if the job was
// refused; a *Failure if a task failed it; and the context's if it was cancelled.
func Run(ctx context.Context, spec Spec, watch func(Status)) (*Report, error) {
	return nil, errors.ErrUnsupported
}

// Describe returns the manifest of spec.Module, given those of spec.Params that are set.
func Describe(ctx context.Context, spec Spec) (*abi.Manifest, error) {
	return nil, errors.ErrUnsupported
}
