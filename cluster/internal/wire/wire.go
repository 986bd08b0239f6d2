// Package wire lists the requests of a cluster. Nodes and clients of different versions refuse each
// other, so the messages carry no version of their own.
package wire

import (
	"cmp"
	"context"
	"strings"
	"time"

	"wasmr/abi"
	"wasmr/cluster/internal/member"
	"wasmr/cluster/internal/peer"
	"wasmr/host/commit"
	"wasmr/host/input"
	"wasmr/host/job"
	"wasmr/host/plan"
	"wasmr/host/report"
	"wasmr/host/shuffle"
	"wasmr/host/task"
	"wasmr/internal/storage"
)

// A party that misses Misses calls in a row, each of Patience, is given up. Counting calls and not
// seconds keeps a party that was frozen itself from blaming the others.
const (
	Patience = 3 * time.Second
	Misses   = 2
)

// Sleep reports whether the time passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// None is an empty request or answer.
type None struct{}

// Anyone asks these of any node.
var (
	Nodes  = peer.Endpoint[None, []member.Member]{Path: "/nodes", Timeout: Patience}
	Jobs   = peer.Endpoint[Query, []report.Status]{Path: "/jobs"}
	Report = peer.Endpoint[Query, *report.Report]{Path: "/report"} // nil if there is no such job
	Cancel = peer.Endpoint[Query, *report.Report]{Path: "/cancel"} // nil if no such job is running
	End    = peer.Endpoint[Ending, None]{Path: "/end", Limit: peer.MaxMessage}
)

// A client asks these.
var (
	Submit   = peer.Endpoint[Submission, Term]{Path: "/submit", Limit: peer.MaxMessage}
	Follow   = peer.Endpoint[Following, Update]{Path: "/follow", Timeout: Patience}
	Settle   = peer.Endpoint[Settlement, None]{Path: "/settle"}
	PutBlob  = peer.Endpoint[Blob, None]{Path: "/blob/put"}                               // the bytes follow
	GetFiles = peer.Endpoint[Files, None]{Path: "/files"}                                 // an attempt's, back to back
	List     = peer.Endpoint[[]string, []storage.File]{Path: "/list", Timeout: time.Hour} // under the data roots
	Cut      = peer.Endpoint[Cutting, []plan.Split]{Path: "/cut", Limit: peer.MaxMessage, Timeout: time.Hour}
)

// A coordinator asks these.
var (
	Enlist = peer.Endpoint[Lease, Grant]{Path: "/enlist", Limit: peer.MaxMessage}
	Renew  = peer.Endpoint[Lease, Grant]{Path: "/renew", Timeout: Patience}
	Brief  = peer.Endpoint[Briefing, None]{Path: "/brief", Limit: peer.MaxMessage}
	Gather = peer.Endpoint[Gathering, []string]{Path: "/gather", Limit: peer.MaxMessage, Timeout: time.Hour} // the hashes not found
	Run    = peer.Endpoint[Attempt, Event]{Path: "/run", Limit: peer.MaxMessage}                             // a stream of events
	Hint   = peer.Endpoint[Hints, None]{Path: "/hint", Limit: peer.MaxMessage}
)

// Nodes ask these of each other.
var (
	GetBlob     = peer.Endpoint[Blob, None]{Path: "/blob/get"}
	GetSegments = peer.Endpoint[Segments, None]{Path: "/segments", Limit: peer.MaxMessage} // back to back, up to one that is lost
	GetPiece    = peer.Endpoint[input.Piece, None]{Path: "/piece", Limit: peer.MaxMessage} // of a file under a data root
)

// Query is about a job, or all of them.
type Query struct {
	Job   string
	Local bool   // the node is not to ask its peers
	Error string // for Cancel: fail the job with this message
}

// Term is one coordinator's time in charge of a job. Nodes obey the greatest that they have seen.
type Term struct {
	Epoch       int
	Coordinator string // empty if the job has ended
}

