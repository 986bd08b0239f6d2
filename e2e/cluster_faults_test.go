package e2e

import (
	"fmt"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"wasmr/cluster"
	"wasmr/host/report"
)

// eachWorkload runs a scenario with the i-th workload, or in the long form with all of them.
func eachWorkload(t *testing.T, name string, i int, scenario func(*testing.T, workload)) {
	for j, w := range workloads {
		if soaking || j == i%len(workloads) {
			t.Run(name+"/"+string(w), func(t *testing.T) {
				t.Parallel()
				scenario(t, w)
			})
		}
	}
}

func TestClusterSurvivesAKill(t *testing.T) {
	t.Parallel()
	for i, s := range []struct {
		name   string
		victim int
		when   func(report.Stage) bool
	}{
		{"peer while mapping", 1, mapping},
		{"peer while shuffling", 1, shuffling},
		{"peer while reducing", 1, reducing},
		{"coordinator while mapping", 0, mapping},
		{"coordinator while reducing", 0, reducing},
	} {
		eachWorkload(t, s.name, i, func(t *testing.T, w workload) {
			c := newCluster(t, 3)
			client := c.nodes[0].submitPaced(w.prepare(c.user)...)
			client.until("the moment for the kill", s.when)
			c.nodes[s.victim].kill()
			client.finish().ok()

			r := c.sameAsLocal()
			maps := r.Stages[0].Maps
			if s.victim == 0 && (r.Coordinator == c.nodes[0].addr || maps.Restored == 0) {
				t.Errorf("%s finished the job, and took over %d maps", r.Coordinator, maps.Restored)
			}
			if launched := int(r.Counters["job"]["TOTAL_LAUNCHED_MAPS"]); s.victim == 1 && (launched <= maps.Tasks || launched >= 2*maps.Tasks) {
				t.Errorf("%d attempts at %d maps: the lost ones, and only those, should have run again", launched, maps.Tasks)
			}
			c.nodes[2].scratchIsFreed()
			c.nodes[s.victim].boot() // with no --join
			c.nodes[s.victim].scratchIsFreed()
			c.formed()
		})
	}
}

// outage keeps a job crawling until the cluster has done without a node, and in the long form for 30 s.
func outage(client paced, witnesses []*testNode) {
	start := time.Now()
	client.crawl("the job has gone on without the node", func() bool {
		var logs string
		for _, n := range witnesses {
			logs += n.log()
		}
		noticed := strings.Contains(logs, "gave up a node") || strings.Contains(logs, `"epoch":2`)
		return noticed && (!soaking || time.Since(start) > 30*time.Second)
	})
}

func TestClusterSurvivesAFreeze(t *testing.T) {
	t.Parallel()
	for victim, name := range []string{"coordinator", "peer"} {
		eachWorkload(t, name, victim+2, func(t *testing.T, w workload) {
			c := newCluster(t, 3)
			client := c.nodes[0].submitPaced(w.prepare(c.user)...)
			client.until("maps have finished", mapping)
			c.nodes[victim].signal(syscall.SIGSTOP)
			outage(client, []*testNode{c.nodes[1-victim], c.nodes[2]})
			c.nodes[victim].signal(syscall.SIGCONT)
			client.finish().ok()

			c.sameAsLocal()
			c.formed()
			for _, n := range c.nodes {
				n.scratchIsFreed()
				if jobs := askJSON[[]report.Status](n, "jobs"); len(jobs) != 1 || jobs[0].State != report.Succeeded {
					t.Errorf("%s lists %+v", n.addr, jobs)
				}
			}
		})
	}
}

func TestClusterUsesALateNodeAndLetsOneDrain(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	client := c.nodes[0].submitPaced(workload("wordcount").prepare(c.user)...)
	client.until("maps have finished", mapping)
	leaver, late := c.nodes[1], c.addNode(nil, "127.0.0.1:0")
	leaver.signal(syscall.SIGTERM)
	client.crawl("the coordinator knows", func() bool { return len(c.nodes[0].peers(cluster.Draining)) == 1 })
	client.finish().ok()
	c.must(leaver.cmd.Wait())

	r := c.sameAsLocal()
	if succeededOn(r, late) == 0 {
		t.Error("the late node got no work")
	}
	if strings.Contains(c.nodes[0].log(), "gave up a node") {
		t.Error("the draining node left while the job needed it")
	}
	eventually(t, "the drained node is off the list", func() bool { return len(askJSON[[]cluster.Member](late, "nodes")) == 2 })
}

// The partitioner here answers differently each time, so the reducers that have finished must not stand.
func TestClusterRerunsReadersOfAMapThatChanged(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	var input, want strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&input, "%04d\n", i)
		fmt.Fprintf(&want, "%04d\t1\n", i)
	}
	client := c.nodes[0].submitPaced(goPlugin(t, "faulty"), c.write("input", input.String()), "-p", "partition=random",
		"--split-size", "200", "--reducers", "60", "-o", "out", "--report", "out.json")
	client.until("reduces have finished", func(s report.Stage) bool { return s.Reduces.Done >= 3 })
	c.nodes[1].kill()
	client.finish().ok()
	same(t, sortedLines(c.parts("out")), want.String())
	if lines := c.report("out.json").Counters["test"]["lines"]; lines != 2000 {
		t.Errorf("the plugin counted %d lines", lines)
	}
}

func TestClusterKeepsBusyNodes(t *testing.T) {
	c := newCluster(t, 3)
	busyFor := 3 * time.Second
	if soaking {
		busyFor = 5 * time.Minute
	}
	spin := c.write("spin", strings.Repeat("map loop\n", 3))
	args := []string{"submit", goPlugin(t, "faulty"), spin, "--split-size", "1"}
	for end := time.Now().Add(busyFor); time.Now().Before(end); {
		// A job on the cluster, and local jobs to take whatever cores that leaves.
		jobs := []*process{c.nodes[0].begin(args...)}
		for range runtime.NumCPU() {
			jobs = append(jobs, c.start(c.command(args...)))
		}
		eventually(t, "the maps spin", func() bool { return c.nodes[0].newest().Maps.Running > 0 })
		time.Sleep(min(busyFor, time.Minute))
		for _, p := range jobs {
			c.must(p.Process.Signal(syscall.SIGINT))
			p.wait().exits(130)
		}
	}
	for _, n := range c.nodes {
		if log := n.log(); strings.Contains(log, `"state":"down"`) || strings.Contains(log, "gave up a node") {
			t.Errorf("%s took a live node for dead", n.addr)
		}
	}
}
