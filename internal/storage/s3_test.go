package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"wasmr/internal/expect"
	"wasmr/internal/storage/s3test"
)

func set[T any](t *testing.T, variable *T, value T) {
	old := *variable
	t.Cleanup(func() { *variable = old })
	*variable = value
}

// hurry takes the pauses out of retries, and leaves their number.
func hurry(t *testing.T) {
	set(t, &usualRetries, retryPolicy{backoff{left: usualRetries.faults.left}, backoff{left: usualRetries.outages.left}})
}

func connect(t *testing.T, s3 *s3test.Server) Store {
	store, err := Connect(s3.Root)
	expect.NoError(t, err)
	return store
}

// filesUnder reads each file that a walk finds.
func filesUnder(t *testing.T, root string) (found []string) {
	t.Helper()
	expect.NoError(t, Walk(t.Context(), root, func(f File) error {
		if f.Dir {
			return nil
		}
		data, err := ReadFile(t.Context(), f.Path)
		found = append(found, locate(f.Path).key+"="+string(data))
		return err
	}))
	return found
}

func wantList(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAMarkerNeverHidesADirectory(t *testing.T) {
	for _, contentType := range append(directoryTypes, "binary/octet-stream") {
		s3 := s3test.Start(t).Setenv(t)
		for _, key := range []string{"data", "data/", "data/sub.d", "empty"} {
			s3.Put(key, contentType, "")
		}
		s3.Put("data/sub.d/part-0", "", "x")
		for _, name := range []string{"/data", "/data/", "/data/sub.d"} {
			f, err := Stat(t.Context(), s3.Root+name)
			if err != nil || !f.Dir {
				t.Fatalf("with the type %s, %s is %+v, %v", contentType, name, f, err)
			}
			wantList(t, filesUnder(t, f.Path), "data/sub.d/part-0=x")
		}
		f, err := Stat(t.Context(), s3.Root+"/empty")
		if err != nil || f.Dir != slices.Contains(directoryTypes, contentType) {
			t.Errorf("an empty object of the type %s is %+v, %v", contentType, f, err)
		}
		expect.NoError(t, connect(t, s3).RemoveAll(t.Context(), s3.Root+"/data"))
		wantList(t, slices.Collect(maps.Keys(s3.Objects(""))), "empty")
	}
}

func TestOddKeysAreListedAndRead(t *testing.T) {
	s3 := s3test.Start(t).Setenv(t)
	s3.PageSize = 2
	keys := []string{"/rooted", "a//b", "a/b", "a.txt", "c\x01d", "é +%20?#&"}
	var want []string
	for _, key := range keys {
		s3.Put(key, "", "x")
		want = append(want, key+"=x")
	}
	wantList(t, filesUnder(t, s3.Root), want...)
	entries, err := List(t.Context(), s3.Root)
	expect.NoError(t, err)
	var got []string
	for _, f := range entries {
		got = append(got, filesUnder(t, f.Path)...)
	}
	wantList(t, got, want...)
	expect.NoError(t, connect(t, s3).Promote(t.Context(), File{Path: s3.Root + "/" + keys[5], Size: 1}, s3.Root+"/copy"))
}

func TestAPrefixIsListedByTheStore(t *testing.T) {
	s3 := s3test.Start(t).Setenv(t)
	for _, key := range []string{"logs/2025-12/a", "logs/2026-01/a", "logs/2026.txt"} {
		s3.Put(key, "", "x")
	}
	var got []string
	expect.NoError(t, WalkPrefix(t.Context(), s3.Root+"/logs", "2026-", func(f File) error {
		got = append(got, locate(f.Path).key)
		return nil
	}))
	wantList(t, got, "logs/2026-01", "logs/2026-01/a")
	wantList(t, s3.TakeRequests(), "ListObjectsV2 logs/2026-")
}

// useEveryOperation writes, copies, reads and removes, whole and in parts.
func useEveryOperation(t *testing.T, s3 *s3test.Server) {
	t.Helper()
	set(t, &uploadPartSize, 4)
	set(t, &copyPartSize, 6)
	ctx, store := t.Context(), connect(t, s3)
	expect.NoError(t, store.PutIfAbsent(ctx, s3.Root+"/dir/empty", nil))
	if err := store.PutIfAbsent(ctx, s3.Root+"/dir/empty", []byte("x")); !errors.Is(err, fs.ErrExist) {
		t.Fatalf("a second create gave %v", err)
	}
	for _, text := range []string{"abc", "abcdefghij"} {
		expect.NoError(t, store.Put(ctx, s3.Root+"/dir/"+text, Bytes([]byte(text))))
		f, err := Stat(ctx, s3.Root+"/dir/"+text)
		expect.NoError(t, err)
		expect.NoError(t, store.Promote(ctx, f, s3.Root+"/copies/"+text))
		data, err := readRange(ctx, store, f, Range{1, 2})
		if err != nil || string(data) != "bc" {
			t.Fatalf("read %q, %v", data, err)
		}
	}
	expect.NoError(t, store.RemoveAll(ctx, s3.Root+"/dir"))
	wantList(t, filesUnder(t, s3.Root), "copies/abc=abc", "copies/abcdefghij=abcdefghij")
}

// failEachRequest has fail answer the first tries of each request.
func failEachRequest(s3 *s3test.Server, tries int, fail s3test.Hook) {
	var mu sync.Mutex
	seen := map[string]int{}
	s3.Before(func(w http.ResponseWriter, r *http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		seen[r.Method+r.URL.String()]++
		return seen[r.Method+r.URL.String()] <= tries && fail(w, r)
	})
}

func TestAMinuteOfThrottlingFailsNothing(t *testing.T) {
	// The fewest tries that are sure to span a minute, when each pause is as short as it can be.
	tries := 0
	for pauses, waited := usualRetries.outages, time.Duration(0); waited <= time.Minute; tries++ {
		waited += pauses.next / 2
		if _, ok := pauses.pause(); !ok {
			t.Fatalf("the pauses may end after %v", waited)
		}
	}
	hurry(t)
	s3 := s3test.Start(t).Setenv(t)
	var failures atomic.Int32
	failEachRequest(s3, tries, func(w http.ResponseWriter, _ *http.Request) bool {
		if failures.Add(1)%15 == 0 {
			return s3test.Fail(w, http.StatusInternalServerError, "InternalError")
		}
		return s3test.Fail(w, http.StatusServiceUnavailable, "SlowDown")
	})
	useEveryOperation(t, s3)

	s3.Before(func(w http.ResponseWriter, _ *http.Request) bool {
		return s3test.Fail(w, http.StatusServiceUnavailable, "SlowDown")
	})
	_, err := List(t.Context(), s3.Root)
	expect.Error(t, err, "503 SlowDown")
}

func TestErrorsThatComeWithoutAnErrorStatusAreRetried(t *testing.T) {
	hurry(t)
	s3 := s3test.Start(t).Setenv(t)
	failEachRequest(s3, 1, func(w http.ResponseWriter, r *http.Request) bool {
		switch s3test.Operation(r) {
		case "CopyObject", "UploadPartCopy", "CompleteMultipartUpload":
			return s3test.Fail(w, http.StatusOK, "InternalError")
		case "PutObject":
			return r.Header.Get("If-None-Match") != "" && s3test.Fail(w, http.StatusConflict, "ConditionalRequestConflict")
		case "GetObject": // the body breaks off
			w.Header().Set("Content-Length", "2")
			return r.Header.Get("Range") == ""
		}
		return false
	})
	useEveryOperation(t, s3)

	failEachRequest(s3, 20, func(w http.ResponseWriter, r *http.Request) bool {
		if s3test.Operation(r) != "DeleteObjects" {
			return false
		}
		_, _ = io.WriteString(w, "<DeleteResult><Error><Key>copies/abc</Key><Code>SlowDown</Code></Error></DeleteResult>")
		return true
	})
	expect.NoError(t, connect(t, s3).Remove(t.Context(), []File{{Path: s3.Root + "/copies/abc"}}))
	wantList(t, filesUnder(t, s3.Root), "copies/abcdefghij=abcdefghij")
}

func TestABucketInAnotherRegion(t *testing.T) {
	for _, region := range []string{"", "ap-south-1"} {
		s3 := s3test.Start(t).Setenv(t)
		s3.Region = "eu-west-3"
		t.Setenv("AWS_REGION", region)
		if region != "" { // a listing's refusal names the region, and a write's does not
			_, err := List(t.Context(), s3.Root)
			expect.NoError(t, err)
		}
		useEveryOperation(t, s3)
	}
}

func TestWritesCarryChecksumsAndSettingsOverTLS(t *testing.T) {
	s3 := s3test.StartTLS(t).Setenv(t)
	t.Setenv("WASMR_S3_REQUESTER_PAYS", "true")
	t.Setenv("WASMR_S3_SSE", "aws:kms")
	t.Setenv("WASMR_S3_SSE_KMS_KEY_ID", "key")
	s3.Before(func(_ http.ResponseWriter, r *http.Request) bool {
		want := []string{"X-Amz-Request-Payer"}
		op := s3test.Operation(r)
		if op == "PutObject" || op == "UploadPart" || op == "DeleteObjects" {
			want = append(want, "X-Amz-Checksum-Crc32")
		}
		if op == "PutObject" || op == "CopyObject" || op == "CreateMultipartUpload" {
			want = append(want, "X-Amz-Server-Side-Encryption", "X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id")
		}
		for _, header := range want {
			if r.Header.Get(header) == "" {
				t.Errorf("%s has no %s", op, header)
			}
		}
		return false
	})
	useEveryOperation(t, s3)
}

func TestRemoveDeletesInBatches(t *testing.T) {
	s3 := s3test.Start(t).Setenv(t)
	for i := range 1500 {
		s3.Put(fmt.Sprint("dir/", i), "", "x")
	}
	expect.NoError(t, connect(t, s3).RemoveAll(t.Context(), s3.Root+"/dir"))
	wantList(t, s3.TakeRequests(), "ListObjectsV2 dir/", "ListObjectsV2 dir/", "DeleteObjects ", "DeleteObjects ")
	wantList(t, filesUnder(t, s3.Root))
}

func TestUnfinishedUploadsAreAborted(t *testing.T) {
	set(t, &uploadPartSize, 4)
	s3 := s3test.Start(t).Setenv(t)
	for _, isKilled := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		s3.Before(func(w http.ResponseWriter, r *http.Request) bool {
			if s3test.Operation(r) == "UploadPart" {
				cancel()
			}
			return isKilled && s3test.Operation(r) == "AbortMultipartUpload" && s3test.Fail(w, http.StatusForbidden, "AccessDenied")
		})
		err := connect(t, s3).Put(ctx, s3.Root+"/dir/big", Bytes(make([]byte, 100)))
		cancel()
		if !errors.Is(err, context.Canceled) || (s3.OpenUploads() > 0) != isKilled {
			t.Errorf("a cancelled upload gave %v, and left %d open", err, s3.OpenUploads())
		}
	}
	s3.Before(nil)
	connect(t, s3).AbortUploads(t.Context(), s3.Root+"/dir")
	if s3.OpenUploads() > 0 {
		t.Error("the upload is still open")
	}
}

func TestAPolicyThatGrantsOnlyAPrefix(t *testing.T) {
	s3 := s3test.Start(t).Setenv(t)
	s3.Put("mine/a", "", "x")
	s3.Before(func(w http.ResponseWriter, r *http.Request) bool {
		// Without s3:ListBucket on the whole bucket, a missing object is forbidden too.
		_, exists := s3.Objects("")[s3test.Key(r)]
		return !exists && !strings.HasPrefix(r.URL.Query().Get("prefix"), "mine/") && s3test.Fail(w, http.StatusForbidden, "AccessDenied")
	})
	if f, err := Stat(t.Context(), s3.Root+"/mine"); err != nil || !f.Dir {
		t.Errorf("the prefix is %+v, %v", f, err)
	}
	for name, want := range map[string]error{"/mine/absent": fs.ErrNotExist, "/theirs/a": fs.ErrPermission} {
		if _, err := ReadFile(t.Context(), s3.Root+name); !errors.Is(err, want) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}
