package cluster

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/wire"
	"wasmr/host/input"
	"wasmr/host/job"
	"wasmr/host/program"
	"wasmr/host/shuffle"
	"wasmr/host/task"
	"wasmr/host/worker"
	"wasmr/internal/storage"
)

func TestMain(m *testing.M) {
	worker.RunIfChild()
	m.Run()
}

func start(t *testing.T, config Config) *Node {
	t.Helper()
	config.CacheDir = t.TempDir()
	n, err := Start(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(n.Close)
	return n
}

func TestPeerOfAnotherVersionIsRefusedByName(t *testing.T) {
	secret := peer.NewSecret()
	old := start(t, Config{Secret: &secret, Version: "v1"})
	_, err := Start(Config{Secret: &secret, Version: "v2", Join: []string{old.Addr()}, CacheDir: t.TempDir()})
	if want := old.Addr() + " runs wasmr v1, and refuses version v2"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
	// Gossip, by which a node finds its old peers again, must refuse it too.
	upgraded := start(t, Config{Secret: &secret, Version: "v2"})
	_ = upgraded.members.Join(old.Addr())
	if len(old.Peers()) != 1 || len(upgraded.Peers()) != 1 {
		t.Errorf("they see %v and %v", old.Peers(), upgraded.Peers())
	}
}

func TestRequestsReachNoFileOutsideTheJobAndNoOldTerm(t *testing.T) {
	secret, ctx := peer.NewSecret(), t.Context()
	n := start(t, Config{Secret: &secret, DataRoots: []string{t.TempDir()}})
	private, err := storage.Stat(ctx, "node_test.go")
	if err != nil {
		t.Fatal(err)
	}
	old, term := wire.Term{Epoch: 1, Coordinator: "b"}, wire.Term{Epoch: 2, Coordinator: "a"}
	for _, asked := range []wire.Term{term, old} {
		if grant, err := wire.Enlist.Call(ctx, n.rpc, n.name, wire.Lease{Job: "j", Term: asked}); err != nil || grant.Term != term {
			t.Fatalf("the node obeys %v: %v", grant.Term, err)
		}
	}
	run := func(term wire.Term, attempt string) error {
		work := &job.Work{Attempt: attempt, Spec: &task.Spec{Program: program.Bundle{Module: program.Part{File: storage.File{Path: private.Path}}}}}
		event, err := wire.Run.Call(ctx, n.rpc, n.name, wire.Attempt{Job: "j", Term: term, Work: work})
		if err == nil && event.Failure != nil {
			return event.Failure
		}
		return err
	}
	_, segment := wire.GetSegments.Call(ctx, n.rpc, n.name, wire.Segments{Job: "j", Segments: []shuffle.Segment{{Path: private.Path, Length: 9}}})
	_, piece := wire.GetPiece.Call(ctx, n.rpc, n.name, input.Piece{File: private, Length: 9})
	_, blob := wire.PutBlob.Call(ctx, n.rpc, n.name, wire.Blob{Job: "j", Hash: "../x"})
	for want, err := range map[string]error{
		"stale": run(old, "a"), "only under --data-root": run(term, "a"), "cannot name": run(term, "../a"),
		"no such segment": segment, "not a regular file under": piece, "not a hash": blob,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAFreeSlotGoesToTheJobWithFewest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSlots(2)
		ctx, cancel := context.WithCancel(t.Context())
		granted := make(chan string, 5)
		for _, id := range []string{"big", "big", "big", "small", "small"} {
			go func() {
				if s.acquire(ctx, id) == nil {
					granted <- id
				}
			}()
			synctest.Wait()
		}
		got := []string{<-granted, <-granted}
		for range 2 {
			s.release("big")
			got = append(got, <-granted)
		}
		cancel()
		if synctest.Wait(); !slices.Equal(got, []string{"big", "big", "small", "big"}) || len(s.waiting) > 0 {
			t.Errorf("granted %v, with %d still waiting", got, len(s.waiting))
		}
	})
}
