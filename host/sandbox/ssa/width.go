package ssa

import (
	"math/bits"
	"slices"

	wasm "wasmr/host/sandbox/wasmfile"
)

// Go computes everything in 64 bits, and wazero makes an instruction of each step to 32 bits and back. This
// file finds the high bits that are known to be 0, and those that nothing needs.

func bitsOf(t Type) int {
	if t == wasm.I32 {
		return 32
	}
	return 64
}

// width returns how many low bits of an integer may be set.
func width(v *Value) int {
	const depth = 4
	return widthWithin(v, depth)
}

func widthWithin(v *Value, depth int) int {
	all := bitsOf(v.Type)
	of := func(arg int) int { return widthWithin(v.Args[arg].Resolved(), depth-1) }
	switch op := v.Op.narrow(); {
	case v.IsConst():
		return min(bits.Len64(uint64(v.N)), all)
	case op.isCondition():
		return 1
	case op == OpPhi && v.N > 0:
		return min(int(v.N), all)
	case op == wasm.I32Load8U, op == wasm.I32Load16U, op == wasm.I64Load8U, op == wasm.I64Load16U, op == wasm.I64Load32U:
		return 8 * int(op.Size())
	case op >= wasm.I32Clz && op <= wasm.I32Popcnt:
		return 7
	case depth == 0:
	case op == wasm.I64ExtendU, op == wasm.I32Wrap:
		return min(of(0), 32)
	case op == wasm.I32And:
		return min(of(0), of(1))
	case op == wasm.I32Or, op == wasm.I32Xor, op == wasm.Select:
		return max(of(0), of(1))
	case op == wasm.I32Shl && v.Args[1].IsConst():
		return min(of(0)+int(v.Args[1].N)&(all-1), all)
	case op == wasm.I32ShrU && v.Args[1].IsConst():
		return max(of(0)-int(v.Args[1].N)&(all-1), 0)
	}
	return all
}

// findPhiWidths keeps the width of each phi in its N. It starts from the least, and doubles until all agree.
func (f *Func) findPhiWidths() {
	var phis []*Value
	for _, b := range f.Blocks {
		for _, phi := range b.Phis {
			if phi.Type == wasm.I32 || phi.Type == wasm.I64 {
				phi.N, phis = 1, append(phis, phi)
			}
		}
	}
	for changed := true; changed; {
		changed = false
		for _, phi := range phis {
			for _, arg := range phi.Args {
				for phi.N < 64 && int(phi.N) < width(arg) {
					phi.N, changed = 2*phi.N, true
				}
			}
		}
	}
}

// keepsLowHalf reports whether the low half of a 64-bit result needs only those of its 64-bit operands.
func keepsLowHalf(v *Value) bool {
	switch v.Op {
	case wasm.I64Add, wasm.I64Sub, wasm.I64Mul, wasm.I64And, wasm.I64Or, wasm.I64Xor:
		return true
	case OpPhi, wasm.Select:
		return v.Type == wasm.I64
	}
	return v.Op == wasm.I64Shl && v.Args[1].IsConst() && v.Args[1].N&63 < 32
}

// narrowLoads and narrowStores are the 32-bit forms of accesses.
var narrowLoads = map[Op]Op{
	wasm.I64Load: wasm.I32Load, wasm.I64Load32U: wasm.I32Load, wasm.I64Load32S: wasm.I32Load,
	wasm.I64Load8U: wasm.I32Load8U, wasm.I64Load16U: wasm.I32Load16U,
}

var narrowStores = map[Op]Op{wasm.I64Store8: wasm.I32Store8, wasm.I64Store16: wasm.I32Store16, wasm.I64Store32: wasm.I32Store}

// Narrow computes in 32 bits each value whose high half nothing needs, and simplifies. A load then reads less, so it is
// for code that does not rely on a load to trap.
func (f *Func) Narrow() {
	needed := f.newPass() // marks the values whose high half is
	var need func(v *Value)
	need = func(v *Value) {
		if v.seen != needed {
			v.seen = needed
			for _, arg := range v.Args {
				if keepsLowHalf(v) {
					need(arg)
				}
			}
		}
	}
	for _, b := range f.Blocks {
		for _, v := range b.Values {
			for _, arg := range v.Args {
				if v.Op != wasm.I32Wrap && !keepsLowHalf(v) && narrowStores[v.Op] == 0 {
					need(arg)
				}
			}
		}
		if b.Control != nil {
			need(b.Control)
		}
	}
	narrowed := f.newPass()
	for _, b := range f.Blocks {
		for _, values := range [][]*Value{b.Phis, b.Values} {
			for _, v := range values {
				if v.seen == needed || v.Type != wasm.I64 {
					continue
				}
				if v.Op == wasm.I64ExtendU || v.Op == wasm.I64ExtendS {
					v.Op, v.Type = wasm.I32Wrap, wasm.I32 // which is dropped below
				} else if keepsLowHalf(v) {
					v.Op, v.Type, v.seen = v.Op.narrow(), wasm.I32, narrowed
				} else if op, isLoad := narrowLoads[v.Op]; isLoad {
					v.Op, v.Type = op, wasm.I32
				}
			}
		}
	}
	for _, b := range f.Blocks {
		b.wrapOperands(narrowed)
	}
	f.Simplify()
}

// wrapOperands gives the values that were narrowed operands of their new type, and drops the wraps that are left with nothing to do.
func (b *Block) wrapOperands(narrowed int32) {
	wrap := func(v *Value) *Value {
		if v.Type == wasm.I32 {
			return v
		}
		return b.Add(wasm.I32Wrap, wasm.I32, 0, v)
	}
	values := b.Values
	b.Values = make([]*Value, 0, len(values))
	for _, v := range values {
		if v.Op == wasm.I32Wrap && v.Args[0].Type == wasm.I32 {
			v.ReplaceWith(v.Args[0])
		}
		if op, isStore := narrowStores[v.Op]; isStore && v.Args[1].Type == wasm.I32 {
			v.Op = op
		}
		for i, arg := range v.Args {
			if v.seen == narrowed {
				v.Args[i] = wrap(arg)
			}
		}
		b.Append(v)
	}
	for _, succ := range b.Succs {
		for _, phi := range succ.Phis {
			if phi.seen == narrowed {
				at := slices.Index(succ.Preds, b)
				phi.Args[at] = wrap(phi.Args[at])
			}
		}
	}
}
