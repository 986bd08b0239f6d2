package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"wasmr/cluster"
	"wasmr/host/report"
)

func TestClusterGivesTheLocalAnswer(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	for i, w := range workloads {
		args := append([]string{"submit"}, w.prepare(c.user)...)
		c.nodes[i%3].ask(args...).ok()
		r := c.sameAsLocal()
		for _, n := range c.nodes {
			if n.scratchIsFreed(); succeededOn(r, n) == 0 {
				t.Errorf("%s: %s did no work", w, n.addr)
			}
		}
		if i == 0 {
			c.nodes[1].ask(append(args, "--overwrite")...).ok()
			first, again := r.Counters["io"]["UPLOADED_BYTES"], c.sameAsLocal().Counters["io"]["UPLOADED_BYTES"]
			if first == 0 || again != 0 {
				t.Errorf("uploaded %d bytes, and %d for the same job again", first, again)
			}
		}
		c.must(os.RemoveAll(c.path("out")))
		c.must(os.RemoveAll(c.path("local")))
	}
	c.noLeftovers()
}

func TestClusterJoinsAsALocalRunDoes(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	args := workload("reducejoin").prepare(c.user)
	inputs := args[1:slices.Index(args, "--split-size")]
	for _, splitSize := range []string{"4K", "200K"} { // hashed, and broadcast
		args := slices.Concat([]string{"submit", example(t, "rust", "join"), "--split-size", splitSize}, inputs)
		same(t, c.nodes[0].ask(args...).ok().stdout, c.run(args...).ok().stdout)
	}
}

func TestClusterRunsStagesSidesAndPipes(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.addNode(nil, "127.0.0.1:0", "--cache-size", "10") // too small for any blob
	c.formed()
	n, faulty := c.nodes[0], goPlugin(t, "faulty")
	text := strings.Repeat("a\nb\nmap error\nc\nmap log hello\n", 4)
	args := []string{"submit", faulty, "-p", "second=true", "-p", "side=true", "--file", "prefix=" + c.write("side", "x"), "--split-size", "20", "--reducers", "3"}

	skipping := append(args, c.write("input", text), "--skip-bad-records", "4")
	c.run(append(skipping, "-o", "local", "--report", "local.json")...).ok()
	n.ask(append(skipping, "-o", "out", "--report", "out.json")...).ok()
	c.sameAsLocal()
	if logs := c.nodes[1].ask("logs").ok().stdout; strings.Count(logs, "hello") < 4 {
		t.Errorf("the logs are:\n%s", logs)
	}

	piped := append(args, "-p", "harmless=true")
	same(t, c.pipe(text, append(piped, "--cluster", n.addr)...).ok().stdout, c.pipe(text, piped...).ok().stdout)

	failed := n.ask("submit", faulty, "input", "-o", "failed").exits(1, "refused: map error", "input", "wasmr replay")
	if r := askJSON[report.Report](c.nodes[1], "status"); r.State != report.Failed || r.Failure.Case.Text != "map error" || c.exists("failed") {
		t.Errorf("after\n%s\na peer says %+v", failed.stderr, r)
	} else {
		c.run("replay", r.ID).exits(1, "refused: map error")
	}
	n.ask("submit", faulty, "input", "-o", "out").refused("already exists")
	n.ask("submit", faulty, "input", "--detach").refused("s3://")
}

func TestClusterJobsStopAndShareSlots(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	faulty := goPlugin(t, "faulty")
	begin := func(input string) (*process, string) {
		p := c.nodes[0].begin("submit", faulty, c.write("input", input), "--split-size", "1", "-o", "out")
		eventually(t, "maps run", func() bool { s := c.nodes[1].newest(); return s.State == report.Running && s.Maps.Running > 0 })
		return p, askJSON[[]report.Status](c.nodes[1], "jobs")[0].ID
	}
	ended := func(id string, want report.State) {
		t.Helper()
		eventually(t, "the job has ended", func() bool { return askJSON[report.Status](c.nodes[1], "status", id).State == want })
		for _, n := range c.nodes {
			n.scratchIsFreed()
		}
	}

	// This job would fill both slots for minutes, yet another gets through.
	long, id := begin(strings.Repeat("map nap\n", 3000))
	same(t, c.nodes[1].ask("submit", example(t, "rust", "wordcount"), c.write("short", "a a\n")).ok().stdout, "a\t2\n")
	if status := askJSON[report.Status](c.nodes[1], "cancel", id); status.State != report.Cancelled {
		t.Errorf("the job is %s", status.State)
	}
	long.wait().exits(1, "cancelled")
	ended(id, report.Cancelled)
	c.nodes[1].ask("cancel", id).exits(1, "no node is running")

	interrupted, id := begin("map loop\n")
	c.must(interrupted.Process.Signal(syscall.SIGINT))
	interrupted.wait().exits(130)
	ended(id, report.Cancelled)
	c.noLeftovers()

	killed, id := begin("map loop\n")
	c.must(killed.Process.Kill())
	killed.wait()
	ended(id, report.Failed)
}

