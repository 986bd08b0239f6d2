package ssa

import (
	"slices"

	wasm "wasmr/host/sandbox/wasmfile"
)

// wazero checks each access against the size of memory, unless the very same value of its own SSA has
// passed a check with an offset as large, on every path. This file helps it see that:
//
//   - Before the first access from a base, a probe loads the furthest byte that any will. wazero keeps the check
//     and drops the load. A probe goes only as far as is sure to be in memory if the access itself is.
//   - Where paths join, only the first read of a local gives wazero the value that it knows. So each base that has
//     been checked is read and set again there.
//   - At the head of a loop every local is a new value to wazero, and is checked anew.

// opStaticBase is the constant 0, kept in a local as the base of fixed addresses.
const opStaticBase = OpBailIf + 1

// shareStaticBase gives the accesses at fixed addresses one base.
func (f *Func) shareStaticBase() {
	var base *Value
	for _, b := range f.Blocks {
		for _, v := range b.Values {
			if v.Op.Size() == 0 || !v.Args[0].IsConst() {
				continue
			}
			address := int64(uint32(v.Args[0].N)) + v.N
			if address+v.Op.Size() > f.Module.StaticSize {
				continue
			}
			if base == nil {
				base = f.NewValue(opStaticBase, wasm.I32, 0)
			}
			v.Args[0], v.N = base, address
		}
	}
	if entry := f.Blocks[0]; base != nil {
		base.Block, entry.Values = entry, slices.Insert(entry.Values, 0, base)
	}
}

// base is a value from which accesses start.
type base struct {
	value    *Value
	furthest int64 // the end of its furthest access
	soon     int64 // the same within a stretch of code
	count    int
	last     int // the index of the last block that has an access
}

// check says that a base has passed a check up to an offset.
type check struct {
	*base
	end int64
}

// knowledge is what wazero knows at a place in the code.
type knowledge struct {
	checks []check
	epoch  int // the block since which locals have been the same values to it
}

func (k *knowledge) find(from *base) int {
	return slices.IndexFunc(k.checks, func(c check) bool { return c.base == from })
}

// maxChecks bounds what is followed at once.
const maxChecks = 32

// bases follows wazero's knowledge through a function as it is encoded.
type bases struct {
	of    map[*Value]*base
	atEnd []knowledge // by block
	now   knowledge
}

// newBases also sets the reach of each access.
func newBases(f *Func) *bases {
	s := &bases{of: map[*Value]*base{}, atEnd: make([]knowledge, len(f.Blocks))}
	var all []*Value
	for _, b := range f.Blocks {
		start := len(all)
		for _, v := range b.Values {
			if v.Op.Size() > 0 && v.Args[0].uses > 1 && !v.Args[0].IsConst() {
				all = append(all, v)
			} else if v.IsCall() || v.Op == wasm.MemoryGrow {
				s.addStretch(all[start:])
				start = len(all)
			}
		}
		s.addStretch(all[start:])
	}
	for _, v := range all {
		if from := s.of[v.Args[0]]; from.furthest-v.Reach <= f.Module.Slack || from.value.Op == opStaticBase {
			v.Reach = from.furthest
		}
	}
	return s
}

// addStretch takes accesses of which all happen if one does, unless one traps.
func (s *bases) addStretch(accesses []*Value) {
	for _, v := range accesses {
		from := s.of[v.Args[0]]
		if from == nil {
			from = &base{value: v.Args[0]}
			s.of[from.value] = from
		}
		from.soon = max(from.soon, v.N+v.Op.Size())
		from.furthest, from.last = max(from.furthest, from.soon), v.Block.index
		from.count++
	}
	for _, v := range accesses {
		v.Reach = s.of[v.Args[0]].soon
	}
	for _, v := range accesses {
		s.of[v.Args[0]].soon = 0
	}
}

// enter starts a block, and returns the bases to set again.
func (s *bases) enter(b *Block) (renew []*Value) {
	s.now = knowledge{epoch: b.index}
	if len(b.Preds) == 0 || b.last != nil {
		return nil
	}
	first := s.atEnd[b.Preds[0].index]
	if slices.ContainsFunc(b.Preds, func(pred *Block) bool { return s.atEnd[pred.index].epoch != first.epoch }) {
		return nil
	}
	s.now.epoch = first.epoch
	for _, c := range first.checks {
		for _, pred := range b.Preds[1:] {
			other := &s.atEnd[pred.index]
			if at := other.find(c.base); at >= 0 {
				c.end = min(c.end, other.checks[at].end)
			} else {
				c.end = 0
				break
			}
		}
		if c.last >= b.index && c.end > 0 {
			s.now.checks = append(s.now.checks, c)
			if len(b.Preds) > 1 {
				renew = append(renew, c.value)
			}
		}
	}
	return renew
}

func (s *bases) leave(b *Block) { s.atEnd[b.index] = s.now }

// probe follows the address of an access on the stack.
func (e *encoder) probe(access *Value) {
	from, now := e.bases.of[access.Args[0]], &e.bases.now
	if from == nil || from.count == 1 {
		return
	}
	end := access.N + access.Op.Size()
	if at := now.find(from); at >= 0 && now.checks[at].end >= end {
		return
	} else if at >= 0 {
		now.checks = slices.Delete(now.checks, at, at+1)
	} else if len(now.checks) == maxChecks {
		now.checks = now.checks[1:]
	}
	now.checks = append(now.checks, check{from, access.Reach})
	local := e.localOf(from.value)
	e.op(wasm.LocalTee, local)
	if access.Reach > end {
		e.op(wasm.LocalGet, local)
		e.code = (&Value{Op: wasm.I32Load8U, N: access.Reach - 1}).appendTo(e.code)
		e.code = append(e.code, wasm.Drop)
	}
}
