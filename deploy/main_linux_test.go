//go:build interop

package deploy

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"wasmr/internal/expect"
)

// These tests are run by make deploy-test, which builds what they need.

const insideVariable = "WASMR_TEST_IN_NAMESPACE"

// TestMain runs the tests again in namespaces of their own, where they reach no network but theirs.
func TestMain(m *testing.M) {
	if os.Getenv(insideVariable) != "" {
		m.Run()
		return
	}
	tools, _ := filepath.Abs("../.tools/kube/bin") // it fails only with no working directory
	cmd := exec.Command("unshare", append([]string{"--user", "--map-root-user", "--net", "--mount"}, os.Args...)...)
	cmd.Env = []string{insideVariable + "=1", "PATH=" + tools + ":" + os.Getenv("PATH") + ":/usr/sbin:/sbin", "TMPDIR=" + os.TempDir()}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func try(args ...string) (string, error) {
	out, err := exec.Command(args[0], args[1:]...).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w\n%s", strings.Join(args, " "), err, failed.Stderr)
	}
	return string(out), err
}

func run(t *testing.T, args ...string) string {
	t.Helper()
	out, err := try(args...)
	expect.NoError(t, err)
	return out
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	expect.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// serve starts a process that lasts until the test ends, and shows the end of its log if that fails.
func serve(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	expect.NoError(t, err)
	cmd.Stdout, cmd.Stderr = log, log
	expect.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = log.Close()
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("%s:\n%s", cmd.Args[0], text[max(len(text)-2000, 0):])
		}
	})
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
