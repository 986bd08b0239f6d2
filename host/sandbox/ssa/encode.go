package ssa

import (
	"encoding/binary"
	"slices"

	wasm "wasmr/host/sandbox/wasmfile"
)

// Encode returns the body of a tidy function, which it uses up.
func (f *Func) Encode() []byte {
	defer f.Release()
	f.shareStaticBase()
	f.layOut()
	f.copyConditions()
	f.dropUnused()
	e := &encoder{Func: f, labels: make([]int, len(f.Blocks)), loopLabels: make([]int, len(f.Blocks))}
	e.plan()
	e.bases = newBases(f)
	bails := slices.ContainsFunc(f.Blocks, func(b *Block) bool {
		return b.Kind == Bail || slices.ContainsFunc(b.Values, func(v *Value) bool { return v.Op == OpBailIf })
	})
	if bails {
		e.open(wasm.Block)
	}
	e.region(f.Blocks)
	if bails {
		e.close()
		e.code = append(e.code, wasm.I32Const, 1)
	} else if f.Type.Results != "" {
		e.code = append(e.code, wasm.Unreachable)
	}
	return append(append(e.locals.declare(), e.code...), wasm.End)
}

// bailLabel is the outermost.
const bailLabel = 0

type encoder struct {
	*Func
	code   []byte
	locals locals
	bases  *bases

	depth      int   // of open labels
	labels     []int // by block, the depth of the label that leads forward to it
	loopLabels []int // and of the one that leads back to it
}

func (e *encoder) op(op byte, n int64) { e.code = wasm.AppendInstruction(e.code, op, n) }

func (e *encoder) open(op byte) (label int) {
	e.code = append(e.code, op, wasm.Void)
	e.depth++
	return e.depth - 1
}

func (e *encoder) close() {
	e.code = append(e.code, wasm.End)
	e.depth--
}

// region writes the whole function, or the inside of a loop.
func (e *encoder) region(blocks []*Block) {
	// The items are the region's own blocks, and the headers of the loops directly in it.
	items := []*Block{blocks[0]}
	for i := 1; i < len(blocks); i++ {
		items = append(items, blocks[i])
		if last := blocks[i].last; last != nil {
			i += last.index - blocks[i].index
		}
	}
	for _, b := range slices.Backward(items[1:]) {
		if b.needsLabel() {
			e.labels[b.index] = e.open(wasm.Block)
		}
	}
	e.block(items[0])
	for _, b := range items[1:] {
		if b.needsLabel() {
			e.close()
		}
		if b.last == nil {
			e.block(b)
			continue
		}
		e.loopLabels[b.index] = e.open(wasm.Loop)
		e.region(e.Blocks[b.index : b.last.index+1])
		e.close()
	}
}

// needsLabel reports whether anything goes forward to the block other than by falling into it.
func (b *Block) needsLabel() bool {
	return slices.ContainsFunc(b.Preds, func(pred *Block) bool {
		return pred.index < b.index-1 || pred.index < b.index && pred.Kind == Switch
	})
}

func (e *encoder) depthOf(from, to *Block) int64 {
	if to.index <= from.index {
		return int64(e.depth - 1 - e.loopLabels[to.index])
	}
	return int64(e.depth - 1 - e.labels[to.index])
}

func (e *encoder) jump(from, to *Block) {
	if to.index != from.index+1 {
		e.op(wasm.Br, e.depthOf(from, to))
	}
}

