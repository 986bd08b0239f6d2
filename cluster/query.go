package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
	"wasmr/host/report"
	"wasmr/host/report/history"
)

// Jobs returns the cluster's recent jobs, newest first.
func (n *Node) Jobs(ctx context.Context) ([]report.Status, error) { return n.jobs(ctx, wire.Query{}) }

// Report returns all that the cluster knows of a job, or nil if that is nothing.
func (n *Node) Report(ctx context.Context, id string) (*report.Report, error) {
	return n.report(ctx, wire.Query{Job: id})
}

// askPeers returns the answers of the other nodes that give one in time.
func askPeers[Answer any](ctx context.Context, n *Node, e peer.Endpoint[wire.Query, Answer], query wire.Query) (answers []Answer) {
	if query.Local {
		return nil
	}
	query.Local, e.Timeout = true, wire.Patience
	var mu sync.Mutex
	var calls sync.WaitGroup
	for _, m := range n.members.Live() {
		if m.Name == n.name {
			continue
		}
		calls.Go(func() {
			if answer, err := e.Call(ctx, n.rpc, m.Name, query); err == nil {
				mu.Lock()
				defer mu.Unlock()
				answers = append(answers, answer)
			}
		})
	}
	calls.Wait()
	return answers
}

// authority orders accounts of one job, which differ if it has had several coordinators.
func authority(s report.Status) int {
	return slices.Index([]report.State{report.Cancelled, report.Failed, report.Running, report.Succeeded}, s.State)
}

func (n *Node) coordinator(id string) *coordinator {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.coordinators[id]
}

func (n *Node) activeCoordinators() (active []*coordinator) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, c := range n.coordinators {
		if c.active() {
			active = append(active, c)
		}
	}
	return active
}

func (n *Node) jobs(ctx context.Context, query wire.Query) ([]report.Status, error) {
	var all []report.Status
	for _, c := range n.activeCoordinators() {
		all = append(all, c.status())
	}
	past, err := n.history.Jobs(ctx)
	all = slices.Concat(all, past, slices.Concat(askPeers(ctx, n, wire.Jobs, query)...))
	slices.SortFunc(all, func(a, b report.Status) int {
		return cmp.Or(b.Started.Compare(a.Started), cmp.Compare(b.ID, a.ID), authority(b)-authority(a))
	})
	return slices.CompactFunc(all, func(a, b report.Status) bool { return a.ID == b.ID }), err
}

func (n *Node) report(ctx context.Context, query wire.Query) (*report.Report, error) {
	var reports []*report.Report
	if c := n.coordinator(query.Job); c != nil && c.active() {
		reports = append(reports, c.report())
	}
	if past, err := n.history.Report(ctx, query.Job); err == nil {
		reports = append(reports, past)
	}
	return best(append(reports, askPeers(ctx, n, wire.Report, query)...)), nil
}

func best(reports []*report.Report) (best *report.Report) {
	for _, r := range reports {
		if r != nil && (best == nil || authority(r.Status) > authority(best.Status)) {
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

func (n *Node) cancel(ctx context.Context, query wire.Query) (*report.Report, error) {
	c := n.coordinator(query.Job)
	if c == nil || !c.active() {
		// Stopping can take longer than askPeers waits, so only the coordinator is asked to.
		rep := best(askPeers(ctx, n, wire.Report, query))
		if rep == nil || rep.State.Ended() {
			return nil, nil
		}
		query.Local = true
		return wire.Cancel.Call(ctx, n.rpc, rep.Coordinator, query)
	}
	c.stop(stopped{query.Error})
	select {
	case <-c.done:
		return c.final, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// record keeps the report of a job that has ended.
func (n *Node) record(rep *report.Report) {
	kept := *rep
	if rep.Failure != nil {
		failure := *rep.Failure
		failure.Replay, kept.Failure = nil, &failure // only the client has the files that it names
	}
	if err := n.history.NewEntry(rep.ID).Finish(&kept, history.Settings{}); err != nil {
		n.log.Warn("cannot keep a job's report", "job", rep.ID, "error", err)
	}
}
