// Package testwasmr makes the tests that import it run their jobs on this checkout's own wasmr, unless
// $WASMR names another.
package testwasmr

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

func init() {
	if os.Getenv("WASMR") != "" {
		return
	}
	if err := build(); err != nil {
		panic(fmt.Errorf("build wasmr for the tests: %w", err))
	}
}

func build() error {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return err
	}
	dir := filepath.Join(filepath.Dir(strings.TrimSpace(string(module))), "bin", "test")
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	// The tests of several packages start together. One builds, and the others then find it up to date.
	lock, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	path := filepath.Join(dir, "wasmr")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", path, "wasmr/cmd/wasmr").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return os.Setenv("WASMR", path)
}
