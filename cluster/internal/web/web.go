// Package web serves a read-only page about a node's jobs and peers.
//
// The token is the first element of every path. A cookie would do as well, but browsers send those
// to every port of a host, and so to other users' servers on loopback.
package web

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"wasmr/cluster/internal/member"
	"wasmr/host/report"
)

//go:embed static
var static embed.FS

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Source knows of jobs, past and present.
type Source interface {
	Jobs(ctx context.Context) ([]report.Status, error)             // newest first
	Report(ctx context.Context, id string) (*report.Report, error) // nil if it knows no such job
}

// Config says what a page shows.
type Config struct {
	Node    string // the name of the node that serves it
	Source  Source
	Members func() []member.Member
	Dev     func() Dev // nil outside dev mode
}

// Dev is the outcome of the latest save in dev mode.
type Dev struct {
	Busy    bool   `json:"busy"`
	Problem string `json:"problem"` // why no job ran, such as a compiler's errors
	Job     string `json:"job"`
	Results string `json:"results"` // the job's first lines
}

// Server serves the page until it is closed.
type Server struct {
	URL string // holds the token

	config   Config
	token    string
	loopback bool
	names    []string // the host names that a request may use
	routes   *http.ServeMux
	http     *http.Server
}

// Start serves on addr, which is HOST:PORT, or a port of loopback. Port 0 is any free one.
func Start(addr string, config Config) (*Server, error) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		port = addr
	}
	host = cmp.Or(host, "127.0.0.1")
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("cannot serve the web page: %w", err)
	}
	bound := listener.Addr().(*net.TCPAddr)
	s := &Server{config: config, token: rand.Text(), loopback: bound.IP.IsLoopback(), names: []string{"localhost", strings.ToLower(host)}}
	if name, err := os.Hostname(); err == nil && !s.loopback {
		s.names = append(s.names, strings.ToLower(name))
	}
	if bound.IP.IsUnspecified() {
		host = s.names[len(s.names)-1]
	}
	s.URL = fmt.Sprintf("http://%s/%s/", net.JoinHostPort(host, fmt.Sprint(bound.Port)), s.token)

	files, _ := fs.Sub(static, "static") // the name is valid
	root := "/" + s.token
	s.routes = http.NewServeMux()
	s.routes.Handle("GET "+root+"/", http.StripPrefix(root, http.FileServerFS(files)))
	s.routes.Handle("GET "+root+"/api/overview", asJSON(s.overview))
	s.routes.Handle("GET "+root+"/api/jobs/{id}", asJSON(s.job))
	s.http = &http.Server{
		Handler: http.HandlerFunc(s.guard), MaxHeaderBytes: 64 << 10,
		ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: time.Minute,
	}
	go func() { _ = s.http.Serve(listener) }() // it ends only when closed
	return s, nil
}

// Close stops the server.
func (s *Server) Close() { _ = s.http.Close() }

func (s *Server) guard(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	token, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	switch {
	case !s.answersTo(r.Host):
		http.Error(w, "This page is not served under that host name.", http.StatusForbidden)
	case subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) != 1:
		http.Error(w, "Open the whole address that wasmr printed: it ends in a token, which changes at each start.", http.StatusForbidden)
	default:
		s.routes.ServeHTTP(w, r)
	}
}

// answersTo refuses a name that a stranger may have pointed at this machine. Any port will do, for tunnels.
func (s *Server) answersTo(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	if ip, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return ip.IsLoopback() || !s.loopback
	}
	return slices.Contains(s.names, strings.ToLower(host))
}

func asJSON(answer func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		value, err := answer(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(value) // the browser may have left
	}
}

func (s *Server) overview(r *http.Request) (any, error) {
	jobs, err := s.config.Source.Jobs(r.Context())
	view := overview{Node: s.config.Node, Peers: s.config.Members(), Jobs: listJobs(jobs)}
	if err != nil {
		view.Trouble = err.Error()
	}
	if s.config.Dev != nil {
		view.Dev = new(s.config.Dev())
	}
	return view, nil
}

func (s *Server) job(r *http.Request) (any, error) {
	rep, err := s.config.Source.Report(r.Context(), r.PathValue("id"))
	if rep == nil {
		return nil, cmp.Or(err, fs.ErrNotExist)
	}
	return viewJob(rep, time.Now()), nil
}
