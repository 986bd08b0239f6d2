package goopt

import (
	"cmp"
	"container/heap"
	"slices"
)

// region is the whole function, or a loop. Its items are in an order in which every jump goes forward,
// except those to a loop's header.
//
// WebAssembly enters a loop only at the top. So a region that must also be entered elsewhere, to resume
// or because its flow is irreducible, starts by branching on pcLocal, which is 0 on the usual way in.
type region struct {
	parent  *region
	header  *block
	items   []*item
	entries []*block // the other ways in
}

// item is a block, or a loop inside a region.
type item struct {
	block *block
	loop  *region
}

// placement is where a block ends up, with the notes that are needed to put it there.
type placement struct {
	region *region // the innermost that holds it
	rank   int     // its number in a depth-first walk; 0 if it cannot be reached
	path   []*item // what holds it in each region, from the outside in

	visit, low, component int
}

func (f *function) structure() *region {
	var reached []*block
	var walk func(b *block)
	walk = func(b *block) {
		if b.rank == 0 {
			reached = append(reached, b)
			b.rank = len(reached)
			for _, next := range b.successors {
				walk(next)
			}
		}
	}
	for _, b := range f.blocks {
		if b.resumed {
			walk(b)
		}
	}
	top := &region{header: f.blocks[0]}
	top.arrange(reached)
	for _, b := range reached {
		if b.resumed {
			b.enterFrom(0)
		}
		for _, next := range b.successors {
			if level, back := route(b, next); !back {
				next.enterFrom(level + 1)
			}
		}
	}
	return top
}

// route returns the level, in the paths of two blocks, of the innermost region that a jump stays in, and
// whether the jump goes back to that region's header.
func route(from, to *block) (level int, back bool) {
	for level < len(from.path)-1 && from.path[level] == to.path[level] {
		level++
	}
	return level, level > 0 && to.path[level-1].loop.header == to
}

// enterFrom makes b a way into the regions that hold it, from a level inwards.
func (b *block) enterFrom(level int) {
	r := b.region
	for i := len(b.path) - 1; i >= level; i, r = i-1, r.parent {
		if b != r.header && !slices.Contains(r.entries, b) {
			r.entries = append(r.entries, b)
		}
	}
}

// inside reports whether a jump to b counts in ordering the region.
func (r *region) inside(b *block) bool { return b.region == r && (b != r.header || r.parent == nil) }

// arrange makes a loop of each strongly connected set of blocks, and orders the items.
func (r *region) arrange(blocks []*block) {
	for _, b := range blocks {
		b.region, b.visit = r, 0
	}
	for _, members := range r.ordered(r.components(blocks)) {
		first := slices.MinFunc(members, func(a, b *block) int { return cmp.Compare(a.rank, b.rank) })
		it := &item{block: first}
		r.items = append(r.items, it)
		for _, b := range members {
			b.path = append(b.path, it)
		}
		if len(members) > 1 || r.inside(first) && slices.Contains(first.successors, first) {
			it.block, it.loop = nil, &region{parent: r, header: first}
			it.loop.arrange(members)
		}
	}
}

// components is Tarjan's algorithm.
func (r *region) components(blocks []*block) (all [][]*block) {
	var stack []*block
	var visit func(b *block)
	visits := 0
	visit = func(b *block) {
		visits++
		b.visit, b.low, b.component = visits, visits, -1
		start := len(stack)
		stack = append(stack, b)
		for _, next := range b.successors {
			if !r.inside(next) {
				continue
			}
			if next.visit == 0 {
				visit(next)
			}
			if next.component < 0 {
				b.low = min(b.low, next.low)
			}
		}
		if b.low == b.visit {
			for _, member := range stack[start:] {
				member.component = len(all)
			}
			all, stack = append(all, slices.Clone(stack[start:])), stack[:start]
		}
	}
	for _, b := range blocks {
		if b.visit == 0 {
			visit(b)
		}
	}
	return all
}

// ordered sorts components so that jumps go forward, and otherwise keeps the compiler's order, which
// puts likely blocks first.
func (r *region) ordered(components [][]*block) (out [][]*block) {
	waiting := make([]int, len(components))
	eachExit := func(members []*block, visit func(component int)) {
		for _, b := range members {
			for _, next := range b.successors {
				if r.inside(next) && next.component != b.component {
					visit(next.component)
				}
			}
		}
	}
	for _, members := range components {
		slices.SortFunc(members, func(a, b *block) int { return cmp.Compare(a.index, b.index) })
		eachExit(members, func(c int) { waiting[c]++ })
	}
	var ready byIndex
	for c, members := range components {
		if waiting[c] == 0 {
			heap.Push(&ready, members)
		}
	}
	for len(ready) > 0 {
		members := heap.Pop(&ready).([]*block)
		out = append(out, members)
		eachExit(members, func(c int) {
			if waiting[c]--; waiting[c] == 0 {
				heap.Push(&ready, components[c])
			}
		})
	}
	return out
}

// byIndex is a heap of components, by their first block.
type byIndex [][]*block

func (h byIndex) Len() int           { return len(h) }
func (h byIndex) Less(i, j int) bool { return h[i][0].index < h[j][0].index }
func (h byIndex) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *byIndex) Push(x any)        { *h = append(*h, x.([]*block)) }
func (h *byIndex) Pop() (last any) {
	last, *h = (*h)[len(*h)-1], (*h)[:len(*h)-1]
	return last
}
