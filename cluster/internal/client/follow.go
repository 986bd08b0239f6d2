package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/term"
	"wasmr/cluster/internal/wire"
	"wasmr/host/commit"
	"wasmr/host/job"
	"wasmr/host/report"
)

const (
	lastCallsFor = 700 * time.Millisecond // when the job is stopped, so that Ctrl-C is still quick
	maxUnheard   = 5                      // coordinators in a row that never answer, before the client stops making more
)

// Job is a job that is ready to be submitted.
type Job struct {
	Submission wire.Submission
	Output     Output
	Nodes      []string            // to submit it to, in this order
	Watch      func(report.Status) // may be nil

	blobs   blobs
	durable bool // the output's files will be synced
}

// Output is the client's claim on a job's output.
type Output interface {
	AttemptDir(attempt string) string
	Accept(context.Context, commit.Attempt) error
	Commit(context.Context, []commit.Attempt) error
	// HandOver says that the claim on a shared output is now the cluster's to commit or give up.
	HandOver()
}

// follower sees a job through all its coordinators.
//
// It has the plan, so it can make any node the coordinator, and does whenever it loses one. It follows
// one term at a time, and all that it does for a term has ended before it looks for the next. So each
// submission lists every attempt whose files it has. It commits at most once, and that decides the job.
type follower struct {
	*Client
	Job
	id      string
	watched time.Time
	peers   []string
	term    term.Term
	unheard int // terms since a coordinator last answered
	status  report.Status
	abort   context.CancelCauseFunc // ends the job for a fault on this machine
	commit  *finalCommit

	mu sync.Mutex // guards Submission.Done while a term's requests run
}

// Follow submits a job, and does its client's part until it has ended or is detached.
func (c *Client) Follow(ctx context.Context, job Job) (*report.Report, error) {
	f := &follower{Client: c, Job: job, id: job.Submission.Plan.ID, status: job.Submission.Status()}
	f.learn(job.Nodes)
	ctx, f.abort = context.WithCancelCause(ctx)
	defer f.abort(nil)
	rep, err := f.followTerms(ctx)
	switch {
	case f.commit != nil:
		return f.concludeCommit(ctx, rep)
	case err == nil:
		return rep, errorOf(rep)
	case f.term.Epoch == 0 && ctx.Err() == nil: // but a submission that was interrupted may have arrived
		return nil, refused(err)
	}
	return f.stop(ctx, err)
}

// followTerms returns once there is a report, an error or a commit.
func (f *follower) followTerms(ctx context.Context) (*report.Report, error) {
	for {
		ended, err := f.findCoordinator(ctx)
		if err != nil {
			return nil, err
		}
		if ended {
			return f.pastReport(ctx)
		}
		rep, err := f.followTerm(ctx)
		if rep != nil || err != nil || f.commit != nil {
			return rep, err
		}
	}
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
	poll := wire.FollowRequest{Job: f.id, Term: f.term}
	running := map[int]context.CancelFunc{}
	var requests sync.WaitGroup
	defer requests.Wait()
	termCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	for {
		update, err := f.nextUpdate(ctx, poll)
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
		for _, request := range update.Requests {
			poll.After = max(poll.After, request.Number)
			if request.Commit != nil {
				f.beginCommit(ctx, request)
			}
			requestCtx, cancel := context.WithCancel(termCtx)
			running[request.Number] = cancel
			requests.Go(func() { f.serve(requestCtx, request) })
		}
	}
}

// nextUpdate takes a coordinator that does not answer for gone.
func (f *follower) nextUpdate(ctx context.Context, poll wire.FollowRequest) (update wire.Update, err error) {
	for range term.MaxMisses {
		update, err = wire.Follow.Call(ctx, f.rpc, f.term.Coordinator, poll)
		switch {
		case ctx.Err() != nil:
			return update, context.Cause(ctx)
		case err == nil:
			f.unheard = 0
			return update, nil
		case peer.IsRefusal(err) && f.user.Expired():
			return update, err
		}
	}
	f.unheard++
	if f.unheard > maxUnheard {
		return update, fmt.Errorf("the job's coordinator does not answer under its own name (its --advertise): %w", err)
	}
	return wire.Update{Gone: true}, nil
}

func (f *follower) note(update wire.Update) {
	f.learn(update.Nodes)
	if update.Status.State.Ended() {
		return
	}
	f.status = update.Status
	if f.Watch != nil && time.Since(f.watched) >= job.WatchEvery/2 {
		f.watched = time.Now()
		f.Watch(f.status)
	}
}

// stop ends the job from this side, and returns the best report to be had at once.
func (f *follower) stop(ctx context.Context, cause error) (*report.Report, error) {
	callCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastCallsFor)
	defer cancel()
	query := wire.Query{Job: f.id}
	if report.StateOf(cause) == report.Failed {
		query.Error = cause.Error()
	}
	rep, err := wire.Cancel.Call(callCtx, f.rpc, cmp.Or(f.term.Coordinator, f.peers[0]), query)
	if err == nil && rep != nil && rep.State == report.Succeeded {
		return rep, nil // a shared output was already being committed
	}
	unconfirmed := err != nil || rep == nil
	if rep == nil {
		rep = &report.Report{Status: f.status}
	}
	rep.Failure = nil
	rep.Conclude(cause)
	if unconfirmed { // the coordinator may be dead, and a standby would go on with the job
		f.announce(ctx, nil)
	}
	return rep, cause
}

// announce tells the nodes that the job has ended for good, and gives them its report, if not nil.
func (f *follower) announce(ctx context.Context, rep *report.Report) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastCallsFor)
	defer cancel()
	end := wire.EndRequest{Job: f.id, Term: f.term, Final: true, Report: rep}
	var calls sync.WaitGroup
	for _, addr := range f.peers {
		calls.Go(func() { _, _ = wire.End.Call(ctx, f.rpc, addr, end) })
	}
	calls.Wait()
}