// After reports whether t supersedes other.
func (t Term) After(other Term) bool {
	return cmp.Or(cmp.Compare(t.Epoch, other.Epoch), cmp.Compare(t.Coordinator, other.Coordinator)) > 0
}

// Submission starts a job, or asks a node to take over from a coordinator that is lost.
type Submission struct {
	Plan      *plan.Plan       // the client's files appear as blobs
	Blobs     map[string]int64 // sizes, by hash
	Overwrite bool
	Detach    bool
	Lost      Term
	Done      []job.Finished // attempts that the client ran, or whose files it has
}

// Shared reports whether the job writes to a store that the nodes reach, and not to its client.
func (s *Submission) Shared() bool { return storage.IsRemote(s.Plan.Output) }

const blobPrefix = "blob:"

// BlobPath is the path of a blob in a plan.
func BlobPath(hash string) string { return blobPrefix + hash }

// BlobOf returns the hash of the blob that a path names, if it does.
func BlobOf(path string) (string, bool) { return strings.CutPrefix(path, blobPrefix) }

// Following waits for news of a job.
type Following struct {
	Job   string
	Term  Term
	After int // the last errand that the client has seen
}

// Update is the news.
type Update struct {
	Gone       bool // the node is not, or no longer, the coordinator
	Status     report.Status
	Nodes      []string
	Errands    []Errand
	Open       []int          // all errands that are still wanted
	Detachable bool           // the job can do without its client
	Report     *report.Report // once it has ended
}

// Errand is something that only the client can do. Nodes never connect to it, so it is told in an Update.
type Errand struct {
	Number int
	Node   string

	Upload *Blob

	Collect *job.Finished
	Order   int

	Commit  *report.Report // the job so far
	Winners []commit.Attempt
}

// Settlement ends an errand.
type Settlement struct {
	Job    string
	Term   Term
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

// Gathering asks a node to get blobs from its cache or its peers.
type Gathering []Blob

// Files names an attempt's files.
type Files struct{ Job, Attempt string }

// Cutting asks for the splits of files under a node's data roots.
type Cutting struct {
	Input   abi.Input
	Files   []storage.File
	Options input.PlanOptions
}

// Lease keeps a job's place on a node.
type Lease struct {
	Job   string
	Term  Term
	Blobs []string // Enlist: all that the job needs
	Lost  []string // nodes that are no use waiting for
}

// Grant answers a Lease.
type Grant struct {
	Term        Term   // the one that the node obeys
	Incarnation string // differs if the node has lost what it held
	Self        member.Member
	Blobs       []string // Enlist: those that it has
	Held        []Held   // Enlist
}

// Held is an attempt that finished on a node.
type Held struct {
	Finished job.Finished
	ToClient bool // it counts only if the client has collected it
}

// Briefing gives a successor what it needs to take over.
type Briefing struct {
	Job        string
	Term       Term
	Rank       int // among the successors, from 1
	Submission *Submission
	Decided    *report.Report // the job as it stood when its commit began
}

// Attempt is work for a node.
type Attempt struct {
	Job    string
	Term   Term
	Work   *job.Work
	Output string // where to upload its files; empty if the client collects them
}

// Event has one field set. The last one of an attempt is not progress.
type Event struct {
	Progress *task.Progress
	Result   *task.Result
	Failure  *task.Failure
}

// Hints are requests whose loss costs only time or space.
type Hints struct {
	Job      string
	Prefetch []shuffle.Segment
	Discard  []string // attempts
}

// Segments names stretches of a job's scratch files on the node that is asked.
type Segments struct {
	Job      string
	Segments []shuffle.Segment
}

// Ending says that a term is over, and with it the job's use of the node.
type Ending struct {
	Job    string
	Term   Term
	Final  bool           // the job succeeded or its user stopped it, so no other term may go on
	Report *report.Report // for the node to keep
}
