package sandbox_test

import (
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"wasmr/host/sandbox/wasmfile"
	"wasmr/internal/expect"
)

// A local that is set inside try_table must have its new value in the handler. When this test fails,
// wazero has been mended, and exceptions may be turned on.
func TestWazeroStillLosesLocalsAtACatch(t *testing.T) {
	const exportSection, tagSection = 7, 13
	const throw = "\x00\x08\x00\x0b"
	const catch = "\x01\x01\x7f" + "\x02\x40\x1f\x40\x01\x02\x00" + // a local; block; try_table (catch_all 0)
		"\x41\x01\x21\x00\x10\x00\x0b\x0b" + "\x20\x00\x0b" // set it to 1; call throw; end; end; return it
	module := wasmfile.Join([]wasmfile.Section{
		{ID: wasmfile.TypeSection, Body: []byte("\x02\x60\x00\x00\x60\x00\x01\x7f")},
		{ID: wasmfile.FunctionSection, Body: []byte("\x02\x00\x01")},
		{ID: tagSection, Body: []byte("\x01\x00\x00")},
		{ID: exportSection, Body: []byte("\x01\x05catch\x00\x01")},
		{ID: wasmfile.CodeSection, Body: wasmfile.AppendVector(wasmfile.AppendVector([]byte{2}, []byte(throw)), []byte(catch))},
	})
	result := func(config wazero.RuntimeConfig) uint64 {
		runtime := wazero.NewRuntimeWithConfig(t.Context(), config.WithCoreFeatures(api.CoreFeaturesV2|experimental.CoreFeaturesExceptionHandling))
		defer func() { expect.NoError(t, runtime.Close(t.Context())) }()
		guest, err := runtime.Instantiate(t.Context(), module)
		expect.NoError(t, err)
		results, err := guest.ExportedFunction("catch").Call(t.Context())
		expect.NoError(t, err)
		return results[0]
	}
	if interpreted, compiled := result(wazero.NewRuntimeConfigInterpreter()), result(wazero.NewRuntimeConfigCompiler()); interpreted != 1 || compiled != 0 {
		t.Errorf("the local is %d in the interpreter and %d in compiled code, which used to give 1 and 0", interpreted, compiled)
	}
}
