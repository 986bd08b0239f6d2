package optimize_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero"

	wasm "wasmr/host/sandbox/wasmfile"
)

// An operand is loaded from a place of its own, and a result is stored. An i32 may be an address, and so is small.
var (
	operands = [][]byte{
		{wasm.I32Const, 0, wasm.I32Load16U, 0, 1},
		{wasm.I32Const, 0, wasm.SIMD, 0, 0, 16},
		{wasm.I32Const, 0, wasm.I64Load, 0, 32},
		{wasm.I32Const, 0, wasm.F32Load, 0, 40},
		{wasm.I32Const, 0, wasm.F64Load, 0, 48},
	}
	results = [][]byte{{wasm.SIMD, 11, 0, 0}, {wasm.I32Store, 0, 0}, {wasm.I64Store, 0, 0}, {wasm.F32Store, 0, 0}, {wasm.F64Store, 0, 0}, {wasm.Drop}}
)

// bodyWith returns a function that uses an instruction, or nil if there is no such instruction. What it takes and
// gives is found by asking wazero, and so owes nothing to the rewriter's own tables.
func bodyWith(t *testing.T, validator wazero.Runtime, opcode []byte) []byte {
	r := wasm.Reader{Rest: slices.Concat(opcode, []byte{0, 1, 1, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})}
	instruction := append(opcode[:1:1], r.Immediates(r.Byte())...)
	vector := operands[1]
	choices := [][]byte{nil, slices.Concat(vector, vector, vector)}
	for _, first := range operands {
		choices = append(choices, first)
		for _, second := range operands {
			other := slices.Clone(second)
			other[len(other)-1] += 3
			choices = append(choices, slices.Concat(first, other))
		}
	}
	slices.SortStableFunc(choices, func(a, b []byte) int { return len(a) - len(b) })
	for _, pushed := range choices {
		for _, store := range results {
			body := slices.Concat([]byte{0, wasm.Nop, wasm.I32Const, 0}, pushed, instruction, store, []byte{wasm.End})
			if _, err := validator.CompileModule(t.Context(), wasm.Join(moduleOf(body))); err == nil {
				return body
			}
		}
	}
	return nil
}

func TestEveryInstructionComputesTheSame(t *testing.T) {
	var opcodes, bodies [][]byte
	for op := range uint64(256) {
		if op >= wasm.FirstLoad && op <= wasm.LastStore || op >= wasm.I32Const && op <= wasm.LastNumeric {
			opcodes = append(opcodes, []byte{byte(op)})
		}
		if op < 8 { // the saturating conversions
			opcodes = append(opcodes, []byte{wasm.Misc, byte(op)})
		}
		opcodes = append(opcodes, binary.AppendUvarint([]byte{wasm.SIMD}, op))
	}
	validator := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter())
	for _, opcode := range opcodes {
		if body := bodyWith(t, validator, opcode); body != nil {
			bodies = append(bodies, body)
		}
	}
	const all = 23 + 132 + 8 + 236 // of WebAssembly 2.0: accesses, numeric, saturating and SIMD
	if len(bodies) != all {
		t.Errorf("found %d instructions, want %d", len(bodies), all)
	}
	p := newPair(t, apply, bodies...)
	for function := range bodies {
		p.check(t, function, 0, 0)
	}
}
