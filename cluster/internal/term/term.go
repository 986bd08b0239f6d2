// Package term decides who coordinates a job, and which nodes the job may use. It is two state
// machines with no clock, socket, disk or goroutine. Events go in through methods, and the caller
// carries out what comes back. A Table is one node's view of all its jobs, and Leases is one
// coordinator's view of all nodes.
//
// The protocol has no quorum, so a job goes on in whichever part of a cluster can still run it. These
// invariants hold instead:
//
//   - A node obeys the greatest term that it has seen of a job, and runs attempts for no other. Its
//     term for a job never goes back while it has the job's files.
//   - Whoever takes over does so under a greater term than the one that it lost. Terms are totally
//     ordered, so of two coordinators that reach one node, the lesser learns of the greater and stops.
//   - Two coordinators that reach no common node may both run. That wastes work, but cannot mix
//     output: the client or the store accepts one commit, and attempts' ids differ between terms.
//   - A coordinator trusts a node's files only under the incarnation that it registered with.
//   - A final end, which is a success or a user's cancellation, stops every term that hears of it.
//     Any other end stops only its own term and lesser ones.
//   - Silence is counted in ticks and missed calls, never by the clock, so a party that was frozen
//     does not take the time that it missed for the silence of others.
package term

import (
	"cmp"
	"time"
)

// Term is one coordinator's time in charge of a job. The zero Term comes before all others.
type Term struct {
	Epoch       int
	Coordinator string
}

// After reports whether t supersedes other.
func (t Term) After(other Term) bool {
	return cmp.Or(cmp.Compare(t.Epoch, other.Epoch), cmp.Compare(t.Coordinator, other.Coordinator)) > 0
}

// Grant is a node's answer to a coordinator.
type Grant struct {
	Term        Term   // the one that the node obeys
	Ended       bool   // the job has had its final end, and Term is zero
	Incarnation string // names the node's files of the job; empty if it has none
	Draining    bool
}

const (
	// Tick is how often both machines expect their Tick, and so how often a lease is renewed.
	Tick = 500 * time.Millisecond
	// CallTimeout is how long a renewal, or a client's poll, may wait for its answer.
	CallTimeout = 3 * time.Second
	// MaxMisses is how many such calls in a row may fail before the other party is given up.
	MaxMisses = 2
	// Standbys is how many other nodes keep what a job needs to outlive its coordinator.
	Standbys = 2
)
