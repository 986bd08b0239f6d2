package wire

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/term"
	"wasmr/host/commit"
	"wasmr/host/input"
	"wasmr/host/job"
	"wasmr/host/plan"
	"wasmr/host/report"
	"wasmr/internal/contain"
	"wasmr/internal/storage"
)

// Query is about a job, or all of them.
type Query struct {
	Job   string
	Local bool   // the node is not to ask its peers
	Error string // for Cancel: fail the job with this message
}

// Submission starts a job, or asks a node to take over from a coordinator that is lost.
type Submission struct {
	Plan        *plan.Plan       // the client's files appear as blobs
	Blobs       map[string]int64 // sizes, by hash
	Overwrite   bool
	Grow        commit.Growth
	Fingerprint string // as in commit.Options
	Reuse       Reuse
	Detach      bool
	Lost        term.Term
	Done        []job.Finished // attempts that the client ran, or whose files it has
	// User is set by the node that takes the submission, from the caller's certificate.
	User *peer.User
}

// Reuse says what the nodes are to do with the results of a job's tasks.
type Reuse struct {
	Keep   bool   // keep them for all of the user's later jobs, and use those of earlier ones
	Point  string // without Keep: names the job, under which they are kept if it does not succeed
	Resume bool   // use what is kept under Point
}

var errNoPlan = errors.New("the submission has no plan")

// Admit refuses a submission that no coordinator could run, and makes its plan one that a node can trust.
func (s *Submission) Admit() error {
	if s.Plan == nil {
		return errNoPlan
	}
	if err := contain.Panic(s.Plan.Remake); err != nil {
		return fmt.Errorf("the job's plan is malformed: %w", err)
	}
	if slices.ContainsFunc(s.Done, func(f job.Finished) bool { return f.Result == nil }) {
		return errors.New("the submission lists a finished attempt with no result")
	}
	return nil
}

// Status describes the job before any of it has run.
func (s *Submission) Status() report.Status {
	owner, _ := report.OwnerOf(s.Plan.ID)
	return report.Status{ID: s.Plan.ID, Name: s.Plan.Name, Owner: owner, State: report.Running, Started: s.Plan.Started, Output: s.Plan.Output}
}

// Shared reports whether the job writes to a store that the nodes reach, and not to its client.
func (s *Submission) Shared() bool { return storage.IsRemote(s.Plan.Output) }

// BlobPath is the path of a blob in a plan.
func BlobPath(hash string) string { return storage.BlobScheme + hash }

// BlobOf returns the hash of the blob that a path names, if it does.
func BlobOf(path string) (string, bool) { return strings.CutPrefix(path, storage.BlobScheme) }

// FollowRequest waits for news of a job.
type FollowRequest struct {
	Job   string
	Term  term.Term
	After int // the number of the last ClientRequest that the client has seen
}

// Update is the news.
type Update struct {
	Gone       bool // the node is not, or no longer, the coordinator
	Status     report.Status
	Nodes      []string // some that the client can turn to if the coordinator is lost
	Requests   []ClientRequest
	Open       []int          // the numbers of all requests that are still wanted
	Detachable bool           // the job can do without its client
	Report     *report.Report // once it has ended
}

// MaxFallbacks bounds Update.Nodes, and the nodes that a client remembers.
const MaxFallbacks = 64

// ClientRequest is something that only the client can do. Nodes never connect to a client, so it is
// told in an Update. One of Upload, Collect and Commit is set.
type ClientRequest struct {
	Number int // from 1 in each term
	Node   string

	Upload *Blob // to Node

	Collect *job.Finished // the files of this attempt, from Node
	Order   int

	Commit  *report.Report // the job so far
	Winners []commit.Attempt
}

// ClientReply ends a ClientRequest.
type ClientReply struct {
	Job    string
	Term   term.Term
	Number int
	Error  string
}

// Blob is a blob that a job needs. A node keeps it for the attempt, or with none for the whole job.
type Blob struct {
	Job, Attempt string
	Hash         string
	Size         int64
	Holders      []string // where to look for it
}

// FilesRequest asks for an attempt's files.
type FilesRequest struct{ Job, Attempt string }

// CutRequest asks for the splits of files under a node's data roots.
type CutRequest struct {
	Input   abi.Input
	Files   []storage.File
	Options input.PlanOptions
}

// EndRequest says that a term is over, and with it the job's use of the node.
type EndRequest struct {
	Job       string
	Term      term.Term
	Final     bool           // the job succeeded or its user stopped it, so no other term may go on
	Resumable bool           // the job did not succeed, and its user may want to resume it
	Report    *report.Report // for the node to keep
}
