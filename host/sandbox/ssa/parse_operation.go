package ssa

import (
	"encoding/binary"

	wasm "wasmr/host/sandbox/wasmfile"
)

// operation reads an instruction that does not branch.
func (p *parser) operation(op Op) (ok bool) {
	f, m := p.f, p.f.Module
	switch op {
	case wasm.Nop:
	case wasm.Drop:
		p.pop()
	case wasm.LocalGet:
		p.stack = append(p.stack, p.get(int64(p.Uint())))
	case wasm.LocalSet:
		p.set(int64(p.Uint()), p.pop())
	case wasm.LocalTee:
		p.set(int64(p.Uint()), p.stack[len(p.stack)-1])
	case wasm.I32Const:
		p.stack = append(p.stack, f.Const(wasm.I32, p.Int()))
	case wasm.I64Const:
		p.stack = append(p.stack, f.Const(wasm.I64, p.Int()))
	case wasm.F32Const:
		p.stack = append(p.stack, f.NewValue(op, wasm.F32, int64(binary.LittleEndian.Uint32(p.Take(4)))))
	case wasm.F64Const:
		p.stack = append(p.stack, f.NewValue(op, wasm.F64, int64(binary.LittleEndian.Uint64(p.Take(8)))))
	case wasm.I32Eqz, wasm.I64Eqz:
		p.stack = append(p.stack, f.Const(p.stack[len(p.stack)-1].Type, 0))
		p.add(op+1, 0, 2, wasm.I32)
	case wasm.Select, wasm.TypedSelect:
		p.Immediates(byte(op))
		p.add(wasm.Select, 0, 3, p.stack[len(p.stack)-2].Type)
	case wasm.GlobalGet:
		global := int64(p.Uint())
		p.add(op, global, 0, m.Globals[global])
		return m.Globals[global] >= wasm.V128
	case wasm.GlobalSet:
		p.add(op, int64(p.Uint()), 1, 0)
	case wasm.MemorySize, wasm.MemoryGrow:
		p.add(op, int64(p.Uint()), int(op-wasm.MemorySize), wasm.I32)
	case wasm.Call:
		callee := int64(p.Uint())
		return p.call(op, callee, m.Signature(callee), 0)
	case wasm.CallIndirect:
		t := int64(p.Uint())
		return p.call(op, t, m.Types[t], 1) && p.Uint() == 0 // the first table
	default:
		return p.regular(op)
	}
	return true
}

func (p *parser) call(op Op, n int64, t Signature, moreOperands int) (ok bool) {
	result := (t.Results + "\x00")[0]
	p.add(op, n, len(t.Params)+moreOperands, result)
	return t.Results == "" || len(t.Results) == 1 && result >= wasm.V128
}

// regular reads an instruction whose shape is in the tables.
func (p *parser) regular(op Op) (ok bool) {
	immediates := wasm.Reader{Rest: p.Immediates(byte(op))}
	if op == wasm.Misc || op == wasm.SIMD {
		number := immediates.Uint()
		if number > 0xff {
			return false
		}
		op = op<<8 | Op(number)
	}
	s, offset := op.shape(), int64(0)
	if s.size > 0 {
		immediates.Uint() // the alignment is only a hint
		offset = int64(uint32(immediates.Uint()))
	}
	p.add(op, offset, s.operands, s.result).extra = string(immediates.Rest)
	return s != shape{}
}

func (p *parser) add(op Op, n int64, operands int, result Type) *Value {
	v := p.block.Add(op, result, n, p.popMany(operands)...)
	if result != 0 {
		p.stack = append(p.stack, v)
	}
	return v
}
