package sandbox_test

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tetratelabs/wazero"

	"wasmr/host/sandbox"
	"wasmr/host/sandbox/wasmfile"
	"wasmr/internal/expect"
)

func load(t *testing.T, module []byte, cache string) *sandbox.Module {
	t.Helper()
	path := filepath.Join(t.TempDir(), "module.wasm")
	expect.NoError(t, os.WriteFile(path, module, 0o600))
	m, err := sandbox.Load(path, sandbox.Hash(module), sandbox.Options{CacheDir: cache})
	expect.NoError(t, err)
	t.Cleanup(m.Close)
	return m
}

const allowance = 64 << 20

// run returns what an instance prints. It checks that the instance gives back its memory.
func run(t *testing.T, m *sandbox.Module, env sandbox.Env, args ...string) (string, error) {
	t.Helper()
	var out strings.Builder
	env.Memory, env.Log = &sandbox.Allowance{Bytes: allowance}, &out
	err := m.RunWith(nil, env, wazero.NewModuleConfig().WithStdout(&out).WithArgs(append([]string{"guest"}, args...)...))
	if env.Memory.Bytes != allowance {
		t.Errorf("%d bytes of %d are left", env.Memory.Bytes, allowance)
	}
	return out.String(), err
}

func TestWhatAGoGuestSees(t *testing.T) {
	path := filepath.Join(t.TempDir(), "probe.wasm")
	build := exec.Command("go", "build", "-o", path, "./testdata/probe")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	module, err := os.ReadFile(path)
	expect.NoError(t, err)
	cache := t.TempDir()
	load(t, module, cache)
	m := load(t, module, cache)

	t.Run("only its own code reads the clock", func(t *testing.T) {
		for arg, want := range map[string]string{"collect": "", "now": "1234"} {
			read := false
			out, err := run(t, m, sandbox.Env{Now: time.Unix(1234, 0), ReadClock: func() { read = true }}, arg)
			if err != nil || out != want || read != (arg == "now") {
				t.Errorf("%s printed %q, %v; the clock was read: %v", arg, out, err, read)
			}
		}
	})
	t.Run("random bytes follow the seed", func(t *testing.T) {
		first, _ := run(t, m, sandbox.Env{Seed: 1}, "random")
		again, _ := run(t, m, sandbox.Env{Seed: 1}, "random")
		other, _ := run(t, m, sandbox.Env{Seed: 2}, "random")
		if first != again || first == other {
			t.Errorf("seed 1 gave %q and %q, and seed 2 %q", first, again, other)
		}
	})
	t.Run("memory is bounded", func(t *testing.T) {
		if _, err := run(t, m, sandbox.Env{}, "allocate"); !errors.Is(err, sandbox.ErrMemory) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("files can be read and not written", func(t *testing.T) {
		archive, err := sandbox.Archive(map[string][]byte{"dir/file": []byte("abcdef")})
		expect.NoError(t, err)
		files, err := sandbox.OpenArchive(archive)
		expect.NoError(t, err)
		if out, err := run(t, m, sandbox.Env{Files: files}, "files"); err != nil || out != "cdef true true" {
			t.Errorf("got %q, %v", out, err)
		}
	})
}

// counter is an interpreter whose start-up stores 40 in its second page. An instance adds 2 there, and exits with the sum.
func counter(t *testing.T) []byte {
	const address = "\x41\x80\x80\x04" // i32.const 65536
	const initialize = "\x00" + address + "\x41\x28\x36\x00\x00" + address + "\x0b"
	const start = "\x00" + address + address + "\x28\x00\x00\x41\x02\x6a\x36\x00\x00" + address + "\x28\x00\x00\x0b"
	code := wasmfile.AppendVector(wasmfile.AppendVector([]byte{2}, []byte(initialize)), []byte(start))
	const exportSection = 7
	library, err := sandbox.Archive(map[string][]byte{"file": []byte("content")})
	expect.NoError(t, err)
	module, err := sandbox.Snapshot(wasmfile.Join([]wasmfile.Section{
		{ID: wasmfile.TypeSection, Body: []byte("\x01\x60\x00\x01\x7f")},
		{ID: wasmfile.FunctionSection, Body: []byte("\x02\x00\x00")},
		{ID: wasmfile.MemorySection, Body: []byte("\x01\x00\x03")},
		{ID: exportSection, Body: []byte("\x03\x06memory\x02\x00\x0ainitialize\x00\x00\x06_start\x00\x01")},
		{ID: wasmfile.CodeSection, Body: code},
	}), library, os.Stderr)
	expect.NoError(t, err)
	return module
}

func startsFromItsImage(t *testing.T, m *sandbox.Module) {
	t.Helper()
	for range 2 { // the first must leave nothing to the second
		if _, err := run(t, m, sandbox.Env{}); !errors.Is(err, sandbox.ExitError(42)) {
			t.Fatalf("got %v, want the status 42", err)
		}
	}
}

func TestAnImageWithAndWithoutTheCache(t *testing.T) {
	module, cache := counter(t), t.TempDir()
	startsFromItsImage(t, load(t, module, cache))
	cached := load(t, module, cache)
	startsFromItsImage(t, cached)
	expect.NoError(t, os.RemoveAll(cache)) // as when another job trims it
	startsFromItsImage(t, cached)
	startsFromItsImage(t, load(t, module, filepath.Join(os.DevNull, "unwritable")))
}

func TestADamagedCacheIsNeverRun(t *testing.T) {
	module, cache := counter(t), t.TempDir()
	load(t, module, cache)
	var files []string
	expect.NoError(t, filepath.WalkDir(cache, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	}))
	if len(files) < 4 {
		t.Fatalf("want code, machine code, an image and a library in %q", files)
	}
	for _, path := range files {
		content, err := os.ReadFile(path)
		expect.NoError(t, err)
		content[0]++
		expect.NoError(t, os.Remove(path)) // an earlier load may still map it
		expect.NoError(t, os.WriteFile(path, content, 0o600))
		startsFromItsImage(t, load(t, module, cache))
		if mended, _ := os.ReadFile(path); len(mended) == 0 || mended[0] == content[0] {
			t.Errorf("%s was not replaced", filepath.Base(path))
		}
	}
}

func TestAModuleThatChangedIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "module.wasm")
	expect.NoError(t, os.WriteFile(path, counter(t), 0o600))
	if _, err := sandbox.Load(path, sandbox.Hash(nil), sandbox.Options{CacheDir: t.TempDir()}); !errors.Is(err, sandbox.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}
