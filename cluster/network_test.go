package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"wasmr/cluster/internal/peer"
)

// network carries requests in memory, so that real nodes can run in virtual time. Each party is on one
// side of a partition. Nothing crosses between sides, and a request that would have to waits.
type network struct {
	certificate *x509.Certificate // every caller's

	mu      sync.Mutex
	random  *rand.Rand
	servers map[string]*endpoint
	sides   map[string]int
	changed chan struct{}
	loss    float64 // of requests, and again of answers
	// lose, if set, picks further requests to lose.
	lose func(from, to, path string) bool
}

type endpoint struct {
	handler  http.Handler
	alive    context.Context
	requests sync.WaitGroup
}

func newNetwork(seed uint64) *network {
	return &network{
		certificate: &x509.Certificate{Subject: pkix.Name{CommonName: "wasmr"}}, random: rand.New(rand.NewPCG(seed, 1)),
		servers: map[string]*endpoint{}, sides: map[string]int{}, changed: make(chan struct{}),
	}
}

func (n *network) change(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
	close(n.changed)
	n.changed = make(chan struct{})
}

// client returns the client of a party, whose requests fail once it is no longer alive.
func (n *network) client(alive context.Context, name string) *peer.Client {
	return peer.NewClientOver(transport{n, alive, name}, peer.Version{})
}

// cross waits until two parties are on one side.
func (n *network) cross(ctx context.Context, from, to string) error {
	for {
		n.mu.Lock()
		open, changed := n.sides[from] == n.sides[to], n.changed
		n.mu.Unlock()
		if open {
			return context.Cause(ctx)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

var errReset = errors.New("connection reset")

// travel takes a message across, in a few milliseconds, or loses it.
func (n *network) travel(ctx context.Context, from, to, path string) error {
	n.mu.Lock()
	delay := time.Duration(n.random.Int64N(int64(5 * time.Millisecond)))
	lost := from != to && n.random.Float64() < n.loss || n.lose != nil && n.lose(from, to, path)
	n.mu.Unlock()
	time.Sleep(delay)
	if lost {
		return errReset
	}
	return n.cross(ctx, from, to)
}

type transport struct {
	*network
	alive context.Context
	from  string
}

func (transport) CloseIdleConnections() {}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	to := r.URL.Host
	ctx, cancel := context.WithCancelCause(r.Context())
	forget := context.AfterFunc(t.alive, func() { cancel(errReset) })
	hangUp := func() {
		forget()
		cancel(errReset)
	}
	response, err := t.exchange(ctx, cancel, r.WithContext(ctx))
	if err != nil {
		hangUp()
		return nil, err
	}
	response.Body = &body{Reader: response.Body, close: hangUp, wait: func() error { return t.cross(ctx, t.from, to) }}
	return response, nil
}

func (t transport) exchange(ctx context.Context, cancel context.CancelCauseFunc, r *http.Request) (*http.Response, error) {
	to := r.URL.Host
	if err := t.travel(ctx, t.from, to, r.URL.Path); err != nil {
		return nil, err
	}
	t.mu.Lock()
	server := t.servers[to]
	if server != nil {
		server.requests.Add(1)
	}
	t.mu.Unlock()
	if server == nil || t.alive.Err() != nil {
		if server != nil {
			server.requests.Done()
		}
		return nil, errors.New("connection refused")
	}
	out, in := io.Pipe()
	context.AfterFunc(ctx, func() { _ = in.CloseWithError(context.Cause(ctx)) })
	w := &responder{Writer: in, header: http.Header{}, status: make(chan int, 1)}
	r.TLS = &tls.ConnectionState{PeerCertificates: []*x509.Certificate{t.certificate}}
	go func() {
		defer server.requests.Done()
		defer context.AfterFunc(server.alive, func() { cancel(errReset) })()
		server.handler.ServeHTTP(w, r)
		w.WriteHeader(http.StatusOK)
		_ = in.Close()
	}()
	select {
	case status := <-w.status:
		return &http.Response{StatusCode: status, Body: out}, t.travel(ctx, to, t.from, "")
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

type responder struct {
	io.Writer
	header http.Header
	status chan int
	once   sync.Once
}

func (r *responder) Header() http.Header    { return r.header }
func (r *responder) WriteHeader(status int) { r.once.Do(func() { r.status <- status }) }
func (r *responder) Flush()                 {}

func (r *responder) Write(p []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	return r.Writer.Write(p)
}

type body struct {
	io.Reader
	wait  func() error
	close func()
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if cut := b.wait(); cut != nil {
		return 0, cut
	}
	return n, err
}

func (b *body) Close() error {
	b.close()
	return nil
}
