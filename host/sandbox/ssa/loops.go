package ssa

import (
	"cmp"
	"slices"

	wasm "wasmr/host/sandbox/wasmfile"
)

// placement is a block's place among the loops, and the notes that are needed to find it.
type placement struct {
	last *Block // of the loop that it heads, in the order of the code

	detour bool // it makes a call and then joins other paths

	number, low int // Tarjan's
	onStack     bool
}

// components returns the strongly connected sets among some blocks, in an order in which all edges between
// them go forward. Edges to header do not count. A set starts with the block at which the search entered it.
//
// The search takes a block's likelier successor last, which puts it first in the order.
func (f *Func) components(blocks []*Block, header *Block) [][]*Block {
	all := make([][]*Block, 0, len(blocks))
	pass := f.newPass()
	for _, b := range blocks {
		b.seen, b.number = pass, 0
	}
	// found is filled from its end with the sets, and from its start with the stack.
	found := make([]*Block, len(blocks))
	top, end, count := 0, len(found), 0
	var visit func(b *Block)
	visit = func(b *Block) {
		count++
		b.number, b.low, b.onStack = count, count, true
		start := top
		found[top] = b
		top++
		swapped := b.prefersSecond()
		for i := range b.Succs {
			next := b.Succs[len(b.Succs)-1-i]
			if swapped {
				next = b.Succs[i]
			}
			if next.seen != pass || next == header {
				continue
			}
			if next.number == 0 {
				visit(next)
			}
			if next.onStack {
				b.low = min(b.low, next.low)
			}
		}
		if b.low == b.number {
			members := found[end-(top-start) : end : end]
			copy(members, found[start:top])
			for _, member := range members {
				member.onStack = false
			}
			all, top, end = append(all, members), start, end-len(members)
		}
	}
	for _, b := range blocks {
		if b.number == 0 {
			visit(b)
		}
	}
	slices.Reverse(all)
	return all
}

func isLoop(members []*Block, header *Block) bool {
	return len(members) > 1 || members[0] != header && slices.Contains(members[0].Succs, members[0])
}

// Estimate says how often each block is likely to run, by its Cold and its Loops.
func (f *Func) Estimate() {
	f.markCold()
	var measure func(blocks []*Block, header *Block, depth int)
	measure = func(blocks []*Block, header *Block, depth int) {
		for _, members := range f.components(blocks, header) {
			if isLoop(members, header) {
				measure(members, earliestFirst(members), depth+1)
			} else {
				members[0].Loops = depth
			}
		}
	}
	if f.hasLoops {
		measure(f.Blocks, nil, 0)
	}
}

// earliestFirst chooses a loop's header, and moves it to the front. It is the first in the compiler's order
// of the blocks that are entered from outside, other than by a Dispatch if there are such.
func earliestFirst(members []*Block) *Block {
	pass := members[0].Func.newPass()
	for _, b := range members {
		b.seen = pass
	}
	best, bestScore := 0, 0
	for i, b := range members {
		for _, pred := range b.Preds {
			score := 2 - int(boolToInt(pred.Kind == Dispatch))
			if pred.seen != pass && (score > bestScore || score == bestScore && b.index < members[best].index) {
				best, bestScore = i, score
			}
		}
	}
	members[0], members[best] = members[best], members[0]
	return members[0]
}

// firstFreeKey is above the keys of any Dispatch that this package is given.
const firstFreeKey = 1 << 16

// makeReducible gives each loop one way in, as WebAssembly requires.
func (f *Func) makeReducible() {
	nextKey := int64(firstFreeKey)
	var fix func(blocks []*Block, header *Block)
	fix = func(blocks []*Block, header *Block) {
		for _, members := range f.components(blocks, header) {
			if isLoop(members, header) {
				earliestFirst(members)
				members = f.funnel(members, &nextKey)
				fix(members, members[0])
			}
		}
	}
	fix(f.Blocks, nil)
}

// sideEntry is an edge into a loop that does not go to its header.
type sideEntry struct {
	from, to *Block
	keys     []int64
	args     []*Value // of the phis of to
}

