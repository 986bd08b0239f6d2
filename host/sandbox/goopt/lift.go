package goopt

import (
	"slices"

	"wasmr/host/sandbox/ssa"
	wasm "wasmr/host/sandbox/wasmfile"
)

// stackCheck is a function's test for the end of the stack.
type stackCheck struct {
	grow          int64 // the function that it calls then
	returnAddress int64
}

// lifter takes a parsed function out of Go's conventions. Afterwards jumps are direct, the stack pointer is an
// OpFrame counted from its value at the call, calls are OpFrameCall, and the function has no result.
type lifter struct {
	*function
	table   []*ssa.Block // by pc; nil if the function has no br_table
	spAt    map[*ssa.Block]int64
	entries map[*ssa.Block][]int64 // the pcs that a goroutine may enter with
	sized   bool
}

// lift reports false for a function that does what the compiler's do not, as those that switch stacks do.
func (f *function) lift() bool {
	entry := f.Blocks[0]
	l := &lifter{function: f, spAt: map[*ssa.Block]int64{}, entries: map[*ssa.Block][]int64{}}
	start, ok := l.bypassTable()
	if !ok || !l.visit(start, 0) {
		return false
	}
	for pc, b := range l.table {
		// The assembly that starts a goroutine is entered past its first instruction.
		if pc > 0 && (l.callsDeferreturn(b) || b == start && f.size == 0 && len(l.entries) > 0) {
			l.entries[b] = append(l.entries[b], int64(pc))
			if !l.visit(b, -f.size) {
				return false
			}
		}
	}
	if start != entry {
		l.addEntry(start)
	}
	return true
}

func written(b *ssa.Block, local int64) *ssa.Value {
	for _, w := range b.Writes {
		if w.Local == local {
			return w.Value
		}
	}
	return nil
}

// bypassTable sends each jump straight to its target, and returns the block at which a call starts.
func (l *lifter) bypassTable() (start *ssa.Block, ok bool) {
	entry := l.Blocks[0]
	head := entry
	if entry.Kind == ssa.Jump { // into the loop, if there are jumps
		head = entry.Succs[0]
	}
	if head.Kind != ssa.Switch {
		return entry, true
	}
	if !head.Control.Is(ssa.OpVariable, pcLocal) || len(entry.Values) != 1 || head != entry && len(head.Values) > 0 {
		return nil, false
	}
	for _, at := range head.Table {
		l.table = append(l.table, head.Succs[at])
	}
	jumps := slices.Clone(head.Preds)
	head.End(ssa.Trap, nil)
	for _, from := range jumps {
		if from == entry {
			continue
		}
		pc := written(from, pcLocal)
		if from.Kind != ssa.Jump || pc == nil || !pc.IsConst() {
			return nil, false
		}
		from.End(ssa.Jump, nil, l.blockAt(pc.N))
	}
	entry.Values = nil
	return l.table[0], true
}

func (l *lifter) blockAt(pc int64) *ssa.Block { return l.table[min(int(uint32(pc)), len(l.table)-1)] }

// addEntry makes the entry go to the start for a call, and otherwise to where the goroutine resumes.
func (l *lifter) addEntry(start *ssa.Block) {
	entry, pc := l.Blocks[0], l.Params[pcLocal]
	if len(l.entries) == 0 {
		entry.End(ssa.Jump, nil, start)
		return
	}
	l.resumes = true
	dispatch := l.NewBlock()
	dispatch.Cold = true
	dispatch.End(ssa.Dispatch, pc)
	entry.End(ssa.If, pc, dispatch, start)
	for _, b := range slices.Compact(l.table) {
		if pcs := l.entries[b]; pcs != nil {
			dispatch.Link(b)
			dispatch.Keys = append(dispatch.Keys, pcs)
		}
	}
}

// callsDeferreturn finds where a function resumes after a recovered panic. Without names, that may be
// any call that has a block to itself and no arguments.
func (l *lifter) callsDeferreturn(b *ssa.Block) bool {
	stores := 0
	for _, v := range b.Values {
		if v.IsStore() {
			stores++
		}
		if v.Op == wasm.Call || v.Op == ssa.OpFrameCall {
			name, named := l.module.Names[v.N]
			return l.sized && (name == "runtime.deferreturn" || !named && stores == 1 && v.N >= 0 && l.isGo[v.N])
		}
	}
	return false
}

// visit reports whether the stack pointer is known throughout b and what follows it.
func (l *lifter) visit(b *ssa.Block, sp int64) bool {
	if before, seen := l.spAt[b]; seen {
		return sp == before
	}
	l.spAt[b] = sp
	for _, v := range b.Reads {
		if v.N == spLocal {
			v.ReplaceWith(l.Frame(sp))
		}
	}
	sp, ok := l.liftValues(b, sp)
	if !ok {
		return false
	}
	if local := written(b, spLocal); local != nil && !local.Resolved().Is(ssa.OpFrame, sp) || !l.liftEnd(b, sp) {
		return false
	}
	for _, succ := range b.Succs {
		if !l.visit(succ, sp) {
			return false
		}
	}
	return true
}

