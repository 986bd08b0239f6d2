package servers

import (
	"bytes"
	"os"
	"os/exec"
	"testing"
)

// Tool returns the path of something under .tools.
func Tool(t testing.TB, name string) string {
	t.Helper()
	if _, err := os.Stat(toolPath(name)); err != nil {
		t.Fatalf("%v: run make interop", err)
	}
	return toolPath(name)
}

// Java returns a command that runs a class of Hadoop or of interop/hadoop, tuned to start quickly.
func Java(t testing.TB, class string, args ...string) *exec.Cmd {
	return java(t.TempDir(), class, args...)
}

// Run returns what a command prints, and fails the test if the command fails.
func Run(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd.Path, err, out, &stderr)
	}
	return string(out)
}

// DuckDB runs SQL, and returns rows of tab-separated fields with no header.
func DuckDB(t testing.TB, sql string) string {
	t.Helper()
	return Run(t, exec.Command(Tool(t, "interop/bin/duckdb"), "-init", os.DevNull, "-bail", "-list", "-noheader", "-separator", "\t", "-c", sql))
}

// StopAfter stops the server when a test ends, and shows its log if the test has failed.
func (s *Server) StopAfter(t testing.TB) {
	t.Cleanup(func() {
		if log := s.Stop(); t.Failed() {
			t.Logf("the log of %s ends:\n%s", s.Root, log)
		}
	})
}
