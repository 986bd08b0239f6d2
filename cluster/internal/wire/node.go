package wire

import (
	"wasmr/cluster/internal/member"
	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/term"
	"wasmr/host/input"
	"wasmr/host/job"
	"wasmr/host/plan"
	"wasmr/host/report"
	"wasmr/host/shuffle"
	"wasmr/host/task"
)

// RegisterRequest asks a node for a lease, and for what it has of the job.
type RegisterRequest struct {
	Job   string
	Term  term.Term
	Blobs []string // the hashes of all that the job needs
	Reuse Reuse
}

// Registration is the answer. Only Grant is set if the node obeys another term.
type Registration struct {
	Grant      term.Grant
	Self       member.Member
	SlotMemory int64
	Blobs      []string      // those that it has
	Stored     []plan.Digest // the keys of the results that earlier jobs left
	Held       []Held
	Log        Log // what it was sent as a standby of an earlier term
}

// Held is an attempt that finished on a node.
type Held struct {
	Finished job.Finished
	ToClient bool // it counts only if the client has collected it
}

// RenewRequest keeps a lease.
type RenewRequest struct {
	Job  string
	Term term.Term
	Lost []string // nodes that are no use waiting for
	Log  *Log     // for a standby: its Attempts are those that have started or ended since the last time
}

// Log is what a job's coordinators have done, kept by standbys so that the job's report outlives each
// coordinator. An attempt may be listed twice: as running, and later as ended.
type Log struct {
	Attempts  []report.Attempt // the latest MaxLogged
	Takeovers []report.Takeover
	Started   int // attempts, under all coordinators so far
}

// MaxLogged bounds Log.Attempts.
const MaxLogged = 20_000

// Extend adds the news of a later log.
func (l *Log) Extend(news Log) {
	l.Attempts = append(l.Attempts, news.Attempts...)
	l.Attempts = l.Attempts[max(len(l.Attempts)-MaxLogged, 0):]
	l.Started = max(l.Started, news.Started)
	if len(news.Takeovers) > len(l.Takeovers) {
		l.Takeovers = news.Takeovers
	}
}

// StandbyState is what a standby needs to take over. A job that writes to its client has no need of
// that, and sends no Submission: its client has the plan, and picks the next coordinator.
type StandbyState struct {
	Job        string
	Term       term.Term
	Rank       int // among the standbys, from 1
	Submission *Submission
	Decided    *report.Report // the job as it stood when its commit began
}

// Assignment makes a node the coordinator of a job. It passes from a node's task host to its
// coordinators, and never over the network.
type Assignment struct {
	Term, Lost term.Term
	Submission *Submission
	Decided    *report.Report // from an earlier term that began to commit
}

// RunRequest is work for a node.
type RunRequest struct {
	Job    string
	Term   term.Term
	User   *peer.User // whose rights bound what it reads
	Work   *job.Work
	Output string // where to upload its files; empty if the client collects them
	// Arriving is the blobs of its input that the node may not have yet, or not whole.
	Arriving []Blob
	// RunList is the number under which the coordinator gives a reduce's Work.Runs, or 0 if there are none.
	RunList int
	// StoredOn, if set, names nodes that have the task's result. The attempt then has no input, and ends
	// with NotStored if that result will not do.
	StoredOn []string
}

// RunsRequest asks a coordinator for a list of map output.
type RunsRequest struct {
	Job    string
	Term   term.Term
	Number int
}

// ResultRequest asks a node for the stored result of a task.
type ResultRequest struct {
	Job string
	Key plan.Digest
}

// Event has one field set. The last one of an attempt is not progress.
type Event struct {
	Progress  *task.Progress
	Result    *task.Result
	Failure   *task.Failure
	NotStored bool
}

// Hints are requests whose loss costs only time or space.
type Hints struct {
	Job      string
	Prefetch []shuffle.Segment
	Discard  []string // attempts
}

// SegmentsRequest names stretches of a job's scratch files on the node that is asked.
type SegmentsRequest struct {
	Job      string
	Segments []shuffle.Segment
}

// PieceRequest names a piece of a file under a data root of the node that is asked.
type PieceRequest struct {
	Piece input.Piece
	User  *peer.User // for whom it is read
}
