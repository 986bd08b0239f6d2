//go:build interop

package stores_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"wasmr/cluster"
	"wasmr/host/commit"
	"wasmr/host/report"
	"wasmr/internal/expect"
	"wasmr/internal/storage"
	"wasmr/interop/servers"
)

// A site runs the wasmr that `make build` made, with a home and a cluster secret of its own.
type site struct {
	t   *testing.T
	env []string
}

func newSite(t *testing.T) site {
	home := t.TempDir()
	return site{t, append(os.Environ(), "HOME="+home, "TMPDIR="+home, "XDG_CACHE_HOME=", "XDG_STATE_HOME=", "WASMR_CLUSTER=",
		"WASMR_CACHE="+filepath.Join(home, "cache"), "WASMR_SECRET="+strings.Repeat("5a", 32))}
}

func (s site) built(name string) string {
	path, err := filepath.Abs(filepath.Join("..", "..", "bin", name))
	expect.NoError(s.t, err)
	return path
}

func (s site) wasmr(args ...string) *exec.Cmd {
	cmd := exec.Command(s.built("wasmr"), args...)
	cmd.Env = s.env
	return cmd
}

// start starts a command, and returns a function that waits for it. An error holds what it printed.
func (s site) start(cmd *exec.Cmd) (wait func() error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	expect.NoError(s.t, cmd.Start())
	s.t.Cleanup(func() { _ = cmd.Process.Kill() })
	return func() error {
		if err := cmd.Wait(); err != nil {
			return fmt.Errorf("%w\n%s", err, &stderr)
		}
		return nil
	}
}

func (s site) eventually(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatal("gave up waiting until " + what)
		}
	}
}

// cluster starts three nodes, and returns the first.
func (s site) cluster() (first *exec.Cmd, address string) {
	for i := range 3 {
		log := filepath.Join(s.t.TempDir(), "log")
		node := s.wasmr("node", "--listen", "127.0.0.1:0", "--slots", "1", "--dir", s.t.TempDir())
		if i > 0 {
			node.Args = append(node.Args, "--join", address)
		}
		file, err := os.Create(log)
		node.Stderr = file
		expect.NoError(s.t, errors.Join(err, node.Start(), file.Close()))
		s.t.Cleanup(func() {
			_ = node.Process.Kill()
			_ = node.Wait()
			if text, _ := os.ReadFile(log); bytes.Contains(text, []byte(servers.SecretKey)) || s.t.Failed() {
				s.t.Errorf("node %d logged:\n%s", i, text)
			}
		})
		if i == 0 {
			first = node
			s.eventually("a node listens", func() bool {
				text, _ := os.ReadFile(log)
				for line := range bytes.Lines(text) {
					var entry struct{ Msg, Address string }
					if json.Unmarshal(line, &entry) == nil && entry.Msg == "listening" {
						address = entry.Address
					}
				}
				return address != ""
			})
		}
	}
	s.eventually("the cluster has formed", func() bool {
		var members []cluster.Member
		expect.NoError(s.t, json.Unmarshal([]byte(servers.Run(s.t, s.wasmr("nodes", "--json", "--cluster", address))), &members))
		return len(members) == 3
	})
	return first, address
}

