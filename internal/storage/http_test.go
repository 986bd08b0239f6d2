package storage

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"wasmr/internal/expect"
)

func serve(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func TestHTTPIsReadByRanges(t *testing.T) {
	hurry(t)
	var version, requests atomic.Int64
	root := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case requests.Add(1)%2 == 0:
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path == "/moved.csv":
			http.Redirect(w, r, "/data.csv", http.StatusFound)
			requests.Add(1)
		case r.URL.Path == "/data.csv":
			http.ServeContent(w, r, "", time.Unix(1000+version.Load(), 0), strings.NewReader("abcdef"))
		default:
			http.NotFound(w, r)
		}
	})
	f, err := Stat(t.Context(), root+"/moved.csv?signature=hunter2")
	if err != nil || f.Size != 6 || f.Special || Name(f.Path) != root+"/moved.csv" {
		t.Fatalf("got %+v, %v", f, err)
	}
	fetched, err := Fetch(t.Context(), f, []Range{{2, 3}}, filepath.Join(t.TempDir(), "copy"))
	expect.NoError(t, err)
	if data, _ := ReadFile(t.Context(), fetched.Path); string(data) != "\x00\x00cde\x00" {
		t.Errorf("fetched %q", data)
	}
	version.Add(1)
	_, changedErr := Fetch(t.Context(), f, nil, fetched.Path)
	_, missingErr := Stat(t.Context(), root+"/absent?signature=hunter2")
	_, passwordErr := Stat(t.Context(), strings.Replace(root, "//", "//me:hunter2@", 1)+"/data.csv")
	expect.Error(t, passwordErr, "must not hold")
	if !errors.Is(changedErr, ErrChanged) || !errors.Is(missingErr, fs.ErrNotExist) {
		t.Errorf("a changed file gave %v, and a missing one %v", changedErr, missingErr)
	}
	if all := errors.Join(changedErr, missingErr, passwordErr); strings.Contains(all.Error(), "hunter2") {
		t.Errorf("an error shows a secret: %v", all)
	}
}

func TestAServerWithoutRangesIsAStream(t *testing.T) {
	root := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "whole") })
	f, err := Stat(t.Context(), root+"/x")
	if err != nil || !f.Special {
		t.Fatalf("got %+v, %v", f, err)
	}
	fetched, err := Fetch(t.Context(), f, nil, filepath.Join(t.TempDir(), "copy"))
	expect.NoError(t, err)
	for _, path := range []string{f.Path, fetched.Path} {
		if data, err := ReadFile(t.Context(), path); string(data) != "whole" || fetched.Size != 5 {
			t.Errorf("%s holds %q, %v", path, data, err)
		}
	}
	_, err = Open(t.Context(), f)
	expect.Error(t, err, "sends none")
}

func TestRedirectsAreChecked(t *testing.T) {
	root := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/allowed" {
			t.Errorf("%s was asked for", r.URL)
		}
		http.Redirect(w, r, "/elsewhere", http.StatusFound)
	})
	ctx := WithURLCheck(t.Context(), func(url string) error {
		if url != root+"/allowed" {
			return errors.New("not allowed")
		}
		return nil
	})
	for _, path := range []string{"/allowed", "/other"} {
		_, err := Stat(ctx, root+path)
		expect.Error(t, err, "not allowed")
	}
}
