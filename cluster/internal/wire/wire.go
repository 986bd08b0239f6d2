// Package wire lists the requests of a cluster, and who may make them. Nodes and clients of different
// builds refuse each other, so the messages carry no version of their own. Any request may arrive
// twice, late or not at all.
package wire

import (
	"context"
	"time"

	"wasmr/cluster/internal/member"
	"wasmr/cluster/internal/peer"
	"wasmr/cluster/internal/term"
	"wasmr/host/plan"
	"wasmr/host/report"
	"wasmr/host/shuffle"
	"wasmr/internal/storage"
)

// None is an empty request or answer.
type None struct{}

const large = peer.MaxMessage

// Anyone asks these of any node.
var (
	Nodes = peer.Endpoint[None, []member.Member]{Path: "/nodes", Timeout: term.CallTimeout, Permit: always[None]}
	// Jobs gives a user only their own.
	Jobs = peer.Endpoint[Query, []report.Status]{Path: "/jobs", Permit: always[Query]}
	// Report gives nil if there is no such job.
	Report = peer.Endpoint[Query, *report.Report]{Path: "/report", Permit: ownJob[Query]}
	// Cancel gives nil if no such job is running.
	Cancel = peer.Endpoint[Query, *report.Report]{Path: "/cancel", Permit: ownJob[Query]}
	End    = peer.Endpoint[EndRequest, None]{Path: "/end", Limit: large, Permit: permitEnd}
)

// A client asks these.
var (
	Submit = peer.Endpoint[Submission, term.Grant]{Path: "/submit", Limit: large, Permit: permitSubmission}
	Follow = peer.Endpoint[FollowRequest, Update]{Path: "/follow", Timeout: term.CallTimeout, Permit: ownJob[FollowRequest]}
	Reply  = peer.Endpoint[ClientReply, None]{Path: "/reply", Permit: ownJob[ClientReply]}
	// PutBlob's message is followed by the blob's bytes.
	PutBlob = peer.Endpoint[Blob, None]{Path: "/blob/put", Permit: ownJob[Blob]}
	// GetFiles gives an attempt's files, back to back.
	GetFiles = peer.Endpoint[FilesRequest, None]{Path: "/files", Permit: ownJob[FilesRequest]}
	// URLs gives the prefixes under which a node reads http:// and https:// input itself.
	URLs = peer.Endpoint[None, peer.Prefixes]{Path: "/urls", Timeout: term.CallTimeout, Permit: always[None]}
	// List and Cut read under a node's data roots. Only the node can tell where a link leads, so it
	// checks a user's prefixes itself.
	List = peer.Endpoint[string, []storage.File]{Path: "/list", Timeout: time.Hour, Permit: always[string]}
	Cut  = peer.Endpoint[CutRequest, []plan.Split]{Path: "/cut", Limit: large, Timeout: time.Hour, Permit: always[CutRequest]}
)

// A coordinator asks these.
var (
	Register = peer.Endpoint[RegisterRequest, Registration]{Path: "/register", Limit: large}
	Renew    = peer.Endpoint[RenewRequest, term.Grant]{Path: "/renew", Limit: large, Timeout: term.CallTimeout}
	Standby  = peer.Endpoint[StandbyState, None]{Path: "/standby", Limit: large}
	// FetchBlobs has a node get blobs from its cache or its peers, and gives the hashes not found.
	FetchBlobs = peer.Endpoint[[]Blob, []string]{Path: "/blob/fetch", Limit: large, Timeout: time.Hour}
	// Run gives a stream of events. The attempt lasts as long as the request.
	Run  = peer.Endpoint[RunRequest, Event]{Path: "/run", Limit: large}
	Hint = peer.Endpoint[Hints, None]{Path: "/hint", Limit: large}
)

// Nodes ask these of each other.
var (
	GetBlob = peer.Endpoint[Blob, None]{Path: "/blob/get"}
	// GetSegments gives each segment after its length in 8 bytes, up to the first one that is lost.
	GetSegments = peer.Endpoint[SegmentsRequest, None]{Path: "/segments", Limit: large}
	GetResult   = peer.Endpoint[ResultRequest, None]{Path: "/result"}
	GetRuns     = peer.Endpoint[RunsRequest, []shuffle.Run]{Path: "/runs"} // of a coordinator
	GetPiece    = peer.Endpoint[PieceRequest, None]{Path: "/piece", Limit: large}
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
