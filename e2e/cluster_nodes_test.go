package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"wasmr/cluster"
	"wasmr/host/report"
)

// soaking selects the long form of the cluster tests, which make cluster-soak runs.
var soaking = os.Getenv("WASMR_TEST_SOAK") != ""

// testCluster is a user with some nodes, each a process that has a directory of its own.
type testCluster struct {
	*user
	secret cluster.Secret
	nodes  []*testNode
	enter  []string // what the user's commands start with, to run in a network namespace
}

type testNode struct {
	*testCluster
	addr, home string
	command    []string // all but --listen
	cmd        *exec.Cmd
}

func newCluster(t *testing.T, nodes int) *testCluster {
	c := &testCluster{user: newUser(t), secret: cluster.NewSecret()}
	c.env = append(c.env, "WASMR_SECRET="+c.secret.Hex())
	for range nodes {
		c.addNode(nil, "127.0.0.1:0")
	}
	if nodes > 0 {
		c.formed()
	}
	return c
}

func (c *testCluster) addNode(enter []string, listen string, flags ...string) *testNode {
	n := &testNode{testCluster: c, addr: listen, home: c.t.TempDir()}
	n.command = slices.Concat(enter, []string{binary, "node", "--dir", filepath.Join(n.home, "node"), "--slots", "1"}, flags)
	var join []string
	if len(c.nodes) > 0 {
		join = []string{"--join", c.nodes[0].addr}
	}
	n.boot(join...)
	c.nodes = append(c.nodes, n)
	c.t.Cleanup(func() {
		if n.kill(); c.t.Failed() {
			c.t.Logf("the log of %s:\n%s", n.addr, n.log())
		}
	})
	return n
}

// boot starts the node's process, on the address that it had before if it has had one.
func (n *testNode) boot(flags ...string) {
	log, err := os.Create(filepath.Join(n.home, "log"))
	n.must(err)
	args := slices.Concat(n.command, flags, []string{"--listen", n.addr})
	n.cmd = exec.Command(args[0], args[1:]...)
	n.cmd.Dir, n.cmd.Stderr = n.home, log
	n.cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + n.home, "TMPDIR=" + n.home, "WASMR_SECRET=" + n.secret.Hex()}
	n.must(n.cmd.Start())
	n.must(log.Close())
	eventually(n.t, "a node listens", func() bool {
		for line := range strings.Lines(n.log()) {
			var entry struct{ Msg, Address string }
			if strings.HasPrefix(line, "wasmr:") {
				n.t.Fatal(line)
			}
			if json.Unmarshal([]byte(line), &entry) == nil && entry.Msg == "listening" {
				n.addr = entry.Address
				return true
			}
		}
		return false
	})
}

func (n *testNode) log() string { return n.read(filepath.Join(n.home, "log")) }

func (n *testNode) signal(s syscall.Signal) { n.must(n.cmd.Process.Signal(s)) }

func (n *testNode) kill() {
	if n.cmd.ProcessState == nil {
		_ = n.cmd.Process.Kill()
		_ = n.cmd.Wait()
	}
}

// scratchIsFreed waits until the node has no file of any job.
func (n *testNode) scratchIsFreed() {
	eventually(n.t, n.addr+" has freed its scratch space", func() bool {
		left, err := os.ReadDir(filepath.Join(n.home, "node", "wasmr-scratch"))
		return err == nil && len(left) == 0
	})
}

// begin starts one of the user's commands, given only this node's address.
func (n *testNode) begin(args ...string) *process {
	args = slices.Concat(n.enter, []string{binary}, args, []string{"--cluster", n.addr})
	return n.start(n.program(args[0], args[1:]...))
}

func (n *testNode) ask(args ...string) result { return n.begin(args...).wait() }

func askJSON[T any](n *testNode, args ...string) (answer T) {
	n.t.Helper()
	n.must(json.Unmarshal([]byte(n.ask(append(args, "--json")...).ok().stdout), &answer))
	return answer
}

func (n *testNode) peers(state cluster.State) (names []string) {
	for _, m := range askJSON[[]cluster.Member](n, "nodes") {
		if m.State == state {
			names = append(names, m.Name)
		}
	}
	return names
}

// formed waits until every node sees every other.
func (c *testCluster) formed() {
	for _, n := range c.nodes {
		eventually(c.t, n.addr+" sees all nodes", func() bool { return len(n.peers(cluster.Up)) == len(c.nodes) })
	}
}

// newest returns the first stage of the newest job, as a node tells it.
func (n *testNode) newest() report.Stage { return n.newestSince(time.Time{}) }

func (n *testNode) newestSince(start time.Time) report.Stage {
	jobs := askJSON[[]report.Status](n, "jobs")
	if len(jobs) > 0 && len(jobs[0].Stages) > 0 && jobs[0].Started.After(start) {
		return jobs[0].Stages[0]
	}
	return report.Stage{}
}

