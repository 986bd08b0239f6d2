package ssa

import (
	"slices"

	wasm "wasmr/host/sandbox/wasmfile"
)

// These bound the search from one load or store, so that the time is linear in a function's size.
const (
	searchBlocks = 48
	searchValues = 400
)

// location is the bytes that an access touches: a span from a base, or in the frame if there is no base.
type location struct {
	base *Value
	Span
}

func locationOf(access *Value) location {
	base, start := access.Args[0].Resolved(), access.N
	if base.Op == OpFrame {
		base, start = nil, start+base.N
	}
	return location{base, Span{start, start + access.Op.Size()}}
}

// isShared reports whether a pointer from anywhere may lead to a location.
func (f *Func) isShared(l location) bool {
	return l.base != nil || slices.ContainsFunc(f.Exposed, l.overlaps)
}

func (f *Func) mayOverlap(a, b location) bool {
	if a.base == b.base {
		return a.overlaps(b.Span)
	}
	return f.isShared(a) && f.isShared(b)
}

// ForwardLoads replaces each load whose result is at hand on every path to it, because it was just stored or loaded.
func (f *Func) ForwardLoads() {
	s := loadSearch{Func: f, joiner: newJoiner(f)}
	var narrow, sources []*Value // these stay loads until the end, so that one can serve the next
	for _, b := range f.reversePostorder() {
		for i, v := range b.Values {
			if v.Op < wasm.FirstLoad || v.Op >= wasm.FirstStore {
				continue
			}
			switch source := s.find(v, b, i); {
			case source == nil:
			case v.Op < wasm.I32Load8S:
				v.ReplaceWith(source.Resolved())
			default:
				narrow, sources = append(narrow, v), append(sources, source)
			}
		}
	}
	for i, load := range narrow {
		f.extendFor(load, sources[i])
	}
	f.dropTrivialPhis()
	f.dropUnused()
}

// extendFor makes a load of less than a word extend what was stored, which may have more bits than were kept.
func (f *Func) extendFor(load, source *Value) {
	size := load.Op.Size()
	switch isSigned := (load.Op-wasm.I32Load8S)%2 == 0; {
	case isSigned && load.Type == wasm.I32:
		load.Become(wasm.I32Extend8S+Op(size/2), 0, source)
	case isSigned:
		load.Become(wasm.I64Extend8S+Op(size/2), 0, source)
	default:
		load.Become(Op(wasm.I32And).as(load.Type), 0, source, f.Const(load.Type, 1<<(8*size)-1))
	}
}

// loadSearch goes backwards from one load.
type loadSearch struct {
	*Func
	joiner *joiner

	load           *Value
	location       location
	pass           int32
	blocks, values int // that it may still look at
}

// find returns what the load at a position in b would give, or nil.
func (s *loadSearch) find(load *Value, b *Block, at int) *Value {
	s.load, s.location, s.pass = load, locationOf(load), s.newPass()
	s.blocks, s.values = searchBlocks, searchValues
	s.joiner.begin(load.Type, nil)
	source, ok := s.scan(b.Values[:at])
	if ok && source == nil && s.searchPreds(b) {
		source = s.joiner.before(b)
	}
	return source
}

// searchPreds reports whether every path to a block gives the location a known value, and tells the joiner of those.
func (s *loadSearch) searchPreds(b *Block) bool {
	// Above the base's definition, it would stand for its value in an earlier turn of a loop.
	if len(b.Preds) == 0 || s.location.base != nil && s.location.base.Block == b {
		return false
	}
	for _, pred := range b.Preds {
		if pred.seen == s.pass {
			continue
		}
		pred.seen = s.pass
		s.blocks--
		source, ok := s.scan(pred.Values)
		if source != nil {
			s.joiner.define(pred, source)
		}
		if !ok || s.blocks < 0 || source == nil && !s.searchPreds(pred) {
			return false
		}
	}
	return true
}

// scan returns the value that the last of some code leaves in the location, or nil if it leaves it as it was.
// It is not ok if the code may leave anything else.
func (s *loadSearch) scan(code []*Value) (source *Value, ok bool) {
	for _, v := range slices.Backward(code) {
		s.values--
		switch {
		case s.values < 0, v.Op == OpFrameCall && (v.Reach == 0 || s.location.Start < v.Args[0].N+v.Reach):
			return nil, false
		case v == s.load:
		case v.IsStore():
			stored, l := v.Args[1].Resolved(), locationOf(v)
			if l == s.location && stored.Type == s.load.Type {
				return stored, true
			}
			if s.mayOverlap(l, s.location) {
				return nil, false
			}
		case v.Op == s.load.Op && locationOf(v) == s.location:
			return v.Resolved(), true
		case v.hasEffect() && v.Op != wasm.GlobalSet && s.isShared(s.location):
			return nil, false
		}
	}
	return nil, true
}

// DropDeadStores removes the stores to the frame that nothing reads. What lies below the frame pointer
// is dead once the function returns.
func (f *Func) DropDeadStores() {
	for _, b := range f.Blocks {
		for i := len(b.Values) - 1; i >= 0; i-- {
			v := b.Values[i]
			if !v.IsStore() || v.Args[0].Op != OpFrame || f.isShared(locationOf(v)) {
				continue
			}
			s := readSearch{slot: locationOf(v).Span, pass: f.newPass(), values: searchValues}
			if !s.mayRead(b, b.Values[i+1:]) {
				b.Values = slices.Delete(b.Values, i, i+1)
			}
		}
	}
	f.dropUnused()
}

// readSearch goes forwards from one store.
type readSearch struct {
	slot   Span
	pass   int32
	values int // that it may still look at
}

// mayRead looks at the last code of a block, and at all that follows.
func (s *readSearch) mayRead(b *Block, code []*Value) bool {
	for _, v := range code {
		s.values--
		switch {
		case s.values < 0, v.Op == OpFrameCall && v.Args[0].N < s.slot.End:
			return true
		case v.Op.Size() == 0 || v.Args[0].Op != OpFrame:
		case v.IsLoad() && locationOf(v).overlaps(s.slot):
			return true
		case v.IsStore() && locationOf(v).Start <= s.slot.Start && locationOf(v).End >= s.slot.End:
			return false
		}
	}
	for _, succ := range b.Succs {
		if succ.seen != s.pass {
			succ.seen = s.pass
			s.values--
			if s.values < 0 || s.mayRead(succ, succ.Values) {
				return true
			}
		}
	}
	return b.Kind == Return && s.slot.End > 0
}
