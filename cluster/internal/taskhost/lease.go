package taskhost

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/term"
	"wasmr/cluster/internal/wire"
)

// This file connects the term.Table to the network. The table makes every decision.

// apply carries out the table's effects. submission is the one being served, if any; a takeover has
// none, and uses the one that the node was given as a standby. The caller holds the host's mutex.
func (h *Host) apply(submission *wire.Submission) {
	effects := h.table.Effects()
	if h.ctx.Err() != nil {
		return
	}
	for _, effect := range effects {
		switch j := h.jobs[effect.Job]; effect.Kind {
		case term.Obey:
			h.beginTerm(effect)
		case term.Coordinate:
			assignment := wire.Assignment{Term: effect.Term, Lost: effect.Lost, Submission: submission, Decided: j.current.decided}
			if submission == nil {
				assignment.Submission = j.current.submission
			}
			h.config.Coordinate(j.current.ctx, assignment)
		case term.Drop:
			if effect.Abandoned {
				j.current.resumable = true
				h.config.Log.Warn("dropping a job that has no coordinator", "job", j.id)
			}
			h.drop(j)
		}
	}
}

func (h *Host) beginTerm(effect term.Effect) {
	j := h.jobs[effect.Job]
	if j == nil {
		j = newJobState(h.ctx, effect.Job, filepath.Join(h.config.Dir, effect.Incarnation))
		h.jobs[effect.Job] = j
	} else {
		j.current.stop(term.ErrSuperseded)
	}
	j.current.ctx, j.current.stop = context.WithCancelCause(j.ctx)
}

// decide puts a question to the table, and carries out the effects. A host that has stopped answers none.
func (h *Host) decide(submission *wire.Submission, ask func() error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ctx.Err() != nil {
		return fmt.Errorf("node %s is stopping", h.name)
	}
	defer h.apply(submission)
	return ask()
}

func (h *Host) tell(event func()) {
	_ = h.decide(nil, func() error { // a host that has stopped needs no news
		event()
		return nil
	})
}

// Tick acts on the silence of coordinators.
func (h *Host) Tick() { h.tell(h.table.Tick) }

// Drain makes the node coordinate no further job, and has coordinators send it no more attempts.
func (h *Host) Drain() { h.tell(h.table.Drain) }

// Resign says that this node's coordinator of a term has stopped without ending the job.
func (h *Host) Resign(job string, t term.Term) { h.tell(func() { h.table.Resign(job, t) }) }

// End takes in the end of a term or a job.
func (h *Host) End(request wire.EndRequest) {
	outdated := true
	h.tell(func() { outdated = h.table.Outdated(request.Job, request.Term, request.Final) })
	// The report comes first, since whoever is told that the job has ended asks for it.
	if request.Report != nil && !outdated {
		h.config.Record(request.Report)
	}
	h.tell(func() {
		if j := h.jobs[request.Job]; j != nil && !outdated {
			j.current.resumable = request.Resumable
		}
		h.table.End(request.Job, request.Term, request.Final)
	})
}

func (h *Host) submit(ctx context.Context, submission wire.Submission) (grant term.Grant, _ error) {
	if err := submission.Admit(); err != nil {
		return grant, err
	}
	submission.User = peer.Caller(ctx)
	err := h.decide(&submission, func() (err error) {
		grant, err = h.table.Submit(submission.Plan.ID, submission.Lost)
		return err
	})
	if err != nil {
		return grant, fmt.Errorf("%s: %w", h.name, err)
	}
	return grant, nil
}

func (h *Host) register(_ context.Context, request wire.RegisterRequest) (answer wire.Registration, _ error) {
	err := h.decide(nil, func() error {
		answer.Grant = h.table.Register(request.Job, request.Term)
		if j := h.jobs[request.Job]; j != nil {
			answer.Log = j.current.log
		}
		return nil
	})
	if err != nil || answer.Grant.Term != request.Term {
		return wire.Registration{Grant: answer.Grant}, err
	}
	j, err := h.use(request.Job)
	if err != nil {
		return answer, err
	}
	defer j.release()
	// A node whose disk has failed gives no lease.
	if err := os.MkdirAll(j.dir, 0o700); err != nil {
		return answer, err
	}
	h.openResults(j, request.Reuse)
	if store := j.results.Load(); store != nil && (request.Reuse.Keep || request.Reuse.Resume) {
		answer.Stored = store.Keys()
	}
	answer.Self = h.config.Self()
	answer.SlotMemory = h.config.Workers.SlotMemory()
	for _, hash := range request.Blobs {
		if h.hasBlob(j, hash) {
			answer.Blobs = append(answer.Blobs, hash)
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	answer.Held = slices.Collect(maps.Values(j.held))
	return answer, nil
}

func (h *Host) renew(_ context.Context, request wire.RenewRequest) (grant term.Grant, _ error) {
	err := h.decide(nil, func() error {
		grant = h.table.Renew(request.Job, request.Term)
		if !h.table.Obeys(request.Job, request.Term) {
			return nil
		}
		j := h.jobs[request.Job]
		j.abandonTransfers(request.Lost)
		if request.Log != nil {
			j.current.log.Extend(*request.Log)
		}
		return nil
	})
	return grant, err
}

func (h *Host) standBy(_ context.Context, state wire.StandbyState) (wire.None, error) {
	return wire.None{}, h.decide(nil, func() error {
		if !h.table.Obeys(state.Job, state.Term) {
			return fmt.Errorf("node %s is not in that term of job %s", h.name, state.Job)
		}
		current := &h.jobs[state.Job].current
		if state.Submission != nil {
			current.submission = state.Submission
			h.table.Appoint(state.Job, state.Term, state.Rank)
		}
		if state.Decided != nil {
			current.decided = state.Decided
		}
		return nil
	})
}
