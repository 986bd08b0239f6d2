package goopt

import (
	"bytes"
	"encoding/binary"

	"wasmr/host/sandbox/ssa"
	wasm "wasmr/host/sandbox/wasmfile"
)

// The changes in this file must reach every function, and so are made to the bytes, whatever their shape.
//
// Two words that nearly every function reads get a copy in a global, which needs no bounds check:
//
//   - The limit of the goroutine's stack is copied whenever the running goroutine is set, as it is after its stack has
//     moved. It is made from the stack's low end. Go also uses its own limit to preempt, which no one asks for with one thread.
//   - Whether write barriers are on is copied after each store of a byte, in the functions that take its address.
//
// Memory has one page more than Go knows of. So an access may be checked together with others from the same pointer,
// although those might not happen, and a routine may read a whole vector at the end of a string.

const (
	slack = ssa.PageSize

	// goStackGuard is the room that Go keeps below the limit: for functions that have no check, and for a small frame.
	goStackGuard = 800 + stackSmall
	stackSmall   = 128
	// addedGuard is for the functions whose check we drop, and for a write barrier under them.
	addedGuard = maxUnchecked + 128
)

var (
	readGuard = []byte{wasm.GlobalGet, gGlobal, wasm.I32Wrap, wasm.I32Load, 2, 2 * wordSize}
	storeByte = []byte{wasm.I64Store8, 0, 0}
	setG      = []byte{wasm.GlobalSet, gGlobal}

	// These follow an address.
	readByte = []byte{wasm.I32Wrap, wasm.I64Load8U, 0, 0}
	readWord = []byte{wasm.I32Wrap, wasm.I64Load32U, 2, 0}
)

// replacement is code to put in place of other code.
type replacement struct{ old, new []byte }

func join(code ...[]byte) []byte { return bytes.Join(code, nil) }

func (r *rewriter) patch() {
	m := r.module
	r.guardGlobal = m.AddGlobal(wasm.I32)
	copyGuard := wasm.AppendInt([]byte{wasm.GlobalGet, gGlobal, wasm.I32Wrap, wasm.I32Load, 2, 0, wasm.I32Const}, goStackGuard+addedGuard)
	copyGuard = wasm.AppendInstruction(append(copyGuard, wasm.I32Add), wasm.GlobalSet, r.guardGlobal)
	// The size before growing is one too high, unless it is -1.
	grow := m.AddFinishedFunction("wasmr_grow", m.Types[goFunctionType], []byte{0, wasm.LocalGet, 0, wasm.MemoryGrow, 0, wasm.LocalTee, 0,
		wasm.LocalGet, 0, wasm.I32Const, 0, wasm.I32GtS, wasm.I32Sub, wasm.End})
	everywhere := []replacement{
		{readGuard, wasm.AppendInstruction(nil, wasm.GlobalGet, r.guardGlobal)},
		{setG, join(setG, copyGuard)},
		{[]byte{wasm.MemorySize, 0}, []byte{wasm.MemorySize, 0, wasm.I32Const, 1, wasm.I32Sub}},
		{[]byte{wasm.MemoryGrow, 0}, wasm.AppendInstruction(nil, wasm.Call, grow)},
	}
	var copyFlag []byte
	flag := r.barrierFlag()
	if flag != nil {
		global := m.AddGlobal(wasm.I64)
		readCopy := wasm.AppendInstruction(nil, wasm.GlobalGet, global)
		everywhere = append(everywhere, replacement{join(flag, readByte), readCopy}, replacement{join(flag, readWord), readCopy})
		copyFlag = wasm.AppendInstruction(join(flag, readByte), wasm.GlobalSet, global)
	}
	wasm.InParallel(len(m.Bodies), func(i int) {
		if !m.IsOwn(int64(i)) {
			return
		}
		m.Bodies[i] = replace(m.Bodies[i], everywhere)
		if flag != nil && bytes.Contains(m.Bodies[i], flag) {
			m.Bodies[i] = replace(m.Bodies[i], []replacement{{storeByte, join(storeByte, copyFlag)}})
		}
	})
}

// barrierFlag returns the instruction that gives the address of runtime.writeBarrier, or nil if the module
// has no names. It is the one variable that runtime.typedmemmove reads.
func (r *rewriter) barrierFlag() []byte {
	function, found := r.module.Named("runtime.typedmemmove")
	code := wasm.Reader{Rest: r.module.Bodies[function]}
	for code.Locals(); found && len(code.Rest) > 0; {
		op := code.Byte()
		immediates := code.Immediates(op)
		if op == wasm.I64Const && bytes.HasPrefix(code.Rest, readByte) {
			return append([]byte{op}, immediates...)
		}
	}
	return nil
}

// edit passes each instruction of a body to a function that appends what takes its place, and that may also take
// some of the code after it.
func edit(body []byte, change func(out, instruction []byte, after *wasm.Reader) []byte) []byte {
	code := &wasm.Reader{Rest: body}
	code.Locals()
	out := append(make([]byte, 0, len(body)), body[:len(body)-len(code.Rest)]...)
	for len(code.Rest) > 0 {
		start := code.Rest
		code.Immediates(code.Byte())
		out = change(out, start[:len(start)-len(code.Rest)], code)
	}
	if code.Err != nil {
		return body
	}
	return out
}

// indexIn returns the first immediate of an instruction.
func indexIn(instruction []byte) int64 {
	n, _ := binary.Uvarint(instruction[1:])
	return int64(n)
}

func replace(body []byte, replacements []replacement) []byte {
	return edit(body, func(out, instruction []byte, after *wasm.Reader) []byte {
		for _, r := range replacements {
			if instruction[0] == r.old[0] && bytes.HasPrefix(r.old, instruction) && bytes.HasPrefix(after.Rest, r.old[len(instruction):]) {
				after.Take(uint64(len(r.old) - len(instruction)))
				return append(out, r.new...)
			}
		}
		return append(out, instruction...)
	})
}
