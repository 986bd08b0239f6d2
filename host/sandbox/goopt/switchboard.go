package goopt

import (
	"bytes"
	"encoding/binary"

	"wasmr/host/sandbox/ssa"
	wasm "wasmr/host/sandbox/wasmfile"
)

// addSwitchboard adds a function that stands for call_indirect: it takes a stack pointer and a place in the table.
//
// From an indirect call, wazero hands the callee a context that it finds by a chain of loads, and all that the callee
// does waits for those. The switchboard makes a tail call from a br_table, which the processor only has to predict.
// It leaves a call that would trap to call_indirect.
func (r *rewriter) addSwitchboard() {
	const noLocals, sp, place = 0, 0, 1
	count, otherwise := int64(len(r.module.Bodies)), len(r.isGo)
	var labels, calls []byte
	next := 0
	for function := range count + 1 { // the last label is the default
		label := otherwise
		if r.isGo[function] {
			label, next = next, next+1
			calls = wasm.AppendInstruction(append(calls, wasm.End, wasm.LocalGet, sp), wasm.TailCall, function)
		}
		labels = binary.AppendUvarint(labels, uint64(label))
	}
	body := join([]byte{noLocals}, bytes.Repeat([]byte{wasm.Block, wasm.Void}, otherwise+1),
		wasm.AppendInt([]byte{wasm.LocalGet, place, wasm.I32Const}, r.tableIndex(0)), []byte{wasm.I32Sub},
		wasm.AppendInstruction(nil, wasm.BrTable, count), labels, calls,
		[]byte{wasm.End, wasm.LocalGet, sp, wasm.LocalGet, place, wasm.CallIndirect, goFunctionType, 0, wasm.End})
	r.switchboard = r.module.AddFinishedFunction("wasmr_switchboard", ssa.Signature{Params: i32 + i32, Results: i32}, body)
}
