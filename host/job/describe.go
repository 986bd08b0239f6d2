package job

import (
	"context"
	"errors"
	"fmt"

	"wasmr/abi"
	"wasmr/host/task"
	"wasmr/internal/usage"
)

// Describe returns the manifest of spec.Module, given those of spec.Params that are set.
func Describe(ctx context.Context, spec Spec) (*abi.Manifest, error) {
	s, err := open(ctx, spec, Options{}, (*Session).describe)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return s.Plan.Manifest, nil
}

// refusal makes a *usage.Error of whatever stopped a job from starting, unless it was cancelled.
func refusal(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return &usage.Error{Err: err}
}

// describe sets the plan's manifest and parameters.
func (s *Session) describe(ctx context.Context) (err error) {
	plan := s.Plan
	if plan.Manifest = s.spec.Manifest; plan.Manifest == nil {
		if plan.Manifest, err = s.askPlugin(ctx); err != nil {
			return err
		}
	}
	if plan.Params, err = parseParams(plan.Manifest.Params, s.spec.Params); err != nil {
		return err
	}
	if len(plan.Params) > 0 && s.spec.Manifest == nil {
		plan.Manifest, err = s.askPlugin(ctx)
	}
	return err
}

func (s *Session) askPlugin(ctx context.Context) (*abi.Manifest, error) {
	plan := s.Plan
	spec := &task.Spec{Kind: task.Describe, Program: plan.Program, Params: plan.Params, Started: plan.Started, Timeout: max(plan.TaskTimeout, 0)}
	for attempt := 1; ; attempt++ {
		result, err := s.pool.Run(ctx, spec, func(task.Progress) {})
		if err == nil {
			return result.Manifest, nil
		}
		if failure, ok := errors.AsType[*task.Failure](err); !ok || failure.Cause != task.Crash || attempt >= plan.MaxAttempts {
			return nil, fmt.Errorf("cannot load %s: %w", s.spec.Module, err)
		}
	}
}
