package goopt

import (
	"encoding/binary"

	"wasmr/host/sandbox/wasmfile"
)

const (
	opUnreachable  = 0x00
	opNop          = 0x01
	opBlock        = 0x02
	opLoop         = 0x03
	opIf           = 0x04
	opElse         = 0x05
	opEnd          = 0x0b
	opBr           = 0x0c
	opBrIf         = 0x0d
	opBrTable      = 0x0e
	opReturn       = 0x0f
	opCall         = 0x10
	opCallIndirect = 0x11
	opDrop         = 0x1a
	opSelect       = 0x1b
	opLocalGet     = 0x20
	opLocalSet     = 0x21
	opLocalTee     = 0x22
	opGlobalGet    = 0x23
	opGlobalSet    = 0x24
	opFirstLoad    = 0x28
	opI32Load8U    = 0x2d
	opFirstStore   = 0x36
	opLastStore    = 0x3e
	opMemorySize   = 0x3f
	opMemoryGrow   = 0x40
	opI32Const     = 0x41
	opI64Const     = 0x42
	opF32Const     = 0x43
	opF64Const     = 0x44
	opI32Eqz       = 0x45
	opI32Eq        = 0x46
	opI32LtU       = 0x49
	opI64Eqz       = 0x50
	opI64Eq        = 0x51
	opI32Add       = 0x6a
	opI32Sub       = 0x6b
	opI64Add       = 0x7c
	opI32Wrap      = 0xa7
	opI64ExtendU   = 0xad
	opLastNumeric  = 0xc4
	opMisc         = 0xfc

	// These stand for branches out of a block of Go code, until its place is known.
	opJump     = 0xf0 // to block n
	opJumpIf   = 0xf1
	opUnwindIf = 0xf2

	typeVoid = 0x40
	typeI32  = 0x7f

	pcLocal = 0 // where to resume; 0 on a call
	spLocal = 1 // a copy of the stack pointer
)

type instruction struct {
	op  byte
	n   int64  // an index, depth, constant or memory offset
	raw []byte // any other immediates
}

func isMemoryAccess(op byte) bool { return op >= opFirstLoad && op <= opLastStore }

// accessSizes are the bytes that each load and store touches.
var accessSizes = [...]int64{4, 8, 4, 8, 1, 1, 2, 2, 1, 1, 2, 2, 4, 4, 4, 8, 4, 8, 1, 2, 1, 2, 4}

// decode reports false for an instruction that Go's compiler does not use.
func decode(r *wasmfile.Reader) (in instruction, ok bool) {
	in.op = r.Byte()
	start := r.Rest
	switch op := in.op; {
	case op == opBr, op == opBrIf, op == opCall, op >= opLocalGet && op <= opGlobalSet:
		in.n = int64(uint32(r.Uint()))
		return in, r.Err == nil
	case op == opI32Const, op == opI64Const:
		in.n = r.Int()
		return in, r.Err == nil
	case isMemoryAccess(op):
		r.Uint() // the alignment is only a hint
		in.n = int64(uint32(r.Uint()))
		return in, r.Err == nil
	case op >= opBlock && op <= opIf, op == opMemorySize, op == opMemoryGrow:
		r.Byte()
	case op == opBrTable:
		for n := r.Uint() + 1; n > 0 && r.Err == nil; n-- {
			r.Uint()
		}
	case op == opCallIndirect:
		r.Uint()
		r.Uint()
	case op == opF32Const:
		r.Take(4)
	case op == opF64Const:
		r.Take(8)
	case op == opMisc:
		switch kind := r.Uint(); {
		case kind == 10 || kind == 11: // memory.copy and memory.fill
			r.Take(12 - kind)
		case kind > 7: // past the saturating conversions
			return in, false
		}
	case op <= opNop, op == opElse, op == opEnd, op == opReturn, op == opDrop, op == opSelect, op >= opI32Eqz && op <= opLastNumeric:
	default:
		return in, false
	}
	in.raw = start[:len(start)-len(r.Rest)]
	return in, r.Err == nil
}

func (in instruction) encode(out []byte) []byte {
	out = append(out, in.op)
	switch op := in.op; {
	case op == opBr, op == opBrIf, op == opCall, op >= opLocalGet && op <= opGlobalSet:
		return binary.AppendUvarint(out, uint64(in.n))
	case op == opI32Const, op == opI64Const:
		return appendInt(out, in.n)
	case isMemoryAccess(op):
		return binary.AppendUvarint(append(out, 0), uint64(in.n))
	}
	return append(out, in.raw...)
}

func appendInt(out []byte, v int64) []byte {
	for v < -64 || v > 63 {
		out, v = append(out, byte(v)|0x80), v>>7
	}
	return append(out, byte(v)&0x7f)
}

// isBinary reports whether a numeric instruction takes two operands, not one.
func isBinary(op byte) bool {
	return op > opI32Eqz && op <= 0x66 && op != opI64Eqz || // comparisons
		op >= opI32Add && op <= 0x78 || op >= opI64Add && op <= 0x8a || op >= 0x92 && op <= 0x98 || op >= 0xa0 && op <= 0xa6
}

// negation returns the integer comparison that is true when op is false.
func negation(op byte) (byte, bool) {
	// eq, ne, then lt, gt, le and ge, each signed and unsigned
	opposite := [...]byte{1, 0, 8, 9, 6, 7, 4, 5, 2, 3}
	for _, first := range [...]byte{opI32Eq, opI64Eq} {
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
