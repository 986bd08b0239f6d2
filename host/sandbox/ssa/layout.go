package ssa

import (
	"slices"

	wasm "wasmr/host/sandbox/wasmfile"
)

// markCold spreads Cold to the blocks that lead only to cold ones, or that only cold ones lead to.
// A block that ends the function abruptly is cold. On the way it finds detours, and whether there are loops.
func (f *Func) markCold() {
	isWarm := func(b *Block) bool { return !b.Cold }
	order := f.reversePostorder()
	f.hasLoops = false
	for _, b := range slices.Backward(order[1:]) {
		f.hasLoops = f.hasLoops || slices.ContainsFunc(b.Succs, func(succ *Block) bool { return succ.rank <= b.rank })
		b.Cold = b.Cold || b.Kind != Return && !slices.ContainsFunc(b.Succs, isWarm)
	}
	for _, b := range order[1:] {
		b.detour = b.Kind == Jump && len(b.Preds) == 1 && slices.ContainsFunc(b.Values, (*Value).IsCall)
		b.Cold = b.Cold || !slices.ContainsFunc(b.Preds, isWarm)
	}
}

// prefersSecond reports whether an If should fall into its second successor. The choice is a warm one,
// or else one that is no detour, or else the nearest after it in the compiler's order.
//
// Where paths join, wazero keeps values where the first path left them. After a call, that is on the stack.
func (b *Block) prefersSecond() bool {
	if b.Kind != If {
		return false
	}
	x, y := b.Succs[0], b.Succs[1]
	switch {
	case x.Cold != y.Cold:
		return x.Cold
	case x.detour != y.detour:
		return x.detour
	}
	return uint(y.index-b.index-1) < uint(x.index-b.index-1) // one that comes before b is far away
}

// layOut puts the blocks in the order of the code, in which each loop is in one piece and only the edges to its
// header go backward. wazero has an order of its own, but falls into whichever successor comes first in ours.
func (f *Func) layOut() {
	f.markCold()
	if f.hasLoops {
		f.makeReducible()
	}
	for _, b := range f.Blocks {
		if b.Kind == Dispatch {
			if f.FrameBase != nil { // or the paths that this joins would check it again
				b.Add(wasm.I32Load8U, wasm.I32, 0, f.FrameBase)
			}
			b.expandDispatch()
		}
	}
	f.dropTrivialPhis()
	f.dropUnused()
	// wazero splits these edges itself otherwise, and then no longer fuses a comparison with its branch.
	for _, b := range f.Blocks {
		for _, succ := range b.Succs {
			if len(b.Succs) > 1 && len(succ.Preds) > 1 {
				between := b.SplitEdge(succ)
				between.index, between.Cold = succ.index, succ.Cold
			}
		}
	}
	order := make([]*Block, 0, len(f.Blocks))
	var place func(blocks []*Block, header *Block)
	place = func(blocks []*Block, header *Block) {
		for _, members := range f.components(blocks, header) {
			if first := members[0]; isLoop(members, header) {
				place(members, first)
				first.last = order[len(order)-1]
			} else {
				first.last = nil
				order = append(order, first)
			}
		}
	}
	place(f.Blocks, nil)
	for i, b := range order {
		b.index = i
	}
	f.Blocks = order
}
