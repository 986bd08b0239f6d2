package goopt

// appendSimplified appends an instruction, and undoes the detours through 64 bits that Go's
// conditions and stack addresses take.
func appendSimplified(code []instruction, in instruction) []instruction {
	last := len(code) - 1
	switch in.op {
	case opNop:
		return code
	case opI64Eqz:
		if endsWith(code, opI64ExtendU) {
			return appendSimplified(code[:last], instruction{op: opI32Eqz})
		}
		return append(code, instruction{op: opI64Const}, instruction{op: opI64Eq})
	case opI32Eqz:
		if last >= 0 {
			if op, ok := negation(code[last].op); ok {
				return append(code[:last], instruction{op: op})
			}
		}
		return append(code, instruction{op: opI32Const}, instruction{op: opI32Eq})
	case opI32Wrap:
		switch {
		case endsWith(code, opI64ExtendU):
			return code[:last]
		case endsWith(code, opI64Const):
			return append(code[:last], instruction{op: opI32Const, n: int64(int32(code[last].n))})
		case endsWith(code, opI64ExtendU, opI64Const, opI64Add):
			return append(code[:last-2], instruction{op: opI32Const, n: int64(int32(code[last-1].n))}, instruction{op: opI32Add})
		}
	case opJumpIf:
		if endsWith(code, opI32Const) && code[last].n == 0 {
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
		case op == opLocalGet && in.n == spLocal:
			push(spLocal)
		case op == opI32Wrap && last >= 0 && (out[last].op == opLocalGet || out[last].op == opLocalTee) && out[last].n < f.locals:
			pop()
			local := out[last].n
			if shadow := f.shadowOf(local); wrapped[local] {
				out = append(out[:last], instruction{op: opLocalGet, n: shadow})
			} else {
				out, wrapped[local] = append(out, instruction{op: opLocalTee, n: shadow}), true
			}
			push(f.shadows[local])
		case op == opLocalSet, op == opLocalTee:
			if pop(); op == opLocalTee {
				stack = append(stack, operand{})
			}
			delete(wrapped, in.n)
			delete(bases, in.n)
			delete(bases, f.shadows[in.n])
		case op == opI32Add && last >= 1 && out[last].op == opI32Const && out[last].n >= 0 && out[last-1].op == opLocalGet && out[last-1].n == spLocal:
			pop()
			stack = append(stack, operand{pop().base, last + 1})
		case isMemoryAccess(op):
			if op >= opFirstStore {
				pop()
			}
			if address := pop(); address.base != nil {
				if address.add != 0 {
					out[last+1].n += out[address.add-1].n
					out[address.add-1].op, out[address.add].op = opNop, opNop
				}
				address.base.reach = max(address.base.reach, out[last+1].n+accessSizes[op-opFirstLoad])
				address.base.uses++
			}
			if op < opFirstStore {
				stack = append(stack, operand{})
			}
		case op == opLocalGet, op == opGlobalGet, op >= opI32Const && op <= opF64Const:
			stack = append(stack, operand{})
		case op == opGlobalSet, op == opDrop:
			pop()
		case op == opSelect, op >= opI32Eqz && op <= opLastNumeric:
			if pop(); op == opSelect || isBinary(op) {
				pop()
			}
			if op == opSelect {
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
		if in.op != opNop {
			out = append(out, in)
		}
		if b := probes[i]; b != nil && b.uses > 1 {
			out = append(out, instruction{op: opLocalGet, n: b.local}, instruction{op: opI32Load8U, n: b.reach - 1}, instruction{op: opDrop})
		}
	}
	return out
}
