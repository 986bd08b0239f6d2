package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"wasmr/cluster/peer"
	"wasmr/cluster/wire"
	"wasmr/host/job"
)

const (
	searchFor   = 30 * time.Second       // for a node that will coordinate
	searchEvery = 250 * time.Millisecond // between rounds of asking them all
	farewell    = 700 * time.Millisecond // for last words, so that Ctrl-C is still quick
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
	if err != nil && f.term.Epoch == 0 {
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

// findCoordinator submits the job. A node that knows of a later term than the one lost names that.
func (f *follower) findCoordinator(ctx context.Context) error {
	submission := f.submission
	submission.Lost = f.term
	for deadline := time.Now().Add(searchFor); ; {
		var err error
		for _, addr := range f.candidates(ctx) {
			var term wire.Term
			if term, err = wire.Submit.Call(ctx, f.rpc, addr, submission); err == nil {
				f.term.Epoch, f.term.Coordinator = max(term.Epoch, 1), term.Coordinator
				if submission.Shared() {
					f.session.HandOver()
				}
				return nil
			}
			if _, refused := errors.AsType[*peer.Refusal](err); !refused {
				submission.Lost.Epoch = max(submission.Lost.Epoch, 1) // it may have begun all the same
			}
		}
		if f.term.Epoch == 0 || time.Now().After(deadline) {
			return cmp.Or(context.Cause(ctx), fmt.Errorf("no node of the cluster will take the job: %w", cmp.Or(err, errors.New("none answers"))))
		}
		if !wire.Sleep(ctx, searchEvery) {
			return context.Cause(ctx)
		}
	}
}

// candidates returns the nodes to submit to. After a loss that is the first to answer, so that dead
// nodes cost no time, and then the others.
func (f *follower) candidates(ctx context.Context) []string {
	if f.term.Epoch == 0 {
		return f.peers
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan string, len(f.peers))
	for _, addr := range f.peers {
		go func() {
			if _, err := wire.Nodes.Call(ctx, f.rpc, addr, wire.None{}); err != nil {
				answers <- ""
				return
			}
			answers <- addr
		}()
	}
	var alive []string
	var enough <-chan time.Time
	for range f.peers {
		select {
		case addr := <-answers:
			if addr != "" {
				alive, enough = append(alive, addr), time.After(searchEvery)
			}
		case <-enough:
			return alive
		}
	}
	return alive
}

// pastReport finds the report of a job that ended while the client was out of touch.
func (f *follower) pastReport(ctx context.Context) (*job.Report, error) {
	for _, addr := range f.candidates(ctx) {
		if report, err := wire.Report.Call(ctx, f.rpc, addr, wire.Query{Job: f.status.ID}); err == nil && report != nil && report.State.Ended() {
			return report, nil
		}
	}
	return nil, errors.New("the job has ended, but no node that answers has its report")
}

// followTerm returns neither a report nor an error if the coordinator is lost.
func (f *follower) followTerm(ctx context.Context) (*job.Report, error) {
	following := wire.Following{Job: f.status.ID, Term: f.term}
	running := map[int]context.CancelFunc{}
	var errands sync.WaitGroup
	defer errands.Wait()
	termCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	for misses := 0; misses < wire.Misses; {
		update, err := wire.Follow.Call(ctx, f.rpc, f.term.Coordinator, following)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil:
			misses++
			continue
		case update.Gone || update.Report != nil:
			return update.Report, nil
		case update.Detachable && !update.Status.State.Ended():
			return &job.Report{Status: update.Status}, nil
		}
		misses = 0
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
	return nil, nil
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

// maxPeers bounds the nodes that a client turns to if its coordinator is lost.
const maxPeers = 64

func (f *follower) learn(nodes ...string) {
	for _, name := range nodes {
		if len(f.peers) < maxPeers && !slices.Contains(f.peers, name) {
			f.peers = append(f.peers, name)
		}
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
	return report, cause
}
