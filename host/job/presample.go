package job

import (
	"context"
	"path/filepath"

	"wasmr/host/commit"
	"wasmr/host/task"
	"wasmr/internal/storage"
)

// Presample ends the session's own use of the plugin. If the job starts by sampling this machine's
// files, it first does so here and returns the result: a sample reads a little of many splits,
// all of which would otherwise have to travel to one node. The plan must have all its splits.
func (s *Session) Presample(ctx context.Context) []Finished {
	defer s.closePool()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	sampler := &presampler{Session: s, stop: stop}
	driver := NewDriver(s.Plan, DriverConfig{
		Executor: sampler, Tag: "-client", Commit: func(context.Context, []commit.Attempt) error { return nil },
	})
	driver.Join(LocalNode, 1)
	_ = driver.Run(ctx) // whatever fails here will fail on the cluster too, and be reported there
	return sampler.finished
}

// presampler is an Executor that stops the job after its first attempt.
type presampler struct {
	*Session
	stop     context.CancelFunc
	finished []Finished
}

func (p *presampler) Run(ctx context.Context, work *Work, progress func(task.Progress)) (*task.Result, error) {
	defer p.stop()
	spec := *work.Spec
	if spec.Kind != task.Sample {
		return nil, context.Canceled
	}
	for _, split := range spec.Splits {
		for _, piece := range split.Pieces {
			if storage.IsRemote(piece.File.Path) {
				return nil, context.Canceled
			}
		}
	}
	spec.ScratchDir = filepath.Join(p.scratch.Path, work.Attempt)
	spec.OutputDir = spec.ScratchDir
	result, err := p.pool.Run(ctx, &spec, progress)
	if err == nil {
		p.finished = append(p.finished, Finished{Task: work.Task, Attempt: work.Attempt, Basis: work.Basis, Result: result})
	}
	return result, err
}

func (*presampler) Discard(string, string) {}
