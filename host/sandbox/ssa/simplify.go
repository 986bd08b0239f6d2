package ssa

import (
	"math"
	"math/bits"
	"slices"

	wasm "wasmr/host/sandbox/wasmfile"
)

// Simplify folds constants, shortens arithmetic, computes nothing twice that it is cheap to keep, and
// decides the branches whose outcome is known.
func (f *Func) Simplify() {
	f.findPhiWidths()
	s := simplifier{facts: newFacts(f)}
	var values []*Value
	for _, b := range f.findDominators() {
		s.block = b
		s.noteOutcome()
		values = append(values[:0], b.Values...)
		b.Values = b.Values[:0]
		for _, v := range values {
			if v.replacement != nil {
				continue
			}
			v.resolveArgs()
			if w := s.place(v); w != v {
				v.ReplaceWith(w)
			}
		}
		s.decide()
	}
	f.Tidy()
}

type simplifier struct {
	block *Block
	facts *facts
}

// noteOutcome records what the branch into the block has shown.
func (s *simplifier) noteOutcome() {
	if preds := s.block.Preds; len(preds) == 1 && preds[0].Kind == If {
		s.facts.add(preds[0].Control, fact{block: s.block, truth: preds[0].Succs[0] == s.block})
	}
}

func (s *simplifier) decide() {
	b := s.block
	b.Control = b.Control.Resolved()
	if b.Kind == Switch && b.Control.IsConst() {
		b.KeepOnly(b.Succs[b.Table[min(int(uint32(b.Control.N)), len(b.Table)-1)]])
	}
	if b.Kind != If {
		return
	}
	if c := b.Control; c.Op.narrow() == wasm.I32Ne { // so that a test and its opposite are one condition
		b.Control = s.add(c.Op.negated(), wasm.I32, c.Args...)
		slices.Reverse(b.Succs)
	}
	if b.Control.IsConst() {
		b.KeepOnly(b.Succs[boolToInt(b.Control.N == 0)])
		return
	}
	for known := range s.facts.about(b.Control, b) {
		if known.user == nil {
			b.KeepOnly(b.Succs[boolToInt(!known.truth)])
			return
		}
	}
}

// add returns the result of an operation, which it puts in the block if it must.
func (s *simplifier) add(op Op, t Type, args ...*Value) *Value {
	return s.place(s.block.Func.NewValue(op, t, 0, args...))
}

func (s *simplifier) place(v *Value) *Value {
	if w := s.rewrite(v); w != nil {
		return w
	}
	if s.isWorthKeeping(v) {
		for known := range s.facts.about(v.Args[0], s.block) {
			if w := known.user; w != nil && w.Op == v.Op && slices.EqualFunc(w.Args, v.Args, same) {
				return w
			}
		}
		s.facts.add(v.Args[0], fact{block: s.block, user: v})
	}
	s.block.Append(v)
	return v
}

// isWorthKeeping is true of conditions, which may decide a branch, and of the steps to an address, which may save a
// bounds check. Other results are better computed again than kept in one of wazero's few registers.
func (s *simplifier) isWorthKeeping(v *Value) bool {
	indexes := v.Op == wasm.I32Shl || v.Op == wasm.I32Mul || v.Op == wasm.I32Add && !v.Args[1].IsConst()
	return v.Op.isComparison() || v.Op == wasm.I32Wrap || indexes && s.block.Func.Module.LowestAddress > 0
}

func (s *simplifier) constant(t Type, n int64) *Value { return s.block.Func.Const(t, n) }

