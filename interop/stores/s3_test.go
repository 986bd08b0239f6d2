//go:build interop

package stores_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"wasmr/internal/expect"
	"wasmr/internal/storage"
	"wasmr/internal/storage/s3test"
	"wasmr/interop/servers"
)

// newBucket gives a test a connection of its own, since settings are read once for each bucket.
func newBucket(t *testing.T, s3 *servers.S3Server, name string) string {
	name = strings.TrimPrefix(s3.Root, "s3://") + "-" + name
	_, err := s3.API.CreateBucket(t.Context(), &awss3.CreateBucketInput{Bucket: &name})
	expect.NoError(t, err)
	return "s3://" + name
}

func testCredentials(t *testing.T, s3 *servers.S3Server) {
	stat := func(url string) error {
		_, err := storage.Stat(t.Context(), url)
		if err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("an error shows a secret: %v", err)
		}
		return err
	}
	expect.Error(t, stat(s3.Root+"-absent/x"), "there is no bucket")
	expect.Error(t, stat("s3://key:hunter2/x@data/x"), "must not hold")

	t.Setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
	if err := stat(newBucket(t, s3, "wrong-key") + "/x"); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("a wrong key gave %v", err)
	}
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	expect.Error(t, stat(newBucket(t, s3, "no-key")+"/x"), "no credentials were found")

	write := func(variable, text string) {
		path := filepath.Join(t.TempDir(), "file")
		expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		t.Setenv(variable, path)
	}
	t.Setenv("AWS_PROFILE", "work")
	write("AWS_SHARED_CREDENTIALS_FILE", "[work]\nhunter2\n")
	bucket := newBucket(t, s3, "profile")
	expect.Error(t, stat(bucket), `profile "work"`)
	write("AWS_SHARED_CREDENTIALS_FILE", fmt.Sprintf("[work]\naws_access_key_id = %s\naws_secret_access_key = %s\n", servers.AccessKey, servers.SecretKey))
	expect.NoError(t, stat(bucket))
}

// testFaults breaks requests on their way to the server.
func testFaults(t *testing.T, s3 *servers.S3Server) {
	target, err := url.Parse(s3.Endpoint)
	expect.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var reads atomic.Int32
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorLog = log.New(io.Discard, "", 0)
	forward.ModifyResponse = func(r *http.Response) error {
		if r.Request.Method == http.MethodGet && strings.HasSuffix(r.Request.URL.Path, "/x") {
			switch reads.Add(1) {
			case 1:
				return errors.New("a passing fault")
			case 2:
				r.Body = struct {
					io.Reader
					io.Closer
				}{io.LimitReader(r.Body, 50_000), r.Body}
			}
		}
		if strings.HasSuffix(r.Request.URL.Path, "/cancelled") && r.Request.URL.Query().Has("partNumber") {
			cancel()
		}
		return nil
	}
	proxy := httptest.NewServer(forward)
	defer proxy.Close()
	t.Setenv("AWS_ENDPOINT_URL", proxy.URL)
	bucket := newBucket(t, s3, "faults")

	data := randomBytes(100_000)
	f := put(t, bucket+"/x", data)
	fetched, err := storage.Fetch(t.Context(), f, nil, filepath.Join(t.TempDir(), "copy"))
	expect.NoError(t, err)
	for _, path := range []string{fetched.Path, f.Path} {
		if got, err := storage.ReadFile(t.Context(), path); err != nil || !bytes.Equal(got, data) || reads.Load() != 3 {
			t.Errorf("%s: after %d reads, got %d bytes, %v", path, reads.Load(), len(got), err)
		}
		reads.Store(0)
	}

	r, err := storage.Open(t.Context(), put(t, f.Path, randomBytes(4<<20)))
	expect.NoError(t, err)
	reads.Store(10) // past the faults
	if n, err := io.Copy(io.Discard, io.NewSectionReader(r, 0, 4<<20)); err != nil || n != 4<<20 || reads.Load() > 20 {
		t.Errorf("reading straight on took %d requests for %d bytes: %v", reads.Load()-10, n, err)
	}

	if err := connect(t, bucket).Put(ctx, bucket+"/cancelled", storage.Bytes(make([]byte, 80<<20))); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled upload gave %v", err)
	}
	open, err := s3.API.ListMultipartUploads(t.Context(), &awss3.ListMultipartUploadsInput{Bucket: new(strings.TrimPrefix(bucket, "s3://"))})
	if err != nil || len(open.Uploads) > 0 {
		t.Errorf("the upload was not aborted (error: %v)", err)
	}
}

