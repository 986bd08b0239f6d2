package e2e

import (
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

// origin is a git repository whose one commit is the checkout as it stands.
var origin = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(shared, "origin.git")
	err := inRepo(nil, "git", "init", "--quiet", "--bare", dir)
	for _, args := range [][]string{{"add", "--all"}, {"commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message", "Test"}} {
		if err == nil {
			err = inRepo([]string{"GIT_DIR=" + dir, "GIT_WORK_TREE=" + repo}, "git",
				append([]string{"-c", "user.name=test", "-c", "user.email=test@example.invalid"}, args...)...)
		}
	}
	return "file://" + dir, err
})

func (u *user) clone(dir string) {
	u.t.Helper()
	url, err := origin()
	u.must(err)
	u.shell(`git clone --quiet "$1" "$2"`, url, dir).ok()
}

// shell runs a script, with its arguments.
func (u *user) shell(script string, args ...string) result {
	u.t.Helper()
	return u.start(u.program("bash", append([]string{"-e", "-c", script, "bash"}, args...)...)).wait()
}

// withCompilers puts Rust and dirs on the user's PATH, and forbids Go and Cargo to download anything.
func (u *user) withCompilers(dirs ...string) *user {
	path := append(dirs, filepath.Dir(tool(u.t, "rust", "cargo")), os.Getenv("PATH"))
	u.env = append(u.env, "PATH="+strings.Join(path, ":"), "GOPROXY=off", "CARGO_NET_OFFLINE=true")
	return u
}

const sampleCounts = "cat\t2\ndog\t1\nend\t1\nmat\t1\non\t2\nsat\t2\nthe\t5\n"

func TestJobsAreWrittenWithNoCheckout(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.clone("checkout")
	u.must(os.Symlink(filepath.Join(repo, ".tools"), u.path("checkout/.tools")))
	u.shell(`make -C checkout install dist PREFIX="$PWD/installed" VERSION=v9.8.7 PLATFORMS="$1"
		tar -xzf checkout/dist/*.tar.gz
		rm -rf checkout`, runtime.GOOS+"/"+runtime.GOARCH).ok()

	for way, bin := range map[string]string{"clone": "installed/bin", "archive": "wasmr-v9.8.7-" + runtime.GOOS + "-" + runtime.GOARCH} {
		bin = u.path(bin)
		if runtime.GOOS == "linux" {
			file, err := elf.Open(filepath.Join(bin, "wasmr"))
			u.must(err)
			if file.Section(".interp") != nil {
				t.Errorf("the binary from the %s is not static", way)
			}
			u.must(file.Close())
		}
		t.Run(way+"/scripts", func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.env = append(u.env, "PATH="+bin)
			for _, language := range []string{"python", "js"} {
				same(t, u.shell(`wasmr init --lang "$1" "$1"; wasmr submit "$1" "$1/data"`, language).ok().stdout, sampleCounts)
			}
			_, job, _ := strings.Cut(u.read(filepath.Join(repo, "docs/tutorial.md")), "file=main.py\n")
			job, _, _ = strings.Cut(job, "```")
			u.write("orders.csv", "city,price,status\nOslo,1.50,paid\nOslo,2.25,paid\n")
			same(t, u.shell(`wasmr submit "$1" orders.csv`, u.write("sales.py", job)).ok().stdout, "Oslo\t3.75\n")
			if way == "archive" && !strings.Contains(u.read(filepath.Join(bin, "licenses/python.txt")), "PYTHON SOFTWARE FOUNDATION") {
				t.Error("the archive lacks Python's licence")
			}
		})
		for language, passed := range map[string]string{"go": "--- PASS", "rust": "1 passed"} {
			t.Run(way+"/"+language, func(t *testing.T) {
				t.Parallel()
				u := newUser(t).withCompilers(bin)
				same(t, u.shell("wasmr --version").ok().stdout, "wasmr version v9.8.7\n")
				u.shell(`wasmr init --lang "$1" 'my job'`, language).ok()
				test := map[string]string{"go": "go test -v ./...", "rust": "cargo test"}[language]
				if out := u.shell("cd 'my job'; " + test).ok().stdout; !strings.Contains(out, passed) {
					t.Errorf("no test ran:\n%s", out)
				}
				same(t, u.shell("wasmr build 'my job' -o job.wasm").ok().stderr, "Built job.wasm\n")
				same(t, u.shell("wasmr inspect 'my job'").ok().stdout, u.shell("wasmr inspect job.wasm").ok().stdout)
				same(t, u.shell("wasmr submit job.wasm 'my job/data'").ok().stdout, sampleCounts)
				same(t, u.shell("cd 'my job'; wasmr submit . data").ok().stdout, sampleCounts)
			})
		}
	}
}

func TestABinaryWithNoRuntimesSaysWhatToRun(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.clone("checkout")
	u.write("checkout/runtimes/libraries.sh", "#!/bin/sh\nexit 1\n") // as on a machine that cannot build them
	u.shell(`make -C checkout install PREFIX="$PWD/installed"`).exits(0, "will not run Python or JavaScript")
	u.shell("echo a | installed/bin/wasmr submit checkout/examples/python/wordcount.py").refused("make runtimes")
}
