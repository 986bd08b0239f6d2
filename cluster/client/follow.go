package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"wasmr/cluster/wire"
	"wasmr/host/job"
)

const (
	searchFor   = 30 * time.Second       // for a node that will coordinate
	searchEvery = 250 * time.Millisecond // between rounds of asking them all
	farewell    = 700 * time.Millisecond // for last words, so that Ctrl-C is still quick

	maxUnheard = 5 // coordinators in a row that never answer, before the client stops making more
)

// follower sees a job through all its coordinators.
type follower struct {
	*Client
	session *job.Session
	blobs   blobs
	watch   func(job.Status)
	watched time.Time
	peers   []string
	term    wire.Term
	unheard int // terms since a coordinator last answered
	status  job.Status
	abort   context.CancelCauseFunc // ends the job for a fault on this machine

	mu         sync.Mutex
	submission wire.Submission
	commit     *commit
}

func (f *follower) follow(ctx context.Context) (*job.Report, error) {
	ctx, f.abort = context.WithCancelCause(ctx)
	defer f.abort(nil)
	var report *job.Report
	var err error
	for report == nil && err == nil && f.commit == nil {
		if err = f.findCoordinator(ctx); err == nil && f.term.Coordinator == "" {
			report, err = f.pastReport(ctx)
		} else if err == nil {
			report, err = f.followTerm(ctx)
		}
	}
	if f.commit != nil {
		return f.concludeCommit(ctx, report)
	}
	if err != nil && f.term.Epoch == 0 && ctx.Err() == nil { // a submission that was interrupted may have arrived
		return nil, err
	}
	if err != nil {
		return f.stop(ctx, err)
	}
	return report, errorOf(report)
}

func errorOf(report *job.Report) error {
	switch {
	case report.Failure != nil:
		return report.Failure
	case report.State == job.Failed || report.State == job.Cancelled:
		return errors.New(report.Error)
	}
	return nil
}

// followTerm returns neither a report nor an error if the coordinator is lost.
func (f *follower) followTerm(ctx context.Context) (*job.Report, error) {
	following := wire.Following{Job: f.status.ID, Term: f.term}
	running := map[int]context.CancelFunc{}
	var errands sync.WaitGroup
	defer errands.Wait()
	termCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	for {
		update, err := f.nextUpdate(ctx, following)
		switch {
		case err != nil:
			return nil, err
		case update.Gone || update.Report != nil:
			return update.Report, nil
		case update.Detachable && !update.Status.State.Ended():
			return &job.Report{Status: update.Status}, nil
		}
		f.note(update)
		for number, cancel := range running {
			if !slices.Contains(update.Open, number) {
				cancel()
				delete(running, number)
			}
		}
		for _, errand := range update.Errands {
			following.After = max(following.After, errand.Number)
			if errand.Commit != nil {
				f.beginCommit(ctx, errand)
			}
			errandCtx, cancel := context.WithCancel(termCtx)
			running[errand.Number] = cancel
			errands.Go(func() { f.runErrand(errandCtx, f.term, errand) })
		}
	}
}

// nextUpdate takes a coordinator that does not answer for gone.
func (f *follower) nextUpdate(ctx context.Context, following wire.Following) (update wire.Update, err error) {
	for range wire.Misses {
		update, err = wire.Follow.Call(ctx, f.rpc, f.term.Coordinator, following)
		if ctx.Err() != nil {
			return update, context.Cause(ctx)
		} else if err == nil {
			f.unheard = 0
			return update, nil
		}
	}
	if f.unheard++; f.unheard > maxUnheard {
		return update, fmt.Errorf("the job's coordinator does not answer under its own name (its --advertise): %w", err)
	}
	return wire.Update{Gone: true}, nil
}

func (f *follower) note(update wire.Update) {
	f.learn(update.Nodes...)
	if update.Status.State.Ended() {
		return
	}
	if f.status = update.Status; f.watch != nil && time.Since(f.watched) >= job.WatchEvery/2 {
		f.watched = time.Now()
		f.watch(f.status)
	}
}

// stop ends the job from this side, and returns the best report to be had at once.
func (f *follower) stop(ctx context.Context, cause error) (*job.Report, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	query := wire.Query{Job: f.status.ID}
	if job.StateOf(cause) == job.Failed {
		query.Error = cause.Error()
	}
	report, err := wire.Cancel.Call(ctx, f.rpc, cmp.Or(f.term.Coordinator, f.addr), query)
	if err == nil && report != nil && report.State == job.Succeeded {
		return report, nil // a shared output was already being committed
	}
	if report == nil {
		report = &job.Report{Status: f.status}
	}
	report.Failure = nil
	report.Conclude(cause)
	if err != nil { // the coordinator may be dead, and a successor would go on with the job
		f.announce(ctx, nil)
	}
	return report, cause
}

// announce tells the nodes that the job has ended for good, and gives them its report, if not nil.
func (f *follower) announce(ctx context.Context, report *job.Report) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	var calls sync.WaitGroup
	for _, addr := range f.peers {
		calls.Go(func() {
			_, _ = wire.End.Call(ctx, f.rpc, addr, wire.Ending{Job: f.status.ID, Term: f.term, Final: true, Report: report})
		})
	}
	calls.Wait()
}
