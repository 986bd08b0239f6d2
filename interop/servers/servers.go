// Package servers starts, for a test, the real programs that wasmr works with. They listen on
// loopback only, and stop when the test ends. scripts/interop-tools.sh installs them.
package servers

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Tool returns the path of something under .tools.
func Tool(t testing.TB, name string) string {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	path := filepath.Join(source, "..", "..", "..", ".tools", name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v: run scripts/interop-tools.sh", err)
	}
	return path
}

// Classpath holds Hadoop, with Streaming and its mini clusters, and the classes in interop/hadoop.
func Classpath(t testing.TB) string {
	t.Helper()
	return Tool(t, "hadoop/classes") + ":" + Tool(t, "hadoop/lib") + "/*"
}

// Java returns a command that runs a class from Classpath, tuned to start quickly.
func Java(t testing.TB, class string, args ...string) *exec.Cmd {
	t.Helper()
	return exec.Command("java", append([]string{
		"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g", "--add-opens=java.base/java.lang=ALL-UNNAMED",
		"-Djava.io.tmpdir=" + t.TempDir(), "-cp", Classpath(t), class,
	}, args...)...)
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

// Start runs a server until the test ends, and shows the end of its stderr if the test fails.
func Start(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	var log bytes.Buffer
	cmd.Stderr = &log
	cmd.Dir = t.TempDir()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("the log of %s ends:\n%s", cmd.Path, log.Bytes()[max(0, log.Len()-3000):])
		}
	})
}

// FreePorts returns n loopback ports that nothing listens on.
func FreePorts(t testing.TB, n int) (ports []int) {
	t.Helper()
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = l.Close() }()
		ports = append(ports, l.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

// HDFS starts a name node and a data node with 1 MiB blocks, and returns hdfs://HOST:PORT.
// The directory /striped is erasure-coded.
func HDFS(t testing.TB) string {
	t.Helper()
	cmd := Java(t, "MiniHdfs", t.TempDir())
	_, inErr := cmd.StdinPipe() // it closes, and so stops the server, even if this process is killed
	out, err := cmd.StdoutPipe()
	if inErr != nil || err != nil {
		t.Fatal(inErr, err)
	}
	Start(t, cmd)
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if port, found := strings.CutPrefix(lines.Text(), "port "); found {
			return fmt.Sprint("hdfs://127.0.0.1:", port)
		}
	}
	t.Fatal("HDFS did not start")
	return ""
}
