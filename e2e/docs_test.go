package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// A page's fenced blocks are run in order, in one shell, by the words after their opening fence:
//
//	sh             commands, which must succeed
//	sh fails       commands, which must not
//	sh manual      commands that need other machines, or hours
//	text           what the block before it wrote to stdout, in which ... stands for anything
//	text stderr    the same for stderr
//	go file=PATH   a file that the reader is told to write
var (
	fenced = regexp.MustCompile("(?ms)^```([^\n]*)\n(.*?)^```\n")
	// These would run this test again, or fetch what it has cloned already.
	passedOver = regexp.MustCompile(`(?m)^(make (test|bench|lint|interop)|git clone|\.ci/run)\b.*$`)
	devMode    = regexp.MustCompile(`\S*wasmr dev\b`)
)

// readersShell stands in for a reader who watches dev mode's first run, then stops it.
const readersShell = `
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
first_run() {
	: >"$shown/dev"
	"$@" 2>"$shown/dev" &
	until grep -q 'Waiting for a save' "$shown/dev"; do kill -0 $! || return; sleep 0.05; done
	kill $!; wait $! || true
	cat "$shown/dev" >&2
	grep -q ' succeeded in ' "$shown/dev"
}
`

// follow does as a page says, and checks that it sees what the page shows.
func (u *user) follow(page string) {
	t := u.t
	type step struct {
		commands string
		shows    map[string]string // by stream
	}
	var steps []step
	script := readersShell
	text := u.read(filepath.Join(repo, page))
	afterCommands := false
	for _, block := range fenced.FindAllStringSubmatch(text, -1) {
		words, body := append(strings.Fields(block[1]), "", ""), block[2]
		if words[0] == "text" && afterCommands {
			steps[len(steps)-1].shows[map[string]string{"": "stdout", "stderr": "stderr"}[words[1]]] = body
			continue
		}
		afterCommands = words[0] == "sh" && words[1] != "manual"
		if path, ok := strings.CutPrefix(words[1], "file="); ok {
			script += fmt.Sprintf("cat >%s <<'END OF FILE'\n%sEND OF FILE\n", path, body)
		} else if afterCommands {
			commands := devMode.ReplaceAllString(passedOver.ReplaceAllString(body, ":"), "first_run $0")
			if words[1] == "fails" {
				commands = "if (" + commands + "); then exit 1; fi\n"
			}
			// By itself, -e overlooks a failure on the left of &&.
			script += fmt.Sprintf("{ %s} >\"$shown/%d.stdout\" 2>\"$shown/%[2]d.stderr\"; [ $? = 0 ]\n", commands, len(steps))
			steps = append(steps, step{body, map[string]string{}})
		}
	}
	if len(steps) == 0 {
		t.Fatalf("%s has no commands", page)
	}

	shown := t.TempDir()
	cmd := u.program("bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Env = append(slices.Clone(cmd.Env), "shown="+shown)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	shell := u.start(cmd)
	defer func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }()
	ended := shell.wait()
	for i, step := range steps {
		stream := func(i int, name string) string { return filepath.Join(shown, fmt.Sprint(i, ".", name)) }
		if ended.status != 0 && !u.exists(stream(i+1, "stderr")) {
			t.Fatalf("%s\nended with status %d:\n%s%s%s", step.commands, ended.status, u.read(stream(i, "stdout")), u.read(stream(i, "stderr")), ended.stderr)
		}
		for name, want := range step.shows {
			pattern := "(?s)^" + strings.NewReplacer(`\.\.\.`+"\n", ".*", `\.\.\.`, ".*").Replace(regexp.QuoteMeta(evenSpaces(want))) + "$"
			if got := u.read(stream(i, name)); !regexp.MustCompile(pattern).MatchString(evenSpaces(got)) {
				t.Errorf("%s\nwrote to %s:\n%s\nbut the page shows:\n%s", step.commands, name, got, want)
			}
		}
	}
}

// evenSpaces lets a page line its columns up with spaces.
func evenSpaces(text string) string { return regexp.MustCompile(`[ \t]+`).ReplaceAllString(text, " ") }

// newReader returns a user with a home of their own, but the machine's Go and Rust caches.
func newReader(t *testing.T, bin ...string) *user {
	u, home := newUser(t), t.TempDir()
	u.env = append(u.env, strings.Split(u.shell(`for v in GOCACHE GOMODCACHE GOPATH GOENV; do echo "$v=$(go env $v)"; done
		echo "CARGO_HOME=${CARGO_HOME:-$HOME/.cargo}"; echo -n "RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}"`).ok().stdout, "\n")...)
	u.env = append(u.env, "HOME="+home, "XDG_CONFIG_HOME="+home)
	return u.withCompilers(append(bin, filepath.Join(home, ".local", "bin"))...)
}

func TestReadme(t *testing.T) {
	t.Parallel()
	u := newReader(t)
	u.clone("wasmr")
	u.dir = u.path("wasmr")
	u.must(os.Symlink(filepath.Join(repo, ".tools"), u.path(".tools")))
	// The runtimes were built before any test began. Copies in this order look up to date to make.
	u.shell(`mkdir -p bin/runtimes runtimes/js/node_modules
		cp "$1"/bin/runtimes/memory.o "$1"/bin/runtimes/*.wasm bin/runtimes
		cp -R "$1"/runtimes/built runtimes`, repo).ok()
	u.follow("README.md")
}

func TestTutorial(t *testing.T) {
	t.Parallel()
	buildOnce(t, nil, "make", checkers)
	newReader(t, filepath.Dir(binary), filepath.Join(repo, checkers, "bin")).follow("docs/tutorial.md")
}
