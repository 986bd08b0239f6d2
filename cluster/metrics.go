package cluster

import (
	"fmt"
	"net/http"
	"sync/atomic"

	"wasmr/cluster/internal/member"
)

type metrics struct {
	attemptsSucceeded, attemptsFailed   atomic.Int64
	jobsSucceeded, jobsFailed           atomic.Int64
	takeovers, peersLost                atomic.Int64
	blobBytesUploaded, blobBytesFetched atomic.Int64
	segmentBytesFetched                 atomic.Int64
}

// serveMetrics writes Prometheus's text format.
func (n *Node) serveMetrics(w http.ResponseWriter, _ *http.Request) {
	m, live := &n.metrics, len(n.members.Live())
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	for _, metric := range []struct {
		kind, name, help string
		value            int64
	}{
		{"gauge", "slots", "Attempts that the node can run at once.", int64(n.pool.Slots())},
		{"gauge", "slots_used", "Attempts that it is running.", int64(n.slots.inUse())},
		{"gauge", "nodes_live", "Nodes that it can see, itself included.", int64(live)},
		{"gauge", "nodes_down", "Nodes that vanished in the last day.", int64(max(len(n.Peers())-live, 0))},
		{"gauge", "jobs_coordinated", "Jobs that it is coordinating.", int64(len(n.activeCoordinators()))},
		{"gauge", "blob_cache_bytes", "Size of its cached blobs.", n.blobs.Bytes()},
		{"counter", "attempts_succeeded_total", "Attempts that succeeded here.", m.attemptsSucceeded.Load()},
		{"counter", "attempts_failed_total", "Attempts that failed here.", m.attemptsFailed.Load()},
		{"counter", "jobs_succeeded_total", "Jobs that it coordinated to success.", m.jobsSucceeded.Load()},
		{"counter", "jobs_failed_total", "Jobs that failed under it.", m.jobsFailed.Load()},
		{"counter", "takeovers_total", "Jobs that it took over.", m.takeovers.Load()},
		{"counter", "peers_lost_total", "Times that one of its jobs gave a node up.", m.peersLost.Load()},
		{"counter", "blob_uploaded_bytes_total", "Bytes of blobs received from clients.", m.blobBytesUploaded.Load()},
		{"counter", "blob_fetched_bytes_total", "Bytes of blobs fetched from peers.", m.blobBytesFetched.Load()},
		{"counter", "segment_fetched_bytes_total", "Bytes of segments fetched from peers.", m.segmentBytesFetched.Load()},
	} {
		_, _ = fmt.Fprintf(w, "# HELP wasmr_%[2]s %[3]s\n# TYPE wasmr_%[2]s %[1]s\nwasmr_%[2]s %[4]d\n", metric.kind, metric.name, metric.help, metric.value)
	}
}

func (n *Node) serveHealth(w http.ResponseWriter, _ *http.Request) {
	state := n.members.Self().State
	if state != member.Up {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_, _ = fmt.Fprintln(w, state)
}
