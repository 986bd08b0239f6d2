package goopt_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"wasmr/host/sandbox/goopt"
	"wasmr/host/sandbox/wasmfile"
)

func TestRewrittenProgramPrintsWhatANativeOneDoes(t *testing.T) {
	want, err := exec.Command("go", "run", "./testdata/flow").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, flag := range []string{"-ldflags=", "-ldflags=-s"} { // without names, less is rewritten
		checkRewritten(t, flag, string(want))
	}
}

func checkRewritten(t *testing.T, flag, want string) {
	path := filepath.Join(t.TempDir(), "flow.wasm")
	build := exec.Command("go", "build", flag, "-o", path, "./testdata/flow")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	module, _ := os.ReadFile(path)
	rewritten := rewrite(t, module)
	dispatch := []byte("\x02\x40\x20\x00\x0e") // block; local.get 0; br_table
	if before, after := bytes.Count(module, dispatch), bytes.Count(rewritten, dispatch); after > before/100 {
		t.Fatalf("%d of %d functions still dispatch every jump; does goopt know this version of Go?", after, before)
	}

	sections, _ := wasmfile.Sections(rewritten)
	for _, s := range sections {
		if count := (&wasmfile.Reader{Rest: s.Body}).Uint(); s.ID == wasmfile.DataSection && count > 200 {
			t.Errorf("%d data segments are left", count)
		}
	}

	runtime := wazero.NewRuntime(t.Context())
	wasi_snapshot_preview1.MustInstantiate(t.Context(), runtime)
	var got bytes.Buffer
	_, err := runtime.InstantiateWithConfig(t.Context(), rewritten, wazero.NewModuleConfig().WithStdout(&got).WithStderr(&got).WithSysNanotime())
	if err != nil || got.String() != want {
		t.Fatalf("got %q, %v; want %q", &got, err, want)
	}
}

func rewrite(t *testing.T, module []byte) []byte {
	sections, err := wasmfile.Sections(module)
	if err != nil {
		t.Fatal(err)
	}
	goopt.Apply(sections)
	return wasmfile.Join(sections)
}

// moduleOf has one function of four blocks, with the given code.
func moduleOf(code []byte, version string) []byte {
	body := "\x01\x01\x7f\x23\x00\x21\x01\x02\x40\x03\x40\x02\x40\x02\x40\x02\x40\x02\x40\x20\x00\x0e\x03\x00\x01\x02\x03\x0b" +
		string(code) + "\x0b\x00\x0b\x41\x01\x0b"
	return wasmfile.Join([]wasmfile.Section{
		{ID: wasmfile.FunctionSection, Body: []byte{1, 0}},
		{ID: wasmfile.CodeSection, Body: wasmfile.AppendVector([]byte{1}, []byte(body))},
		{ID: wasmfile.CustomSection, Body: []byte("\x09producersGo cmd/compile\x08" + version)},
	})
}

func TestOnlyKnownVersionsAreRewritten(t *testing.T) {
	for version, want := range map[string]bool{"go1.26.8": true, "go1.99.0": false} {
		module := moduleOf([]byte("\x0b\x0b\x0b"), version)
		if changed := !bytes.Equal(rewrite(t, module), module); changed != want {
			t.Errorf("%s: rewritten is %v", version, changed)
		}
	}
}

func TestTurnOff(t *testing.T) {
	module := goopt.TurnOff(moduleOf([]byte("\x0b\x0b\x0b"), "go1.26.8"))
	if !bytes.Equal(rewrite(t, module), module) {
		t.Error("it was rewritten")
	}
}

// FuzzRewrite passes any bytes as the code of a function with four blocks.
func FuzzRewrite(f *testing.F) {
	f.Add([]byte("\x20\x00\x04\x40\x41\x02\x21\x00\x0c\x04\x0b\x0b\x10\x00\x0d\x03\x0b\x41\x01\x21\x00\x0c\x01\x0b"))
	f.Add([]byte("\x0b\x20\x01\xad\x42\x08\x7c\xa7\x29\x03\x00\x50\x45\x1a\x0b\x0b"))
	f.Fuzz(func(t *testing.T, code []byte) {
		if sections, err := wasmfile.Sections(rewrite(t, moduleOf(code, "go1.26.8"))); err != nil || len(sections) != 3 {
			t.Fatal(len(sections), err)
		}
	})
}
