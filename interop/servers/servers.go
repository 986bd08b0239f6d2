// Package servers starts the real programs that wasmr works with, for the tests and the benchmarks.
// They listen on loopback only. scripts/tools.sh installs them.
package servers

import (
	"bytes"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// Server is a running store.
type Server struct {
	Root string // its URL, as wasmr takes it

	cmd   *exec.Cmd
	log   bytes.Buffer
	files []string // what it leaves behind
}

// projectRoot asks Go, because a build with -trimpath does not know where its source is.
var projectRoot = sync.OnceValue(func() string {
	goMod, _ := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(goMod)))
})

func toolPath(name string) string { return filepath.Join(projectRoot(), ".tools", name) }

func java(tempDir, class string, args ...string) *exec.Cmd {
	return exec.Command("java", append([]string{
		"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g", "--add-opens=java.base/java.lang=ALL-UNNAMED",
		"-Djava.io.tmpdir=" + tempDir, "-cp", toolPath("hadoop/classes") + ":" + toolPath("hadoop/lib") + "/*", class,
	}, args...)...)
}

// start runs cmd in a new directory.
func start(cmd *exec.Cmd) (s *Server, err error) {
	cmd.Dir, err = os.MkdirTemp("", "wasmr-server-")
	if err != nil {
		return nil, err
	}
	s = &Server{cmd: cmd, files: []string{cmd.Dir}}
	cmd.Stderr = &s.log
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, os.Remove(cmd.Dir))
	}
	return s, nil
}

// Pid is the id of the server's process.
func (s *Server) Pid() int { return s.cmd.Process.Pid }

// Stop kills the server, removes its data, and returns the end of its log.
func (s *Server) Stop() (log string) {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
	for _, path := range s.files {
		_ = os.RemoveAll(path)
	}
	return s.log.String()[max(0, s.log.Len()-3000):]
}

// FreePorts returns n loopback ports that nothing listens on.
func FreePorts(n int) (ports []int, _ error) {
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = l.Close() }()
		ports = append(ports, l.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}
