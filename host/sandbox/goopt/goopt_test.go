package goopt_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"wasmr/host/sandbox/optimize"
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
	if !bytes.Equal(rewrite(t, module), rewritten) {
		t.Error("two rewrites differ")
	}
	dispatch := []byte("\x02\x40\x20\x00\x0e") // block; local.get 0; br_table
	const switchStacks = 10                    // about as many functions do, and stay as they are
	if before, after := bytes.Count(module, dispatch), bytes.Count(rewritten, dispatch); after > switchStacks {
		t.Fatalf("%d of %d functions still dispatch every jump; does goopt know this version of Go?", after, before)
	}
	runtime := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2|experimental.CoreFeaturesTailCall))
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
	optimize.Apply(sections, optimize.Options{})
	return wasmfile.Join(sections)
}
