// Package errata steers modules around code that wazero 1.12 compiles wrongly.
//
// For a branch on an `and` compared with the constant 0, wazero takes the flags of the `and` itself.
// That is wrong for an ordered comparison with the 0 on the left, as Go's `if a&b > 0` becomes; and
// on arm64, whose `and` clears the carry, for an unsigned one with the 0 on the right. An `or` with 0
// on the right operand hides both patterns.
//
// TestWazeroStillNeedsThis fails once wazero is mended. Then delete this package.
package errata

import (
	"runtime"

	wasm "wasmr/host/sandbox/wasmfile"
)

// Apply changes the code among a module's sections.
func Apply(sections []wasm.Section) {
	for i, s := range sections {
		if s.ID == wasm.CodeSection {
			sections[i].Body = wasm.RewriteBodies(s.Body, mend)
		}
	}
}

// mend needs no model of the stack: wazero only fuses an `and` with a comparison if no store, call or
// branch lies between them, so it is enough to doubt what might be such an `and`.
func mend(_ int, body []byte) []byte {
	r := wasm.Reader{Rest: body}
	r.Locals()
	var out []byte
	copied := 0
	recentAnd, topMayBeAnd := false, false
	holdsAnd := map[string]bool{} // by the bytes of a local's index
	for len(r.Rest) > 0 {
		at := len(body) - len(r.Rest)
		op := r.Byte()
		immediates := r.Immediates(op)
		if or, unsigned := orderedComparison(op); or != nil && (topMayBeAnd || recentAnd && unsigned && runtime.GOARCH == "arm64") {
			out, copied = append(append(out, body[copied:at]...), or...), at
		}
		switch {
		case op == wasm.I32And, op == wasm.I64And:
			recentAnd, topMayBeAnd = true, true
		case !recentAnd:
		case op == wasm.LocalGet:
			topMayBeAnd = holdsAnd[string(immediates)]
		case op == wasm.LocalSet, op == wasm.LocalTee:
			holdsAnd[string(immediates)] = topMayBeAnd
			topMayBeAnd = topMayBeAnd || op == wasm.LocalSet
		case op == wasm.Nop, op == wasm.Block, op == wasm.TryTable, op == wasm.Drop:
			topMayBeAnd = true
		case op <= wasm.CallIndirect, op == wasm.GlobalSet, op >= wasm.FirstStore && op <= wasm.LastStore:
			recentAnd, topMayBeAnd = false, false
			clear(holdsAnd)
		default:
			topMayBeAnd = false
		}
	}
	if out == nil {
		return body
	}
	return append(out, body[copied:]...)
}

var (
	or32 = []byte{wasm.I32Const, 0, wasm.I32Or}
	or64 = []byte{wasm.I64Const, 0, wasm.I64Or}
)

// orderedComparison returns the code that hides the right operand of lt, gt, le or ge, or nil for any other opcode.
func orderedComparison(op byte) (or []byte, unsigned bool) {
	switch {
	case op >= wasm.I32LtS && op <= wasm.I32GeU:
		return or32, (op-wasm.I32LtS)%2 == 1
	case op >= wasm.I64LtS && op <= wasm.I64GeU:
		return or64, (op-wasm.I64LtS)%2 == 1
	}
	return nil, false
}
