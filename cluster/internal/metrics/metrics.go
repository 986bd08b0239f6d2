// Package metrics holds what a node counts. Nothing here comes from a job's data or names a job or a
// user, since a node may serve it to anyone.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const namespace = "wasmr"

// Set is the metrics of one node.
type Set struct {
	registry *prometheus.Registry

	AttemptsSucceeded, AttemptsFailed   prometheus.Counter
	JobsSucceeded, JobsFailed           prometheus.Counter
	Takeovers, PeersLost                prometheus.Counter
	BlobBytesUploaded, BlobBytesFetched prometheus.Counter
	SegmentBytesFetched                 prometheus.Counter
	AttemptSeconds, SlotWaitSeconds     prometheus.Histogram
}

// New returns a set in which all counts are zero.
func New() *Set {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Namespace: namespace, Name: name, Help: help})
	}
	seconds := func(name, help string) prometheus.Histogram {
		buckets := prometheus.ExponentialBuckets(0.01, 4, 10) // up to 44 minutes
		return factory.NewHistogram(prometheus.HistogramOpts{Namespace: namespace, Name: name, Help: help, Buckets: buckets})
	}
	return &Set{
		registry:            registry,
		AttemptsSucceeded:   counter("attempts_succeeded_total", "Attempts that succeeded here."),
		AttemptsFailed:      counter("attempts_failed_total", "Attempts that failed here."),
		JobsSucceeded:       counter("jobs_succeeded_total", "Jobs that the node coordinated to success."),
		JobsFailed:          counter("jobs_failed_total", "Jobs that failed under it."),
		Takeovers:           counter("takeovers_total", "Jobs that it took over."),
		PeersLost:           counter("peers_lost_total", "Times that one of its jobs gave a node up."),
		BlobBytesUploaded:   counter("blob_uploaded_bytes_total", "Bytes of blobs received from clients."),
		BlobBytesFetched:    counter("blob_fetched_bytes_total", "Bytes of blobs fetched from peers."),
		SegmentBytesFetched: counter("segment_fetched_bytes_total", "Bytes of segments fetched from peers."),
		AttemptSeconds:      seconds("attempt_seconds", "Time for which attempts held a slot."),
		SlotWaitSeconds:     seconds("slot_wait_seconds", "Time for which attempts waited for a slot."),
	}
}

// Gauge adds a value that is read at each scrape.
func (s *Set) Gauge(name, help string, read func() int64) {
	options := prometheus.GaugeOpts{Namespace: namespace, Name: name, Help: help}
	s.registry.MustRegister(prometheus.NewGaugeFunc(options, func() float64 { return float64(read()) }))
}

// Handler serves the set to Prometheus.
func (s *Set) Handler() http.Handler { return promhttp.HandlerFor(s.registry, promhttp.HandlerOpts{}) }
