//go:build interop

// Package stores_test runs storage and the remote commit against SeaweedFS, MinIO and HDFS.
package stores_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"wasmr/internal/expect"
	"wasmr/internal/storage"
	"wasmr/interop/servers"
)

func TestS3(t *testing.T) {
	throttled := throttleAJob(t) // it waits while the others run
	for name, start := range map[string]func() (*servers.S3Server, error){"seaweedfs": servers.StartS3, "minio": servers.StartMinIO} {
		t.Run(name, func(t *testing.T) {
			s3, err := start()
			expect.NoError(t, err)
			s3.StopAfter(t)
			t.Run("credentials", func(t *testing.T) { testCredentials(t, s3) })
			t.Run("faults", func(t *testing.T) { testFaults(t, s3) })
			t.Run("copy", func(t *testing.T) { testLargeCopy(t, s3.Root+"/copy") })
			if name == "minio" { // it can give out keys that a policy limits
				t.Run("policy", func(t *testing.T) { testDocumentedPolicy(t, s3) })
			}
			testStore(t, s3.Root)
		})
	}
	t.Run("throttled", throttled)
}

func TestHDFS(t *testing.T) {
	hadoop, err := servers.StartHDFS(1 << 20)
	expect.NoError(t, err)
	hadoop.StopAfter(t)
	root := hadoop.Root
	t.Run("configuration", func(t *testing.T) { testHadoopConfiguration(t, root) })
	t.Run("striped", func(t *testing.T) {
		expect.Error(t, connect(t, root).Put(t.Context(), root+"/striped/x", storage.Bytes([]byte("x"))), "erasure coding")
		_, err := storage.ReadFile(t.Context(), put(t, root+"/striped/empty", nil).Path)
		expect.Error(t, err, "erasure coding")
	})
	testStore(t, root)
}

// testStore runs the tests that every store must pass.
func testStore(t *testing.T, root string) {
	var group errgroup.Group
	group.SetLimit(4) // these tests mostly wait, so more run at once than there may be cores
	run := func(name string, test func(t *testing.T, root string)) {
		group.Go(func() error {
			t.Run(name, func(t *testing.T) { test(t, root+"/"+name) })
			return nil
		})
	}
	run("dead", testDeadJob)
	run("jobs", testJobs)
	run("tables", testTables)
	run("race", testPutIfAbsent)
	run("list", testListing)
	run("read", testReading)
	run("commit", testCommit)
	run("overwrite", testOverwrite)
	run("rivals", testRivals)
	run("killed", testKilledCoordinator)
	expect.NoError(t, group.Wait())
}

func connect(t testing.TB, url string) storage.Store {
	t.Helper()
	store, err := storage.Connect(url)
	expect.NoError(t, err)
	return store
}

func put(t testing.TB, url string, data []byte) storage.File {
	t.Helper()
	expect.NoError(t, connect(t, url).Put(t.Context(), url, storage.Bytes(data)))
	f, err := storage.Stat(t.Context(), url)
	expect.NoError(t, err)
	return f
}

func randomBytes(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func walk(t *testing.T, root string) (names []string) {
	t.Helper()
	expect.NoError(t, storage.Walk(t.Context(), root, func(f storage.File) error {
		names = append(names, fmt.Sprint(strings.TrimPrefix(f.Path, root), " ", f.Dir, " ", f.Size))
		if strings.HasSuffix(f.Path, "/_skip") {
			return storage.SkipDir
		}
		return nil
	}))
	return names
}

func testListing(t *testing.T, root string) {
	names := []string{"a.txt", "a/b/c", "a/b.txt", "a-z", "_skip/x/y", "é +%20?#&.txt"}
	page := 1000
	if strings.HasPrefix(root, "hdfs") {
		page = 100 // as MiniHdfs.java sets it
	}
	for i := range page + 20 {
		names = append(names, fmt.Sprint("many/", i))
	}
	local := t.TempDir()
	var group errgroup.Group
	group.SetLimit(8)
	for _, name := range names {
		data := []byte(strings.Repeat("x", strings.Count(name, "a.")))
		expect.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(local, name)), 0o777))
		expect.NoError(t, os.WriteFile(filepath.Join(local, name), data, 0o666))
		group.Go(func() error { return connect(t, root).Put(t.Context(), root+"/"+name, storage.Bytes(data)) })
	}
	expect.NoError(t, group.Wait())
	put(t, root+"-sibling/x", nil)
	if got, want := walk(t, root), walk(t, local); !slices.Equal(got, want) {
		t.Errorf("the store lists %d entries, %.30q..., and a local copy %d, %.30q...", len(got), got[:min(12, len(got))], len(want), want[:12])
	}
	entries, err := storage.List(t.Context(), root+"/")
	expect.NoError(t, err)
	for _, listed := range entries {
		if f, err := storage.Stat(t.Context(), listed.Path); err != nil || f != listed {
			t.Errorf("listed %+v, and then found %+v, %v", listed, f, err)
		}
	}
	if _, err := storage.Stat(t.Context(), root+"/man"); len(entries) != 6 || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %d entries, and for a missing file %v", len(entries), err)
	}
	expect.NoError(t, connect(t, root).RemoveAll(t.Context(), root))
	if _, err := storage.Stat(t.Context(), root); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after removing it, got %v", err)
	}
	_, err = storage.Stat(t.Context(), root+"-sibling/x")
	expect.NoError(t, err)
}

