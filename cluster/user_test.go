package cluster

import (
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"wasmr/abi"
	"wasmr/cluster/internal/blob"
	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/term"
	"wasmr/cluster/internal/wire"
	"wasmr/host/input"
	"wasmr/host/plan"
	"wasmr/host/program"
	"wasmr/host/report"
	"wasmr/host/task"
	"wasmr/internal/expect"
	"wasmr/internal/storage"
	"wasmr/internal/storage/s3test"
)

// caller makes the requests that wasmr's own client never would, with a user's credential.
type caller struct {
	t          *testing.T
	node       *Node
	credential Credential
	pem        []byte
	rpc        *peer.Client
}

func newCaller(t *testing.T, n *Node, user User) caller {
	if user.Expires.IsZero() {
		user.Expires = time.Now().Add(time.Hour)
	}
	pem, err := n.secret.UserPEM(user)
	expect.NoError(t, err)
	credential, err := ParseCredential(string(pem))
	expect.NoError(t, err)
	rpc := peer.NewClient(credential, n.version())
	t.Cleanup(rpc.Close)
	return caller{t, n, credential, pem, rpc}
}

func call[Request, Answer any](c caller, endpoint peer.Endpoint[Request, Answer], request Request) (Answer, error) {
	return endpoint.Call(c.t.Context(), c.rpc, c.node.name, request)
}

func refuses[Request, Answer any](c caller, endpoint peer.Endpoint[Request, Answer], request Request, why string) {
	c.t.Helper()
	_, err := call(c, endpoint, request)
	if !peer.IsRefusal(err) || !strings.Contains(err.Error(), why) {
		c.t.Errorf("%s: got %v, want a refusal with %q", endpoint.Path, err, why)
	}
}

func startAlone(t *testing.T, roots ...string) *Node {
	secret := NewSecret()
	return start(t, Config{Secret: &secret, Slots: 1, DataRoots: roots})
}

// submission is a job that maps one piece.
func submission(t *testing.T, owner, dest string, piece input.Piece) wire.Submission {
	piece.Format, piece.Length = abi.FormatLines, 1
	in := plan.Input{Read: abi.Input{Name: "in"}, Bytes: 1, Complete: true, Splits: []plan.Split{{Split: input.Split{Pieces: []input.Piece{piece}}, Bytes: 1}}}
	manifest := &abi.Manifest{Inputs: []abi.Input{in.Read}, Stages: []abi.Stage{{Name: "only", Sources: []abi.Source{{Input: "in"}}}}}
	request := plan.Request{ID: report.NewID(owner), Output: dest, Tuning: plan.Tuning{MaxAttempts: 1}}
	p, err := plan.Make(request, manifest, plan.Listing{Inputs: []plan.Input{in}})
	expect.NoError(t, err)
	p.Slots = 1
	return wire.Submission{Plan: p}
}

func at(path string) input.Piece { return input.Piece{File: storage.File{Path: path}} }

var someBlob = wire.BlobPath(strings.Repeat("0", 64))

// fails submits a job, and returns why it failed.
func (c caller) fails(s wire.Submission) error {
	c.t.Helper()
	grant, err := call(c, wire.Submit, s)
	for err == nil {
		var update wire.Update
		update, err = call(c, wire.Follow, wire.FollowRequest{Job: s.Plan.ID, Term: grant.Term})
		if update.Report != nil {
			return fmt.Errorf("%s: %s", update.Report.State, update.Report.Error)
		}
		for _, request := range update.Requests {
			_, err = call(c, wire.Reply, wire.ClientReply{Job: s.Plan.ID, Term: grant.Term, Number: request.Number, Error: "the client has no such blob"})
		}
	}
	return err
}

