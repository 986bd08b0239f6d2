package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"wasmr/host/report"
)

// The refusals of requests that wasmr's own commands never make are tested in the package cluster.
func TestClusterKeepsTwoUsersApart(t *testing.T) {
	t.Parallel()
	c, root := newCluster(t, 1), t.TempDir()
	c.write(filepath.Join(root, "ana/words"), "hers\n")
	c.addNode(nil, "127.0.0.1:0", "--data-root", root)
	c.formed()
	n, wordcount := c.nodes[0], example(t, "rust", "wordcount")
	ana := "--secret-file=" + c.write("ana.pem", c.run("secret", "--user", "ana", "--read", "node:///ana").ok().stdout)
	bo := "--secret-file=" + c.write("bo.pem", c.run("secret", "--user", "bo", "--expires", "2d").ok().stdout)

	same(t, n.ask("submit", wordcount, "node:///ana", ana, "--name", "her count").ok().stdout, "hers\t1\n")
	n.ask("submit", wordcount, "node:///ana", bo).refused("user bo may not read node:///ana")
	n.ask("submit", wordcount, c.write("input", "his\n"), bo, "-o", "s3://bucket/out").refused("user bo may not write")
	same(t, n.ask("submit", wordcount, "input", bo).ok().stdout, "his\t1\n")

	// Her upload is cached for her alone.
	for _, uploads := range []bool{true, false} {
		n.ask("submit", wordcount, "input", ana, "--report", "out.json").ok()
		if got := c.report("out.json").Counters["io"]["UPLOADED_BYTES"]; (got > 0) != uploads {
			t.Errorf("she uploaded %d bytes", got)
		}
	}

	n.ask("submit", goPlugin(t, "faulty"), c.write("private", "map error\n"), ana).exits(1, "refused: map error")
	hers := askJSON[[]report.Status](c.nodes[1], "jobs", ana)
	if his := askJSON[[]report.Status](c.nodes[1], "jobs", bo); len(hers) != 4 || len(his) != 1 || his[0].Owner != "bo" {
		t.Fatalf("she has %d jobs, and he has %+v", len(hers), his)
	}
	for _, command := range []string{"status", "logs", "cancel"} {
		c.nodes[1].ask(command, hers[0].ID, bo).refused("there is no job")
	}
	if logs := c.nodes[1].ask("logs", hers[0].ID, ana).ok().stdout; !strings.Contains(logs, "map error") {
		t.Errorf("her logs are %q", logs)
	}
	if all := c.nodes[1].ask("jobs").ok().stdout; !strings.Contains(all, "her count") || !strings.Contains(all, "-bo-") {
		t.Errorf("the secret's holder sees\n%s", all)
	}

	c.run("node", "--listen", "127.0.0.1:0", "--join", n.addr, ana).refused("a user's credential will not do")
	c.run("secret", "--user", "cy", ana).refused("a user's credential will not do")
	c.run("secret", "--read", "node:///").refused("need --user")
	late := c.write("late.pem", c.run("secret", "--user", "cy", "--expires", "1ms").ok().stdout)
	n.ask("nodes", "--secret-file", late).refused("the credential of user cy expired")
}

func TestClusterTriesALargerNodeAfterRunningOutOfMemory(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 0)
	small := c.addNode(nil, "127.0.0.1:0", "--memory", "64M")
	args := []string{"submit", goPlugin(t, "hungry"), c.write("input", strings.Repeat("a\n", 8)), "--split-size", "2", "--report", "out.json"}
	small.ask(args...).exits(1, "the --memory of 'wasmr node': "+small.addr+" has 64 MiB")

	c.addNode(nil, "127.0.0.1:0", "--memory", "512M")
	c.formed()
	same(t, small.ask(args...).ok().stdout, "a\t8\n")
	if failed := c.report("out.json").Counters["job"]["NUM_FAILED_MAPS"]; failed == 0 {
		t.Error("no map was tried on the small node")
	}
}

func TestClusterTakesSeveralAddresses(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	c.nodes[0].kill()
	both := "--cluster=" + c.nodes[0].addr + "," + c.nodes[1].addr
	same(t, c.run("submit", example(t, "rust", "wordcount"), c.write("input", "a\n"), both).ok().stdout, "a\t1\n")
	c.run("status", both).ok()
	c.run("nodes", both+",nonsense").refused(`"nonsense"`)
}

