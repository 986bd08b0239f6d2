package goopt

import (
	"bytes"

	"wasmr/host/sandbox/ssa"
	wasm "wasmr/host/sandbox/wasmfile"
)

// A rewritten module calls its Go functions in another way than Go does, which keeps the stack pointer out of memory.
//
//   - A call passes the stack pointer as the parameter. If the callee returns 0, it has popped its return address,
//     and the caller knows the stack pointer without being told.
//   - A function is resumed by two calls, while a global holds the pc. The first passes 0, and gets sizeBias plus the size
//     of the frame. The second passes the stack pointer that the function was first called with, and clears the global.
//
// Code that is not lifted keeps to Go's way. It gets a prologue, and makes its calls through a function that translates.
// It resumes at the first of the two calls, and so returns 0 or 1 from that.

const sizeBias = 2

// goPrologue starts each function that follows Go's convention.
var goPrologue = []byte{wasm.GlobalGet, spGlobal, wasm.LocalSet, spLocal}

// findGoFunctions leaves out imports, the wrappers of exports, and assembly that has parameters of its own.
func (r *rewriter) findGoFunctions() {
	r.isGo = map[int64]bool{}
	for index, body := range r.module.Bodies {
		code := wasm.Reader{Rest: body}
		code.Locals()
		if r.module.Functions[index] == goFunctionType && bytes.HasPrefix(code.Rest, goPrologue) {
			r.isGo[int64(index)] = true
		}
	}
}

// tableIndex returns a function's place in the table, in which the linker puts them all in order.
func (r *rewriter) tableIndex(function int64) int64 {
	const first = 4096
	return first + function - r.module.Imports()
}

// addEnter adds the function that translates a call. It takes the pc and the callee's place in the table.
func (r *rewriter) addEnter() {
	const pc, callee, sp, result = 0, 1, 2, 3
	call := []byte{wasm.LocalGet, callee, wasm.CallIndirect, goFunctionType, 0}
	body := join([]byte{1, 2, wasm.I32}, // locals
		[]byte{wasm.GlobalGet, spGlobal, wasm.LocalSet, sp, wasm.LocalGet, pc, wasm.If, wasm.Void},
		wasm.AppendInstruction([]byte{wasm.LocalGet, pc}, wasm.GlobalSet, r.pcGlobal),
		[]byte{wasm.I32Const, 0}, call, []byte{wasm.LocalTee, result},
		[]byte{wasm.LocalGet, result, wasm.I32Const, sizeBias, wasm.I32LtU, wasm.BrIf, 1},
		[]byte{wasm.I32Const, sizeBias, wasm.I32Sub, wasm.LocalGet, sp, wasm.I32Add, wasm.LocalSet, sp, wasm.End},
		[]byte{wasm.LocalGet, sp}, call, []byte{wasm.LocalTee, result, wasm.I32Eqz, wasm.If, wasm.Void},
		[]byte{wasm.LocalGet, sp, wasm.I32Const, wordSize, wasm.I32Add, wasm.GlobalSet, spGlobal, wasm.End},
		[]byte{wasm.LocalGet, result, wasm.End})
	r.enter = r.module.AddFinishedFunction("wasmr_enter", ssa.Signature{Params: i32 + i32, Results: i32}, body)
}

// adapt returns the body of a function that is not lifted, fit to run among those that are.
func (r *rewriter) adapt(index int64) []byte {
	enter := wasm.AppendInstruction(nil, wasm.Call, r.enter)
	first := r.isGo[index]
	return edit(r.module.Bodies[index], func(out, instruction []byte, _ *wasm.Reader) []byte {
		if first {
			first = false
			out = append(out, wasm.LocalGet, pcLocal, wasm.If, wasm.I32, wasm.LocalGet, pcLocal, wasm.GlobalSet, spGlobal, wasm.I32Const, 0, wasm.Else)
			out = append(wasm.AppendInstruction(out, wasm.GlobalGet, r.pcGlobal), wasm.End, wasm.LocalSet, pcLocal)
			out = wasm.AppendInstruction(append(out, wasm.I32Const, 0), wasm.GlobalSet, r.pcGlobal)
		}
		switch n := indexIn(instruction); {
		case instruction[0] == wasm.Call && r.isGo[n]:
			return append(wasm.AppendInt(append(out, wasm.I32Const), r.tableIndex(n)), enter...)
		case instruction[0] == wasm.CallIndirect:
			return append(out, enter...)
		}
		return append(out, instruction...)
	})
}
