package goopt

import wasm "wasmr/host/sandbox/wasmfile"

// Keys of function.shadows for locals that shadow nothing.
const (
	alwaysZero = -1 - iota // the base of package-level variables
	bulkTarget
	bulkSource
)

// shadowOf returns the added 32-bit local that goes with one of the compiler's.
func (f *function) shadowOf(local int64) int64 {
	if _, ok := f.shadows[local]; !ok {
		f.shadows[local] = f.locals + int64(len(f.shadows))
	}
	return f.shadows[local]
}

// base is one value of a local that serves as an address.
type base struct {
	local int64
	reach int64 // the end of its furthest access
	uses  int
}

// operand is what is known of a value on the stack.
type operand struct {
	base *base
	at   int // 1 more than the index of the instruction that pushed it, if that is an opStack or a constant
}

// sharing is the state of shareBoundsChecks within a block.
type sharing struct {
	function *function
	out      []instruction
	probes   map[int]*base
	stack    []operand
	wrapped  map[int64]bool  // locals whose shadow is up to date
	bases    map[int64]*base // since the last branch or call, after which an access might not happen
}

// shareBoundsChecks lets one bounds check serve the accesses through one pointer. wazero drops a check
// only if the very same 32-bit value has passed a further one, so each pointer is wrapped once into a
// shadow local, fixed addresses become offsets, and the furthest byte is touched first.
func (f *function) shareBoundsChecks(b *block) {
	s := sharing{function: f, out: make([]instruction, 0, len(b.code)),
		probes: map[int]*base{}, wrapped: map[int64]bool{}, bases: map[int64]*base{}}
	for _, in := range b.code {
		s.add(in)
	}
	b.code, b.probes = s.out, s.probes
}

func (s *sharing) add(in instruction) {
	f, last := s.function, len(s.out)-1
	s.out = append(s.out, in)
	switch op := in.op; {
	case op == opStack && in.n >= f.frame.start, op == wasm.I32Const && in.n >= 0:
		s.stack = append(s.stack, operand{at: len(s.out)})
	case op == wasm.LocalGet && in.n >= f.locals:
		s.pushBase(in.n)
	case op == wasm.I32Wrap && last >= 0 && (s.out[last].op == wasm.LocalGet || s.out[last].op == wasm.LocalTee) && s.out[last].n < f.locals:
		s.pop()
		local := s.out[last].n
		if shadow := f.shadowOf(local); s.wrapped[local] {
			s.out = append(s.out[:last], instruction{op: wasm.LocalGet, n: shadow})
		} else {
			s.out, s.wrapped[local] = append(s.out, instruction{op: wasm.LocalTee, n: shadow}), true
		}
		s.pushBase(f.shadows[local])
	case op == wasm.LocalSet, op == wasm.LocalTee:
		if s.pop(); op == wasm.LocalTee {
			s.pushUnknown()
		}
		delete(s.wrapped, in.n)
		delete(s.bases, in.n)
		delete(s.bases, f.shadows[in.n])
	case isMemoryAccess(op):
		s.access(&s.out[last+1])
	case op == opStack, op == wasm.LocalGet, op == wasm.GlobalGet, op >= wasm.I32Const && op <= wasm.F64Const:
		s.pushUnknown()
	case op == wasm.GlobalSet, op == wasm.Drop:
		s.pop()
	case op == wasm.Select, op >= wasm.I32Eqz && op <= wasm.LastNumeric:
		if s.pop(); op == wasm.Select || isBinary(op) {
			s.pop()
		}
		if op == wasm.Select {
			s.pop()
		}
		s.pushUnknown()
	default:
		s.stack = s.stack[:0]
		if clear(s.bases); op != opJumpIf {
			clear(s.wrapped)
		}
	}
}

func (s *sharing) pop() (top operand) {
	if n := len(s.stack); n > 0 {
		top, s.stack = s.stack[n-1], s.stack[:n-1]
	}
	return top
}

func (s *sharing) pushUnknown() { s.stack = append(s.stack, operand{}) }

func (s *sharing) pushBase(local int64) {
	s.stack = append(s.stack, operand{base: s.baseAt(len(s.out)-1, local)})
}

// baseAt returns the base that a local holds, and has a new one probed after an instruction.
func (s *sharing) baseAt(at int, local int64) *base {
	if s.bases[local] == nil {
		s.bases[local] = &base{local: local}
		if local == spLocal { // all of a frame can be touched at any time
			s.bases[local] = &s.function.stack
		}
		s.probes[at] = s.bases[local]
	}
	return s.bases[local]
}

func (s *sharing) access(in *instruction) {
	if in.op >= wasm.FirstStore {
		s.pop()
	}
	address := s.pop()
	if address.at != 0 {
		fixed := &s.out[address.at-1]
		local, offset := int64(spLocal), fixed.n-s.function.frame.start
		if fixed.op == wasm.I32Const {
			local, offset = s.function.shadowOf(alwaysZero), fixed.n
		}
		in.n += offset
		*fixed, address.base = instruction{op: wasm.LocalGet, n: local}, s.baseAt(address.at-1, local)
	}
	if b := address.base; b != nil {
		b.reach, b.uses = max(b.reach, in.n+accessSizes[in.op-wasm.FirstLoad]), b.uses+1
	}
	if in.op < wasm.FirstStore {
		s.pushUnknown()
	}
}
