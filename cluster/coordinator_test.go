package cluster

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"wasmr/abi"
	"wasmr/cluster/internal/blob"
	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
	"wasmr/host/input"
	"wasmr/host/plan"
	"wasmr/host/program"
	"wasmr/host/report"
	"wasmr/internal/storage"
)

const notAModule = "not a module"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// oneMap returns a job whose only task needs one blob, and the hash of that.
func oneMap(t *testing.T, secret peer.Secret) (wire.Submission, string) {
	size := int64(len(notAModule))
	hash, err := blob.NewHasher(secret).Hash(strings.NewReader(notAModule), size)
	must(t, err)
	split := plan.Split{Split: input.Split{Pieces: []input.Piece{{Format: abi.FormatRange, Length: 1}}}, Bytes: 1}
	module := program.Part{File: storage.File{Path: wire.BlobPath(hash)}}
	request := plan.Request{ID: report.NewID(""), Program: program.Bundle{Module: module}, Tuning: plan.Tuning{MaxAttempts: 1}}
	manifest := &abi.Manifest{Stages: []abi.Stage{{Sources: []abi.Source{{Input: "in"}}}}}
	in := plan.Input{Read: abi.Input{Name: "in"}, Bytes: 1, Splits: []plan.Split{split}, Complete: true}
	p, err := plan.Make(request, manifest, plan.Listing{Inputs: []plan.Input{in}})
	must(t, err)
	p.Slots = 1
	return wire.Submission{Blobs: map[string]int64{hash: size}, Plan: p}, hash
}

// watchUntil follows a job as a client that runs no errands.
func watchUntil(t *testing.T, n *Node, id string, term wire.Term, reached func(wire.Update) bool) {
	t.Helper()
	var update wire.Update
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		var err error
		update, err = wire.Follow.Call(t.Context(), n.rpc, n.name, wire.Following{Job: id, Term: term})
		if must(t, err); reached(update) {
			return
		}
	}
	t.Fatalf("the job stays at %+v", update)
}

func TestALateNodeWithTheBlobEndsTheWaitForTheClient(t *testing.T) {
	secret := peer.NewSecret()
	first, late := start(t, Config{Secret: &secret}), start(t, Config{Secret: &secret})
	submission, hash := oneMap(t, secret)
	must(t, late.blobs.Put(hash, strings.NewReader(notAModule), submission.Blobs[hash], filepath.Join(late.scratch, "blob")))

	term, err := first.submit(t.Context(), submission)
	must(t, err)
	watchUntil(t, first, submission.Plan.ID, term, func(u wire.Update) bool { return len(u.Open) == 1 })
	must(t, late.members.Join(first.name))
	watchUntil(t, first, submission.Plan.ID, term, func(wire.Update) bool { return first.blobs.Has(hash) })
}

func TestANodeThatMissedTheEndLearnsOfItOnce(t *testing.T) {
	secret := peer.NewSecret()
	told := start(t, Config{Secret: &secret})
	missed := start(t, Config{Secret: &secret, Join: []string{told.name}})
	submission, _ := oneMap(t, secret)
	_, err := told.end(t.Context(), wire.Ending{Job: submission.Plan.ID, Final: true})
	must(t, err)

	submission.Lost, err = missed.submit(t.Context(), submission)
	must(t, err)
	watchUntil(t, missed, submission.Plan.ID, submission.Lost, func(u wire.Update) bool { return u.Gone })
	if term, err := missed.submit(t.Context(), submission); err != nil || term.Coordinator != "" {
		t.Errorf("it took the job up again as %v: %v", term, err)
	}
}
