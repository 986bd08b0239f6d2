package peer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// Server answers the requests of those who know the secret.
type Server struct {
	name, version string
	members       *http.ServeMux
	monitors      *http.ServeMux
	http          *http.Server
}

// NewServer returns a server with no endpoints. Its name appears in refusals.
func NewServer(name string, secret Secret, version string, log *slog.Logger) *Server {
	s := &Server{name: name, version: version, members: http.NewServeMux(), monitors: http.NewServeMux()}
	s.http = &http.Server{
		Handler: http.HandlerFunc(s.route), TLSConfig: secret.tlsConfig(), Protocols: new(http.Protocols),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 16 << 10,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	s.http.Protocols.SetHTTP1(true) // HTTP/2 would put all transfers on one connection, and costs more CPU
	return s
}

func (s *Server) route(w http.ResponseWriter, r *http.Request) {
	switch version := r.Header.Get(versionHeader); {
	case r.Method == http.MethodGet:
		s.monitors.ServeHTTP(w, r)
	case r.TLS.PeerCertificates[0].Subject.CommonName != memberName:
		http.Error(w, "a monitor's certificate is good only for /metrics and /healthz", http.StatusForbidden)
	case version != s.version:
		http.Error(w, fmt.Sprintf("node %s runs wasmr %s, and refuses version %s", s.name, s.version, version), http.StatusConflict)
	default:
		s.members.ServeHTTP(w, r)
	}
}

// Monitor adds a page that a monitor's certificate may get.
func (s *Server) Monitor(path string, handler http.HandlerFunc) { s.monitors.Handle(path, handler) }

// Serve answers requests until Close.
func (s *Server) Serve(listener net.Listener) error { return s.http.ServeTLS(listener, "", "") }

// Close drops all connections, which ends the contexts of their requests.
func (s *Server) Close() { _ = s.http.Close() }

// Exchange is the bytes that follow a request's message, and those of its answer. Neither may
// stall for maxStall.
type Exchange struct {
	w       http.ResponseWriter
	body    io.Reader
	control *http.ResponseController
	begun   bool
}

func (x *Exchange) Read(p []byte) (int, error) {
	_ = x.control.SetReadDeadline(time.Now().Add(maxStall))
	n, err := x.body.Read(p)
	_ = x.control.SetReadDeadline(time.Time{}) // or it would end a request that is merely long
	return n, err
}

func (x *Exchange) Write(p []byte) (int, error) {
	x.begun = true
	_ = x.control.SetWriteDeadline(time.Now().Add(maxStall))
	return x.w.Write(p)
}

// Send writes a message at once.
func (x *Exchange) Send(message any) error {
	if err := writeMessage(x, message); err != nil {
		return err
	}
	return x.control.Flush()
}

// Stream serves an endpoint with a function that moves bytes itself. Its error goes to the caller as
// a Refusal if it has written nothing yet, and otherwise cuts the answer short.
func (e Endpoint[Request, Answer]) Stream(s *Server, serve func(context.Context, Request, *Exchange) error) {
	s.members.HandleFunc("POST "+e.Path, func(w http.ResponseWriter, r *http.Request) {
		x := &Exchange{w: w, body: r.Body, control: http.NewResponseController(w)}
		var request Request
		err := ReadMessage(x, cmp.Or(e.Limit, maxSmall), &request)
		if err == nil {
			err = serve(r.Context(), request, x)
		}
		_ = x.control.SetWriteDeadline(time.Now().Add(maxStall))
		if err != nil && !x.begun {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		}
	})
}

// Handle serves an endpoint with a function from request to answer.
func (e Endpoint[Request, Answer]) Handle(s *Server, serve func(context.Context, Request) (Answer, error)) {
	e.Stream(s, func(ctx context.Context, request Request, x *Exchange) error {
		answer, err := serve(ctx, request)
		if err != nil {
			return err
		}
		return writeMessage(x, answer)
	})
}
