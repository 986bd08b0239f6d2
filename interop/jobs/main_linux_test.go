//go:build interop

// Package jobs_test runs the same jobs with the built wasmr and with Hadoop, mrjob, YARN and Spark.
package jobs_test

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"wasmr/internal/expect"
	"wasmr/interop/servers"
)

// TestMain runs the tests in a network of their own, which has only loopback, because YARN's
// containers listen on every interface.
func TestMain(m *testing.M) {
	const inside = "WASMR_TEST_ISOLATED"
	if os.Getenv(inside) != "" {
		if err := startLoopback(); err != nil {
			log.Fatal(err)
		}
		os.Exit(m.Run())
	}
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), inside+"=1"), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if err := cmd.Run(); err != nil {
		log.Fatal(err)
	}
}

func startLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request); err != nil {
		return err
	}
	return unix.Sethostname([]byte("localhost"))
}

// site is a directory to work in, with the built wasmr on the PATH.
type site struct {
	t   *testing.T
	dir string
	env []string
}

func newSite(t *testing.T) *site {
	s := &site{t: t, dir: t.TempDir()}
	s.env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "WASMR_") }),
		"PATH="+s.path("bin")+":"+os.Getenv("PATH"), "LC_ALL=C.UTF-8", "PYTHONUNBUFFERED=", "TMPDIR="+t.TempDir(),
		"WASMR_CACHE="+t.TempDir(), "WASMR_HISTORY="+t.TempDir())
	s.copy("bin/wasmr", "bin/wasmr")
	// A version manager's wrapper would take longer to start than most of these tasks run.
	python := servers.Run(t, exec.Command("python3", "-c", "import sys; print(sys.executable, end='')"))
	expect.NoError(t, os.Symlink(python, s.path("bin/python3")))
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(name, content string) {
	expect.NoError(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	expect.NoError(s.t, os.WriteFile(s.path(name), []byte(content), 0o644))
}

// copy takes a file from the checkout. It uses cp, since a program that this process had written
// might be open in a child that another test is starting.
func (s *site) copy(from, to string) {
	expect.NoError(s.t, os.MkdirAll(filepath.Dir(s.path(to)), 0o755))
	servers.Run(s.t, exec.Command("cp", "-p", filepath.Join("..", "..", from), s.path(to)))
}

func (s *site) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

func (s *site) wasmr(t *testing.T, args ...string) string {
	t.Helper()
	return servers.Run(t, s.command(s.path("bin/wasmr"), args...))
}

// files returns the records of each file in an output directory, as text.
func (s *site) files(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(s.path(dir))
	expect.NoError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		name := entry.Name()
		if name[0] == '.' { // Hadoop's checksums
			continue
		}
		content, err := os.ReadFile(filepath.Join(s.path(dir), name))
		expect.NoError(t, err)
		if files[name] = string(content); strings.Contains(name, ".") || strings.HasPrefix(files[name], "SEQ\x06") {
			files[name] = s.wasmr(t, "cat", filepath.Join(dir, name))
		}
	}
	return files
}

func sameFiles(t *testing.T, got, want map[string]string) {
	t.Helper()
	names := slices.Sorted(maps.Keys(want))
	if others := slices.Sorted(maps.Keys(got)); !slices.Equal(others, names) {
		t.Fatalf("the files are %q, want %q", others, names)
	}
	for _, name := range names {
		g, w := append(strings.SplitAfter(got[name], "\n"), "(end)"), append(strings.SplitAfter(want[name], "\n"), "(end)")
		for i := range min(len(g), len(w)) {
			if g[i] != w[i] {
				t.Fatalf("%s: line %d is %.200q, want %.200q", name, i+1, g[i], w[i])
			}
		}
	}
}

// hadoop is one JVM that takes calls of the hadoop command.
type hadoop struct {
	mu      sync.Mutex
	calls   io.Writer
	waiting []chan int
	ended   chan struct{}
}

// startHadoop takes "local" or "yarn".
func (s *site) startHadoop(mode string) *hadoop {
	t := s.t
	cmd := servers.Java(t, "Jobs", mode)
	cmd.Dir = t.TempDir()
	java, err := filepath.EvalSymlinks(cmd.Path)
	expect.NoError(t, err)
	cmd.Env = append(slices.Clone(s.env), "JAVA_HOME="+filepath.Dir(filepath.Dir(java)))
	var logged strings.Builder
	cmd.Stderr = &logged
	calls, err := cmd.StdinPipe()
	expect.NoError(t, err)
	answers, err := cmd.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, cmd.Start())
	h := &hadoop{calls: calls, ended: make(chan struct{})}
	go func() {
		defer close(h.ended)
		for lines := bufio.NewScanner(answers); lines.Scan(); {
			var id, status int
			if _, err := fmt.Sscanf(lines.Text(), "status %d %d", &id, &status); err == nil {
				h.mu.Lock()
				h.waiting[id] <- status
				h.mu.Unlock()
			}
		}
	}()
	t.Cleanup(func() {
		_ = calls.Close()
		<-h.ended
		if err := cmd.Wait(); err != nil || t.Failed() {
			t.Logf("Hadoop ended (%v), and its log ends:\n%s", err, logged.String()[max(0, logged.Len()-6000):])
		}
	})
	return h
}

// run returns the exit status of a call.
func (h *hadoop) run(t *testing.T, args ...string) int {
	t.Helper()
	status := make(chan int, 1)
	h.mu.Lock()
	_, err := fmt.Fprintf(h.calls, "%d\x00%s\n", len(h.waiting), strings.Join(args, "\x00"))
	h.waiting = append(h.waiting, status)
	h.mu.Unlock()
	expect.NoError(t, err)
	select {
	case n := <-status:
		return n
	case <-h.ended:
		t.Fatal("Hadoop has ended")
		return 0
	}
}

// generate returns n lines, from a seeded source.
func generate(seed uint64, n int, line func(r *rand.Rand, i int) string) string {
	r := rand.New(rand.NewPCG(seed, 0))
	var text strings.Builder
	for i := range n {
		text.WriteString(line(r, i) + "\n")
	}
	return text.String()
}

func word(r *rand.Rand) string {
	stems := []string{"a", "the", "river", "Stone", "é", "日本", "𝄞clef", "it's", "x-y", "under_"}
	stem := stems[r.IntN(len(stems))]
	if r.IntN(3) == 0 {
		return stem
	}
	return stem + strconv.Itoa(r.IntN(1+r.IntN(40)))
}

func prose(seed uint64, lines int) string {
	return generate(seed, lines, func(r *rand.Rand, _ int) string {
		words := make([]string, r.IntN(9))
		for i := range words {
			words[i] = word(r)
		}
		return strings.Join(words, " ")
	})
}
