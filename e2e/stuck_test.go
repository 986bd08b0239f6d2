package e2e

import (
	"strings"
	"testing"
)

func TestStuckPluginNamesItsRecordWhereverItSticks(t *testing.T) {
	t.Parallel()
	for line, says := range map[string][]string{
		"combiner": {"in the combiner", "group  combiner", "spin"},
		"sample":   {"record  sample", "offset 2", "spin"},
		"emitter":  {"record  emitter", "offset 2"},
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.pipe("a\n"+line+"\nz\n", "submit", goPlugin(t, "stuck"), "--reducers", "2", "--task-timeout", "2s", "--max-attempts", "1").
				exits(1, append(says, "--task-timeout", "wasmr replay")...)
		})
	}
}

func TestRawInputIsNeverSplicedToSkipARecord(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	good := strings.Repeat("good\n", 100_000)
	u.run("submit", goPlugin(t, "stuck"), u.write("in", good+"bad\n"+good), "-p", "raw=true", "--skip-bad-records", "5", "-o", "out").
		exits(1, "a bad line", "cannot skip in a raw input")
}
