package goopt

import (
	"encoding/binary"

	wasm "wasmr/host/sandbox/wasmfile"
)

const (
	// These stand for branches out of a block of Go code, until its place is known.
	opJump     = 0xf0 // to block n
	opJumpIf   = 0xf1
	opUnwindIf = 0xf2

	opStack = 0xf3 // the address n bytes from the stack pointer that the function was called with

	typeVoid = 0x40
	typeI32  = 0x7f

	pcLocal = 0 // where to resume; 0 on a call
	spLocal = 1 // a copy of the stack pointer, or the start of a fixed frame

	spGlobal = 0
)

type instruction struct {
	op  byte
	n   int64  // an index, depth, constant or memory offset
	raw []byte // any other immediates
}

func (in instruction) is(op byte, n int64) bool { return in.op == op && in.n == n }

func isMemoryAccess(op byte) bool { return op >= wasm.FirstLoad && op <= wasm.LastStore }

// accessSizes are the bytes that each load and store touches.
var accessSizes = [...]int64{4, 8, 4, 8, 1, 1, 2, 2, 1, 1, 2, 2, 4, 4, 4, 8, 4, 8, 1, 2, 1, 2, 4}

// hasIndex reports whether an instruction's one immediate is an index or a depth.
func hasIndex(op byte) bool {
	return op == wasm.Br || op == wasm.BrIf || op == wasm.Call || op >= wasm.LocalGet && op <= wasm.GlobalSet
}

// decode reports false for an instruction that this package cannot move.
func decode(r *wasm.Reader) (in instruction, ok bool) {
	switch in.op = r.Byte(); {
	case hasIndex(in.op):
		in.n = int64(uint32(r.Uint()))
	case in.op == wasm.I32Const, in.op == wasm.I64Const:
		in.n = r.Int()
	case isMemoryAccess(in.op):
		r.Uint() // the alignment is only a hint
		in.n = int64(uint32(r.Uint()))
	default:
		in.raw = r.Immediates(in.op)
	}
	return in, r.Err == nil && in.op != wasm.BrTable && (in.op <= wasm.LastNumeric || in.op == wasm.Misc)
}

func (in instruction) encode(out []byte) []byte {
	out = append(out, in.op)
	switch op := in.op; {
	case hasIndex(op):
		return binary.AppendUvarint(out, uint64(in.n))
	case op == wasm.I32Const, op == wasm.I64Const:
		return wasm.AppendInt(out, in.n)
	case isMemoryAccess(op):
		return binary.AppendUvarint(append(out, 0), uint64(in.n))
	}
	return append(out, in.raw...)
}

// isBinary reports whether a numeric instruction takes two operands, not one.
func isBinary(op byte) bool {
	return op > wasm.I32Eqz && op <= 0x66 && op != wasm.I64Eqz || // comparisons
		op >= wasm.I32Add && op <= 0x78 || op >= wasm.I64Add && op <= 0x8a || op >= 0x92 && op <= 0x98 || op >= 0xa0 && op <= 0xa6
}

// negation returns the integer comparison that is true when op is false.
func negation(op byte) (byte, bool) {
	// eq, ne, then lt, gt, le and ge, each signed and unsigned
	opposite := [...]byte{1, 0, 8, 9, 6, 7, 4, 5, 2, 3}
	for _, first := range [...]byte{wasm.I32Eq, wasm.I64Eq} {
		if op >= first && int(op-first) < len(opposite) {
			return first + opposite[op-first], true
		}
	}
	return 0, false
}

// endsWith reports whether the last instructions of code have these opcodes.
func endsWith(code []instruction, ops ...byte) bool {
	if len(code) < len(ops) {
		return false
	}
	for i, in := range code[len(code)-len(ops):] {
		if in.op != ops[i] {
			return false
		}
	}
	return true
}