func TestAUserCannotActAsANode(t *testing.T) {
	n := startAlone(t)
	ana := newCaller(t, n, User{Name: "ana"})
	// Not even for her own job.
	own := submission(t, "ana", "", at(someBlob))
	_, err := call(ana, wire.Submit, own)
	expect.NoError(t, err)
	id, why := own.Plan.ID, "may not act as a node"
	refuses(ana, wire.Register, wire.RegisterRequest{Job: id}, why)
	refuses(ana, wire.Renew, wire.RenewRequest{Job: id}, why)
	refuses(ana, wire.Standby, wire.StandbyState{Job: id}, why)
	refuses(ana, wire.Run, wire.RunRequest{Job: id}, why)
	refuses(ana, wire.Hint, wire.Hints{Job: id}, why)
	refuses(ana, wire.FetchBlobs, []wire.Blob{{Job: id}}, why)
	refuses(ana, wire.GetBlob, wire.Blob{Job: id}, why)
	refuses(ana, wire.GetSegments, wire.SegmentsRequest{Job: id}, why)
	refuses(ana, wire.GetPiece, wire.PieceRequest{}, why)

	// Her credential is no secret, so it can neither gossip nor make credentials.
	_, err = ParseSecret(string(ana.pem))
	expect.Error(t, err, "a user's credential will not do")

	// Nor does a client take a server that shows it for a node.
	certificate, err := tls.X509KeyPair(ana.pem, ana.pem)
	expect.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	impostor := &http.Server{TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}}, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = impostor.ServeTLS(listener, "", "") }()
	defer func() { _ = impostor.Close() }()
	_, err = wire.Nodes.Call(t.Context(), n.rpc, listener.Addr().String(), wire.None{})
	expect.Error(t, err, "another secret")
}

func TestAUserCannotSeeOrTouchAnothersJob(t *testing.T) {
	n := startAlone(t)
	ana, bo := newCaller(t, n, User{Name: "ana"}), newCaller(t, n, User{Name: "ana-bo"})
	admin := caller{t: t, node: n, rpc: n.rpc}
	for owner, c := range map[string]caller{"ana": ana, "": admin} {
		theirs := submission(t, owner, "", at(someBlob))
		theirs.Plan.Program.Module.File.Path = someBlob // so that it waits for its client
		grant, err := call(c, wire.Submit, theirs)
		expect.NoError(t, err)
		id, why := theirs.Plan.ID, "does not belong to user ana-bo"
		refuses(bo, wire.Report, wire.Query{Job: id}, why) // which holds the logs and the failing record
		refuses(bo, wire.Cancel, wire.Query{Job: id}, why)
		refuses(bo, wire.End, wire.EndRequest{Job: id, Final: true}, why)
		refuses(bo, wire.Follow, wire.FollowRequest{Job: id, Term: grant.Term}, why)
		refuses(bo, wire.Reply, wire.ClientReply{Job: id, Term: grant.Term, Number: 1}, why)
		refuses(bo, wire.PutBlob, wire.Blob{Job: id}, why)
		refuses(bo, wire.GetFiles, wire.FilesRequest{Job: id}, why)
		theirs.Lost = term.Term{Epoch: 9}
		refuses(bo, wire.Submit, theirs, why)
		forged := &report.Report{Status: report.Status{ID: id, State: report.Succeeded}}
		refuses(bo, wire.End, wire.EndRequest{Job: report.NewID("ana-bo"), Final: true, Report: forged}, "another job")
	}
	for want, c := range []caller{bo, ana, admin} {
		for _, local := range []bool{false, true} {
			if jobs, err := call(c, wire.Jobs, wire.Query{Local: local}); err != nil || len(jobs) != want {
				t.Errorf("%q lists %+v, %v", c.credential.Owner(), jobs, err)
			}
		}
	}
	jobs, err := call(ana, wire.Jobs, wire.Query{})
	expect.NoError(t, err)
	if rep, err := call(ana, wire.Cancel, wire.Query{Job: jobs[0].ID}); err != nil || rep == nil || rep.State != report.Cancelled || rep.Owner != "ana" {
		t.Errorf("cancelling her own job gave %+v, %v", rep, err)
	}
}

