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

const (
	searchFor   = 30 * time.Second       // for a node that will coordinate
	searchEvery = 250 * time.Millisecond // between rounds of asking them all
)

// findCoordinator submits the job, and sets the term to follow, unless the job has ended. A node that
// knows of a later term than the one lost names that.
func (f *follower) findCoordinator(ctx context.Context) (ended bool, _ error) {
	submission := f.Submission
	submission.Lost = f.term
	deadline := time.Now().Add(searchFor)
	for {
		failure := errors.New("none answers")
		for _, addr := range f.candidates(ctx) {
			grant, err := wire.Submit.Call(ctx, f.rpc, addr, submission)
			if err == nil {
				f.term.Epoch, f.term.Coordinator = max(grant.Term.Epoch, 1), grant.Term.Coordinator
				if submission.Shared() {
					f.Output.HandOver()
				}
				return grant.Ended, nil
			}
			if !peer.IsRefusal(err) {
				submission.Lost.Epoch = max(submission.Lost.Epoch, 1) // it may have begun all the same
			}
			failure = err
		}
		if f.term.Epoch == 0 || time.Now().After(deadline) {
			return false, cmp.Or(context.Cause(ctx), fmt.Errorf("no node of the cluster will take the job: %w", failure))
		}
		if !wire.Sleep(ctx, searchEvery) {
			return false, context.Cause(ctx)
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
				alive = append(alive, addr)
				enough = time.After(searchEvery)
			}
		case <-enough:
			return alive
		}
	}
	return alive
}

// pastReport finds the report of a job that ended while the client was out of touch.
func (f *follower) pastReport(ctx context.Context) (*report.Report, error) {
	for deadline := time.Now().Add(searchFor); time.Now().Before(deadline); {
		for _, addr := range f.candidates(ctx) {
			rep, err := wire.Report.Call(ctx, f.rpc, addr, wire.Query{Job: f.id})
			if err == nil && rep != nil && rep.State.Ended() {
				return rep, nil
			}
		}
		if !wire.Sleep(ctx, searchEvery) {
			return nil, context.Cause(ctx)
		}
	}
	return nil, errors.New("the job has ended, but no node that answers has its report")
}

// learn remembers nodes to turn to if the coordinator is lost. Addresses change as nodes are replaced,
// so once the list is full, those that the coordinator still names push out the others.
func (f *follower) learn(nodes []string) {
	for _, name := range nodes {
		if slices.Contains(f.peers, name) {
			continue
		}
		if len(f.peers) < wire.MaxFallbacks {
			f.peers = append(f.peers, name)
		} else if old := slices.IndexFunc(f.peers, func(peer string) bool { return !slices.Contains(nodes, peer) }); old >= 0 {
			f.peers[old] = name
		}
	}
}
