// Package e2e tests the built wasmr binary as its users run it.
package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var (
	repo   string // the checkout
	binary string // wasmr, built for this run
	shared string // holds what the tests build, and their compile cache
)

func TestMain(m *testing.M) {
	if err := setUp(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	status := m.Run()
	if err := os.RemoveAll(shared); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(status)
}

func setUp() (err error) {
	if repo, err = filepath.Abs(".."); err != nil {
		return err
	}
	if shared, err = os.MkdirTemp("", "wasmr-e2e-"); err != nil {
		return err
	}
	// A copy keeps the tests apart from a build that replaces bin/wasmr while they run.
	binary = filepath.Join(shared, "wasmr")
	if err := inRepo(nil, "make", "runtimes", "bin/wasmr"); err != nil {
		return err
	}
	return inRepo(nil, "cp", "bin/wasmr", binary)
}

func inRepo(env []string, name string, args ...string) error {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = repo, append(os.Environ(), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w\n%s", name, strings.Join(args, " "), err, out)
	}
	return nil
}

var builds sync.Map // by name, a func() error that does its work once

// buildOnce runs a command in the checkout the first time that any test asks for it.
func buildOnce(t testing.TB, env []string, name string, args ...string) {
	t.Helper()
	build, _ := builds.LoadOrStore(name+" "+strings.Join(args, " "), sync.OnceValue(func() error {
		return inRepo(env, name, args...)
	}))
	if err := build.(func() error)(); err != nil {
		t.Fatal(err)
	}
}

// example returns the path of an example plugin, such as ("go", "wordcount").
func example(t testing.TB, lang, name string) string {
	t.Helper()
	path := "bin/examples/" + lang + "/" + name + ".wasm"
	if lang == "go" {
		buildOnce(t, nil, "make", path)
	} else {
		buildOnce(t, nil, "make", lang+"-examples")
	}
	return filepath.Join(repo, path)
}

// goPlugin returns the plugin built from the package testdata/NAME.
func goPlugin(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(shared, name+".wasm")
	buildOnce(t, []string{"GOOS=wasip1", "GOARCH=wasm"}, "scripts/go-build.sh", path, "./e2e/testdata/"+name)
	return path
}

// tool returns the path of a program from a set that scripts/tools.sh installs.
func tool(t testing.TB, set, program string) string {
	t.Helper()
	buildOnce(t, nil, "scripts/tools.sh", set)
	return filepath.Join(repo, ".tools", set, "bin", program)
}

// rustPlugin returns the plugin built from the crate testdata/NAME-rust.
func rustPlugin(t testing.TB, name string) string {
	t.Helper()
	cargo, crate := tool(t, "rust", "cargo"), filepath.Join(repo, "e2e/testdata", name+"-rust")
	buildOnce(t, []string{"PATH=" + filepath.Dir(cargo) + ":" + os.Getenv("PATH")}, cargo,
		"build", "--quiet", "--release", "--target", "wasm32-unknown-unknown", "--manifest-path", crate+"/Cargo.toml")
	return filepath.Join(crate, "target/wasm32-unknown-unknown/release", name+".wasm")
}