// paced is a client that runs only in short steps. A job cannot get far without its client, which
// brings each map's input and takes each reduce's output, so a test can act at a chosen point.
type paced struct {
	*process
	via   *testNode
	began time.Time
}

func (n *testNode) submitPaced(args ...string) paced {
	began := time.Now()
	return paced{n.begin(append([]string{"submit"}, args...)...), n, began}
}

func (p paced) step() {
	p.release()
	time.Sleep(20 * time.Millisecond)
	p.via.must(p.Process.Signal(syscall.SIGSTOP))
}

func (p paced) release() { p.via.must(p.Process.Signal(syscall.SIGCONT)) }

func (p paced) until(what string, reached func(report.Stage) bool) {
	eventually(p.t, what, func() bool {
		p.step()
		stage := p.via.newestSince(p.began)
		if stage.State.Ended() && stage.State != "" {
			p.t.Fatalf("the job ended before %s", what)
		}
		return reached(stage)
	})
}

// crawl keeps the job alive, but hardly moving, until a condition holds.
func (p paced) crawl(what string, holds func() bool) {
	eventually(p.t, what, func() bool {
		p.step()
		time.Sleep(700 * time.Millisecond)
		return holds()
	})
}

func (p paced) finish() result {
	p.release()
	return p.wait()
}

func mapping(s report.Stage) bool   { return s.Maps.Done >= 12 }
func shuffling(s report.Stage) bool { return s.Maps.Fraction == 1 }
func reducing(s report.Stage) bool  { return s.Reduces.Done >= 12 }

// workload is one of five jobs that shuffle, with small input that is cut into many tasks.
type workload string

var workloads = []workload{"wordcount", "stats", "sort", "sessions", "reducejoin"}

// prepare writes the input and runs the job locally into "local". It returns the job's arguments.
func (w workload) prepare(u *user) []string {
	lines := 40_000
	if soaking {
		lines *= 10
	}
	random, size := rand.New(rand.NewPCG(1, 2)), 0
	file := func(name string, count int, line func(i int) string) string {
		var text strings.Builder
		for i := range count {
			text.WriteString(line(i) + "\n")
		}
		size += text.Len()
		return u.write(name, text.String())
	}
	skewed := func() int { return random.IntN(1 + random.IntN(5000)) }
	args := []string{example(u.t, "rust", string(w))}
	if w == "reducejoin" {
		args = append(args, "-i", "customers="+file("customers", 4000, func(i int) string { return fmt.Sprintf("%d\tname%d", i, i) }))
	}
	input := file("input", lines, map[workload]func(int) string{
		"wordcount": func(int) string { return fmt.Sprintf("w%d w%d w%d", skewed(), skewed(), skewed()) },
		"stats":     func(int) string { return fmt.Sprintf("s%d;%.1f", skewed(), float64(random.IntN(1999)-999)/10) },
		"sort":      func(int) string { return fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64()) },
		"sessions": func(i int) string {
			return fmt.Sprintf("u%d\t%d\t/p%d", skewed(), 1_700_000_000+random.IntN(50_000), i)
		},
		"reducejoin": func(i int) string { return fmt.Sprintf("%d\t%d\t%d", i, skewed(), random.IntN(10_000)) },
	}[w])
	if w == "reducejoin" {
		input = "orders=" + input
	}
	args = append(args, "-i", input, "--split-size", fmt.Sprint(size/300), "--reducers", "120", "-q")
	u.run(append([]string{"submit", "-o", "local", "--report", "local.json"}, args...)...).ok()
	return append(args, "-o", "out", "--report", "out.json")
}

// sameAsLocal compares "out" with "local", and their record counters, and returns the report of "out".
func (u *user) sameAsLocal() (r report.Report) {
	u.t.Helper()
	got, want := u.tree("out"), u.tree("local")
	if !maps.Equal(got, want) {
		u.t.Errorf("the cluster wrote %d files and a local run %d, or their content differs", len(got), len(want))
		same(u.t, u.parts("out"), u.parts("local"))
	}
	u.must(json.Unmarshal([]byte(u.read("out.json")), &r))
	local := u.report("local.json").Counters
	// What a combiner saves depends on how splits are grouped into tasks, and so on the slots.
	for _, name := range []string{"MAP_INPUT_RECORDS", "MAP_OUTPUT_RECORDS", "REDUCE_INPUT_GROUPS", "REDUCE_OUTPUT_RECORDS"} {
		if got, want := r.Counters["task"][name], local["task"][name]; got != want || want == 0 {
			u.t.Errorf("%s is %d on the cluster, and %d locally", name, got, want)
		}
	}
	if !maps.Equal(r.Counters["test"], local["test"]) {
		u.t.Errorf("the plugin counted %v on the cluster, and %v locally", r.Counters["test"], local["test"])
	}
	return r
}

// succeededOn counts the attempts that succeeded on a node.
func succeededOn(r report.Report, n *testNode) (count int) {
	for _, a := range r.Attempts {
		if a.Node == n.addr && a.State == report.Succeeded {
			count++
		}
	}
	return count
}
