package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"wasmr/cluster/internal/wire"
	"wasmr/host/job"
	"wasmr/host/local"
	"wasmr/host/report"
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
	session *local.Session
	blobs   blobs
	watch   func(report.Status)
	watched time.Time
	peers   []string
	term    wire.Term
	unheard int // terms since a coordinator last answered
	status  report.Status
	abort   context.CancelCauseFunc // ends the job for a fault on this machine

	mu         sync.Mutex
	submission wire.Submission
	commit     *finalCommit
}

func (f *follower) follow(ctx context.Context) (*report.Report, error) {
	ctx, f.abort = context.WithCancelCause(ctx)
	defer f.abort(nil)
	var rep *report.Report
	var err error
	for rep == nil && err == nil && f.commit == nil {
		if err = f.findCoordinator(ctx); err == nil && f.term.Coordinator == "" {
			rep, err = f.pastReport(ctx)
		} else if err == nil {
			rep, err = f.followTerm(ctx)
		}
	}
	if f.commit != nil {
		return f.concludeCommit(ctx, rep)
	}
	if err != nil && f.term.Epoch == 0 && ctx.Err() == nil { // a submission that was interrupted may have arrived
		return nil, err
	}
	if err != nil {
		return f.stop(ctx, err)
	}
	return rep, errorOf(rep)
}

func errorOf(rep *report.Report) error {
	switch {
	case rep.Failure != nil:
		return rep.Failure
	case rep.State == report.Failed || rep.State == report.Cancelled:
		return errors.New(rep.Error)
	}
	return nil
}

// followTerm returns neither a report nor an error if the coordinator is lost.
func (f *follower) followTerm(ctx context.Context) (*report.Report, error) {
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
			return &report.Report{Status: update.Status}, nil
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
func (f *follower) stop(ctx context.Context, cause error) (*report.Report, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	query := wire.Query{Job: f.status.ID}
	if report.StateOf(cause) == report.Failed {
		query.Error = cause.Error()
	}
	rep, err := wire.Cancel.Call(ctx, f.rpc, cmp.Or(f.term.Coordinator, f.addr), query)
	if err == nil && rep != nil && rep.State == report.Succeeded {
		return rep, nil // a shared output was already being committed
	}
	if rep == nil {
		rep = &report.Report{Status: f.status}
	}
	rep.Failure = nil
	rep.Conclude(cause)
	if err != nil { // the coordinator may be dead, and a successor would go on with the job
		f.announce(ctx, nil)
	}
	return rep, cause
}

// announce tells the nodes that the job has ended for good, and gives them its report, if not nil.
func (f *follower) announce(ctx context.Context, rep *report.Report) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	var calls sync.WaitGroup
	for _, addr := range f.peers {
		calls.Go(func() {
			_, _ = wire.End.Call(ctx, f.rpc, addr, wire.Ending{Job: f.status.ID, Term: f.term, Final: true, Report: rep})
		})
	}
	calls.Wait()
}
