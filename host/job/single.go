package job

import (
	"context"

	"wasmr/host/task"
)

// OpenSteps is Open for a caller that runs single tasks itself, while another system plans the job.
// It neither lists the input nor claims the output.
func OpenSteps(ctx context.Context, spec Spec) (*Session, error) {
	return open(ctx, spec, Options{}, func(s *Session, ctx context.Context) error {
		if err := s.bindPlugin(ctx); err != nil {
			return err
		}
		if err := s.sweep(false); err != nil {
			return err
		}
		s.Plan.Inputs = make([]Input, len(s.inputs))
		return s.Load(ctx)
	})
}

// StepDir is scratch space that lasts until Close.
func (s *Session) StepDir() string { return s.scratch.Path }

// RunStep runs one attempt. Its error is a *task.Failure, or that of ctx.
func (s *Session) RunStep(ctx context.Context, spec *task.Spec, progress func(task.Progress)) (*task.Result, error) {
	return s.pool.Run(ctx, spec, progress)
}

// InputPaths sorts arguments, each [NAME=]PATH, by the plan's inputs.
func (p *Plan) InputPaths(args []string) ([][]string, error) {
	return bindInputs(p.Manifest, args, false)
}
