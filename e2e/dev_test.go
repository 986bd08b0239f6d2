package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// served is a running wasmr that serves a web page. Its stdout and stderr go to one file.
type served struct {
	*process
	u    *user
	log  string
	seen int // bytes of the log
	page string
	node string
}

func (u *user) serve(cmd *exec.Cmd, log string) *served {
	u.t.Helper()
	file, err := os.Create(u.path(log))
	u.must(err)
	cmd.Stdout, cmd.Stderr = file, file
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	s := &served{process: u.start(cmd), u: u, log: log}
	u.must(file.Close())
	u.t.Cleanup(func() { _ = s.Wait() })
	s.page = s.next(`(http://[^\s"]+)[\n"]`)
	return s
}

// next waits for a match in the part of the log not yet seen, and returns its first group.
func (s *served) next(pattern string) string {
	s.t.Helper()
	var match []int
	var rest string
	defer func() {
		if match == nil {
			s.t.Logf("the log ends:\n%s", rest)
		}
	}()
	re := regexp.MustCompile(pattern)
	eventually(s.t, "the log has "+pattern, func() bool {
		rest = s.u.read(s.log)[s.seen:]
		match = re.FindStringSubmatchIndex(rest)
		return match != nil || strings.HasPrefix(rest, "wasmr: ")
	})
	if match == nil {
		s.t.Fatal("it did not start")
	}
	s.seen += match[1]
	return rest[match[2]:match[3]]
}

// devUser has a secret for loopback that no other test shares.
func devUser(t testing.TB) *user {
	u := newUser(t)
	u.env = append(u.env, "GOENV="+strings.TrimSpace(u.shell("go env GOENV").ok().stdout), "XDG_CONFIG_HOME="+t.TempDir())
	return u
}

func (u *user) dev(args ...string) *served {
	u.t.Helper()
	return u.serveDev(u.command(append([]string{"dev"}, args...)...), filepath.Join(u.t.TempDir(), "log"))
}

func (u *user) serveDev(cmd *exec.Cmd, log string) *served {
	u.t.Helper()
	s := u.serve(cmd, log)
	s.node = s.next(`--cluster (\S+) `)
	return s
}

// reruns waits for the end of the next run that is not cancelled, which must print all these texts.
func (s *served) reruns(texts ...string) {
	s.t.Helper()
	printed := s.next(`(?s)(.*?)Waiting for a save`)
	for _, text := range texts {
		if !strings.Contains(printed, text) {
			s.t.Fatalf("the run lacks %q:\n%s", text, printed)
		}
	}
}

func (s *served) stop() {
	s.t.Helper()
	s.u.must(s.Process.Signal(os.Interrupt))
	s.wait().exits(130)
	s.u.noLeftovers()
}

func TestDevRerunsAtEverySave(t *testing.T) {
	t.Parallel()
	u := devUser(t)
	u.run("init", "job").ok()
	dev := u.dev("job", "--head", "2")
	dev.reruns("cat\t2\ndog\t1\n... and 5 more lines\n", "succeeded")

	u.edit("job/main.go", "Emit(word, 1)", "Emit(word, weigh.Word(word))")
	dev.reruns("main.go changed", "undefined: weigh")

	// An editor that saves by renaming, and a package that is new, with a file that it embeds.
	u.write("job/weigh/weigh.go", `package weigh
		import ( _ "embed"; mr "wasmr/sdk/go" )
		//go:embed favourite.txt
		var favourite string
		var Liked *mr.Counter
		func Word(word string) int64 {
			for favourite == "hang" {}
			if word == favourite { Liked.Add(1); return 100 }
			return 1
		}`)
	u.write("job/weigh/favourite.txt", "cat")
	u.write("job/.main.go.tmp", strings.NewReplacer("import mr", "import \"job/weigh\"\nimport mr",
		"func main() {", "func main() {\nweigh.Liked = mr.NewCounter(\"words\", \"liked\")").Replace(u.read("job/main.go")))
	u.must(os.Rename(u.path("job/.main.go.tmp"), u.path("job/main.go")))
	dev.reruns("cat\t200\n", "words.liked  2")

	u.write("job/data/more.txt", "cat")
	dev.reruns("more.txt changed", "cat\t300\n")

	// A save stops a run that would never end.
	u.write("job/weigh/favourite.txt", "hang")
	eventually(t, "the job hangs", func() bool { return strings.Contains(u.run("jobs", "--cluster", dev.node).ok().stdout, "running") })
	u.write("job/weigh/favourite.txt", "cat")
	dev.reruns("was cancelled", "cat\t300\n")
	dev.stop()
}

