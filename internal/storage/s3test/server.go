// Package s3test is an S3 server on loopback, for tests. It holds one bucket in memory, and answers
// as Amazon's API reference says where the real servers that we can install do not: it turns away
// requests that are signed for another region, and can be made to throttle, fail or stall.
//
// It reads who signed a request, but does not check the signature.
package s3test

import (
	"crypto/md5"
	"encoding/pem"
	"encoding/xml"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// AccessKey is the key in Env.
const AccessKey = "test-access-key"

// Server is a running store. Set its exported fields before the first request.
type Server struct {
	Bucket   string // unique in the process, since a process keeps one client for each bucket
	Root     string // s3://BUCKET
	URL      string // the endpoint
	Region   string
	Public   bool // anonymous requests may read
	PageSize int  // the most keys in one page of a listing

	caBundle string

	mu       sync.Mutex
	before   Hook
	objects  map[string]object
	uploads  map[string]*upload // by id
	requests []string
}

// Hook sees a request before the server does, and reports whether it has answered it.
type Hook func(w http.ResponseWriter, r *http.Request) (handled bool)

type object struct {
	data        []byte
	contentType string
}

func (o object) etag() string { return fmt.Sprintf(`"%x"`, md5.Sum(o.data)) }

var serial atomic.Int64

// Start starts a server that speaks plain HTTP, until the test ends.
func Start(t testing.TB) *Server { return start(t, (*httptest.Server).Start) }

// StartTLS starts a server whose certificate only the AWS_CA_BUNDLE in Env vouches for.
func StartTLS(t testing.TB) *Server { return start(t, (*httptest.Server).StartTLS) }

func start(t testing.TB, listen func(*httptest.Server)) *Server {
	bucket := fmt.Sprint("bucket-", serial.Add(1))
	s := &Server{
		Bucket: bucket, Root: "s3://" + bucket, Region: "us-east-1", PageSize: 1000,
		objects: map[string]object{}, uploads: map[string]*upload{},
	}
	server := httptest.NewUnstartedServer(s)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	listen(server)
	t.Cleanup(server.Close)
	s.URL = server.URL
	if certificate := server.Certificate(); certificate != nil {
		s.caBundle = filepath.Join(t.TempDir(), "ca.pem")
		if err := os.WriteFile(s.caBundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

// Env returns the variables that point a process at this server, and at nothing else.
func (s *Server) Env() []string {
	var env []string
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			env = append(env, name+"=")
		}
	}
	return append(env,
		"AWS_ENDPOINT_URL="+s.URL, "AWS_CA_BUNDLE="+s.caBundle,
		"AWS_ACCESS_KEY_ID="+AccessKey, "AWS_SECRET_ACCESS_KEY=test-secret-key",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull)
}

// Setenv points this process at the server, until the test ends.
func (s *Server) Setenv(t testing.TB) *Server {
	for _, variable := range s.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return s
}

// Before sets the hook, or with nil removes it. Requests may call it at the same time.
func (s *Server) Before(hook Hook) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.before = hook
}

// Put stores an object with no request.
func (s *Server) Put(key, contentType, data string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.objects[key] = object{[]byte(data), contentType}
}

// Objects returns the contents of the objects whose keys start with prefix, by the rest of the key.
func (s *Server) Objects(prefix string) map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := map[string]string{}
	for key, o := range s.objects {
		if name, under := strings.CutPrefix(key, prefix); under {
			found[name] = string(o.data)
		}
	}
	return found
}

// OpenUploads counts the multipart uploads that are neither complete nor aborted.
func (s *Server) OpenUploads() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.uploads)
}

// TakeRequests returns the requests that were served since the last call, each as its Operation,
// a space, and its key or a listing's prefix.
func (s *Server) TakeRequests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.requests
	s.requests = nil
	return taken
}

// Key returns the key that a request names.
func Key(r *http.Request) string {
	_, key, _ := strings.Cut(r.URL.Path[1:], "/")
	return key
}

// Signer returns the access key and the region that a request is signed with, or "" for both.
func Signer(r *http.Request) (accessKey, region string) {
	_, scope, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	parts := strings.Split(scope, "/")
	if len(parts) < 3 {
		return "", ""
	}
	return parts[0], parts[2]
}

// Operation returns the name that the API reference has for a request.
func Operation(r *http.Request) string {
	query := r.URL.Query()
	copies := r.Header.Get("X-Amz-Copy-Source") != ""
	switch method := r.Method; {
	case method == http.MethodHead && Key(r) == "":
		return "HeadBucket"
	case method == http.MethodHead:
		return "HeadObject"
	case method == http.MethodGet && query.Has("uploads"):
		return "ListMultipartUploads"
	case method == http.MethodGet && query.Has("list-type"):
		return "ListObjectsV2"
	case method == http.MethodGet:
		return "GetObject"
	case query.Has("delete"):
		return "DeleteObjects"
	case query.Has("uploads"):
		return "CreateMultipartUpload"
	case method == http.MethodPost:
		return "CompleteMultipartUpload"
	case method == http.MethodDelete && query.Has("uploadId"):
		return "AbortMultipartUpload"
	case method == http.MethodDelete:
		return "DeleteObject"
	case query.Has("partNumber") && copies:
		return "UploadPartCopy"
	case query.Has("partNumber"):
		return "UploadPart"
	case copies:
		return "CopyObject"
	}
	return "PutObject"
}

// Fail answers with an error, and returns true for a Hook to return.
func Fail(w http.ResponseWriter, status int, code string) bool {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, http.StatusText(status))
	return true
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := readBody(r)
	if err != nil {
		Fail(w, http.StatusBadRequest, "BadDigest")
		return
	}
	s.mu.Lock()
	hook := s.before
	s.mu.Unlock()
	if hook != nil && hook(w, r) || s.refuse(w, r) {
		return
	}
	// The answer is sent once the lock is free, so that a slow reader holds up nobody.
	answer := httptest.NewRecorder()
	s.mu.Lock()
	s.requests = append(s.requests, Operation(r)+" "+Key(r)+r.URL.Query().Get("prefix"))
	s.serve(answer, r, body)
	s.mu.Unlock()
	for name, values := range answer.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}

// refuse answers a request that is for another bucket or region, or that is not allowed.
func (s *Server) refuse(w http.ResponseWriter, r *http.Request) bool {
	bucket, _, _ := strings.Cut(r.URL.Path[1:], "/")
	accessKey, region := Signer(r)
	if Operation(r) == "HeadBucket" {
		w.Header().Set("X-Amz-Bucket-Region", s.Region)
	}
	switch {
	case bucket != s.Bucket:
		return Fail(w, http.StatusNotFound, "NoSuchBucket")
	case accessKey == "" && (!s.Public || r.Method != http.MethodGet && r.Method != http.MethodHead):
		return Fail(w, http.StatusForbidden, "AccessDenied")
	case accessKey != "" && region != s.Region:
		if r.Method == http.MethodGet { // the reference promises the header only for HeadBucket
			w.Header().Set("X-Amz-Bucket-Region", s.Region)
		}
		return Fail(w, http.StatusMovedPermanently, "PermanentRedirect")
	}
	return false
}

func reply(w http.ResponseWriter, name string, body any) {
	_ = xml.NewEncoder(w).EncodeElement(body, xml.StartElement{Name: xml.Name{Local: name}})
}
