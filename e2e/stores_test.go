package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"wasmr/internal/storage/s3test"
)

func TestInputsInABucket(t *testing.T) {
	t.Parallel()
	u, s3 := newUser(t), s3test.Start(t)
	u.env = append(u.env, s3.Env()...)
	s3.Put("logs", "application/directory", "")
	s3.Put("logs/2025-12/a", "", "old\n")
	s3.Put("logs/2026-01/a", "", "new\n")
	sort := func(input string) string {
		return sortedLines(u.run("submit", u.guest(sorter()), s3.Root+input).ok().stdout)
	}
	for _, input := range []string{"/logs", "/logs/", "/logs/*"} {
		same(t, sort(input), "new\nold\n")
	}
	s3.TakeRequests()
	for _, glob := range []string{"/logs/2026-*/a", "/logs/2026-*/**"} {
		same(t, sort(glob), "new\n")
	}
	listsMore := func(request string) bool {
		return strings.HasPrefix(request, "ListObjectsV2 ") && !strings.HasPrefix(request, "ListObjectsV2 logs/2026-")
	}
	if requests := s3.TakeRequests(); slices.ContainsFunc(requests, listsMore) {
		t.Errorf("a glob was not listed from its prefix: %q", requests)
	}
}

func TestInputsOverHTTP(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	text, _ := numbers(20_000)
	var ranges atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.RawQuery != "signature=hunter2":
			http.Error(w, "not signed", http.StatusForbidden)
		case r.URL.Path == "/ranges.txt":
			ranges.Add(1)
			http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader(text))
		case r.URL.Path == "/whole.txt":
			_, _ = io.WriteString(w, text)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	sort := func(path string) result {
		r := u.run("submit", u.guest(sorter()), server.URL+path, "--split-size", "16KiB")
		if strings.Contains(r.stderr, "hunter2") {
			t.Errorf("a message shows the URL's signature:\n%s", r.stderr)
		}
		return r
	}
	for _, name := range []string{"/ranges.txt", "/whole.txt"} {
		same(t, sortedLines(sort(name+"?signature=hunter2").ok().stdout), sortedLines(text))
	}
	if ranges.Load() < 4 {
		t.Errorf("the file was read in %d requests", ranges.Load())
	}
	sort("/absent.txt?signature=hunter2").refused("does not exist")
	sort("/ranges.txt").refused("403")
	u.run("submit", u.guest(sorter()), u.write("in", "a\n"), "-o", server.URL+"/out").refused("can only be read")
}