func TestClusterReadsURLsThroughTheClientUnlessNodesAllowThem(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var asked []string
	table := filepath.Join(repo, "examples/data/tpch/lineitem.parquet")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		asked = append(asked, r.URL.Path)
		mu.Unlock()
		if strings.HasSuffix(r.URL.Path, ".parquet") {
			http.ServeFile(w, r, table)
			return
		}
		// The client reads only the start, to plan, so only a node meets this redirect.
		if r.URL.Path == "/open/moved" && strings.HasPrefix(r.Header.Get("Range"), "bytes=1500000-") {
			http.Redirect(w, r, "/closed/target", http.StatusFound)
			return
		}
		http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader(strings.Repeat("word\n", 400_000)))
	}))
	defer server.Close()
	c := newCluster(t, 0)
	n := c.addNode(nil, "127.0.0.1:0", "--allow-url", server.URL+"/open")
	wordcount := example(t, "rust", "wordcount")
	sentByClient := func(path string, flags ...string) bool {
		t.Helper()
		args := append([]string{"submit", wordcount, server.URL + path, "--split-size", "500000", "--report", "out.json"}, flags...)
		same(t, n.ask(args...).ok().stdout, "word\t400000\n")
		return c.report("out.json").Counters["io"]["UPLOADED_BYTES"] >= 500_000+fileSize(c.user, wordcount)
	}
	user := func(name string, flags ...string) string { // each has a cache of their own
		return "--secret-file=" + c.write(name, c.run(append([]string{"secret", "--user", name}, flags...)...).ok().stdout)
	}
	if sentByClient("/open/words", user("ana", "--read", server.URL)) {
		t.Error("the client sent what the node may read")
	}
	if !sentByClient("/opened/words", user("bo", "--read", server.URL)) || !sentByClient("/open/words", user("cy")) {
		t.Error("the node read what it, or the user, may not")
	}
	// Of a Parquet file, the client fetches only some columns.
	tpch1 := example(t, "rust", "tpch1")
	same(t, n.ask("submit", tpch1, server.URL+"/lineitem.parquet").ok().stdout, c.run("submit", tpch1, table).ok().stdout)
	c.noLeftovers()

	n.ask("submit", wordcount, server.URL+"/open/moved", "--split-size", "500000").exits(1, "has no --allow-url for "+server.URL+"/closed/target")
	mu.Lock()
	defer mu.Unlock()
	if slices.Contains(asked, "/closed/target") {
		t.Error("the node followed a redirect out of its prefix")
	}
}

func fileSize(u *user, name string) int64 {
	info, err := os.Stat(u.path(name))
	u.must(err)
	return info.Size()
}

func firstStage(n *testNode) report.Stage { return askJSON[report.Report](n, "status").Stages[0] }

func TestClusterReusesTheMapsOfUnchangedFiles(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	n, wordcount := c.nodes[0], example(t, "rust", "wordcount")
	day := func(i int, word string) {
		c.write(fmt.Sprint("logs/", i), strings.Repeat(fmt.Sprintf("all %s%d\n", word, i), 100))
	}
	run := func(reused int, flags ...string) {
		t.Helper()
		args := []string{"submit", wordcount, "logs", "--split-size", "1000", "--reducers", "2"}
		same(t, n.ask(slices.Concat(args, flags, []string{"--reuse", "store"})...).ok().stdout, c.run(args...).ok().stdout)
		if got := firstStage(n).Maps; got.Restored != reused {
			t.Errorf("reused %d of %d maps, want %d", got.Restored, got.Tasks, reused)
		}
	}
	for i := range 9 {
		day(i, "day")
	}
	run(0)
	run(9)
	day(9, "day")
	day(3, "new")
	run(8)
	run(0, "--secret-file", c.write("ana.pem", c.run("secret", "--user", "ana").ok().stdout))

	// The stores outlive their nodes' processes, and their loss costs only time.
	c.nodes[1].kill()
	c.nodes[1].boot()
	c.formed()
	run(10)
	for _, n := range c.nodes {
		n.scratchIsFreed()
		c.must(os.RemoveAll(filepath.Join(n.home, "node", "wasmr-results")))
	}
	run(0)
}

func TestClusterResumesAJobThatWasInterrupted(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	args := workload("wordcount").prepare(c.user)
	client := c.nodes[0].submitPaced(args...)
	client.until("maps have finished", mapping)
	c.nodes[1].ask("cancel", askJSON[[]report.Status](c.nodes[1], "jobs")[0].ID).ok()
	client.finish().exits(1, "--resume")
	for _, n := range c.nodes {
		n.scratchIsFreed()
	}

	c.nodes[1].ask(slices.Concat([]string{"submit", "--resume"}, args)...).ok()
	if maps := c.sameAsLocal().Stages[0].Maps; maps.Restored < 12 {
		t.Errorf("took %d of %d maps from the first run", maps.Restored, maps.Tasks)
	}
	for _, n := range c.nodes {
		n.scratchIsFreed()
		if kept, _ := filepath.Glob(filepath.Join(n.home, "node", "wasmr-results", "resume", "*")); len(kept) > 0 {
			t.Errorf("a job that succeeded left %q", kept)
		}
	}
}
