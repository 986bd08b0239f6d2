package errata_test

import (
	"testing"

	"github.com/tetratelabs/wazero"

	"wasmr/host/sandbox/errata"
	wasm "wasmr/host/sandbox/wasmfile"
)

// branchOn is a module whose function f(a, b) branches on a condition.
func branchOn(valueType byte, condition []byte) []wasm.Section {
	body := append([]byte{1, 2, valueType}, condition...)
	body = append(body, wasm.If, 0x40, wasm.I32Const, 1, wasm.Return, wasm.End, wasm.I32Const, 0, wasm.End)
	return []wasm.Section{
		{ID: wasm.TypeSection, Body: []byte{1, 0x60, 2, valueType, valueType, 1, 0x7f}},
		{ID: wasm.FunctionSection, Body: []byte{1, 0}},
		{ID: 7, Body: []byte{1, 1, 'f', 0, 0}},
		{ID: wasm.CodeSection, Body: wasm.AppendVector([]byte{1}, body)},
	}
}

// disagreements counts the cases in which wazero's compiler and its interpreter give different answers.
func disagreements(t *testing.T, prepare func([]wasm.Section)) (count int) {
	compiler := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigCompiler())
	interpreter := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter())
	for _, w := range []struct{ valueType, constant, and, first byte }{
		{0x7f, wasm.I32Const, wasm.I32And, wasm.I32Eq}, {0x7e, wasm.I64Const, wasm.I64And, wasm.I64Eq},
	} {
		zero, and := string([]byte{w.constant, 0}), string([]byte{wasm.LocalGet, 0, wasm.LocalGet, 1, w.and})
		const set, get, tee, getUnset = "\x21\x02", "\x20\x02", "\x22\x02", "\x20\x03"
		for _, operands := range []string{
			zero + and, and + zero, getUnset + and, zero + and + tee, and + set + zero + get, and + set + get + zero,
			zero + and + zero + set, zero + and + zero + "\x1a", and + set + get + "\x21\x00" + zero + "\x20\x00",
		} {
			for op := w.first; op < w.first+10; op++ {
				sections := branchOn(w.valueType, append([]byte(operands), op))
				reference, err := interpreter.Instantiate(t.Context(), wasm.Join(sections))
				if err != nil {
					t.Fatal(err)
				}
				prepare(sections)
				compiled, err := compiler.Instantiate(t.Context(), wasm.Join(sections))
				if err != nil {
					t.Fatal(err)
				}
				for _, a := range []uint64{0, 6, 1<<64 - 1} {
					want, _ := reference.ExportedFunction("f").Call(t.Context(), a, a)
					if got, _ := compiled.ExportedFunction("f").Call(t.Context(), a, a); uint32(got[0]) != uint32(want[0]) {
						count++
					}
				}
			}
		}
	}
	return count
}

func TestComparisonsWithAnAndAreRight(t *testing.T) {
	if n := disagreements(t, errata.Apply); n > 0 {
		t.Errorf("%d wrong answers", n)
	}
}

func TestWazeroStillNeedsThis(t *testing.T) {
	if disagreements(t, func([]wasm.Section) {}) == 0 {
		t.Error("wazero compiles these comparisons rightly now: delete this package")
	}
}