// rewrite returns a simpler value than v, or nil. It may also change v itself.
func (s *simplifier) rewrite(v *Value) *Value {
	switch op := v.Op.narrow(); {
	case op.isComparison():
		return s.comparison(v)
	case op >= wasm.I32Add && op <= wasm.I32Rotr:
		return s.arithmetic(v)
	case op == wasm.I32Wrap:
		return s.wrap(v.Args[0])
	case op == wasm.I64ExtendU:
		x := v.Args[0]
		if x.IsConst() {
			return s.constant(wasm.I64, int64(uint32(x.N)))
		}
		if x.Op == wasm.I32Wrap && width(x.Args[0]) <= 32 {
			return x.Args[0]
		}
	case op >= wasm.I64Extend8S && op <= wasm.I64Extend32S:
		x, size := v.Args[0], 8<<(op-wasm.I64Extend8S)
		if x.IsConst() {
			return s.constant(wasm.I64, x.N<<(64-size)>>(64-size))
		}
		if width(x) < size || x.Op == op || x.Op == wasm.I64Load8S+2*(op-wasm.I64Extend8S) {
			return x
		}
	case op == wasm.Select:
		if condition := v.Args[2]; condition.IsConst() {
			return v.Args[boolToInt(condition.N == 0)]
		}
	case op.Size() > 0:
		s.access(v)
	}
	return nil
}

func (s *simplifier) comparison(v *Value) *Value {
	x, y := v.Args[0], v.Args[1]
	if x.IsConst() && !y.IsConst() {
		x, y = y, x
		v.Op, v.Args[0], v.Args[1] = v.Op.mirrored(), x, y
	}
	op := v.Op.narrow()
	isZero := y.IsConst() && y.N == 0
	switch {
	case x.IsConst():
		truth, _ := evaluate(v.Op, x.N, y.N)
		return s.constant(wasm.I32, truth)
	case x.Op == OpFrame && isZero && (op == wasm.I32Eq || op == wasm.I32Ne):
		return s.constant(wasm.I32, boolToInt(op == wasm.I32Ne))
	case x.Op == wasm.I64ExtendU && !op.isSignedComparison() && (y.Op == wasm.I64ExtendU || y.IsConst() && width(y) <= 32):
		return s.add(op, wasm.I32, x.Args[0], s.add(wasm.I32Wrap, wasm.I32, y))
	case x.Op.isCondition() && isZero && op == wasm.I32Ne:
		return x
	case x.Op.isComparison() && isZero && op == wasm.I32Eq:
		return s.add(x.Op.negated(), wasm.I32, x.Args...)
	}
	return nil
}

func (s *simplifier) arithmetic(v *Value) *Value {
	op, t, x, y := v.Op.narrow(), v.Type, v.Args[0], v.Args[1]
	if x.IsConst() && (op == wasm.I32Add || op == wasm.I32Mul || op >= wasm.I32And && op <= wasm.I32Xor) {
		x, y = y, x
		v.Args[0], v.Args[1] = x, y
	}
	if !y.IsConst() {
		return s.liftConstant(v)
	}
	if n, ok := evaluate(v.Op, x.N, y.N); ok && x.IsConst() {
		return s.constant(t, n)
	}
	switch {
	case y.N == 0 && (op == wasm.I32Add || op >= wasm.I32Or), y.N == 1 && op == wasm.I32Mul:
		return x
	case op == wasm.I32Sub:
		return s.add(Op(wasm.I32Add).as(t), t, x, s.constant(t, -y.N))
	case op == wasm.I32Add && x.Op == OpFrame:
		return s.block.Func.Frame(x.N + y.N)
	case op == wasm.I32Add && x.Op == wasm.I64ExtendU && x.Args[0].Op == OpFrame && y.N == int64(int32(y.N)):
		return s.add(wasm.I64ExtendU, t, s.block.Func.Frame(x.Args[0].N+y.N))
	case op == wasm.I32Add && x.Op == v.Op && x.Args[1].IsConst() && (x.uses <= 1 || s.isOffset(x)):
		return s.add(v.Op, t, x.Args[0], s.constant(t, x.Args[1].N+y.N))
	case (v.Op == wasm.I32Shl || v.Op == wasm.I32Mul) && s.isOffset(x):
		scaled, _ := evaluate(v.Op, x.Args[1].N, y.N)
		return s.add(wasm.I32Add, t, s.add(v.Op, t, x.Args[0], y), s.constant(t, scaled))
	case op == wasm.I32And && bits.TrailingZeros64(^uint64(y.N)) >= width(x):
		return x
	case v.Op == wasm.I64And && y.N == math.MaxUint32: // which wazero would load into a register
		return s.add(wasm.I64ExtendU, t, s.add(wasm.I32Wrap, wasm.I32, x))
	}
	return nil
}

