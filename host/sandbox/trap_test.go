package sandbox

import "testing"

func TestAStackHasOnlyThePluginsOwnFunctions(t *testing.T) {
	got := formatStack([]string{".main.inner", ".wasmr_call", ".wasmr_enter", "job.wasm.main.outer"})
	if want := "main.inner\nmain.outer"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