func (e *encoder) block(b *Block) {
	for _, base := range e.bases.enter(b) {
		e.op(wasm.LocalGet, e.localOf(base))
		e.op(wasm.LocalSet, e.localOf(base))
	}
	for _, v := range b.Values {
		if v.note == onStack {
			continue
		}
		e.compute(v)
		if v.uses > 0 {
			e.op(wasm.LocalSet, e.localOf(v))
		} else if v.Type != 0 {
			e.code = append(e.code, wasm.Drop)
		}
	}
	switch b.Kind {
	case Trap:
		e.code = append(e.code, wasm.Unreachable)
	case Bail:
		e.op(wasm.Br, int64(e.depth-1-bailLabel))
	case Return:
		if b.Control != nil {
			e.push(b.Control)
		}
		e.code = append(e.code, wasm.Return)
	case Jump:
		e.setPhis(b, b.Succs[0])
		e.jump(b, b.Succs[0])
	case If:
		e.branch(b)
	case Switch:
		e.push(b.Control)
		e.op(wasm.BrTable, int64(len(b.Table)-1))
		for _, at := range b.Table {
			e.code = binary.AppendUvarint(e.code, uint64(e.depthOf(b, b.Succs[at])))
		}
	}
	e.bases.leave(b)
}

// setPhis reads all the arguments first, since one may be another of the phis.
func (e *encoder) setPhis(from, to *Block) {
	for _, arg := range to.phiArgs(from) {
		e.push(arg)
	}
	for _, phi := range slices.Backward(to.Phis) {
		e.op(wasm.LocalSet, e.localOf(phi))
	}
}

func (e *encoder) branch(b *Block) {
	taken, other, condition := b.Succs[0], b.Succs[1], b.Control
	negate := taken.index < other.index
	if negate {
		taken, other = other, taken
	}
	if negate && condition.Op.isComparison() && condition.note == onStack {
		condition.Op, negate = condition.Op.negated(), false
	}
	e.push(condition)
	if negate {
		e.code = append(e.code, wasm.I32Eqz)
	}
	e.op(wasm.BrIf, e.depthOf(b, taken))
	e.jump(b, other)
}

// push puts a value on the stack.
func (e *encoder) push(v *Value) {
	if v.Op == OpParam {
		e.op(wasm.LocalGet, v.N)
	} else if v.Block == nil || v.note == onStack {
		e.compute(v)
	} else {
		e.op(wasm.LocalGet, e.localOf(v))
		e.release(v)
	}
}

func (e *encoder) compute(v *Value) {
	// wazero takes no negative constant as an immediate of a 64-bit instruction.
	if v.Op == wasm.I64Add && v.Args[1].IsConst() && v.Args[1].N < 0 {
		v.Op, v.Args[1] = wasm.I64Sub, e.Const(wasm.I64, -v.Args[1].N)
	}
	for i, arg := range v.Args {
		e.push(arg)
		if i == 0 && v.Op.Size() > 0 {
			e.probe(v)
		}
	}
	switch v.Op {
	case OpBailIf:
		e.op(wasm.BrIf, int64(e.depth-1-bailLabel))
	case opStaticBase:
		e.op(wasm.I32Const, 0)
	default:
		e.code = v.appendTo(e.code)
	}
}

// appendTo appends the instruction itself.
func (v *Value) appendTo(code []byte) []byte {
	if v.Op > 0xff {
		code = binary.AppendUvarint(append(code, byte(v.Op>>8)), uint64(byte(v.Op)))
	} else {
		code = append(code, byte(v.Op))
	}
	switch op := v.Op; {
	case v.IsConst():
		return wasm.AppendInt(code, v.N)
	case op == wasm.F32Const:
		return binary.LittleEndian.AppendUint32(code, uint32(v.N))
	case op == wasm.F64Const:
		return binary.LittleEndian.AppendUint64(code, uint64(v.N))
	case op.Size() > 0:
		code = binary.AppendUvarint(append(code, 0), uint64(v.N))
	case op == wasm.CallIndirect:
		return append(binary.AppendUvarint(code, uint64(v.N)), 0)
	case op == wasm.Call, op == wasm.GlobalGet, op == wasm.GlobalSet, op == wasm.MemorySize, op == wasm.MemoryGrow:
		return binary.AppendUvarint(code, uint64(v.N))
	}
	return append(code, v.extra...)
}