// testDocumentedPolicy runs each kind of commit with keys that allow only what the manual's policy does.
func testDocumentedPolicy(t *testing.T, s3 *servers.S3Server) {
	manual, err := os.ReadFile("../../docs/storage.md")
	expect.NoError(t, err)
	_, policy, _ := strings.Cut(string(manual), "```json")
	policy, _, _ = strings.Cut(policy, "```")
	policy = strings.NewReplacer("BUCKET", strings.TrimPrefix(s3.Root, "s3://"), "IN/", "granted/", "OUT", "result").Replace(policy)
	service := sts.New(sts.Options{BaseEndpoint: &s3.Endpoint, Region: "us-east-1", Credentials: s3.API.Options().Credentials})
	role, err := service.AssumeRole(t.Context(), &sts.AssumeRoleInput{RoleArn: new("arn:x:x:x:x:x:x:x:x:x"), RoleSessionName: new("test"), Policy: &policy})
	expect.NoError(t, err)
	s, keys := newSite(t), role.Credentials
	s.env = append(s.env, "AWS_ACCESS_KEY_ID="+*keys.AccessKeyId, "AWS_SECRET_ACCESS_KEY="+*keys.SecretAccessKey, "AWS_SESSION_TOKEN="+*keys.SessionToken)
	count := func(in, out, flag string) error {
		return s.start(s.wasmr("submit", s.built("examples/go/wordcount.wasm"), s3.Root+in, "-o", s3.Root+out,
			"--format", "csv", "--partition-by", "word", flag))()
	}
	for i, flag := range []string{"--quiet", "--append", "--overwrite-partitions", "--overwrite"} {
		put(t, s3.Root+"/granted/text", fmt.Appendf(nil, "a w%d", i))
		expect.NoError(t, count("/granted", "/result", flag))
	}
	if got, left := tree(t, s3.Root+"/result"), tree(t, s3.Root+"/.result.wasmr"); len(got) != 4 || len(left) != 1 {
		t.Errorf("the output is %q, beside %q", got, left)
	}
	expect.Error(t, count("/granted", "/elsewhere", "--quiet"), "permission denied")
}

// testLargeCopy copies an object in parts.
func testLargeCopy(t *testing.T, root string) {
	data := randomBytes(257 << 20)
	expect.NoError(t, connect(t, root).Promote(t.Context(), put(t, root+"/from", data), root+"/to"))
	if got, err := storage.ReadFile(t.Context(), root+"/to"); err != nil || !bytes.Equal(got, data) {
		t.Errorf("the copy has %d bytes and differs (error: %v)", len(got), err)
	}
	expect.NoError(t, connect(t, root).RemoveAll(t.Context(), root))
}

// throttleAJob runs a job whose commit meets a whole minute of SlowDown, and returns a test that waits for it.
func throttleAJob(t *testing.T) func(*testing.T) {
	s3, s := s3test.Start(t), newSite(t)
	s.env = append(s.env, s3.Env()...)
	for key, data := range map[string]string{"in": "a b a", "out/_SUCCESS": "", "out/part-r-00007": "old"} {
		s3.Put(key, "", data)
	}
	var until atomic.Pointer[time.Time]
	s3.Before(func(w http.ResponseWriter, r *http.Request) bool {
		if s3test.Operation(r) == "CopyObject" {
			until.CompareAndSwap(nil, new(time.Now().Add(time.Minute)))
		}
		if until.Load() == nil || time.Now().After(*until.Load()) {
			return false
		}
		if s3.Objects("out/")["part-r-00007"] == "" {
			t.Error("the old part went before the new one came")
		}
		return s3test.Fail(w, http.StatusServiceUnavailable, "SlowDown")
	})
	wait := s.start(s.wasmr("submit", s.built("examples/go/wordcount.wasm"), s3.Root+"/in", "-o", s3.Root+"/out", "--overwrite"))
	return func(t *testing.T) {
		expect.NoError(t, wait())
		if got := s3.Objects("out/"); until.Load() == nil || !maps.Equal(got, map[string]string{"_SUCCESS": "", "part-r-00000": "a\t2\nb\t1\n"}) {
			t.Errorf("the output is %q", got)
		}
	}
}