func testReading(t *testing.T, root string) {
	data := randomBytes(20<<20 + 123) // several blocks, and several parts of an upload
	f := put(t, root+"/big", data)
	r, err := storage.Open(t.Context(), f)
	expect.NoError(t, err)
	for _, span := range [][2]int{{1<<20 + 50, 50}, {200, 100}, {300, 3 << 20}, {len(data) - 5, 5}, {len(data) - 5, 9}, {len(data), 1}} {
		got, want := make([]byte, span[1]), data[span[0]:min(len(data), span[0]+span[1])]
		n, err := r.ReadAt(got, int64(span[0]))
		if !bytes.Equal(got[:n], want) || (err == io.EOF) != (n < len(got)) || err != nil && err != io.EOF {
			t.Errorf("at %v, read %d bytes: %v", span, n, err)
		}
	}
	expect.NoError(t, r.Close())

	fetched, err := storage.Fetch(t.Context(), f, []storage.Range{{Offset: 5, Length: 9 << 20}}, filepath.Join(t.TempDir(), "copy"))
	expect.NoError(t, err)
	want := make([]byte, len(data))
	copy(want[5:], data[5:5+9<<20])
	if got, err := os.ReadFile(fetched.Path); err != nil || !bytes.Equal(got, want) {
		t.Errorf("the fetched copy differs (error: %v)", err)
	}
	hosts := storage.Hosts(t.Context(), f, storage.Range{Offset: 3 << 20, Length: 10})
	if slices.Contains(hosts, "127.0.0.1") != strings.HasPrefix(root, "hdfs") {
		t.Errorf("got the hosts %q", hosts)
	}

	small := put(t, root+"/small", []byte("old"))
	put(t, small.Path, []byte("new"))
	expect.NoError(t, connect(t, root).RemoveAll(t.Context(), f.Path))
	for _, stale := range []storage.File{small, f} {
		if _, err := storage.Fetch(t.Context(), stale, nil, fetched.Path); !errors.Is(err, storage.ErrChanged) {
			t.Errorf("%s has changed, and gave %v", stale.Path, err)
		}
	}
}

func testPutIfAbsent(t *testing.T, root string) {
	for round := range 2 {
		url := fmt.Sprint(root, "/", round, "/record")
		var racers sync.WaitGroup
		won := make(chan byte, 4)
		for racer := range byte(cap(won)) {
			racers.Go(func() {
				if err := connect(t, root).PutIfAbsent(t.Context(), url, []byte{racer}); err == nil {
					won <- racer
				} else if !errors.Is(err, fs.ErrExist) {
					t.Error(err)
				}
			})
		}
		racers.Wait()
		if data, err := storage.ReadFile(t.Context(), url); err != nil || len(won) != 1 || !bytes.Equal(data, []byte{<-won}) {
			t.Fatalf("%d won, and the record holds %v, %v", len(won), data, err)
		}
	}
}

func testHadoopConfiguration(t *testing.T, root string) {
	dir := t.TempDir()
	down, err := servers.FreePorts(1)
	expect.NoError(t, err)
	site := "<configuration>"
	for name, value := range map[string]string{
		"fs.defaultFS": "hdfs://prod", "dfs.nameservices": "prod", "dfs.ha.namenodes.prod": "down,up",
		"dfs.namenode.rpc-address.prod.down": fmt.Sprint("127.0.0.1:", down[0]),
		"dfs.namenode.rpc-address.prod.up":   strings.Replace(root, "hdfs://127.0.0.1", "localhost", 1),
	} {
		site += fmt.Sprintf("<property><name>%s</name><value>%s</value></property>", name, value)
	}
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "core-site.xml"), []byte(site+"</configuration>"), 0o666))
	t.Setenv("HADOOP_CONF_DIR", dir)
	f := put(t, root+"/configured/x", []byte("x"))
	if data, err := storage.ReadFile(t.Context(), "hdfs:///configured/x"); string(data) != "x" {
		t.Errorf("got %q, %v", data, err)
	}
	if !connect(t, "hdfs:///").Holds(t.Context(), "hdfs:///configured", f.Path) {
		t.Error("the same file under another address was not recognised")
	}
	t.Setenv("HADOOP_USER_NAME", "stranger")
	if err := connect(t, "hdfs://prod").Put(t.Context(), "hdfs://prod/configured/y", storage.Bytes(nil)); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("another user's write gave %v", err)
	}
}