func TestClusterMapsFilesWhereTheyLie(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1) // it has no files, and maps what it fetches
	for i := range 2 {
		root := t.TempDir()
		for j := range 30 {
			c.write(filepath.Join(root, "logs", fmt.Sprint(j)), strings.Repeat(fmt.Sprintf("all node%d\n", i), 100))
		}
		c.write(filepath.Join(root, fmt.Sprint("only", i)), "one\n")
		c.must(os.Symlink(c.path(c.write("private", "secret\n")), filepath.Join(root, "link")))
		c.addNode(nil, "127.0.0.1:0", "--data-root", root)
	}
	c.formed()
	n, wordcount := c.nodes[0], example(t, "rust", "wordcount")
	out := n.ask("submit", wordcount, "node:///logs", "node:///only1", "--split-size", "400", "--reducers", "1", "--report", "out.json").ok()
	same(t, out.stdout, "all\t6000\nnode0\t3000\nnode1\t3000\none\t1\n")
	if counters := c.report("out.json").Counters["job"]; 2*counters["DATA_LOCAL_MAPS"] < counters["TOTAL_LAUNCHED_MAPS"]/2 {
		t.Errorf("few maps ran where their files lie: %v", counters)
	}
	same(t, n.ask("submit", wordcount, "node://"+c.nodes[1].addr+"/{only,none}*").ok().stdout, "one\t1\n")

	n.ask("submit", wordcount, "node:///link").refused("--data-root")
	n.ask("submit", wordcount, "node:///../x").refused("..")
	n.ask("submit", wordcount, "node:///missing").refused("matches no files")
	c.run("submit", wordcount, "node:///logs").refused("--cluster")
	c.nodes[2].kill()
	n.ask("submit", wordcount, "node:///logs").refused(c.nodes[2].addr)
}

func TestClusterServesOnlyThoseWhoKnowTheSecret(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	n := c.nodes[0]
	other := c.write("other.secret", c.run("secret").ok().stdout)
	n.ask("nodes", "--secret-file", other).refused("another secret")
	c.run("node", "--listen", "127.0.0.1:0", "--join", n.addr, "--secret-file", other).refused("another secret")
	n.ask("nodes", "--secret-file", c.write("short.secret", "abc")).refused("64 hex digits")
	c.run("node", "--listen", "127.0.0.1:0", "--dir", filepath.Join(n.home, "node")).refused("another node")
	// This test's own binary is another build.
	if _, err := cluster.Dial([]string{n.addr}, c.secret.Credential(), "v0-other").Nodes(t.Context()); err == nil || !strings.Contains(err.Error(), "v0-other") {
		t.Errorf("a client of another build got %v", err)
	}

	monitor, roots := []byte(c.run("secret", "--monitor").ok().stdout), x509.NewCertPool()
	roots.AppendCertsFromPEM(monitor)
	request := func(pem []byte, method, path string) string {
		config := &tls.Config{RootCAs: roots, ServerName: "wasmr"}
		if pem != nil {
			certificate, err := tls.X509KeyPair(pem, pem)
			c.must(err)
			config.Certificates = []tls.Certificate{certificate}
		}
		r, err := http.NewRequest(method, "https://"+n.addr+path, nil)
		c.must(err)
		response, err := (&http.Transport{TLSClientConfig: config, DisableKeepAlives: true}).RoundTrip(r)
		if err != nil {
			return "no answer"
		}
		body, err := io.ReadAll(response.Body)
		c.must(err)
		c.must(response.Body.Close())
		return response.Status + " " + string(body)
	}
	for _, try := range []struct {
		pem                []byte
		method, path, want string
	}{
		{nil, "GET", "/healthz", "no answer"},
		{cluster.NewSecret().MonitorPEM(), "GET", "/metrics", "no answer"},
		{monitor, "GET", "/healthz", "200 OK up"},
		{monitor, "GET", "/metrics", "\nwasmr_slots 1\n"},
		{monitor, "POST", "/jobs", "403"},
		{monitor, "GET", "/jobs", "404"},
	} {
		if got := request(try.pem, try.method, try.path); !strings.Contains(got, try.want) {
			t.Errorf("%s %s gave %q, want %q", try.method, try.path, got, try.want)
		}
	}
	if len(n.peers(cluster.Up)) != 1 || strings.Contains(n.log(), c.secret.Hex()) {
		t.Error("a stranger joined, or the secret is in the log")
	}
}
