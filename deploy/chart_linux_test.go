//go:build interop

package deploy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"wasmr/cluster"
	"wasmr/internal/expect"
)

const wasmr = "../bin/wasmr"

func TestTheChartGivesAClusterThatOutlivesItsPods(t *testing.T) {
	startKubernetes(t)
	dir := t.TempDir()
	t.Setenv("WASMR_HISTORY", dir)
	secret := write(t, filepath.Join(dir, "secret"), run(t, wasmr, "secret"))
	run(t, "kubectl", "create", "secret", "generic", "wasmr", "--from-file=secret="+secret)
	if _, err := try("helm", "install", "wasmr", "chart"); err == nil || !strings.Contains(err.Error(), "set image") {
		t.Errorf("with no image, helm gave %v", err)
	}
	values := write(t, filepath.Join(dir, "values.yaml"), `
image: registry.invalid/wasmr:test
resources: {requests: {memory: 900Mi}, limits: {memory: 900Mi}}
extraArgs: [--cache-size=1G]
env: [{name: AWS_REGION, value: eu-west-1}]
`)
	run(t, "helm", "lint", "--strict", "--values", values, "chart")
	run(t, "kubectl", "apply", "--dry-run=server", "--validate=strict", "--filename",
		write(t, filepath.Join(dir, "all.yaml"), run(t, "helm", "template", "wasmr", "chart", "--values", values)))
	run(t, "helm", "install", "wasmr", "chart", "--values", values)

	var pods []*pod
	eventually(t, "the controller has made the pods", func() bool {
		pods = get[*pod](t, "pods")
		return len(pods) == 3
	})
	k, names := newKubelet(t), startNameServer(t)
	for i, p := range pods {
		k.start(p, fmt.Sprint("10.88.0.", 10+i))
		if p.ready() || !p.passes(p.Spec.Containers[0].LivenessProbe) {
			t.Error("a pod that cannot look up its peers yet must be alive, and not ready")
		}
	}
	names.publish(t, "wasmr-peers", 3)

	// The first address has no pod, as if that were down.
	entry := "--cluster=10.88.0.99:7070," + pods[0].ip + ":7070"
	formed := func() (nodes []cluster.Member) {
		eventually(t, "the nodes have found each other", func() bool {
			expect.NoError(t, json.Unmarshal([]byte(run(t, wasmr, "nodes", "--json", "--secret-file", secret, entry)), &nodes))
			down := slices.ContainsFunc(nodes, func(m cluster.Member) bool { return m.State != cluster.Up })
			return len(nodes) == 3 && !down && !slices.ContainsFunc(pods, func(p *pod) bool { return !p.ready() })
		})
		return nodes
	}
	before := formed()
	if got := before[0].Memory; got != 450<<20 {
		t.Errorf("a node with a limit of 900 MiB gives its tasks %d bytes", got)
	}

	user := write(t, filepath.Join(dir, "ana.pem"), run(t, wasmr, "secret", "--secret-file", secret, "--user", "ana"))
	input := write(t, filepath.Join(dir, "input"), strings.Repeat("to be or not to be\n", 1000))
	count := func() {
		t.Helper()
		got := run(t, wasmr, "submit", "../bin/examples/go/wordcount.wasm", input, "--split-size=1K", "--reducers=1", "--secret-file", user, entry)
		if want := "be\t2000\nnot\t1000\nor\t1000\nto\t2000\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	count()

	// A pod is replaced, and comes back at another address.
	old := pods[2]
	cached := old.metric("wasmr_blob_cache_bytes")
	k.delete(old)
	eventually(t, "the controller has made it anew", func() bool {
		pods[2] = slices.MaxFunc(get[*pod](t, "pods"), func(a, b *pod) int { return strings.Compare(a.Metadata.Name, b.Metadata.Name) })
		return pods[2].Metadata.Name == old.Metadata.Name && pods[2].Metadata.UID != old.Metadata.UID
	})
	k.start(pods[2], "10.88.0.20")
	names.publish(t, "wasmr-peers", 3)
	after := formed()
	if after[2].Name != "10.88.0.20:7070" || after[2].ID != before[2].ID {
		t.Errorf("it was %+v, and is %+v", before[2], after[2])
	}
	if kept := pods[2].metric("wasmr_blob_cache_bytes"); kept != cached || kept == "0" {
		t.Errorf("it had cached %s bytes, and has %s", cached, kept)
	}
	count()
}

func (p *pod) metric(name string) string {
	_, page := p.get("monitor", "/metrics")
	_, rest, _ := strings.Cut(page, "\n"+name+" ")
	value, _, _ := strings.Cut(rest, "\n")
	return cmp.Or(value, "0")
}
