package coordinator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/term"
	"wasmr/cluster/internal/wire"
	"wasmr/host/report"
)

// Jobs returns the cluster's recent jobs, newest first. A user gets only their own.
func (s *Service) Jobs(ctx context.Context, query wire.Query) ([]report.Status, error) {
	all, err := s.History.Jobs(ctx)
	for _, c := range s.activeCoordinators() {
		all = append(all, c.status())
	}
	for _, theirs := range askPeers(ctx, s, wire.Jobs, query) {
		all = append(all, theirs...)
	}
	caller := peer.Caller(ctx)
	all = slices.DeleteFunc(all, func(status report.Status) bool { return !wire.Owns(caller, status.ID) })
	slices.SortFunc(all, func(a, b report.Status) int {
		return cmp.Or(b.Started.Compare(a.Started), cmp.Compare(b.ID, a.ID), compareAccounts(b, a))
	})
	return slices.CompactFunc(all, func(a, b report.Status) bool { return a.ID == b.ID }), err
}

// Report returns all that the cluster knows of a job, or nil if that is nothing.
func (s *Service) Report(ctx context.Context, query wire.Query) (*report.Report, error) {
	reports := askPeers(ctx, s, wire.Report, query)
	if c := s.coordinator(query.Job); c != nil && c.active() {
		reports = append(reports, c.report())
	}
	if past, err := s.History.Report(ctx, query.Job); err == nil {
		reports = append(reports, past)
	}
	return best(reports), nil
}

// askPeers returns the answers of the other nodes that give one in time.
func askPeers[Answer any](ctx context.Context, s *Service, endpoint peer.Endpoint[wire.Query, Answer], query wire.Query) (answers []Answer) {
	if query.Local {
		return nil
	}
	query.Local = true
	endpoint.Timeout = term.CallTimeout
	var mu sync.Mutex
	var calls sync.WaitGroup
	for _, name := range s.liveNames() {
		if name == s.Name {
			continue
		}
		calls.Go(func() {
			answer, err := endpoint.Call(ctx, s.RPC, name, query)
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				answers = append(answers, answer)
			}
		})
	}
	calls.Wait()
	return answers
}

// compareAccounts orders two accounts of one job, which differ if it has had several coordinators. The
// greater one is to be believed: a success is final, and a failure may be that of a term that was cut off.
func compareAccounts(a, b report.Status) int {
	rank := []report.State{report.Cancelled, report.Failed, report.Running, report.Succeeded}
	return cmp.Or(slices.Index(rank, a.State)-slices.Index(rank, b.State), a.TotalAttempts-b.TotalAttempts)
}

func best(reports []*report.Report) (best *report.Report) {
	for _, r := range reports {
		if r != nil && (best == nil || compareAccounts(r.Status, best.Status) > 0) {
			best = r
		}
	}
	return best
}

// stopped is the error of a job that its user has stopped.
type stopped struct{ message string }

func (s stopped) Error() string { return cmp.Or(s.message, "cancelled") }

// Is makes it a cancellation, unless the client had an error to report.
func (s stopped) Is(target error) bool { return s.message == "" && errors.Is(target, context.Canceled) }

func (s *Service) cancel(ctx context.Context, query wire.Query) (*report.Report, error) {
	c := s.coordinator(query.Job)
	if c == nil || !c.active() {
		// Stopping can take longer than askPeers waits, so only the coordinator is asked to.
		rep := best(askPeers(ctx, s, wire.Report, query))
		if rep == nil || rep.State.Ended() {
			return nil, nil
		}
		query.Local = true
		return wire.Cancel.Call(ctx, s.RPC, rep.Coordinator, query)
	}
	c.stop(stopped{query.Error})
	select {
	case <-c.done:
		return c.final, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
