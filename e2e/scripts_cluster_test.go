package e2e

import (
	"path/filepath"
	"testing"
)

func TestScriptsSurviveAKilledNode(t *testing.T) {
	for source, w := range map[string]workload{"python/sessions.py": "sessions", "js/wordcount.js": "wordcount"} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, 3)
			args := w.prepare(c.user) // which runs the Rust example, into "local"
			args[0] = filepath.Join(repo, "examples", source)
			client := c.nodes[0].submitPaced(args...)
			client.until("the moment for the kill", mapping)
			c.nodes[1].kill()
			client.finish().ok()
			same(t, sortedLines(c.parts("out")), sortedLines(c.parts("local")))
		})
	}
}