// cacheBlob puts a text in a node's cache for a user.
func (c caller) cacheBlob(text string) (path string) {
	hash, err := blob.NewHasher(c.credential.BlobKey).Hash(strings.NewReader(text), int64(len(text)))
	expect.NoError(c.t, err)
	id := blob.ID{Owner: c.credential.Owner(), Hash: hash}
	expect.NoError(c.t, c.node.blobs.Put(id, strings.NewReader(text), int64(len(text)), filepath.Join(c.node.scratch, hash)))
	return wire.BlobPath(hash)
}

func TestAUsersJobCannotReadAnothersBlobsOrPassForTheirProgram(t *testing.T) {
	n := startAlone(t)
	ana, bo := newCaller(t, n, User{Name: "ana"}), newCaller(t, n, User{Name: "bo"})
	hers := ana.cacheBlob("hers")
	expect.Error(t, bo.fails(submission(t, "bo", "", at(hers))), "the client has no such blob")
	hash, _ := wire.BlobOf(hers)
	expect.Error(t, bo.fails(submission(t, "bo", "", at(filepath.Join(n.scratch, hash)))), "only under --data-root")

	posing := submission(t, "bo", "", at(bo.cacheBlob("input")))
	posing.Plan.Program.Files = program.Part{File: storage.File{Path: bo.cacheBlob("his script")}, Hash: fmt.Sprintf("%x", sha256.Sum256([]byte("her script")))}
	expect.Error(t, bo.fails(posing), "does not have the hash")
}

func TestAUserReachesStoresOnlyUnderTheirPrefixes(t *testing.T) {
	store := s3test.Start(t).Setenv(t)
	n, root := startAlone(t), store.Root
	ana := newCaller(t, n, User{Name: "ana", Read: []string{root + "/shared/"}, Write: []string{root + "/ana"}})
	for _, path := range []string{"/bo/x", "/ana2/x", "/ana/../bo/x", "/shared/../bo/x", "2/ana/x"} {
		refuses(ana, wire.Submit, submission(t, "ana", "", at(root+path)), "may not read")
		refuses(ana, wire.Submit, submission(t, "ana", root+path, at(someBlob)), "may not write")
	}
	for _, path := range []string{"/shared/out", "/ana", "/ana/"} {
		refuses(ana, wire.Submit, submission(t, "ana", root+path, at(someBlob)), "may not write")
	}
	asSide := submission(t, "ana", "", at(ana.cacheBlob("input")))
	asSide.Plan.Files = []task.Side{{File: storage.File{Path: root + "/bo/x"}}}
	expect.Error(t, ana.fails(asSide), "only under --data-root")

	// Each node checks again, whatever the coordinator let through.
	request := wire.RunRequest{Job: report.NewID("ana"), Term: term.Term{Epoch: 1, Coordinator: "x"}, User: ana.credential.User}
	_, err := wire.Register.Call(t.Context(), n.rpc, n.name, wire.RegisterRequest{Job: request.Job, Term: request.Term})
	expect.NoError(t, err)
	expect.Error(t, runSpec(t, n, request, "a", reading(at(root+"/bo/x"))), "may not read")
	if requests := store.TakeRequests(); len(requests) > 0 {
		t.Errorf("the node asked the store: %q", requests)
	}
	_ = runSpec(t, n, request, "b", reading(at(root+"/shared/x")))
	if len(store.TakeRequests()) == 0 {
		t.Error("the node did not try a file that she may read")
	}
}

