package cluster

import (
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"wasmr/abi"
	"wasmr/cluster/internal/term"
	"wasmr/cluster/internal/wire"
	"wasmr/host/input"
	"wasmr/host/job"
	"wasmr/host/program"
	"wasmr/host/shuffle"
	"wasmr/host/task"
	"wasmr/host/worker"
	"wasmr/internal/expect"
	"wasmr/internal/storage"
)

func TestMain(m *testing.M) {
	worker.RunIfChild()
	m.Run()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// start starts a node on loopback.
func start(t *testing.T, config Config) *Node {
	t.Helper()
	config.CacheDir = t.TempDir()
	n, err := Start(config)
	expect.NoError(t, err)
	t.Cleanup(n.Close)
	return n
}

func TestPeerOfAnotherBuildIsRefusedByName(t *testing.T) {
	secret := NewSecret()
	old := start(t, Config{Secret: &secret, Version: "dev", build: "aaa"})
	_, err := Start(Config{Secret: &secret, Version: "dev", build: "bbb", Join: []string{old.Addr()}, CacheDir: t.TempDir()})
	expect.Error(t, err, old.Addr()+" runs wasmr dev (build aaa), and refuses version dev (build bbb)")
	// Gossip, by which a node finds its old peers again, must refuse it too.
	upgraded := start(t, Config{Secret: &secret, Version: "dev", build: "bbb"})
	_ = upgraded.members.Join(old.Addr())
	if len(old.Peers()) != 1 || len(upgraded.Peers()) != 1 {
		t.Errorf("they see %v and %v", old.Peers(), upgraded.Peers())
	}
	renamed := start(t, Config{Secret: &secret, Version: "v2", build: "aaa", Join: []string{old.Addr()}})
	if len(renamed.Peers()) != 2 {
		t.Errorf("the same build under another name sees %v", renamed.Peers())
	}
}

// runSpec asks a node for an attempt, as a coordinator does, and returns why that failed.
func runSpec(t *testing.T, n *Node, request wire.RunRequest, attempt string, spec task.Spec) error {
	request.Work = &job.Work{Attempt: attempt, Spec: &spec}
	event, err := wire.Run.Call(t.Context(), n.rpc, n.name, request)
	if err == nil && event.Failure != nil {
		return event.Failure
	}
	return err
}

func reading(piece input.Piece) task.Spec {
	piece.Format, piece.Length = abi.FormatLines, 1
	manifest := &abi.Manifest{Inputs: []abi.Input{{Name: "in"}}, Stages: []abi.Stage{{Sources: []abi.Source{{Input: "in"}}}}}
	return task.Spec{Manifest: manifest, Splits: []task.Split{{Pieces: []input.Piece{piece}}}}
}

func TestRequestsReachNoFileOutsideTheJobAndNoOldTerm(t *testing.T) {
	secret, ctx := NewSecret(), t.Context()
	n := start(t, Config{Secret: &secret, DataRoots: []string{t.TempDir()}})
	private, err := storage.Stat(ctx, "node_test.go")
	expect.NoError(t, err)
	old, current := term.Term{Epoch: 1, Coordinator: "b"}, term.Term{Epoch: 2, Coordinator: "a"}
	for _, asked := range []term.Term{current, old} {
		answer, err := wire.Register.Call(ctx, n.rpc, n.name, wire.RegisterRequest{Job: "j", Term: asked})
		if err != nil || answer.Grant.Term != current {
			t.Fatalf("the node obeys %v: %v", answer.Grant.Term, err)
		}
	}
	request := wire.RunRequest{Job: "j", Term: current}
	asModule := task.Spec{Program: program.Bundle{Module: program.Part{File: private}}}
	expect.Error(t, runSpec(t, n, wire.RunRequest{Job: "j", Term: old}, "a", asModule), "stale")
	expect.Error(t, runSpec(t, n, request, "../a", asModule), "cannot name")
	expect.Error(t, runSpec(t, n, request, "a", asModule), "only under --data-root")
	expect.Error(t, runSpec(t, n, request, "b", reading(input.Piece{File: private})), "only under --data-root")

	_, err = wire.GetSegments.Call(ctx, n.rpc, n.name, wire.SegmentsRequest{Job: "j", Segments: []shuffle.Segment{{Path: private.Path, Length: 9}}})
	expect.Error(t, err, "no such segment")
	_, err = wire.GetPiece.Call(ctx, n.rpc, n.name, wire.PieceRequest{Piece: input.Piece{File: private, Length: 9}})
	expect.Error(t, err, "not a regular file under")
	_, err = wire.PutBlob.Call(ctx, n.rpc, n.name, wire.Blob{Job: "j", Hash: "../x"})
	expect.Error(t, err, "not a hash")
}

func TestAKilledNodeFindsItsPeersAgain(t *testing.T) {
	secret, dir := NewSecret(), t.TempDir()
	first := start(t, Config{Secret: &secret})
	start(t, Config{Secret: &secret, Dir: dir, Join: []string{first.Addr()}})
	// A copy of the directory, taken while the node runs, is what a kill would leave.
	var saved []byte
	eventually(t, "the peer is saved", func() bool {
		saved, _ = os.ReadFile(filepath.Join(dir, peersFile))
		return strings.Contains(string(saved), first.Addr())
	})
	afterKill := t.TempDir()
	expect.NoError(t, os.WriteFile(filepath.Join(afterKill, peersFile), saved, 0o600))
	restarted := start(t, Config{Secret: &secret, Dir: afterKill})
	eventually(t, "it has found its peers with no seed", func() bool { return len(restarted.members.Live()) == 3 })
}

func TestANodeKeepsItsIdentityAtAnotherAddress(t *testing.T) {
	secret, dir, root := NewSecret(), t.TempDir(), t.TempDir()
	witness := start(t, Config{Secret: &secret})
	config := Config{Secret: &secret, Dir: dir, DataRoots: []string{root}, Join: []string{witness.Addr()}}
	before := start(t, config)
	before.Drain(t.Context())
	before.Close()
	eventually(t, "a node that left with files is listed as down", func() bool {
		return slices.ContainsFunc(witness.Peers(), func(m Member) bool { return m.ID == before.id && m.State == Down })
	})
	taken, err := net.Listen("tcp", before.Addr())
	if err == nil {
		defer func() { _ = taken.Close() }()
	}
	after := start(t, config)
	eventually(t, "it is listed once, at its new address", func() bool {
		peers := witness.Peers()
		return len(peers) == 2 && slices.ContainsFunc(peers, func(m Member) bool { return m.ID == before.id && m.Name == after.Addr() && m.State == Up })
	})
}

func TestTheMonitorServesHealthAndMetricsAndNothingElse(t *testing.T) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	expect.NoError(t, free.Close())
	// Nothing gossips at this seed.
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	expect.NoError(t, silent.Close())
	secret := NewSecret()
	n := start(t, Config{Secret: &secret, Slots: 1, Monitor: free.Addr().String(), Join: []string{silent.Addr().String()}})
	wantPage := func(method, path, want string) {
		t.Helper()
		request, err := http.NewRequestWithContext(t.Context(), method, "http://"+free.Addr().String()+path, nil)
		expect.NoError(t, err)
		response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
		expect.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		expect.NoError(t, err)
		expect.NoError(t, response.Body.Close())
		if got := response.Status + " " + string(body); !strings.Contains(got, want) {
			t.Errorf("%s %s gave %.200q, want %q", method, path, got, want)
		}
	}
	wantPage("GET", "/healthz", "200 OK up")
	wantPage("GET", "/readyz", "503 Service Unavailable joining")
	expect.NoError(t, n.members.Join(start(t, Config{Secret: &secret}).Addr()))
	wantPage("GET", "/readyz", "200 OK up")
	wantPage("GET", "/metrics", "\nwasmr_slots 1\n")
	wantPage("GET", "/metrics", "\nwasmr_attempt_seconds_count 0\n")
	wantPage("POST", "/jobs", "404")
	wantPage("GET", "/", "404")
	n.Drain(t.Context())
	wantPage("GET", "/readyz", "503 Service Unavailable draining")
	wantPage("GET", "/healthz", "200 OK draining")
}
