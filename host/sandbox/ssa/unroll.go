package ssa

import "slices"

// Unroll gives each innermost loop that is small enough a second copy of its body. In wazero every turn costs a jump, and a
// check of each base that the loop uses, even of one that does not change. Two turns then share those.
func (f *Func) Unroll(maxSize int) (changed bool) {
	f.markCold()
	var loops [][]*Block
	var find func(blocks []*Block, header *Block) bool
	find = func(blocks []*Block, header *Block) (found bool) {
		for _, members := range f.components(blocks, header) {
			if !isLoop(members, header) {
				continue
			}
			found = true
			if !find(members, earliestFirst(members)) && !members[0].Cold && sizeOf(members) <= maxSize {
				loops = append(loops, members)
			}
		}
		return found
	}
	if f.hasLoops {
		find(f.Blocks, nil)
	}
	for _, members := range loops[:min(len(loops), maxUnrolled)] {
		f.unroll(members)
	}
	if loops != nil {
		f.Tidy()
	}
	return loops != nil
}

// maxUnrolled bounds the time, since each loop costs a pass over the function.
const maxUnrolled = 32

// unroll takes a loop with its header first. Ways in that go past the header stay with the first copy.
func (f *Func) unroll(members []*Block) {
	header, others := members[0], f.Blocks
	slices.SortFunc(members, func(a, b *Block) int { return a.index - b.index })
	second, c := map[*Block]*Block{}, twins{}
	for _, b := range members {
		second[b] = f.NewBlock()
		c.copyCode(b, second[b])
	}
	for _, b := range members {
		twin := second[b]
		c.redirectArgs(twin)
		twin.Kind, twin.Control, twin.Table, twin.Cold = b.Kind, c.of(b.Control), b.Table, b.Cold
		for _, succ := range b.Succs {
			to, args := second[succ], succ.phiArgs(b)
			if to == nil || succ == header {
				to = succ
			}
			twin.Link(to)
			for i, phi := range to.Phis {
				phi.Args = append(phi.Args, c.of(args[i]))
			}
		}
	}
	for _, b := range members {
		if slices.Contains(b.Succs, header) {
			b.redirect(header, second[header], header.phiArgs(b))
		}
	}
	f.joinTwins(c, second, others)
}

// twins maps values to their copies in the same function.
type twins map[*Value]*Value

func (c twins) of(v *Value) *Value {
	if w := c[v.Resolved()]; w != nil {
		return w
	}
	return v
}

// copyCode copies the values of a block, and its phis without their arguments. redirectArgs completes it.
func (c twins) copyCode(from, to *Block) {
	for _, phi := range from.Phis {
		c[phi] = to.AddPhi(phi.Type)
	}
	c.copyValues(from, to)
}

func (c twins) copyValues(from, to *Block) {
	for _, v := range from.Values {
		w := to.Add(v.Op, v.Type, v.N, v.Args...)
		w.extra, w.Reach, c[v] = v.extra, v.Reach, w
	}
}

func (c twins) redirectArgs(b *Block) {
	for _, v := range b.Values {
		for i, arg := range v.Args {
			v.Args[i] = c.of(arg)
		}
	}
}

// joinTwins makes each use of a loop's value outside it take the copy that was computed last.
func (f *Func) joinTwins(c twins, second map[*Block]*Block, blocks []*Block) {
	type use struct {
		slot  **Value
		after *Block // at whose end the value is wanted
	}
	var used []*Value
	uses := map[*Value][]use{}
	note := func(slot **Value, after *Block) {
		v := (*slot).Resolved()
		if v == nil || second[v.Block] == nil || second[after] != nil {
			return
		}
		if uses[v] == nil {
			used = append(used, v)
		}
		uses[v] = append(uses[v], use{slot, after})
	}
	for _, b := range blocks {
		for _, phi := range b.Phis {
			for i, pred := range b.Preds {
				if pred.index < len(blocks) {
					note(&phi.Args[i], pred)
				}
			}
		}
		for _, v := range b.Values {
			for i := range v.Args {
				note(&v.Args[i], b)
			}
		}
		note(&b.Control, b)
	}
	j := newJoiner(f)
	for _, v := range used {
		j.begin(v.Type, nil)
		j.define(v.Block, v)
		j.define(second[v.Block], c[v])
		for _, u := range uses[v] {
			*u.slot = j.after(u.after)
		}
	}
}
