package ssa

import (
	"slices"

	wasm "wasmr/host/sandbox/wasmfile"
)

// Tidy follows any change. It drops the blocks, phis and values that are not needed, joins blocks, points
// uses at the values that replace theirs, and counts them.
func (f *Func) Tidy() {
	f.dropUnreachable()
	f.dropTrivialPhis()
	f.dropUnused()
	for _, b := range f.Blocks[1:] {
		b.bypassIfEmpty()
	}
	f.dropUnreachable()
	for _, b := range f.Blocks {
		for b.Kind == Jump && len(b.Succs[0].Preds) == 1 && len(b.Succs[0].Phis) == 0 {
			next := b.Succs[0]
			for _, v := range next.Values {
				b.Append(v)
			}
			b.takeEnd(next)
			b.Cold = b.Cold || next.Cold
			next.Preds, next.Values, next.seen = nil, nil, 0
		}
	}
	f.keepBlocks(f.Blocks[0].seen)
}

func (f *Func) dropUnreachable() {
	pass := f.newPass()
	f.Blocks[0].reach(pass)
	f.keepBlocks(pass)
}

// keepBlocks drops the blocks that a pass has not seen, and numbers the rest.
func (f *Func) keepBlocks(pass int32) {
	kept := f.Blocks[:0]
	for _, b := range f.Blocks {
		if b.seen == pass {
			b.index, kept = len(kept), append(kept, b)
		} else {
			b.End(Trap, nil)
		}
	}
	f.Blocks = kept
}

func (b *Block) reach(pass int32) {
	b.seen = pass
	for _, succ := range b.Succs {
		if succ.seen != pass {
			succ.reach(pass)
		}
	}
}

func (f *Func) dropTrivialPhis() {
	for changed := true; changed; {
		changed = false
		for _, b := range f.Blocks {
			b.Phis = slices.DeleteFunc(b.Phis, func(phi *Value) bool {
				if only := phi.onlyInput(); only != nil && phi.replacement == nil {
					phi.ReplaceWith(only)
					changed = true
				}
				return phi.replacement != nil
			})
			changed = b.mergeEqualPhis() || changed
		}
	}
}

// mergeEqualPhis gives up on a block with so many phis that comparing them all would be slow.
func (b *Block) mergeEqualPhis() (changed bool) {
	const most = 64
	for i := 1; i < len(b.Phis) && len(b.Phis) <= most; i++ {
		phi := b.Phis[i]
		for _, other := range b.Phis[:i] {
			equal := func(v, w *Value) bool { return same(v, w) || v == phi && w == other }
			if other.replacement == nil && other.Type == phi.Type && slices.EqualFunc(phi.Args, other.Args, equal) {
				phi.ReplaceWith(other)
				changed = true
				break
			}
		}
	}
	return changed
}

func (f *Func) dropUnused() {
	pass := f.newPass()
	for _, b := range f.Blocks {
		for _, v := range b.Values {
			if v.seen != pass && v.replacement == nil {
				v.resolveArgs()
				if v.hasEffect() || v.mayTrap() {
					v.keep(pass)
				}
			}
		}
		if b.Control != nil {
			b.Control = b.Control.Resolved()
			b.Control.use(pass)
		}
	}
	unused := func(v *Value) bool { return v.seen != pass }
	for _, b := range f.Blocks {
		b.Phis, b.Values = slices.DeleteFunc(b.Phis, unused), slices.DeleteFunc(b.Values, unused)
	}
}

func (v *Value) use(pass int32) {
	if v.seen != pass {
		v.keep(pass)
	}
	v.uses++
}

func (v *Value) keep(pass int32) {
	v.seen, v.uses = pass, 0
	v.resolveArgs()
	for _, arg := range v.Args {
		arg.use(pass)
	}
}

// bypassIfEmpty sends each predecessor of a block that computes nothing straight to where it would go
// next, if that is known.
func (b *Block) bypassIfEmpty() {
	if b.Kind != Jump && b.Kind != If || !b.onlyPassesOn() {
		return
	}
	for i := len(b.Preds) - 1; i >= 0; i-- {
		pred, to := b.Preds[i], b.nextFrom(i)
		if to == nil || to == b || slices.Contains(pred.Succs, to) {
			continue
		}
		args := to.phiArgs(b)
		for at, arg := range args {
			if arg.Block == b {
				args[at] = arg.Args[i]
			}
			args[at].uses++ // too high a count only stops this from going on
		}
		pred.redirect(b, to, args)
	}
}

// onlyPassesOn reports whether a block at most tests a phi, and no other block uses its values but through phis.
func (b *Block) onlyPassesOn() bool {
	if len(b.Values) > 1 || len(b.Values) == 1 && (b.Values[0] != b.Control || b.Control.uses > 1 || !b.Control.Op.isComparison()) {
		return false
	}
	if len(b.Phis) == 0 {
		return len(b.Values) == 0
	}
	var outside int32
	for _, phi := range b.Phis {
		outside += phi.uses
	}
	uses := []*Value{b.Control}
	if len(b.Values) == 1 {
		uses = slices.Clone(b.Control.Args)
	}
	for _, succ := range b.Succs {
		uses = append(uses, succ.phiArgs(b)...)
	}
	for _, v := range uses {
		if v != nil && v.Block == b {
			outside--
		}
	}
	return outside == 0
}

// nextFrom returns the successor that the block takes when it is entered from a predecessor, or nil if that varies.
func (b *Block) nextFrom(pred int) *Block {
	if b.Kind == Jump {
		return b.Succs[0]
	}
	if from := b.Preds[pred]; len(b.Values) == 0 { // the same test may have been made just before
		via := b
		if from.Kind == Jump && len(from.Preds) == 1 {
			from, via = from.Preds[0], from
		}
		if from.Kind == If && from.Control == b.Control && b.Control.Block != b {
			return b.Succs[slices.Index(from.Succs, via)]
		}
	}
	op, x, y := Op(wasm.I32Ne), b.Control, &Value{Op: wasm.I32Const}
	if x.Op.isComparison() {
		op, x, y = x.Op, x.Args[0], x.Args[1]
	}
	if x.Op != OpPhi || x.Block != b || !x.Args[pred].IsConst() || !y.IsConst() {
		return nil
	}
	truth, _ := evaluate(op, x.Args[pred].N, y.N)
	return b.Succs[1-truth]
}
