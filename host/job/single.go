package job

import (
	"context"

	"wasmr/host/task"
)

// OpenSteps is Open for a caller that runs single tasks itself, while another system plans the job.
// It neither lists the input nor claims the output.
func OpenSteps(ctx context.Context, spec Spec) (*Session, error) {
	s, err := newSession(spec, Options{})
	if err != nil {
		return nil, err
	}
	err = s.describe(ctx)
	for _, step := range []func() error{
		func() error { return checkRequired(s.Plan.Manifest.Params, s.Plan.Params) },
		s.layStages,
		s.applyReadingFlags,
		func() (err error) {
			s.sides, err = bindFiles(ctx, s.Plan.Manifest.Files, spec.Files)
			return err
		},
		func() error { return s.sweep(false) },
		func() error {
			s.Plan.Inputs = make([]Input, len(s.inputs))
			return s.Load(ctx)
		},
	} {
		if err == nil {
			err = step()
		}
	}
	if err != nil {
		s.Close()
		return nil, refusal(ctx, err)
	}
	return s, nil
}

// StepDir is scratch space that lasts until Close.
func (s *Session) StepDir() string { return s.scratch.dir }

// RunStep runs one attempt. Its error is a *task.Failure, or that of ctx.
func (s *Session) RunStep(ctx context.Context, spec *task.Spec, progress func(task.Progress)) (*task.Result, error) {
	return s.pool.Run(ctx, spec, progress)
}

// InputPaths sorts arguments, each [NAME=]PATH, by the plan's inputs.
func (p *Plan) InputPaths(args []string) ([][]string, error) {
	return bindInputs(p.Manifest, args, false)
}

// ScratchDir makes a directory for a job's front end. If the process dies, a later job clears it.
func ScratchDir(parent string) (dir string, release func(), err error) {
	s, err := openScratch(parent)
	if err != nil {
		return "", nil, err
	}
	return s.dir, func() { s.release(s.dir, s.lock, nil) }, nil
}
