package ssa

import "slices"

// Inline replaces calls with copies of their callees. choose is asked about each call in turn, whose block has its
// Estimate, and returns the callee or nil. That is only read, so several goroutines may share it. A copy's own calls stay.
func (f *Func) Inline(choose func(call *Value) *Func) (changed bool) {
	f.Estimate()
	blocks := f.Blocks
	f.Blocks = make([]*Block, 0, len(blocks))
	for _, b := range blocks {
		f.Blocks = append(f.Blocks, b)
		for i := 0; i < len(b.Values); i++ {
			call := b.Values[i]
			if !call.IsCall() {
				continue
			}
			if callee := choose(call); callee != nil {
				b, i, changed = f.splice(b, i, callee), -1, true
			}
		}
	}
	if changed {
		f.Tidy()
	}
	return changed
}

// splice inlines the call at a position in b, and returns the block that holds what followed it.
func (f *Func) splice(b *Block, at int, callee *Func) *Block {
	call := b.Values[at]
	c := copier{to: f, params: call.Args}
	if call.Op == OpFrameCall {
		c.params, c.shift = nil, call.Args[0].N
	}
	copies := c.copyBlocks(callee)
	rest := b.SplitAt(at + 1)
	b.Values = b.Values[:at]
	b.End(Jump, nil, copies[0])
	var results []*Value
	for _, inner := range copies {
		inner.Cold = inner.Cold || b.Cold
		if inner.Kind == Return {
			results = append(results, inner.Control)
			inner.End(Jump, nil, rest)
		}
	}
	if call.Type != 0 {
		call.ReplaceWith(rest.AddPhi(call.Type, results...))
	}
	return rest
}

// Clone returns a copy of a tidy function, in which its first parameters have the given values.
func (f *Func) Clone(arguments ...int64) *Func {
	clone := &Func{Module: f.Module, Type: f.Type}
	for _, p := range f.Params {
		clone.Params = append(clone.Params, clone.NewValue(OpParam, p.Type, p.N))
	}
	c := copier{to: clone, params: slices.Clone(clone.Params)}
	for i, n := range arguments {
		c.params[i] = clone.Const(f.Params[i].Type, n)
	}
	c.copyBlocks(f)
	return clone
}

// copier copies one function's blocks into another.
type copier struct {
	to     *Func
	params []*Value
	shift  int64 // from the one's frame pointer to the other's
	values map[*Value]*Value
}

func (c *copier) copyBlocks(from *Func) []*Block {
	c.values = map[*Value]*Value{}
	copies := make([]*Block, len(from.Blocks))
	for i := range copies {
		copies[i] = c.to.NewBlock()
	}
	for i, b := range from.Blocks {
		to := copies[i]
		to.Kind, to.Table, to.Keys, to.Cold = b.Kind, b.Table, slices.Clone(b.Keys), b.Cold
		for _, phi := range b.Phis {
			to.Phis = append(to.Phis, c.copyValue(phi))
			to.Phis[len(to.Phis)-1].Block = to
		}
		for _, v := range b.Values {
			to.Append(c.copyValue(v))
		}
		if b.Control != nil {
			to.Control = c.copyValue(b.Control)
		}
		for _, succ := range b.Succs {
			to.Succs = append(to.Succs, copies[succ.index])
		}
		for _, pred := range b.Preds {
			to.Preds = append(to.Preds, copies[pred.index])
		}
	}
	for _, span := range from.Exposed {
		c.to.Exposed = append(c.to.Exposed, Span{span.Start + c.shift, span.End + c.shift})
	}
	return copies
}

func (c *copier) copyValue(v *Value) *Value {
	switch {
	case v.Op == OpParam:
		return c.params[v.N]
	case v.Op == OpFrame:
		return c.to.Frame(v.N + c.shift)
	case v.IsConst():
		return c.to.Const(v.Type, v.N)
	case c.values[v] == nil:
		w := c.to.NewValue(v.Op, v.Type, v.N, v.Args...)
		w.extra, c.values[v] = v.extra, w
		for i, arg := range v.Args {
			w.Args[i] = c.copyValue(arg)
		}
	}
	return c.values[v]
}

// Size estimates how large a function's machine code is, in units of a simple instruction.
func (f *Func) Size() int { return sizeOf(f.Blocks) }

func sizeOf(blocks []*Block) (size int) {
	for _, b := range blocks {
		size += b.Size()
	}
	return size
}

// Size is the block's part of its function's.
func (b *Block) Size() int {
	const access, call = 4, 10 // with a bounds check that may be shared, and with the moves around it
	size := len(b.Succs) + len(b.Values)
	for _, v := range b.Values {
		if v.IsCall() && b.Kind != Bail {
			size += call
		} else if v.Op.Size() > 0 && v.Args[0].Op != OpFrame {
			size += access
		}
	}
	return size
}
