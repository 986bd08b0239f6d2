package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"wasmr/internal/expect"
)

func create(t testing.TB, path, text string) File {
	t.Helper()
	expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	f, err := Stat(t.Context(), path)
	expect.NoError(t, err)
	return f
}

func TestWalk(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	for _, name := range []string{"in/a.txt", "in/a/b", "in/skip/x", "in/z", "elsewhere/c"} {
		create(t, name, "x")
	}
	expect.NoError(t, errors.Join(os.Symlink("..", "in/a/loop"), os.Symlink("../elsewhere", "in/link"), os.Symlink("nowhere", "in/dangling")))
	var got []string
	expect.NoError(t, Walk(t.Context(), "in", func(f File) error {
		name := strings.TrimPrefix(f.Path, root+"/in/")
		if name == "skip" {
			return SkipDir
		}
		if !f.Dir {
			got = append(got, fmt.Sprint(name, " ", f.Size, " ", f.Special))
		}
		return nil
	}))
	if want := []string{"a/b 1 false", "a.txt 1 false", "dangling 0 true", "link/c 1 false", "z 1 false"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if err := Walk(t.Context(), "absent", nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing root gave %v", err)
	}
}

func TestAChangedFileIsNoticed(t *testing.T) {
	for name, change := range map[string]func(string) error{
		"shortened": func(path string) error { return os.Truncate(path, 1) },
		"touched":   func(path string) error { return os.Chtimes(path, time.Time{}, time.Unix(1, 0)) },
		"removed":   os.Remove,
	} {
		f := create(t, filepath.Join(t.TempDir(), "file"), "text")
		r, err := Open(t.Context(), f)
		expect.NoError(t, errors.Join(err, change(f.Path)))
		// An open file outlives its name, so what was read of it is still right.
		if err := r.Close(); errors.Is(err, ErrChanged) == (name == "removed") {
			t.Errorf("%s while open: got %v", name, err)
		}
		if _, err := Open(t.Context(), f); !errors.Is(err, ErrChanged) {
			t.Errorf("%s before opening: got %v", name, err)
		}
	}
}

func TestARewriteThatKeepsSizeAndTimeGivesANewVersion(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	rewrite := func(text string) File {
		create(t, path, text)
		expect.NoError(t, os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
		f, err := Stat(t.Context(), path)
		expect.NoError(t, err)
		return f
	}
	before := rewrite("old")
	time.Sleep(20 * time.Millisecond) // the kernel's clock for files moves in ticks
	if after := rewrite("new"); after == before || after.Portable() != before.Portable() {
		t.Errorf("%+v became %+v", before, after)
	}
}

func TestFetchKeepsOffsets(t *testing.T) {
	dir := t.TempDir()
	f := create(t, filepath.Join(dir, "file"), "abcdef")
	for want, ranges := range map[string][]Range{"abcdef": nil, "\x00bc\x00e\x00": {{1, 2}, {4, 1}}} {
		fetched, err := Fetch(t.Context(), f, ranges, filepath.Join(dir, "copy"))
		expect.NoError(t, err)
		if got, err := ReadFile(t.Context(), fetched.Path); string(got) != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	if _, err := Fetch(t.Context(), f, []Range{{4, 3}}, filepath.Join(dir, "copy")); err == nil {
		t.Error("a range past the end was fetched")
	}
}

func TestReadsWaitForAnArrivingFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	r, err := Open(t.Context(), File{Path: path, Size: 6, Arriving: true})
	expect.NoError(t, err)
	time.AfterFunc(10*time.Millisecond, func() { _ = os.WriteFile(path, []byte("abcd"), 0o666) })
	got := make([]byte, 3)
	if _, err := r.ReadAt(got, 1); err != nil || string(got) != "bcd" {
		t.Errorf("got %q, %v", got, err)
	}
	expect.NoError(t, os.Remove(path))
	_, err = r.ReadAt(got, 3)
	expect.Error(t, err, "broken off")
	expect.NoError(t, r.Close())
}

func TestUmask(t *testing.T) {
	for text, want := range map[string]fs.FileMode{"077": 0o077, "22": 0o022, "u=rwx,g=rx,o=": 0o027, "a=rwx, go-w": 0o022} {
		if got, err := parseUmask(text); got != want || err != nil {
			t.Errorf("%s gave %o, %v", text, got, err)
		}
	}
	_, err := parseUmask("private")
	expect.Error(t, err, "umask-mode")
}

func TestURLs(t *testing.T) {
	for path, want := range map[string]bool{"s3://b/k": true, "hdfs:///k": true, "dir/s3://b": false, "a:b": false, "://x": false} {
		if IsRemote(path) != want {
			t.Errorf("IsRemote(%q) is not %v", path, want)
		}
	}
	for url, want := range map[string]string{"s3://b/x/y/": "s3://b/x/ y", "S3://b/x": "s3://b/ x", "s3://b": "s3://b/ ", "hdfs:///a//b/../c": "hdfs:///a/ c"} {
		if dir, name := Split(url); dir+" "+name != want {
			t.Errorf("%s splits into %q and %q", url, dir, name)
		}
	}
	for url, want := range map[string]string{"gs://b/k": "s3:// or hdfs://", "s3://key:secret@b/k": "must not hold", "s3://key:secret/2@b/k": "must not hold"} {
		if _, err := Stat(t.Context(), url); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gave %v", url, err)
		}
	}
}

func TestRetriesAreBounded(t *testing.T) {
	policy := retryPolicy{faults: backoff{left: 3}, outages: backoff{left: 9}}
	passing := errors.New("passing")
	for failure, want := range map[error]int{passing: 4, outage{passing}: 10, permanent{passing}: 1, ErrChanged: 1, fs.ErrPermission: 1, nil: 1} {
		tries := 0
		if err := policy.do(t.Context(), func() error { tries++; return failure }); err != failure || tries != want {
			t.Errorf("%v: got %v after %d tries, want %d", failure, err, tries, want)
		}
	}
}

func BenchmarkWalk(b *testing.B) {
	root := b.TempDir()
	const files = 10_000
	for i := range files {
		create(b, filepath.Join(root, fmt.Sprint(i%10), fmt.Sprint(i)), "")
	}
	for b.Loop() {
		expect.NoError(b, Walk(b.Context(), root, func(File) error { return nil }))
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*files), "ns/file")
}
