package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// TestManyNodes runs jobs over slow and lossy cables. During each, a tenth of the nodes restart or a
// fifth are cut off, and the job must still give the bytes of a local run. make node-soak gives it 50
// nodes and ten minutes; without that it has a few nodes, and one job for each kind of fault.
func TestManyNodes(t *testing.T) {
	t.Parallel()
	size, err := strconv.Atoi(cmp.Or(os.Getenv("WASMR_TEST_SOAK_NODES"), "5"))
	if err != nil || size < 5 || size > 99 {
		t.Fatal("WASMR_TEST_SOAK_NODES must be from 5 to 99")
	}
	length, err := time.ParseDuration(cmp.Or(os.Getenv("WASMR_TEST_SOAK_FOR"), "0s"))
	if err != nil {
		t.Fatal(err)
	}
	n := newNetworkOf(t, size, poorCable, "--memory", "256M", "--drain-timeout", "1s")
	n.ip(n.enter, "link", "add", "bridge1", "up", "type", "bridge")

	random := rand.New(rand.NewPCG(1, 2))
	restarted := 0
	restart := func(signal syscall.Signal) {
		for range max(size/10, 1) {
			node := n.nodes[restarted%size]
			restarted++
			node.signal(signal)
			_ = node.cmd.Wait() // it may have been killed
			node.boot()
		}
	}
	end := time.Now().Add(length)
	for round := 0; round < 3 || time.Now().Before(end); round++ {
		// Every other job is coordinated by a node that is about to fail.
		entry := (restarted + round%2*size/2) % size
		client := n.nodes[entry].submitPaced(workloads[round%len(workloads)].prepare(n.user)...)
		client.until("the moment for the fault", mapping)
		client.release()
		began := time.Now()
		switch round % 3 {
		case 0:
			restart(syscall.SIGTERM)
		case 1:
			restart(syscall.SIGKILL)
		case 2:
			cut := append(random.Perm(size)[:size/5-1], restarted%size)
			for _, i := range cut {
				n.plug(i, "master", "bridge1")
			}
			time.Sleep(9 * time.Second) // longer than a lease lasts
			for _, i := range cut {
				n.plug(i, "master", "bridge0")
			}
		}
		client.wait().ok()
		r := n.sameAsLocal()
		t.Logf("job %d: %d attempts and %d takeovers, in %.0f s", round, r.TotalAttempts, len(r.Takeovers), time.Since(began).Seconds())
		n.must(os.RemoveAll(n.path("out")))
		n.must(os.RemoveAll(n.path("local")))
		n.formed()
	}
	for _, node := range n.nodes {
		node.scratchIsFreed()
	}
}

// poorCable has 1 to 3 ms of latency each way, and loses one frame in 500.
func poorCable(n network, node int, farEnd []string) {
	program := filepath.Join(shared, "cable")
	buildOnce(n.t, nil, "scripts/go-build.sh", program, "./e2e/testdata/cable")
	outer, inner := fmt.Sprint("outer", node), fmt.Sprint("inner", node)
	n.ip(n.enter, append([]string{"link", "add", outer, "up"}, farEnd...)...)
	plainCable(n, node, []string{"type", "veth", "peer", "name", inner})
	n.ip(n.enter, "link", "set", inner, "up")
	for _, end := range []string{outer, inner} { // or they would answer for the bridge's address themselves
		n.ip(n.enter, "link", "set", end, "arp", "off")
	}
	cmd := exec.CommandContext(n.t.Context(), n.enter[0], slices.Concat(n.enter[1:], []string{program, outer, inner})...)
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	n.must(err)
	n.must(cmd.Start())
	n.t.Cleanup(func() { _ = cmd.Wait() })
	_, err = out.Read(make([]byte, 100))
	n.must(err)
}
