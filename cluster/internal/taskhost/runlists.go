package taskhost

import (
	"context"
	"slices"

	"wasmr/cluster/internal/wire"
	"wasmr/host/shuffle"
)

// keptRunLists is how many lists of map output a node keeps for each job.
const keptRunLists = 4

// runList is what the maps of a round made, here or on its way from the coordinator.
type runList struct {
	request wire.RunsRequest
	ready   chan struct{}
	runs    []shuffle.Run
	err     error
}

// runsOf returns the list that a reduce names.
func (h *Host) runsOf(ctx context.Context, j *jobState, attempt wire.RunRequest) ([]shuffle.Run, error) {
	request := wire.RunsRequest{Job: j.id, Term: attempt.Term, Number: attempt.RunList}
	j.mu.Lock()
	at := slices.IndexFunc(j.runLists, func(l *runList) bool { return l.request == request })
	if at < 0 {
		fresh := &runList{request: request, ready: make(chan struct{})}
		j.runLists = append(slices.Delete(j.runLists, 0, max(len(j.runLists)+1-keptRunLists, 0)), fresh)
		at = len(j.runLists) - 1
		j.users.Go(func() { h.fetchRuns(j, fresh) })
	}
	list := j.runLists[at]
	j.mu.Unlock()
	select {
	case <-list.ready:
		return list.runs, list.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (h *Host) fetchRuns(j *jobState, list *runList) {
	defer close(list.ready)
	list.runs, list.err = wire.GetRuns.Call(j.ctx, h.config.RPC, list.request.Term.Coordinator, list.request)
	if list.err != nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.runLists = slices.DeleteFunc(j.runLists, func(other *runList) bool { return other == list })
	}
}
