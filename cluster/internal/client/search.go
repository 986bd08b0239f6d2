package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
	"wasmr/host/report"
)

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
func (f *follower) pastReport(ctx context.Context) (*report.Report, error) {
	for _, addr := range f.candidates(ctx) {
		if rep, err := wire.Report.Call(ctx, f.rpc, addr, wire.Query{Job: f.status.ID}); err == nil && rep != nil && rep.State.Ended() {
			return rep, nil
		}
	}
	return nil, errors.New("the job has ended, but no node that answers has its report")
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