// isOffset reports whether v adds a constant that could become the offset of an access. Such constants are moved to
// the end of a sum, so that a[i] and a[i+1] get one base.
func (s *simplifier) isOffset(v *Value) bool {
	return v.Op == wasm.I32Add && v.Args[1].IsConst() && v.Args[1].N > 0 && v.Args[1].N < s.block.Func.Module.LowestAddress
}

// liftConstant takes an offset out of either operand of a sum.
func (s *simplifier) liftConstant(v *Value) *Value {
	for i, arg := range v.Args {
		if v.Op == wasm.I32Add && s.isOffset(arg) {
			args := [2]*Value(v.Args)
			args[i] = arg.Args[0]
			return s.add(v.Op, v.Type, s.add(v.Op, v.Type, args[:]...), arg.Args[1])
		}
	}
	return nil
}

func (s *simplifier) wrap(x *Value) *Value {
	switch {
	case x.IsConst():
		return s.constant(wasm.I32, x.N)
	case x.Op == wasm.I64ExtendU, x.Op == wasm.I64ExtendS:
		return x.Args[0]
	case x.Op == wasm.I64Add && x.Args[1].IsConst() && x.Args[1].N > 0 && x.Args[1].N < s.block.Func.Module.LowestAddress:
		return s.add(x.Op.narrow(), wasm.I32, s.add(wasm.I32Wrap, wasm.I32, x.Args[0].Resolved()), s.add(wasm.I32Wrap, wasm.I32, x.Args[1].Resolved()))
	}
	return nil
}

// FoldOffset moves a constant that is added to an access's address into its offset. An offset does not wrap around
// as a sum does, so this is done only if the sum is too small to have wrapped, or would then be too low to use.
func (f *Func) FoldOffset(access *Value) {
	address := access.Args[0]
	if address.Op != wasm.I32Add || !address.Args[1].IsConst() {
		return
	}
	x, n := address.Args[0], address.Args[1].N
	if n > 0 && (n+access.N < f.Module.LowestAddress || width(x) < 32 && n+access.N <= math.MaxInt32) {
		access.Args[0], access.N = x, access.N+n
	}
}

// access leaves an access to the frame with no offset, and stores nothing that was masked only to be stored.
func (s *simplifier) access(v *Value) {
	f := s.block.Func
	f.FoldOffset(v)
	if address := v.Args[0]; address.Op == OpFrame && v.N != 0 {
		v.Args[0], v.N = f.Frame(address.N+v.N), 0
	}
	if v.Op >= wasm.I64Store8 && v.Op <= wasm.I64Store32 {
		if x := v.Args[1]; x.Op == wasm.I64And && x.Args[1].Is(wasm.I64Const, 1<<(8*v.Op.Size())-1) {
			v.Args[1] = x.Args[0]
		}
	}
}

// evaluate computes a comparison, or arithmetic that cannot trap. Of a 32-bit result, only the low half counts.
func evaluate(op Op, x, y int64) (result int64, ok bool) {
	ux, uy, shift := uint64(x), uint64(y), y&63
	if op == op.narrow() {
		ux, uy, shift = uint64(uint32(x)), uint64(uint32(y)), y&31
	}
	switch op = op.narrow(); op {
	case wasm.I32Add:
		return x + y, true
	case wasm.I32Sub:
		return x - y, true
	case wasm.I32Mul:
		return x * y, true
	case wasm.I32And:
		return x & y, true
	case wasm.I32Or:
		return x | y, true
	case wasm.I32Xor:
		return x ^ y, true
	case wasm.I32Shl:
		return x << shift, true
	case wasm.I32ShrS:
		return x >> shift, true
	case wasm.I32ShrU:
		return int64(ux >> shift), true
	}
	if !op.isComparison() {
		return 0, false
	}
	truths := [...]bool{x == y, x != y, x < y, ux < uy, x > y, ux > uy, x <= y, ux <= uy, x >= y, ux >= uy}
	return boolToInt(truths[op-wasm.I32Eq]), true
}

func boolToInt(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