// liftValues returns the stack pointer at the end of the block.
func (l *lifter) liftValues(b *ssa.Block, sp int64) (_ int64, ok bool) {
	values := b.Values
	b.Values = make([]*ssa.Value, 0, len(values))
	for _, v := range values {
		var first *ssa.Value
		if len(v.Args) > 0 {
			first = v.Args[0].Resolved()
		}
		switch {
		case v.Is(wasm.GlobalGet, spGlobal):
			v.ReplaceWith(l.Frame(sp))
		case v.Is(wasm.GlobalSet, spGlobal) && first.Op == ssa.OpFrame:
			sp = first.N
		case v.Op == wasm.I32Add && first.Op == ssa.OpFrame && v.Args[1].IsConst():
			v.ReplaceWith(l.Frame(first.N + v.Args[1].N))
		case v.Op == wasm.I32Sub && first.Op == ssa.OpFrame && v.Args[1].IsConst():
			v.ReplaceWith(l.Frame(first.N - v.Args[1].N))
		case v.Is(wasm.GlobalSet, spGlobal), v.Is(wasm.GlobalSet, gGlobal):
			return 0, false
		case v.Op == wasm.Call && l.isGo[v.N], v.Is(wasm.CallIndirect, goFunctionType):
			if b.Control != v || !first.Is(wasm.I32Const, 0) {
				return 0, false
			}
			l.liftCall(b, v, sp)
			sp += wordSize // the callee pops its return address
		case v.Op == wasm.Call && l.isWriteBarrier(v.N):
			b.Cold = true
			b.Add(wasm.GlobalSet, 0, spGlobal, l.Frame(sp))
			b.Append(v)
		default:
			b.Append(v)
		}
	}
	return sp, true
}

// isWriteBarrier finds the only functions outside Go's convention that use the stack.
func (r *rewriter) isWriteBarrier(index int64) bool {
	return r.module.Signature(index) == ssa.Signature{Results: i64}
}

func (l *lifter) liftCall(b *ssa.Block, call *ssa.Value, sp int64) {
	call.Type = 0
	if call.Op == wasm.Call {
		call.Become(ssa.OpFrameCall, call.N, l.Frame(sp))
	} else {
		call.Become(ssa.OpFrameCall, -1, l.Frame(sp), call.Args[1])
	}
	b.Append(call)
}

// liftEnd takes the unwinding out of a block's end.
func (l *lifter) liftEnd(b *ssa.Block, sp int64) (ok bool) {
	afterCall := b.Control != nil && b.Control.Op == ssa.OpFrameCall
	switch {
	case b.Kind == ssa.Return:
		ok = sp == wordSize && (afterCall || b.Control.Is(wasm.I32Const, 0))
		b.Control = nil
		return ok
	case b.Kind == ssa.If && afterCall:
		return b.Succs[0].Kind == ssa.Return && b.Succs[0].Control.Is(wasm.I32Const, 1) && l.liftAfterCall(b, sp)
	case b.Kind == ssa.If && l.takeStackCheck(b):
		return sp == 0 && l.check.returnAddress%(1<<pcBits) == 0
	}
	return !afterCall && b.Kind != ssa.Switch
}

// returnAddress returns the constant that is stored last in a block, or nil.
func returnAddress(b *ssa.Block) *ssa.Value {
	for _, v := range slices.Backward(b.Values) {
		if v.Op == wasm.I64Store && v.Args[1].IsConst() {
			return v.Args[1]
		}
	}
	return nil
}

func (l *lifter) liftAfterCall(b *ssa.Block, sp int64) (ok bool) {
	callee, next, address := b.Control.N, b.Succs[1], returnAddress(b)
	if address == nil || l.sized && sp != -l.size {
		return false
	}
	l.size, l.sized = -sp, true
	pc := address.N % (1 << pcBits)
	resumable := l.table != nil && next.Kind == ssa.Jump && len(next.Values) == 0 && next.Succs[0] == l.blockAt(pc)
	if !resumable { // only a call for a nil pointer has nowhere to resume
		if name, named := l.module.Names[callee]; callee < 0 || named && name != "runtime.sigpanic" {
			return false
		}
		l.narrowNilCheck(b.Preds[0])
	}
	if !resumable || l.module.NeverReturns[callee] {
		b.End(ssa.Bail, nil)
		return true
	}
	b.KeepOnly(next)
	if l.summaryOf(callee).mayResume() {
		l.entries[next.Succs[0]] = append(l.entries[next.Succs[0]], pc)
	}
	return true
}

// narrowNilCheck makes a block test the 32 bits of a pointer that the access will use.
func (l *lifter) narrowNilCheck(b *ssa.Block) {
	if test := b.Control; b.Kind == ssa.If && test.Op == wasm.I64Eq && test.Args[1].Is(wasm.I64Const, 0) {
		b.Control = b.Add(wasm.I32Eq, wasm.I32, 0, b.Add(wasm.I32Wrap, wasm.I32, 0, test.Args[0]), l.Const(wasm.I32, 0))
	}
}

// takeStackCheck removes the test for the end of the stack, if the block ends with it. lower puts it back.
func (l *lifter) takeStackCheck(b *ssa.Block) bool {
	if b.Control.Op != wasm.I32LeU || !slices.ContainsFunc(b.Values, func(v *ssa.Value) bool { return v.Is(wasm.GlobalGet, l.guardGlobal) }) {
		return false
	}
	grow := b.Succs[0]
	l.check = &stackCheck{grow: grow.Control.N, returnAddress: returnAddress(grow).N}
	b.KeepOnly(b.Succs[1])
	return true
}
