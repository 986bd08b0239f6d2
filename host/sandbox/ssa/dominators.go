package ssa

import "slices"

// dominance is a block's place in the tree of dominators, as of the last findDominators.
type dominance struct {
	rank        int // in reverse postorder
	parent      *Block
	first, size int // its subtree's numbers in a preorder of the tree
}

// dominates reports whether every path to other goes through b.
func (b *Block) dominates(other *Block) bool {
	return b.first <= other.first && other.first < b.first+b.size
}

// findDominators returns the blocks in reverse postorder. It is the algorithm of Cooper, Harvey and Kennedy.
func (f *Func) findDominators() []*Block {
	order := f.reversePostorder()
	for i, b := range order {
		b.dominance = dominance{rank: i, size: 1}
	}
	order[0].parent = order[0]
	for changed := true; changed; {
		changed = false
		for _, b := range order[1:] {
			var parent *Block
			for _, pred := range b.Preds {
				if pred.parent != nil {
					parent = commonDominator(pred, parent)
				}
			}
			changed = changed || parent != b.parent
			b.parent = parent
		}
	}
	for _, b := range slices.Backward(order[1:]) {
		b.first = b.parent.size // within its parent, for now
		b.parent.size += b.size
	}
	for _, b := range order[1:] {
		b.first += b.parent.first
	}
	return order
}

func commonDominator(a, b *Block) *Block {
	for b != nil && a != b {
		if a.rank > b.rank {
			a = a.parent
		} else {
			b = b.parent
		}
	}
	return a
}

// reversePostorder puts a block's first successor before its others, where it has the choice.
func (f *Func) reversePostorder() []*Block {
	order, pass := make([]*Block, 0, len(f.Blocks)), f.newPass()
	var visit func(b *Block)
	visit = func(b *Block) {
		b.seen = pass
		for _, succ := range slices.Backward(b.Succs) {
			if succ.seen != pass {
				visit(succ)
			}
		}
		order = append(order, b)
	}
	visit(f.Blocks[0])
	slices.Reverse(order)
	for i, b := range order {
		b.rank = i
	}
	return order
}