func TestAUserReachesDataRootsOnlyUnderTheirPrefixes(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	expect.NoError(t, err)
	for _, name := range []string{"ana/logs/a", "ana2/a", "bo/salaries"} {
		expect.NoError(t, writeFile(filepath.Join(root, name), "line\n"))
	}
	expect.NoError(t, os.Symlink("../bo", filepath.Join(root, "ana/link")))
	n := startAlone(t, root)
	ana := newCaller(t, n, User{Name: "ana", Read: []string{"node:///ana"}})

	files, err := call(ana, wire.List, "ana/logs/*")
	if expect.NoError(t, err); len(files) != 1 {
		t.Fatalf("her own files are %v", files)
	}
	for _, pattern := range []string{"", "bo", "ana2", "ana*", "*/salaries", "{ana,bo}"} {
		refuses(ana, wire.List, pattern, "may not read")
	}
	refuses(ana, wire.List, "ana/../bo", "..")
	_, err = call(ana, wire.List, "ana/link")
	if expect.Error(t, err, "that user ana may read"); strings.Contains(fmt.Sprint(err), "salaries") {
		t.Errorf("the refusal names his file: %v", err)
	}
	refuses(newCaller(t, n, User{Name: "cy"}), wire.List, "ana", "allows no prefix")

	for _, name := range []string{"bo/salaries", "ana/link/salaries", "ana/../bo/salaries"} {
		his := storage.File{Path: root + "/" + name, Size: 5}
		refuses(ana, wire.Cut, wire.CutRequest{Files: []storage.File{his}}, "that user ana may read")
		piece := at(storage.NodeScheme + his.Path)
		piece.Hosts = []string{n.name}
		// She cannot choose the rights under which her job runs.
		job := submission(t, "ana", "", piece)
		job.User = &User{Name: "ana", Read: []string{"node:///"}}
		expect.Error(t, ana.fails(job), "that user ana may read")
		// A node that lacks the file asks its holder in her name.
		_, err := wire.GetPiece.Call(t.Context(), n.rpc, n.name, wire.PieceRequest{Piece: piece, User: ana.credential.User})
		expect.Error(t, err, "that user ana may read")
	}
}

func TestAnExpiredOrForeignCredentialIsRefused(t *testing.T) {
	n := startAlone(t)
	refuses(newCaller(t, n, User{Name: "late", Expires: time.Now().Add(-time.Minute)}), wire.Nodes, wire.None{}, "expired at")

	// The node itself refuses it, also on a connection that was opened in time.
	brief := newCaller(t, n, User{Name: "brief", Expires: time.Now().Add(2 * time.Second)})
	brief.credential.User.Expires = time.Now().Add(time.Hour)
	eventually(t, "the credential is refused", func() bool {
		_, err := call(brief, wire.Nodes, wire.None{})
		return err != nil
	})

	foreign := newCaller(t, startAlone(t), User{Name: "ana"})
	foreign.node = n
	refuses(foreign, wire.Nodes, wire.None{}, "another secret")
}

func TestOnlyAPlainNameAndPlainPrefixesMakeACredential(t *testing.T) {
	for want, user := range map[string]User{
		"lower-case":          {Name: "../Ana"},
		"starts with node://": {Name: "ana", Read: []string{"/data"}},
		"starts with s3://":   {Name: "ana", Write: []string{"node:///data"}},
		"node:///":            {Name: "ana", Read: []string{"node://host/data"}},
		"no glob":             {Name: "ana", Read: []string{"s3://bucket/*"}},
	} {
		_, err := NewSecret().UserPEM(user)
		expect.Error(t, err, want)
	}
}

func TestACredentialSurvivesAnEditor(t *testing.T) {
	pem, err := NewSecret().UserPEM(User{Name: "ana", Read: []string{"s3://b/é &,x"}, Expires: time.Now()})
	expect.NoError(t, err)
	credential, err := ParseCredential("\ufeff" + strings.ReplaceAll(string(pem), "\n", "\r\n"))
	if expect.NoError(t, err); credential.User.CheckRead("s3://b/é &,x/y") != nil {
		t.Errorf("got %+v", credential.User)
	}
	_, err = ParseCredential(string(pem[:len(pem)-60]))
	expect.Error(t, err, "damaged")
}
