package peer

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

// Bounds on the transfers of bulk data that one client has going at once.
const (
	transfersPerPeer = 4
	transfersInAll   = 16
)

// Client makes requests. It is safe for concurrent use.
type Client struct {
	version   Version
	user      *User // nil for a holder of the secret
	transport Transport
	inAll     chan struct{}
	perPeer   sync.Map // by address, a chan struct{}
}

// Transport carries a Client's requests.
type Transport interface {
	http.RoundTripper
	CloseIdleConnections()
}

// NewClient returns a client that talks only to nodes of the credential's cluster and the same version.
func NewClient(credential Credential, version Version) *Client {
	config := credential.tlsConfig()
	client := NewClientOver(&http.Transport{
		DialTLSContext:      func(ctx context.Context, _, addr string) (net.Conn, error) { return dial(ctx, addr, config) },
		MaxIdleConnsPerHost: 32, IdleConnTimeout: time.Minute, DisableCompression: true,
	}, version)
	client.user = credential.User
	return client
}

// NewClientOver returns a client whose requests take another way than TLS, such as a simulated network.
func NewClientOver(transport Transport, version Version) *Client {
	return &Client{version: version, transport: transport, inAll: make(chan struct{}, transfersInAll)}
}

// Close drops the connections that are idle.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Endpoint is a kind of request, with the types of its message and its answer.
type Endpoint[Request, Answer any] struct {
	Path    string
	Limit   int           // bytes in the request's message; 0 is maxSmall
	Timeout time.Duration // for the answer to a Call to begin, or to go on; 0 is maxStall
	// Permit says whether a user may make a request. If it is nil, only holders of the secret may.
	Permit func(*User, Request) error
}

// Call sends a request and returns the answer. An error is a *Refusal if the peer gave it.
func (e Endpoint[Request, Answer]) Call(ctx context.Context, c *Client, addr string, request Request) (answer Answer, err error) {
	ctx, dog := newWatchdog(ctx, cmp.Or(e.Timeout, maxStall))
	defer dog.stop()
	body, err := e.Open(ctx, c, addr, request)
	if err != nil {
		return answer, err
	}
	defer finish(body)
	err = ReadMessage(dog.watch(body), MaxMessage, &answer)
	return answer, err
}

// Open sends a request, and returns the answer as it comes, for as long as ctx lasts.
func (e Endpoint[Request, Answer]) Open(ctx context.Context, c *Client, addr string, request Request) (io.ReadCloser, error) {
	return c.post(ctx, addr, e.Path, request, nil, 0)
}

// Download sends a request whose answer is bulk data, which read must take to its end.
func (e Endpoint[Request, Answer]) Download(ctx context.Context, c *Client, addr string, request Request, read func(io.Reader) error) error {
	return c.transfer(ctx, addr, func(ctx context.Context, dog *watchdog) error {
		body, err := c.post(ctx, addr, e.Path, request, nil, 0)
		if err != nil {
			return err
		}
		defer finish(body)
		return read(dog.watch(body))
	})
}

// IsOwnDisk reports whether a Download failed on this machine's files, and not for its peer.
func IsOwnDisk(err error) bool {
	_, ok := errors.AsType[*fs.PathError](err)
	return ok
}

// Upload sends a request that size bytes of bulk data follow.
func (e Endpoint[Request, Answer]) Upload(ctx context.Context, c *Client, addr string, request Request, data io.Reader, size int64) error {
	return c.transfer(ctx, addr, func(ctx context.Context, dog *watchdog) error {
		body, err := c.post(ctx, addr, e.Path, request, dog.watch(data), size)
		if err == nil {
			finish(body)
		}
		return err
	})
}

// finish reads to the end of an answer, if it is there, which frees the connection for reuse.
func finish(body io.ReadCloser) {
	_, _ = io.CopyN(io.Discard, body, 1)
	_ = body.Close()
}

func (c *Client) post(ctx context.Context, addr, path string, message any, data io.Reader, size int64) (io.ReadCloser, error) {
	var head bytes.Buffer
	if err := writeMessage(&head, message); err != nil {
		return nil, err
	}
	var body io.Reader = &head
	if data != nil {
		body = io.MultiReader(&head, data)
	}
	target := url.URL{Scheme: "https", Host: addr, Path: path}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), body)
	if err != nil {
		return nil, err
	}
	request.ContentLength = int64(head.Len()) + size
	request.Header.Set(versionHeader, c.version.Name)
	request.Header.Set(buildHeader, c.version.Build)
	// Every request may be repeated, which this tells net/http, for a connection that died while idle.
	request.Header["Idempotency-Key"] = nil
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, c.explain(addr, err)
	}
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, maxSmall))
		_ = response.Body.Close()
		return nil, &Refusal{strings.TrimSpace(string(text))}
	}
	return response.Body, nil
}

// explain turns a failure to connect into a Refusal, if trying again could not help.
func (c *Client) explain(addr string, err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &Refusal{fmt.Sprintf("%s has another secret (WASMR_SECRET or --secret-file)", addr)}
	}
	// A node refuses an expired certificate in the handshake, where it cannot say why.
	if expired := c.user.checkExpiry(); expired != nil {
		return &Refusal{expired.Error()}
	}
	return fmt.Errorf("cannot reach %s: %w", addr, err)
}

// transfer runs move when its turn comes.
func (c *Client) transfer(ctx context.Context, addr string, move func(context.Context, *watchdog) error) error {
	perPeer, _ := c.perPeer.LoadOrStore(addr, make(chan struct{}, transfersPerPeer))
	for _, turns := range []chan struct{}{perPeer.(chan struct{}), c.inAll} {
		select {
		case turns <- struct{}{}:
			defer func() { <-turns }()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	ctx, dog := newWatchdog(ctx, maxStall)
	defer dog.stop()
	return move(ctx, dog)
}

// watchdog ends a context once the readers that it watches have been idle for some time.
type watchdog struct {
	limit  time.Duration
	timer  *time.Timer
	cancel context.CancelCauseFunc
}

func newWatchdog(ctx context.Context, limit time.Duration) (context.Context, *watchdog) {
	ctx, cancel := context.WithCancelCause(ctx)
	return ctx, &watchdog{limit, time.AfterFunc(limit, func() { cancel(fmt.Errorf("no data for %v", limit)) }), cancel}
}

func (d *watchdog) watch(r io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		d.timer.Reset(d.limit)
		return r.Read(p)
	})
}

func (d *watchdog) stop() {
	d.timer.Stop()
	d.cancel(nil)
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
