package ssa

// joiner finds the value of one variable at the start of blocks, and adds phis where paths meet. It is
// the construction of Braun and others (2013), on a graph that is complete.
type joiner struct {
	t       Type
	initial *Value // at the function's entry
	round   int32
	atStart []definition // by block
	atEnd   []definition
}

// definition counts only in the round that made it, which saves clearing them for each variable.
type definition struct {
	value *Value
	round int32
}

// newJoiner returns the function's one joiner, with room for all its blocks.
func newJoiner(f *Func) *joiner {
	if j := &f.joiner; len(j.atStart) < len(f.Blocks) {
		j.atStart, j.atEnd = make([]definition, len(f.Blocks)), make([]definition, len(f.Blocks))
	}
	return &f.joiner
}

// begin forgets the last variable.
func (j *joiner) begin(t Type, initial *Value) {
	j.t, j.initial = t, initial
	j.round++
}

func (j *joiner) define(b *Block, v *Value) { j.atEnd[b.index] = definition{v, j.round} }

func (j *joiner) after(b *Block) *Value {
	if d := j.atEnd[b.index]; d.round == j.round {
		return d.value
	}
	return j.before(b)
}

func (j *joiner) before(b *Block) *Value {
	known := &j.atStart[b.index]
	switch {
	case known.round == j.round:
	case len(b.Preds) == 0:
		return j.initial
	case len(b.Preds) == 1:
		*known = definition{j.after(b.Preds[0]), j.round}
	default:
		phi := b.AddPhi(j.t)
		*known = definition{phi, j.round} // first, since a loop leads back here
		for _, pred := range b.Preds {
			phi.Args = append(phi.Args, j.after(pred))
		}
		if only := phi.onlyInput(); only != nil {
			phi.ReplaceWith(only)
			b.Phis, known.value = b.Phis[:len(b.Phis)-1], only
		}
	}
	return known.value
}

// onlyInput returns the one value that a phi can have, or nil.
func (phi *Value) onlyInput() (only *Value) {
	phi.resolveArgs()
	for _, arg := range phi.Args {
		switch {
		case arg == phi:
		case only == nil:
			only = arg
		case !same(arg, only):
			return nil
		}
	}
	return only
}

// Connect joins the reads of locals to their writes, which puts a parsed function in SSA form.
func (f *Func) Connect() {
	f.dropUnreachable()
	type access struct {
		block *Block
		value *Value
	}
	reads, writes := make([][]access, len(f.variables)), make([][]access, len(f.variables))
	for _, b := range f.Blocks {
		for _, v := range b.Reads {
			if v.replacement == nil {
				reads[v.N] = append(reads[v.N], access{b, v})
			}
		}
		for _, w := range b.Writes {
			writes[w.Local] = append(writes[w.Local], access{b, w.Value})
		}
		b.Reads, b.Writes = nil, nil
	}
	j := newJoiner(f)
	for local, t := range f.variables {
		if len(reads[local]) == 0 {
			continue
		}
		if local < len(f.Params) {
			j.begin(t, f.Params[local])
		} else {
			j.begin(t, f.zero(t))
		}
		for _, w := range writes[local] {
			j.define(w.block, w.value)
		}
		for _, r := range reads[local] {
			r.value.ReplaceWith(j.before(r.block))
		}
	}
	f.Tidy()
}
