package goopt

import wasm "wasmr/host/sandbox/wasmfile"

// appendSimplified appends an instruction, and undoes the detours through 64 bits that Go's
// conditions and stack addresses take.
func appendSimplified(code []instruction, in instruction) []instruction {
	last := len(code) - 1
	switch in.op {
	case wasm.Nop:
		return code
	case wasm.I64Eqz:
		if endsWith(code, wasm.I64ExtendU) {
			return appendSimplified(code[:last], instruction{op: wasm.I32Eqz})
		}
		return append(code, instruction{op: wasm.I64Const}, instruction{op: wasm.I64Eq})
	case wasm.I32Eqz:
		if last >= 0 {
			if op, ok := negation(code[last].op); ok {
				return append(code[:last], instruction{op: op})
			}
		}
		return append(code, instruction{op: wasm.I32Const}, instruction{op: wasm.I32Eq})
	case wasm.I32Wrap:
		switch {
		case endsWith(code, wasm.I64ExtendU):
			return code[:last]
		case endsWith(code, wasm.I64Const):
			return append(code[:last], instruction{op: wasm.I32Const, n: int64(int32(code[last].n))})
		case endsWith(code, wasm.I64ExtendU, wasm.I64Const, wasm.I64Add):
			return append(code[:last-2], instruction{op: wasm.I32Const, n: int64(int32(code[last-1].n))}, instruction{op: wasm.I32Add})
		}
	case opJumpIf:
		if endsWith(code, wasm.I32Const) && code[last].n == 0 {
			return code[:last]
		}
	}
	return append(code, in)
}

// base is one value of a local that serves as an address.
type base struct {
	local int64
	reach int64 // the end of its furthest access in one stretch of code
	uses  int
}

// operand is what is known of a value on the stack.
type operand struct {
	base *base
	add  int // if not 0, the instruction that adds a constant to base
}

// shareBoundsChecks lets one bounds check serve the accesses through one pointer. wazero drops a check
// only if the very same 32-bit value has passed a further one, so each pointer is wrapped once into a
// shadow local, stack addresses become offsets, and the furthest byte is touched first.
func (f *function) shareBoundsChecks(code []instruction) []instruction {
	out := make([]instruction, 0, len(code))
	var stack []operand
	pop := func() (top operand) {
		if len(stack) > 0 {
			top, stack = stack[len(stack)-1], stack[:len(stack)-1]
		}
		return top
	}
	wrapped := map[int64]bool{} // locals whose shadow is up to date
	bases := map[int64]*base{}  // since the last branch or call, after which an access might not happen
	probes := map[int]*base{}
	push := func(local int64) {
		if bases[local] == nil {
			bases[local] = &base{local: local}
			probes[len(out)-1] = bases[local]
		}
		stack = append(stack, operand{base: bases[local]})
	}
	for _, in := range code {
		last := len(out) - 1
		out = append(out, in)
		switch op := in.op; {
		case op == wasm.LocalGet && in.n == spLocal:
			push(spLocal)
		case op == wasm.I32Wrap && last >= 0 && (out[last].op == wasm.LocalGet || out[last].op == wasm.LocalTee) && out[last].n < f.locals:
			pop()
			local := out[last].n
			if shadow := f.shadowOf(local); wrapped[local] {
				out = append(out[:last], instruction{op: wasm.LocalGet, n: shadow})
			} else {
				out, wrapped[local] = append(out, instruction{op: wasm.LocalTee, n: shadow}), true
			}
			push(f.shadows[local])
		case op == wasm.LocalSet, op == wasm.LocalTee:
			if pop(); op == wasm.LocalTee {
				stack = append(stack, operand{})
			}
			delete(wrapped, in.n)
			delete(bases, in.n)
			delete(bases, f.shadows[in.n])
		case op == wasm.I32Add && last >= 1 && out[last].op == wasm.I32Const && out[last].n >= 0 && out[last-1].op == wasm.LocalGet && out[last-1].n == spLocal:
			pop()
			stack = append(stack, operand{pop().base, last + 1})
		case isMemoryAccess(op):
			if op >= wasm.FirstStore {
				pop()
			}
			if address := pop(); address.base != nil {
				if address.add != 0 {
					out[last+1].n += out[address.add-1].n
					out[address.add-1].op, out[address.add].op = wasm.Nop, wasm.Nop
				}
				address.base.reach = max(address.base.reach, out[last+1].n+accessSizes[op-wasm.FirstLoad])
				address.base.uses++
			}
			if op < wasm.FirstStore {
				stack = append(stack, operand{})
			}
		case op == wasm.LocalGet, op == wasm.GlobalGet, op >= wasm.I32Const && op <= wasm.F64Const:
			stack = append(stack, operand{})
		case op == wasm.GlobalSet, op == wasm.Drop:
			pop()
		case op == wasm.Select, op >= wasm.I32Eqz && op <= wasm.LastNumeric:
			if pop(); op == wasm.Select || isBinary(op) {
				pop()
			}
			if op == wasm.Select {
				pop()
			}
			stack = append(stack, operand{})
		default:
			stack = stack[:0]
			if clear(bases); op != opJumpIf {
				clear(wrapped)
			}
		}
	}
	return withProbes(out, probes)
}

func (f *function) shadowOf(local int64) int64 {
	if _, ok := f.shadows[local]; !ok {
		f.shadows[local] = f.locals + int64(len(f.shadows))
	}
	return f.shadows[local]
}

// withProbes adds, where a base is first pushed, a load of its furthest byte. wazero keeps the check
// and drops the load.
func withProbes(code []instruction, probes map[int]*base) []instruction {
	out := make([]instruction, 0, len(code)+3*len(probes))
	for i, in := range code {
		if in.op != wasm.Nop {
			out = append(out, in)
		}
		if b := probes[i]; b != nil && b.uses > 1 {
			out = append(out, instruction{op: wasm.LocalGet, n: b.local}, instruction{op: wasm.I32Load8U, n: b.reach - 1}, instruction{op: wasm.Drop})
		}
	}
	return out
}
