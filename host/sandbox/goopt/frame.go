package goopt

import wasm "wasmr/host/sandbox/wasmfile"

// maxFrame is below the address of any stack, so the start of a frame never wraps around.
const maxFrame = 4 << 10

// frame is a function's part of the Go stack, in bytes from the stack pointer that it was called with.
//
// Go reads the stack pointer again after every call, and wazero then checks its bounds again. But a stack
// moves only while its goroutine is unwound, so one address can serve from a function's entry to its exit.
type frame struct {
	start   int64 // what spLocal holds
	resumed int64 // the stack pointer wherever a goroutine resumes, except at the start
}

// frameWalk follows the stack pointer through a function.
type frameWalk struct {
	frame
	function *function
	spAt     map[*block]int64
	code     map[*block][]instruction
}

// fixFrame puts opStack in place of each use of the stack pointer. It leaves alone a function that
// moves the pointer in a way that the compiler does not, as those that switch stacks do.
func (f *function) fixFrame() {
	w := frameWalk{function: f, spAt: map[*block]int64{}, code: map[*block][]instruction{}}
	if !w.visit(f.blocks[0], 0) {
		return
	}
	known := false
	for _, b := range f.blocks[1:] {
		if sp, reached := w.spAt[b]; b.resumed && reached {
			w.resumed, known = sp, true
		}
	}
	for _, b := range f.blocks[1:] {
		if b.resumed && (!known || !w.visit(b, w.resumed)) {
			return
		}
	}
	if w.start < -maxFrame {
		return
	}
	f.frame = w.frame
	for _, b := range f.blocks {
		b.code = w.code[b]
	}
}

// visit reports whether the stack pointer is known throughout b and what follows it.
func (w *frameWalk) visit(b *block, sp int64) bool {
	if before, seen := w.spAt[b]; seen {
		return sp == before
	}
	w.spAt[b] = sp
	out := make([]instruction, 0, len(b.code))
	publish := func() {
		out = append(out, instruction{op: opStack, n: sp}, instruction{op: wasm.GlobalSet, n: spGlobal})
	}
	var opened []int64 // sp at each construct that is open
	for i := 0; i < len(b.code); i++ {
		in, next := b.code[i], b.code[i+1:]
		switch {
		case in.is(wasm.LocalGet, spLocal):
			in = instruction{op: opStack, n: sp}
		case in.op == wasm.I32Add && endsWith(out, opStack, wasm.I32Const):
			in, out = instruction{op: opStack, n: out[len(out)-2].n + out[len(out)-1].n}, out[:len(out)-2]
		case in.op == wasm.I32Sub && endsWith(out, opStack, wasm.I32Const):
			in, out = instruction{op: opStack, n: out[len(out)-2].n - out[len(out)-1].n}, out[:len(out)-2]
		case in.is(wasm.LocalTee, spLocal) && endsWith(out, opStack) && len(next) > 0 && next[0].is(wasm.GlobalSet, spGlobal):
			sp, out, i = out[len(out)-1].n, out[:len(out)-1], i+1
			w.start = min(w.start, sp)
			continue
		case in.op == wasm.Call, in.op == wasm.CallIndirect:
			publish()
			if len(next) > 2 && next[0].is(wasm.GlobalGet, spGlobal) && next[1].is(wasm.LocalSet, spLocal) && next[2].op != wasm.If {
				i += 2
			}
		case in.op == opUnwindIf: // the callee has popped its return address
			sp += 8
		case in.op == wasm.Return && !endsWith(out, wasm.Call) && !endsWith(out, wasm.CallIndirect):
			if publish(); sp != 8 {
				return false
			}
		case in.op == opJump, in.op == opJumpIf:
			if !w.visit(w.function.blocks[in.n], sp) {
				return false
			}
		case in.op >= wasm.Block && in.op <= wasm.If:
			opened = append(opened, sp)
		case in.op == wasm.End && sp == opened[len(opened)-1]:
			opened = opened[:len(opened)-1]
		case in.op == wasm.End, in.op == wasm.Else, in.op == wasm.Br, in.op == wasm.BrIf,
			in.is(wasm.LocalSet, spLocal), in.is(wasm.LocalTee, spLocal), in.is(wasm.GlobalGet, spGlobal), in.is(wasm.GlobalSet, spGlobal):
			return false
		}
		out = append(out, in)
	}
	w.code[b] = out
	return true
}

// prologue sets spLocal.
func (f *function) prologue() []instruction {
	code := []instruction{{op: wasm.GlobalGet, n: spGlobal}, {op: wasm.I32Const, n: f.frame.start}}
	if f.frame.resumed != 0 {
		code = append(code, instruction{op: wasm.I32Const, n: f.frame.start - f.frame.resumed},
			instruction{op: wasm.LocalGet, n: pcLocal}, instruction{op: wasm.I32Const, n: f.blocks[0].pcs}, instruction{op: wasm.I32LtU},
			instruction{op: wasm.Select})
	}
	return append(code, instruction{op: wasm.I32Add}, instruction{op: wasm.LocalSet, n: spLocal})
}
