package cluster

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"time"

	"wasmr/internal/usage"
)

func (n *Node) addGauges() {
	gauge := func(name, help string, read func() int) {
		n.metrics.Gauge(name, help, func() int64 { return int64(read()) })
	}
	live := func() int { return len(n.members.Live()) }
	gauge("slots", "Attempts that the node can run at once.", n.pool.Slots)
	gauge("slots_used", "Attempts that it is running.", n.host.SlotsInUse)
	gauge("nodes_live", "Nodes that it can see, itself included.", live)
	gauge("nodes_down", "Nodes that vanished in the last day.", func() int { return max(len(n.Peers())-live(), 0) })
	gauge("jobs_coordinated", "Jobs that it is coordinating.", n.coordinators.Active)
	n.metrics.Gauge("memory_bytes", "Memory that its attempts may use together.", n.pool.Memory)
	n.metrics.Gauge("blob_cache_bytes", "Size of its cached blobs.", n.blobs.Bytes)
}

// monitorPages are all that a node shows without a credential for jobs.
func (n *Node) monitorPages(health http.HandlerFunc) http.Handler {
	pages := http.NewServeMux()
	pages.Handle("GET /metrics", n.metrics.Handler())
	pages.HandleFunc("GET /healthz", health)
	pages.HandleFunc("GET /readyz", n.serveReadiness)
	return pages
}

// serveLiveness answers even while the node drains, since a restart would undo the draining.
func (n *Node) serveLiveness(w http.ResponseWriter, _ *http.Request) {
	n.host.Load() // it does not return if the host is stuck
	_, _ = fmt.Fprintln(w, n.members.Self().State)
}

func (n *Node) serveReadiness(w http.ResponseWriter, _ *http.Request) {
	switch state := n.members.Self().State; {
	case state != Up:
		http.Error(w, string(state), http.StatusServiceUnavailable)
	case !n.members.Joined():
		http.Error(w, "joining", http.StatusServiceUnavailable)
	default:
		_, _ = fmt.Fprintln(w, state)
	}
}

// serveMonitor serves the monitor's pages over plain HTTP, for probes that can show no certificate.
func (n *Node) serveMonitor() error {
	if n.config.Monitor == "" {
		return nil
	}
	host, port, err := net.SplitHostPort(n.config.Monitor)
	if err != nil {
		port = n.config.Monitor
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return usage.Errorf("--monitor takes [HOST:]PORT: %v", err)
	}
	server := &http.Server{
		Handler: n.monitorPages(n.serveLiveness), MaxHeaderBytes: 16 << 10,
		ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
	}
	go func() { _ = server.Serve(listener) }() // it ends only when closed
	n.onClose(func() { _ = server.Close() })
	n.log.Info("serving health and metrics", "monitor", listener.Addr().String())
	return nil
}