func TestDevRebuildsRust(t *testing.T) {
	t.Parallel()
	u := devUser(t).withCompilers()
	u.run("init", "--lang", "rust", "job").ok()
	dev := u.dev("job")
	dev.reruns(sampleCounts)
	u.write("job/weight.txt", "7")
	u.edit("job/src/main.rs", "emit(word, 1)", `emit(word, include!("../weight.txt"))`)
	dev.reruns("the\t35\n")
	u.write("job/weight.txt", "seven")
	dev.reruns("weight.txt changed", "cannot find value `seven`")
	dev.stop()
}

func TestDevTakesSubmitsFlags(t *testing.T) {
	t.Parallel()
	u := devUser(t)
	plugin := goPlugin(t, "page")
	u.write("mine/part-r-00000", "precious")
	u.write("mine/_SUCCESS", "")
	u.write("in/a.txt", "b\na\nb\nc\n")
	dev := u.dev(plugin, "in", "-o", "mine")
	dev.reruns("--overwrite")
	u.write("in/b.txt", "d\n")
	dev.reruns("--overwrite")
	same(t, u.parts("mine"), "precious")
	dev.stop()

	dev = u.dev(plugin, "in", "-o", "out", "--format", "msgpack", "--compress", "gzip", "--limit", "3", "-p", "name=seen", "--report", "report.json", "--slots", "1")
	dev.reruns("a\t1\nb\t2\nJob ", "seen.seen")
	u.write("in/a.txt", "x\nfail here\n")
	dev.reruns("in/a.txt, offset 2", "refused fail here", "wasmr replay")
	same(t, u.report("report.json").State, "failed")
	u.run("replay").exits(1, "refused fail here")
	u.write("in/a.txt", "x\ny\nz\n")
	dev.reruns("x\t1\n")
	same(t, u.run("cat", "out").ok().stdout, "x\t1\ny\t1\nz\t1\n")
	dev.stop()
}

func TestDevKeepsStdinForEveryRun(t *testing.T) {
	t.Parallel()
	u := devUser(t)
	u.write("job.wasm", u.read(goPlugin(t, "page")))
	cmd := u.command("dev", "job.wasm", "--show-map", "tally")
	cmd.Stdin = strings.NewReader("b\x1b[2J\na\n")
	dev := u.serveDev(cmd, "log")
	const mapped = "b\\x1b[2J\t1\na\t1\n"
	dev.reruns(mapped)
	u.write("job.wasm", u.read("job.wasm"))
	dev.reruns("job.wasm changed", mapped)
	dev.stop()
}

func TestDevIsNotSetOffByWhatItWrites(t *testing.T) {
	t.Parallel()
	u := devUser(t)
	u.write("a.txt", "a\n")
	dev := u.serveDev(u.command("dev", goPlugin(t, "page"), ".", "--report", "report.json", "--limit", "1", "--quiet"), "log")
	dev.reruns("first run")
	for _, line := range []string{"b", "c"} {
		u.write("a.txt", line+"\n")
		dev.reruns("a.txt changed", line+"\t1\n")
	}
	dev.stop()
	if log := u.read("log"); strings.Contains(log, "log changed") || strings.Contains(log, "report.json changed") {
		t.Error(log)
	}
}

func TestDevAloneIsANode(t *testing.T) {
	t.Parallel()
	u := devUser(t)
	u.run("dev", "--listen", "0.0.0.0:0").refused("loopback")
	u.run("dev", "missing.wasm").refused("missing.wasm")
	u.run("dev", ".").refused("is not a job")
	u.noLeftovers()

	dev := u.dev()
	u.write("in.txt", "b\na\nb\n")
	same(t, u.run("submit", "--cluster", dev.node, goPlugin(t, "page"), "in.txt").ok().stdout, "a\t1\nb\t2\n")
	devUser(t).run("jobs", "--cluster", dev.node).exits(2, "secret")

	// The next job clears what a killed one has left.
	u.must(dev.Process.Kill())
	dev.wait()
	u.run("submit", goPlugin(t, "page"), "in.txt").ok()
	u.noLeftovers()
}

// BenchmarkDevSave times a save of a small Go job, up to its new results.
func BenchmarkDevSave(b *testing.B) {
	u := devUser(b)
	u.run("init", "job").ok()
	source := u.read("job/main.go")
	dev := u.dev("job")
	dev.reruns(sampleCounts)
	for weight := os.Getpid() * 1000; b.Loop(); weight++ { // new to Go's cache too
		u.write("job/main.go", strings.Replace(source, "Emit(word, 1)", fmt.Sprintf("Emit(word, %d)", weight), 1))
		dev.reruns(fmt.Sprintf("dog\t%d\n", weight))
	}
	dev.stop()
}
