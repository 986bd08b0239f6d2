package goopt

import (
	"cmp"
	"slices"

	wasm "wasmr/host/sandbox/wasmfile"
)

// emitter writes a function's regions as nested loops and blocks.
type emitter struct {
	function *function
	out      []byte
	labels   []any // what each open label leads to: an *item, a *region's top, or unwindLabel
}

type unwindLabel struct{}

func (e *emitter) add(code ...instruction) {
	for _, in := range code {
		e.out = in.encode(e.out)
	}
}

func (e *emitter) open(op byte, label any) {
	e.out, e.labels = append(e.out, op, typeVoid), append(e.labels, label)
}

func (e *emitter) close() { e.out, e.labels = append(e.out, wasm.End), e.labels[:len(e.labels)-1] }

// renewBases follows a place where paths join. There only the first read of a local gives wazero the
// value whose bounds it knows, unless the local is set again.
func (e *emitter) renewBases() {
	e.add(instruction{op: wasm.LocalGet, n: spLocal}, instruction{op: wasm.LocalSet, n: spLocal})
	if zero, used := e.function.shadows[alwaysZero]; used {
		e.add(instruction{op: wasm.LocalGet, n: zero}, instruction{op: wasm.LocalSet, n: zero})
	}
}

func (e *emitter) branch(op byte, label any) {
	for depth := range e.labels {
		if e.labels[len(e.labels)-1-depth] == label {
			e.add(instruction{op: op, n: int64(depth)})
			return
		}
	}
	panic("goopt: a branch has no label")
}

// region writes r, whose items are at a level in their blocks' paths.
func (e *emitter) region(r *region, level int) {
	for _, it := range slices.Backward(r.items) {
		e.open(wasm.Block, it)
	}
	e.dispatch(r, level)
	for i, it := range r.items {
		e.close()
		e.renewBases()
		if it.loop != nil {
			e.open(wasm.Loop, it.loop)
			e.region(it.loop, level+1)
			e.close()
			continue
		}
		var next *item
		if i+1 < len(r.items) {
			next = r.items[i+1]
		}
		e.block(it.block, next)
	}
}

// dispatch sends control to the item that holds the block that pcLocal names.
func (e *emitter) dispatch(r *region, level int) {
	if len(r.entries) > 0 {
		e.add(instruction{op: wasm.LocalGet, n: pcLocal})
		e.open(wasm.If, nil)
		e.probe(&e.function.stack) // or the paths that these join would forget their check
		entries := append(slices.Clone(r.entries), r.header)
		slices.SortFunc(entries, func(a, b *block) int { return cmp.Compare(a.index, b.index) })
		for len(entries) > 0 {
			first, n := entries[0], 1
			for n < len(entries) && entries[n].path[level] == first.path[level] {
				n++
			}
			last := entries[n-1]
			e.add(instruction{op: wasm.LocalGet, n: pcLocal}, instruction{op: wasm.I32Const, n: first.firstPC}, instruction{op: wasm.I32Sub},
				instruction{op: wasm.I32Const, n: last.firstPC + last.pcs - first.firstPC}, instruction{op: wasm.I32LtU})
			// For a br_if, wazero would put a block in the usual path's way.
			e.open(wasm.If, nil)
			e.branch(wasm.Br, first.path[level])
			e.close()
			entries = entries[n:]
		}
		e.add(instruction{op: wasm.Unreachable})
		e.close()
	}
	if start := r.header.path[level]; start != r.items[0] {
		e.branch(wasm.Br, start)
	}
}

func (e *emitter) block(b *block, next *item) {
	for i, in := range b.code {
		switch in.op {
		case wasm.Block, wasm.Loop, wasm.If:
			e.labels = append(e.labels, nil)
			e.add(in)
		case wasm.End:
			e.close()
		case opUnwindIf:
			e.branch(wasm.BrIf, unwindLabel{})
		case opJump, opJumpIf:
			label, pc := jumpBetween(b, e.function.blocks[in.n])
			if in.op == opJumpIf && pc < 0 {
				e.branch(wasm.BrIf, label)
				continue
			}
			if in.op == opJumpIf {
				e.open(wasm.If, nil)
			}
			if pc >= 0 {
				e.add(instruction{op: wasm.I32Const, n: pc}, instruction{op: wasm.LocalSet, n: pcLocal})
			}
			if i < len(b.code)-1 || label != any(next) {
				e.branch(wasm.Br, label)
			}
			if in.op == opJumpIf {
				e.close()
			}
		case opStack:
			e.add(instruction{op: wasm.LocalGet, n: spLocal})
			if offset := in.n - e.function.frame.start; offset != 0 {
				e.add(instruction{op: wasm.I32Const, n: offset}, instruction{op: wasm.I32Add})
			}
		default:
			e.add(in)
		}
		e.probe(b.probes[i])
	}
}

// probe loads the furthest byte that is reached from a base. wazero keeps the check and drops the load.
func (e *emitter) probe(b *base) {
	if b != nil && b.uses > 1 {
		e.add(instruction{op: wasm.LocalGet, n: b.local}, instruction{op: wasm.I32Load8U, n: b.reach - 1}, instruction{op: wasm.Drop})
	}
}

// jumpBetween returns the label that a jump takes, and what pcLocal must be then, or -1 if it is not read.
func jumpBetween(from, to *block) (label any, pc int64) {
	level, back := route(from, to)
	loop := to.path[level].loop
	if label = to.path[level]; back {
		loop = to.path[level-1].loop
		label = loop
	}
	switch {
	case loop == nil || len(loop.entries) == 0:
		return label, -1
	case loop.header == to:
		return label, 0
	}
	return label, to.firstPC
}
