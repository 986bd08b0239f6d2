package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// patience is how long a test waits for something that should happen soon. It is not a speed check.
const patience = 3 * time.Minute

// user runs wasmr in a working directory, with a history and a scratch directory of their own.
// All users share one compile cache, so that each plugin is compiled once.
type user struct {
	t       testing.TB
	dir     string
	scratch string
	env     []string // a later entry replaces an earlier one
}

func newUser(t testing.TB) *user {
	home := t.TempDir()
	u := &user{t: t, dir: filepath.Join(home, "work"), scratch: filepath.Join(home, "tmp")}
	u.must(os.Mkdir(u.dir, 0o755))
	u.must(os.Mkdir(u.scratch, 0o755))
	u.env = append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "WASMR_") || strings.HasPrefix(v, "AWS_")
	}),
		"TMPDIR="+u.scratch,
		"WASMR_HISTORY="+filepath.Join(home, "history"),
		"WASMR_CACHE="+filepath.Join(shared, "cache"))
	return u
}

func (u *user) must(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

func (u *user) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(u.dir, name)
}

// write makes a file and its directories, and returns its name.
func (u *user) write(name, content string) string {
	u.t.Helper()
	u.must(os.MkdirAll(filepath.Dir(u.path(name)), 0o755))
	u.must(os.WriteFile(u.path(name), []byte(content), 0o644))
	return name
}

func (u *user) read(name string) string {
	u.t.Helper()
	content, err := os.ReadFile(u.path(name))
	u.must(err)
	return string(content)
}

func (u *user) exists(name string) bool {
	_, err := os.Lstat(u.path(name))
	return err == nil
}

// tree returns the content of every file under a directory, by its relative name.
func (u *user) tree(dir string) map[string]string {
	u.t.Helper()
	files := map[string]string{}
	u.must(fs.WalkDir(os.DirFS(u.path(dir)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = u.read(filepath.Join(dir, name))
		}
		return err
	}))
	return files
}

// parts returns the part files of a committed output directory, end to end.
func (u *user) parts(dir string) string {
	u.t.Helper()
	if !u.exists(filepath.Join(dir, "_SUCCESS")) {
		u.t.Fatalf("%s has no _SUCCESS", dir)
	}
	names, err := filepath.Glob(filepath.Join(u.path(dir), "part-*"))
	u.must(err)
	var all strings.Builder
	for _, name := range names {
		all.WriteString(u.read(name))
	}
	return all.String()
}

// noLeftovers fails the test if the scratch directory holds anything, or the working directory
// anything hidden. A job that failed may keep its finished tasks for --resume.
func (u *user) noLeftovers() {
	u.t.Helper()
	hidden, err := filepath.Glob(u.path(".*"))
	u.must(err)
	scratch, err := filepath.Glob(filepath.Join(u.scratch, "*", "*"))
	u.must(err)
	scratch = slices.DeleteFunc(scratch, func(path string) bool { return strings.HasPrefix(filepath.Base(path), "kept-") })
	if left := append(hidden, scratch...); len(left) > 0 {
		u.t.Fatalf("left behind: %q", left)
	}
}

// jobReport is a part of a --report file.
type jobReport struct {
	State    string
	Error    string
	Counters map[string]map[string]int64
	Attempts []struct{ ID, Stage, State string }
}

func (u *user) report(name string) (r jobReport) {
	u.t.Helper()
	u.must(json.Unmarshal([]byte(u.read(name)), &r))
	return r
}

// command prepares a run of wasmr, which is killed if it outlives the test or the test's patience.
func (u *user) command(args ...string) *exec.Cmd { return u.program(binary, args...) }

func (u *user) program(name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(u.t.Context(), patience)
	u.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = u.dir, u.env, 10*time.Second
	return cmd
}

// process is a started command.
type process struct {
	*exec.Cmd
	t              testing.TB
	stdout, stderr bytes.Buffer
}

// start starts a command, and captures those of stdout and stderr that are not yet set.
func (u *user) start(cmd *exec.Cmd) *process {
	u.t.Helper()
	p := &process{Cmd: cmd, t: u.t}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.stderr
	}
	u.must(cmd.Start())
	return p
}

func (p *process) wait() result {
	p.t.Helper()
	if err := p.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		p.t.Fatalf("%q: %v\n%s", p.Args, err, &p.stderr)
	}
	return result{p.t, p.Args, p.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String()}
}

// run runs wasmr to its end.
func (u *user) run(args ...string) result {
	u.t.Helper()
	return u.start(u.command(args...)).wait()
}

// pipe runs wasmr with text on its stdin.
func (u *user) pipe(stdin string, args ...string) result {
	u.t.Helper()
	cmd := u.command(args...)
	cmd.Stdin = strings.NewReader(stdin)
	return u.start(cmd).wait()
}

type result struct {
	t              testing.TB
	args           []string
	status         int // -1 after a signal
	stdout, stderr string
}

// ok ends the test unless the command succeeded.
func (r result) ok() result {
	r.t.Helper()
	return r.exits(0)
}

// exits ends the test unless the command gave this status, and said all these things on stderr.
func (r result) exits(status int, says ...string) result {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("%q: exit status %d, want %d\n%.4000s", r.args[1:], r.status, status, r.stderr)
	}
	for _, text := range says {
		if !strings.Contains(r.stderr, text) {
			r.t.Fatalf("%q: stderr lacks %q\n%.4000s", r.args[1:], text, r.stderr)
		}
	}
	return r
}

// refused ends the test unless the command was refused as a bad call, in one line that says these things.
func (r result) refused(says ...string) {
	r.t.Helper()
	if r.exits(2, says...); r.stdout != "" || strings.Count(r.stderr, "\n") != 1 {
		r.t.Fatalf("%q: want one line on stderr alone, got %q and %q", r.args[1:], r.stdout, r.stderr)
	}
}

// eventually waits until a condition holds.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// sortedLines returns a text with its lines in byte order.
func sortedLines(text string) string {
	return strings.Join(slices.Sorted(strings.Lines(text)), "")
}

// same fails the test, showing the first line that differs, unless two texts are equal.
func same(t testing.TB, got, want string) {
	t.Helper()
	if got == want {
		return
	}
	g, w := append(strings.SplitAfter(got, "\n"), "(end)"), append(strings.SplitAfter(want, "\n"), "(end)")
	line := 0
	for g[line] == w[line] {
		line++
	}
	t.Fatalf("line %d is %.200q, want %.200q (%d lines, want %d)", line+1, g[line], w[line], len(g)-2, len(w)-2)
}

// asAnotherBuild makes a copy of wasmr take itself for a build of other source.
func (u *user) asAnotherBuild(copied string) {
	u.t.Helper()
	u.must(inRepo(nil, "scripts/go-build.sh", u.path(copied), "-ldflags", "-s -w -X wasmr/internal/build.source=other", "./cmd/wasmr"))
}