// testJobs runs jobs from a store to the same store, and compares them with runs on local files.
func testJobs(t *testing.T, root string) {
	s, local := newSite(t), t.TempDir()
	sales, text := []byte("order_id,country,amount\n"), []byte(nil)
	for i := range 20_000 {
		sales = fmt.Appendf(sales, "o%d,%c,%d.50\n", i, 'a'+i%3, i)
		text = fmt.Appendf(text, "w%d and w%d\n", i%977, i)
	}
	for name, data := range map[string][]byte{"sales.csv": sales, "countries.tsv": []byte("a\tAlba\nb\tBrill\n"), "a.txt": text, "b.txt": text[:1000]} {
		expect.NoError(t, os.WriteFile(filepath.Join(local, name), data, 0o666))
		put(t, root+"/"+name, data)
	}
	enrich := func(in, out string, flags ...string) *exec.Cmd {
		return s.wasmr(append([]string{"submit", s.built("examples/go/enrich.wasm"), in + "/sales.csv",
			"--file", "countries=" + in + "/countries.tsv", "--split-size", "100KiB", "-o", in + out}, flags...)...)
	}
	count := func(in string, flags ...string) *exec.Cmd {
		return s.wasmr(append([]string{"submit", s.built("examples/go/wordcount.wasm"), in + "/*.txt",
			"--split-size", "100KiB", "--reducers", "80", "-o", in + "/counted"}, flags...)...)
	}
	sameAsLocal := func(out, localOut string) {
		t.Helper()
		if got, want := tree(t, root+out), tree(t, local+localOut); len(want) < 4 || !maps.Equal(got, want) {
			t.Errorf("the %d files in %s differ from the %d of a local run", len(got), out, len(want))
		}
	}
	exists := func(url string) bool {
		_, err := storage.Stat(t.Context(), url)
		return err == nil
	}
	servers.Run(t, enrich(local, "/enriched"))
	servers.Run(t, count(local))

	servers.Run(t, enrich(root, "/enriched"))
	sameAsLocal("/enriched", "/enriched")

	coordinator, address := s.cluster()
	servers.Run(t, enrich(root, "/detached", "--cluster", address, "--detach"))
	s.eventually("the detached job has committed", func() bool { return exists(root + "/detached/" + commit.SuccessFile) })
	sameAsLocal("/detached", "/enriched")

	// The kill races with the commit, so a round in which it comes too late does not count.
	reportPath := filepath.Join(t.TempDir(), "report.json")
	for round, inTime := 0, false; !inTime; round++ {
		if round == 5 {
			t.Fatal("each coordinator finished before it could be killed")
		} else if round > 0 {
			coordinator, address = s.cluster()
		}
		out := fmt.Sprint("counted", round)
		wait := s.start(count(root, "-o", root+"/"+out, "--cluster", address, "--report", reportPath))
		s.eventually("the commit is decided", func() bool { return exists(root + "/." + out + ".wasmr/ledger/commit-1/record") })
		expect.NoError(t, coordinator.Process.Kill())
		inTime = !exists(root + "/" + out + "/" + commit.SuccessFile)
		expect.NoError(t, wait())
		sameAsLocal("/"+out, "/counted")
	}
	var rep report.Report
	data, err := os.ReadFile(reportPath)
	expect.NoError(t, errors.Join(err, json.Unmarshal(data, &rep)))
	if placed := rep.Counters["job"]["DATA_LOCAL_MAPS"] > 0; rep.State != "succeeded" || placed != strings.HasPrefix(root, "hdfs:") {
		t.Errorf("the report says %s", data)
	}

	// With no client, only a successor can go on, and only with the copies of the client's files.
	coordinator, address = s.cluster()
	var members []cluster.Member
	expect.NoError(t, json.Unmarshal([]byte(servers.Run(t, s.wasmr("nodes", "--json", "--cluster", address))), &members))
	survivor := members[slices.IndexFunc(members, func(m cluster.Member) bool { return m.Name != address })].Name
	id := strings.TrimSpace(servers.Run(t, count(local, "-o", root+"/orphan", "--cluster", address, "--detach")))
	expect.NoError(t, coordinator.Process.Kill())
	s.eventually("a successor has ended the job", func() bool {
		out, err := s.wasmr("status", id, "--json", "--cluster", survivor).Output()
		return err == nil && json.Unmarshal(out, &rep) == nil && rep.State.Ended()
	})
	if sameAsLocal("/orphan", "/counted"); rep.State != report.Succeeded || rep.Coordinator == address {
		t.Errorf("the job %s under %s: %s", rep.State, rep.Coordinator, rep.Error)
	}
}

// testTables grows a table in a store, and one on the local disk, with the same jobs.
func testTables(t *testing.T, root string) {
	s, local := newSite(t), t.TempDir()
	for name, text := range map[string]string{"1": "a b", "2": "b b c", "3": "c c c d"} {
		expect.NoError(t, os.WriteFile(filepath.Join(local, name), []byte(text), 0o666))
	}
	for _, table := range []string{local + "/table", root + "/table"} {
		for _, step := range [][]string{{"1", "--append"}, {"2", "--append"}, {"2", "--append"}, {"3", "--overwrite-partitions"}} {
			servers.Run(t, s.wasmr("submit", s.built("examples/go/wordcount.wasm"), filepath.Join(local, step[0]), step[1],
				"-o", table, "--format", "parquet", "--partition-by", "word"))
		}
		got := strings.Fields(servers.Run(t, s.wasmr("cat", table, "--format", "csv")))
		if want := "count,word 1,a 1,b 2,b 3,c 1,d"; strings.Join(got, " ") != want {
			t.Errorf("%s reads as %q, want %q", table, got, want)
		}
	}
	if got := servers.DuckDB(t, "SELECT sum(count) FROM '"+local+"/**/part*.parquet'"); got != "8\n" {
		t.Errorf("DuckDB's sum is %q", got)
	}
}
