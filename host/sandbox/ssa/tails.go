package ssa

import "slices"

// CopyTails gives each path its own copy of a short block that ends the function or a turn of a loop. Where paths
// join, wazero takes a jump, moves registers about and loads the memory's base and size again.
func (f *Func) CopyTails() {
	f.findDominators()
	f.markCold()
	before := len(f.Blocks)
	for _, b := range slices.Backward(f.Blocks) {
		if len(b.Preds) < 2 || len(b.Preds) > maxCopies || b.Cold || !b.isShortTail() {
			continue
		}
		for _, pred := range slices.Clone(b.Preds[1:]) {
			if !pred.Cold {
				b.copyFor(pred)
			}
		}
	}
	if len(f.Blocks) > before {
		f.Tidy()
	}
}

const (
	maxTail   = 6 // in the units of Size
	maxCopies = 6
)

// isShortTail is only true of a block that dominates no other, so that only the phis of its successor can use its values.
func (b *Block) isShortTail() bool {
	if b.size != 1 || b.Size() > maxTail {
		return false
	}
	return b.Kind == Return || b.Kind == Jump && b.Succs[0].dominates(b)
}

func (b *Block) copyFor(pred *Block) {
	tail, c := b.Func.NewBlock(), twins{}
	c.copyValues(b, tail)
	for i, arg := range b.phiArgs(pred) {
		c[b.Phis[i]] = arg
	}
	c.redirectArgs(tail)
	tail.End(b.Kind, c.of(b.Control), b.Succs...)
	for _, header := range b.Succs {
		for i, arg := range header.phiArgs(b) {
			header.Phis[i].Args = append(header.Phis[i].Args, c.of(arg))
		}
	}
	pred.redirect(b, tail, nil)
}
