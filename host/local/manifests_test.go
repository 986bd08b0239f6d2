package local

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
	"wasmr/host/plan"
	"wasmr/host/program"
	"wasmr/host/sandbox"
	"wasmr/host/worker"
)

const fickleKind program.Kind = "fickle"

func TestMain(m *testing.M) {
	program.Register(fickleKind, func(b *program.Bundle, _ program.Machine) (program.Program, error) {
		return fickle{readsClock: string(b.Settings) == "reads the clock"}, nil
	})
	worker.RunIfChild()
	os.Exit(m.Run())
}

// fickle gives its stage another name each time that it is asked, which no sandboxed program can.
type fickle struct{ readsClock bool }

func (fickle) Close() {}

func (f fickle) Run(host sandbox.Host, env sandbox.Env) error {
	if f.readsClock {
		env.ReadClock()
	}
	manifest := &abi.Manifest{
		Params: []abi.Param{{Name: "p", Type: abi.TypeString, Default: abi.AppendString(nil, "")}},
		Inputs: []abi.Input{{Name: "in", Format: abi.FormatLines}},
		Stages: []abi.Stage{{Name: strings.ToLower(rand.Text()), Sources: []abi.Source{{Input: "in"}}}},
	}
	report, err := msgpack.Marshal(abi.Report{Manifest: manifest, Done: true})
	if err != nil {
		return err
	}
	return host.Report(report)
}

func TestAManifestIsCachedOnlyIfItCannotDiffer(t *testing.T) {
	cache := t.TempDir()
	stageOf := func(bundle program.Bundle, params map[string]string) string {
		t.Helper()
		bundle.Kind = fickleKind
		machine := Machine{CacheDir: cache, Scratch: t.TempDir()}
		spec := Spec{Request: plan.Request{Program: bundle}, Params: params, Machine: machine}
		loaded, err := load(t.Context(), spec, loading{cachedManifest: true})
		if err != nil {
			t.Fatal(err)
		}
		defer loaded.Close()
		return loaded.Manifest.Stages[0].Name
	}
	var plain program.Bundle
	first := stageOf(plain, nil)
	if stageOf(plain, nil) != first {
		t.Error("the same program was asked again")
	}

	files, _ := filepath.Glob(filepath.Join(cache, "*", "manifests", "*"))
	if len(files) != 1 {
		t.Fatalf("want one manifest, got %q", files)
	}
	stored, _ := os.ReadFile(files[0])
	if err := os.WriteFile(files[0], []byte(strings.Replace(string(stored), first, strings.Repeat("x", len(first)), 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	second := stageOf(plain, nil)
	if strings.HasPrefix(second, "xxxxxxxx") {
		t.Error("a damaged manifest was believed")
	}

	if stageOf(program.Bundle{Settings: []byte("other")}, nil) == second {
		t.Error("another program was not asked")
	}
	if stageOf(plain, map[string]string{"p": "a"}) == stageOf(plain, map[string]string{"p": "b"}) {
		t.Error("the program was not asked again for another parameter")
	}
	for _, bundle := range []program.Bundle{{Settings: []byte("reads the clock")}, {Traits: program.Traits{Native: true}}} {
		earlier := stageOf(bundle, nil)
		if stageOf(bundle, nil) == earlier {
			t.Errorf("%+v was not asked again", bundle)
		}
	}
}
