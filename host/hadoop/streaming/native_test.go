package streaming_test

import (
	"os"
	"strings"
	"testing"

	"wasmr/host/hadoop/streaming"
	"wasmr/host/hadoop/streaming/command"
	"wasmr/host/local"
	"wasmr/host/program"
	"wasmr/host/worker"
)

func TestMain(m *testing.M) {
	program.Register(command.ProgramKind, command.Load)
	worker.RunIfChild()
	os.Exit(m.Run())
}

// A node's workers are those of a pool with no machine, and a client may skip its own check.
func TestWorkersRunNativeCommandsOnlyForTheirOwnUser(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("in", []byte("a\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	args, _, err := streaming.Parse([]string{"-input", "in", "-output", "out", "-mapper", "tee ran"})
	if err != nil {
		t.Fatal(err)
	}
	prepared, err := args.Prepare(t.Context(), local.Spec{Machine: local.Machine{Scratch: t.TempDir(), CacheDir: t.TempDir()}}, false)
	if err != nil {
		t.Fatal(err)
	}
	defer prepared.Close()
	foreign := prepared.Spec
	foreign.Submitter = nil
	if _, err := local.Run(t.Context(), foreign, nil); err == nil || !strings.Contains(err.Error(), "local runs only") {
		t.Errorf("without a machine, the error is %v", err)
	}
	if _, err := os.Stat("ran"); err == nil {
		t.Fatal("the command ran without a machine")
	}
	_, err = local.Run(t.Context(), prepared.Spec, nil)
	if ran, _ := os.ReadFile("ran"); err != nil || string(ran) != "a\n" {
		t.Errorf("with one, the error is %v and the command read %q", err, ran)
	}
}