// funnel leads all the ways into a loop through a new header, and returns the loop's blocks with that one first.
// The header has a selector, which is 0 on the way to the old header, and otherwise a key of the block to go on to.
// A Dispatch hands its own Control on, so that all its edges into the loop become one.
func (f *Func) funnel(members []*Block, nextKey *int64) []*Block {
	old, pass := members[0], f.newPass()
	for _, b := range members {
		b.seen = pass
	}
	var entries []sideEntry
	for _, b := range members[1:] {
		for _, pred := range b.Preds {
			if pred.seen != pass {
				entries = append(entries, sideEntry{from: pred, to: b, args: b.phiArgs(pred)})
			}
		}
	}
	if entries == nil {
		return members
	}
	// The header takes over the old one's predecessors and phis.
	header, dispatch := f.NewBlock(), f.NewBlock()
	header.index, dispatch.Cold = old.index, true
	header.Preds, header.Phis, old.Preds, old.Phis = old.Preds, old.Phis, nil, nil
	for _, phi := range header.Phis {
		phi.Block = header
	}
	selector := header.AddPhi(wasm.I32)
	for _, pred := range header.Preds {
		pred.Succs[slices.Index(pred.Succs, old)] = header
		selector.Args = append(selector.Args, f.Const(wasm.I32, 0))
	}
	header.End(If, selector, dispatch, old)
	dispatch.End(Dispatch, selector)

	edges := map[*Block]int{} // the position among the header's predecessors of each Dispatch that hands on
	for i := range entries {
		e := &entries[i]
		if at, known := edges[e.from]; known {
			e.keys = e.from.dropCase(e.to)
			e.from.Keys[slices.Index(e.from.Succs, header.Preds[at])] = append(e.from.keysTo(header.Preds[at]), e.keys...)
			dispatch.addCase(e, header, at)
			continue
		}
		key := e.from.Control
		if e.from.Kind == Dispatch {
			e.keys, edges[e.from] = e.from.keysTo(e.to), len(header.Preds)
		} else {
			e.keys, key = []int64{*nextKey}, f.Const(wasm.I32, *nextKey)
			*nextKey++
		}
		args := make([]*Value, len(header.Phis))
		for i, phi := range header.Phis {
			args[i] = f.zero(phi.Type)
		}
		args[slices.Index(header.Phis, selector)] = key
		e.from.SplitEdge(e.to).redirect(e.to, header, args)
		dispatch.addCase(e, header, len(header.Preds)-1)
	}
	return append([]*Block{header, dispatch}, members...)
}

func (b *Block) keysTo(succ *Block) []int64 { return slices.Clip(b.Keys[slices.Index(b.Succs, succ)]) }

// dropCase removes a successor of a Dispatch, and returns its keys.
func (b *Block) dropCase(succ *Block) []int64 {
	at, keys := slices.Index(b.Succs, succ), b.keysTo(succ)
	succ.removePred(b)
	b.Succs, b.Keys = slices.Delete(b.Succs, at, at+1), slices.Delete(b.Keys, at, at+1)
	return keys
}

// addCase makes a loop's Dispatch complete a side entry, which now comes in by an edge of the header.
// What the entry brings for phis is carried by phis of the header.
func (b *Block) addCase(e *sideEntry, header *Block, edge int) {
	f := b.Func
	if !slices.Contains(b.Succs, e.to) {
		b.Link(e.to)
		b.Keys = append(b.Keys, nil)
		for _, phi := range e.to.Phis {
			carrier := header.AddPhi(phi.Type)
			for range header.Preds {
				carrier.Args = append(carrier.Args, f.zero(phi.Type))
			}
			phi.Args = append(phi.Args, carrier)
		}
	}
	b.Keys[slices.Index(b.Succs, e.to)] = append(b.keysTo(e.to), e.keys...)
	for i, carrier := range e.to.phiArgs(b) {
		carrier.Args[edge] = e.args[i]
	}
}

// expandDispatch turns a Dispatch into a chain of tests, from the highest key down.
func (b *Block) expandDispatch() {
	type run struct {
		from int64
		to   *Block
		args []*Value
	}
	var runs []run
	for i, succ := range b.Succs {
		args := succ.phiArgs(b)
		for _, key := range b.Keys[i] {
			runs = append(runs, run{key, succ, args})
		}
	}
	slices.SortFunc(runs, func(a, b run) int { return cmp.Compare(a.from, b.from) })
	runs = slices.CompactFunc(runs, func(a, b run) bool { return a.to == b.to })
	f, selector := b.Func, b.Control
	for i, r := range slices.Backward(runs) {
		if i == 0 {
			b.End(Jump, nil, r.to)
		} else {
			rest := f.NewBlock()
			rest.Cold = true
			b.End(If, b.Add(wasm.I32GeU, wasm.I32, 0, selector, f.Const(wasm.I32, r.from)), r.to, rest)
			b = rest
		}
		for at, phi := range r.to.Phis {
			phi.Args = append(phi.Args, r.args[at])
		}
	}
}
