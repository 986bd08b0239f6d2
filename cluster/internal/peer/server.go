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

// Server answers the requests of those who show a certificate of the cluster.
type Server struct {
	name      string
	version   Version
	endpoints *http.ServeMux
	monitor   http.Handler
	http      *http.Server
}

// NewServer returns a server with no endpoints. Its name appears in refusals. GET requests, which any
// certificate may make, go to monitor.
func NewServer(name string, secret Secret, version Version, monitor http.Handler, log *slog.Logger) *Server {
	s := &Server{name: name, version: version, endpoints: http.NewServeMux(), monitor: monitor}
	s.http = &http.Server{
		Handler: s, TLSConfig: secret.Credential().tlsConfig(), Protocols: new(http.Protocols),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 16 << 10,
		ConnContext: withConn,
		ErrorLog:    slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	s.http.Protocols.SetHTTP1(true) // HTTP/2 would put all transfers on one connection, and costs more CPU
	return s
}

// ServeHTTP answers a request whose certificate has been verified.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		s.monitor.ServeHTTP(w, r)
		return
	}
	user, err := userOf(r.TLS.PeerCertificates[0])
	if err == nil {
		err = user.checkExpiry() // a connection can outlive the certificate that opened it
	}
	version := Version{r.Header.Get(versionHeader), r.Header.Get(buildHeader)}
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusForbidden)
	case version.Build != s.version.Build:
		http.Error(w, fmt.Sprintf("node %s runs wasmr %s, and refuses version %s", s.name, s.version, version), http.StatusConflict)
	default:
		s.endpoints.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, user)))
	}
}

type callerKey struct{}

// Caller returns the user whose request is being served, or nil for a holder of the secret.
func Caller(ctx context.Context) *User {
	user, _ := ctx.Value(callerKey{}).(*User)
	return user
}

// Serve answers requests until Close.
func (s *Server) Serve(listener net.Listener) error {
	return s.http.ServeTLS(gatheringListener{listener}, "", "")
}

// Close drops all connections, which ends the contexts of their requests.
func (s *Server) Close() { _ = s.http.Close() }

// Exchange is the bytes that follow a request's message, and those of its answer. Neither may
// stall for maxStall.
type Exchange struct {
	w       http.ResponseWriter
	body    io.Reader
	control *http.ResponseController
	conn    *gatheringConn // nil on a simulated network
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
	if x.conn == nil || len(p) < tlsRecordSize {
		return x.w.Write(p)
	}
	return x.conn.gather(x.w, p)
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
	s.endpoints.HandleFunc("POST "+e.Path, func(w http.ResponseWriter, r *http.Request) {
		x := &Exchange{w: w, body: r.Body, control: http.NewResponseController(w)}
		x.conn, _ = r.Context().Value(connKey{}).(*gatheringConn)
		request, err := e.admit(Caller(r.Context()), x)
		if err == nil {
			err = serve(r.Context(), request, x)
		}
		_ = x.control.SetWriteDeadline(time.Now().Add(maxStall))
		if err != nil && !x.begun {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		}
	})
}

// admit reads a request, unless its caller may not make it.
func (e Endpoint[Request, Answer]) admit(user *User, x *Exchange) (request Request, err error) {
	if user != nil && e.Permit == nil {
		return request, fmt.Errorf("user %s may not act as a node: %s needs the cluster's secret", user.Name, e.Path)
	}
	err = ReadMessage(x, cmp.Or(e.Limit, maxSmall), &request)
	if err == nil && user != nil {
		err = e.Permit(user, request)
	}
	return request, err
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
