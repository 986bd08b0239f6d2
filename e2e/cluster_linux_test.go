package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"

	"wasmr/cluster"
)

// network is a bridge in a network namespace of the test's own, where the user's commands run.
// Each node has a further namespace, with a cable to that bridge.
type network struct{ *testCluster }

// namespace holds new namespaces open, and returns its process id and the command that enters them.
func (n network) namespace(create ...string) (pid string, enter []string) {
	holder := exec.Command(create[0], append(create[1:], "sleep", "3600")...)
	holder.Stderr = os.Stderr
	n.must(holder.Start())
	n.t.Cleanup(func() {
		_ = holder.Process.Kill()
		_ = holder.Wait()
	})
	pid = fmt.Sprint(holder.Process.Pid)
	eventually(n.t, "a network namespace exists", func() bool {
		name := n.read("/proc/" + pid + "/comm")
		return name == "sleep\n"
	})
	enter = []string{"nsenter", "--target", pid, "--user", "--net", "--preserve-credentials"}
	n.ip(enter, "link", "set", "lo", "up")
	return pid, enter
}

func (n network) ip(enter []string, args ...string) {
	n.start(n.program(enter[0], slices.Concat(enter[1:], []string{"ip"}, args)...)).wait().ok()
}

// cabling makes the device that is plugged into the bridge for a node, given the arguments of
// "ip link add" that make the node's end of a cable.
type cabling func(n network, node int, farEnd []string)

func plainCable(n network, node int, farEnd []string) {
	n.ip(n.enter, append([]string{"link", "add", fmt.Sprint("cable", node), "up"}, farEnd...)...)
}

func newNetwork(t *testing.T, nodes int) network { return newNetworkOf(t, nodes, plainCable) }

func newNetworkOf(t *testing.T, nodes int, cable cabling, flags ...string) network {
	n := network{newCluster(t, 0)}
	n.env = append(n.env, "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	_, n.enter = n.namespace("unshare", "--user", "--map-root-user", "--net")
	n.ip(n.enter, "link", "add", "bridge0", "up", "type", "bridge")
	n.ip(n.enter, "address", "add", "10.77.0.100/24", "dev", "bridge0")
	host := func(i int) string { return fmt.Sprint("10.77.0.", i+1) }
	mac := func(i int) string { return fmt.Sprintf("02:00:00:00:00:%02x", i+1) }
	// All namespaces share one small table of the neighbours that they learn, which fixed ones stay out of.
	var neighbours string
	for i := range nodes {
		neighbours += fmt.Sprintf("neighbour add %s lladdr %s dev eth0\n", host(i), mac(i))
	}
	n.write("neighbours", neighbours)
	for i := range nodes {
		pid, enter := n.namespace(append(slices.Clone(n.enter), "unshare", "--net")...)
		cable(n, i, []string{"type", "veth", "peer", "name", "eth0", "address", mac(i), "netns", pid})
		n.plug(i, "master", "bridge0")
		n.ip(enter, "address", "add", host(i)+"/24", "dev", "eth0")
		n.ip(enter, "link", "set", "eth0", "up")
		n.ip(enter, "-batch", "neighbours")
		n.addNode(enter, host(i)+":7070", flags...)
	}
	n.formed()
	return n
}

func (n network) plug(node int, into ...string) {
	n.ip(n.enter, append([]string{"link", "set", fmt.Sprint("cable", node)}, into...)...)
}

func TestClusterSurvivesAPartition(t *testing.T) {
	t.Parallel()
	for victim, name := range []string{"coordinator", "peer"} {
		eachWorkload(t, name, victim+3, func(t *testing.T, w workload) {
			n := newNetwork(t, 3)
			client := n.nodes[0].submitPaced(w.prepare(n.user)...)
			client.until("reduces have finished", reducing)
			n.plug(victim, "nomaster")
			outage(client, []*testNode{n.nodes[1-victim], n.nodes[2]})
			client.crawl("gossip has given the node up", func() bool { return len(n.nodes[2].peers(cluster.Down)) == 1 })
			n.plug(victim, "master", "bridge0")
			client.finish().ok()

			n.sameAsLocal()
			n.formed()
			n.nodes[2].scratchIsFreed()
		})
	}
}

func TestClusterNeedsASecretBeyondLoopback(t *testing.T) {
	n := newNetwork(t, 0)
	n.env = append(n.env, "WASMR_SECRET=")
	for _, args := range [][]string{
		{"node", "--listen", "10.77.0.100:7070"},
		{"node", "--listen", ":7070"},
		{"nodes", "--cluster", "10.77.0.100:7070"},
	} {
		n.start(n.program(n.enter[0], slices.Concat(n.enter[1:], []string{binary}, args)...)).wait().refused("WASMR_SECRET")
	}
}

func TestClusterNamesAnAddressThatTheClientCannotReach(t *testing.T) {
	t.Parallel()
	n := newNetwork(t, 0)
	node := n.addNode(n.enter, "10.77.0.100:7070", "--advertise", "127.0.0.1")
	node.addr = "10.77.0.100:7070"
	node.ask("submit", example(t, "rust", "wordcount"), n.write("input", "a\n")).exits(1, "127.0.0.1:7070", "--advertise")
	node.scratchIsFreed()
}
