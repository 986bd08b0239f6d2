//go:build interop

// Package cluster_test runs jobs on a cluster of real processes, from and to real stores.
package cluster_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"wasmr/cluster/peer"
	"wasmr/host/job"
	"wasmr/host/storage"
	"wasmr/interop/servers"
)

const (
	binary   = "../../bin/wasmr"
	plugin   = "../../bin/examples/rust/sort.wasm"
	patience = time.Minute
)

func TestS3(t *testing.T) {
	servers.S3(t)
	testStore(t, "s3://"+servers.Bucket)
}

func TestHDFS(t *testing.T) {
	if report := testStore(t, servers.HDFS(t)); report.Counters["job"]["DATA_LOCAL_MAPS"] == 0 {
		t.Errorf("no map was placed by its block: %v", report.Counters["job"])
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

type node struct {
	*exec.Cmd
	addr       string
	committing chan struct{}
}

func startNode(t *testing.T, flags ...string) *node {
	n := &node{committing: make(chan struct{}, 10)}
	n.Cmd = exec.Command(binary, append([]string{"node", "--listen", "127.0.0.1:0", "--dir", t.TempDir(), "--slots", "1"}, flags...)...)
	stderr, err := n.StderrPipe()
	must(t, err)
	must(t, n.Start())
	listening, ended := make(chan string, 1), make(chan struct{})
	go func() {
		defer close(ended)
		defer close(listening)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			var entry struct{ Msg, Address string }
			_ = json.Unmarshal(lines.Bytes(), &entry) // other lines are only shown
			switch t.Log(lines.Text()); entry.Msg {
			case "listening":
				listening <- entry.Address
			case "committing":
				n.committing <- struct{}{}
			}
		}
	}()
	t.Cleanup(func() {
		_ = n.Process.Kill()
		<-ended
		_ = n.Wait()
	})
	n.addr = <-listening
	return n
}

func wasmr(t *testing.T, args ...string) string {
	t.Helper()
	return servers.Run(t, exec.Command(binary, args...))
}

func status(t *testing.T, via *node, id string) (report job.Report) {
	if out, err := exec.Command(binary, "status", id, "--json", "--cluster", via.addr).Output(); err == nil {
		must(t, json.Unmarshal(out, &report))
	}
	return report
}

func tree(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	must(t, storage.Walk(t.Context(), dir, func(f storage.File) error {
		data, err := storage.ReadFile(t.Context(), f.Path)
		files[path.Base(f.Path)] = string(data)
		return err
	}))
	return files
}

// testStore returns the report of a job that met no fault.
func testStore(t *testing.T, root string) (undisturbed job.Report) {
	t.Setenv("WASMR_SECRET", peer.NewSecret().Hex())
	t.Setenv("WASMR_HISTORY", t.TempDir())
	var input bytes.Buffer
	random := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		fmt.Fprintf(&input, "%016x%016x\n", random.Uint64(), random.Uint64())
	}
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "input"), input.Bytes(), 0o600))
	store, err := storage.Connect(root)
	must(t, err)
	must(t, store.Put(t.Context(), root+"/input", storage.Bytes(input.Bytes())))
	submit := []string{"submit", plugin, "--split-size", "400KiB", "--reducers", "60"}
	wasmr(t, append(submit, filepath.Join(dir, "input"), "-o", filepath.Join(dir, "local"))...)
	want := tree(t, filepath.Join(dir, "local"))
	check := func(t *testing.T, dest string, report job.Report) {
		t.Helper()
		if got := tree(t, dest); !maps.Equal(got, want) {
			t.Errorf("%s has %d files and a local run %d, or their content differs", dest, len(got), len(want))
		}
		if n := report.Counters["task"]["REDUCE_OUTPUT_RECORDS"]; report.State != job.Succeeded || n != 100_000 {
			t.Errorf("the job %s with %d records: %s", report.State, n, report.Error)
		}
	}

	last := startNode(t)
	startNode(t, "--join", last.addr)
	attached := func(via *node, name string) (*exec.Cmd, func() job.Report) {
		file := filepath.Join(dir, name+".json")
		cmd := exec.Command(binary, append(submit, root+"/input", "-o", root+"/"+name, "--cluster", via.addr, "--report", file, "-q")...)
		cmd.Stderr = os.Stderr
		return cmd, func() (report job.Report) {
			data, err := os.ReadFile(file)
			must(t, err)
			must(t, json.Unmarshal(data, &report))
			return report
		}
	}
	cmd, report := attached(last, "plain")
	must(t, cmd.Run())
	undisturbed = report()
	check(t, root+"/plain", undisturbed)

	t.Run("coordinator killed as the commit begins", func(t *testing.T) {
		victim := startNode(t, "--join", last.addr)
		cmd, report := attached(victim, "undecided")
		must(t, cmd.Start())
		select {
		case <-victim.committing:
		case <-time.After(patience):
		}
		must(t, victim.Process.Kill())
		must(t, cmd.Wait())
		if check(t, root+"/undecided", report()); report().Coordinator == victim.addr {
			t.Error("the kill came too late")
		}
	})

	t.Run("detached, and coordinator killed with part of the output in place", func(t *testing.T) {
		victim, dest := startNode(t, "--join", last.addr), root+"/half"
		// Only the client has this input, so the nodes must have taken all of it before it leaves.
		id := strings.TrimSpace(wasmr(t, append(submit, filepath.Join(dir, "input"), "-o", dest, "--cluster", victim.addr, "--detach")...))
		eventually(t, "a part is published", func() bool {
			files, _ := storage.List(t.Context(), dest)
			return len(files) > 0
		})
		must(t, victim.Process.Kill())
		if _, err := storage.Stat(t.Context(), dest+"/_SUCCESS"); err == nil {
			t.Log("the commit had ended before the kill")
		}
		eventually(t, "a successor has ended the job", func() bool { state := status(t, last, id).State; return state != "" && state.Ended() })
		check(t, dest, status(t, last, id))
	})
	return undisturbed
}
