package ssa

import (
	"encoding/binary"
	"slices"

	wasm "wasmr/host/sandbox/wasmfile"
)

// While a function is encoded, the note of a value says where it is kept: one of these, or the index of its local.
const (
	onStack     = -1 - iota // it is computed where its one use needs it
	inTemporary             // in a local that others reuse, since only its own block needs it
	inOwnLocal
)

// copyConditions gives each branch and select a comparison of its own, which wazero then fuses with it.
func (f *Func) copyConditions() {
	own := func(b *Block, condition *Value) *Value {
		switch {
		case condition.Op.isCondition() && (condition.uses > 1 || condition.Block != b):
			return b.Add(condition.Op, wasm.I32, 0, condition.Args...)
		case condition.Op == wasm.I32And:
			return b.Add(wasm.I32Ne, wasm.I32, 0, condition, f.Const(wasm.I32, 0))
		}
		return condition
	}
	for _, b := range f.Blocks {
		if slices.ContainsFunc(b.Values, func(v *Value) bool { return v.Op == wasm.Select }) {
			values := b.Values
			b.Values = nil
			for _, v := range values {
				if v.Op == wasm.Select {
					v.Args[2] = own(b, v.Args[2])
				}
				b.Append(v)
			}
		}
		if b.Kind == If {
			b.Control = own(b, b.Control)
		}
	}
}

// plan decides where each value is kept.
func (e *encoder) plan() {
	e.locals.first = len(e.Type.Params)
	// due is, for each value that its block uses, how many effects of the block come after its last use
	// there; local counts those uses.
	type usage struct{ due, local int32 }
	var usages []usage
	for _, b := range e.Blocks {
		for _, phi := range b.Phis {
			phi.note = inOwnLocal
		}
		usages = append(usages[:0], make([]usage, len(b.Values))...)
		for i, v := range b.Values {
			v.note = int32(i)
		}
		use := func(due int32, args ...*Value) {
			for _, arg := range args {
				if arg != nil && arg.Block == b && arg.Op != OpPhi {
					usages[arg.note].due = due
					usages[arg.note].local++
				}
			}
		}
		use(0, b.Control)
		if b.Kind == Jump {
			use(0, b.Succs[0].phiArgs(b)...)
		}
		var effects int32
		for i, v := range slices.Backward(b.Values) {
			u := usages[i]
			single := v.uses == 1 && u.local == 1
			switch {
			case v.hasEffect():
				single = single && isOnlyOperandOfNext(v, b, i)
			case v.readsState() || v.mayTrap():
				single = single && u.due == effects
			}
			switch {
			case single:
				v.note = onStack
			case v.uses == u.local:
				v.note = inTemporary
			default:
				v.note = inOwnLocal
			}
			if v.hasEffect() {
				effects++
			} else if single {
				use(u.due, v.Args...)
				continue
			}
			use(effects, v.Args...)
		}
	}
}

func isOnlyOperandOfNext(v *Value, b *Block, at int) bool {
	if at == len(b.Values)-1 {
		return b.Control == v
	}
	return b.Values[at+1].Op == OpBailIf && b.Values[at+1].Args[0] == v
}

// locals are those that an encoded function declares.
type locals struct {
	first     int // after the parameters
	types     []Type
	temporary []bool
	free      [wasm.I32 - wasm.V128 + 1][]int32 // temporaries, by type
}

func (e *encoder) localOf(v *Value) int64 {
	if v.Op == OpParam {
		return v.N
	}
	l := &e.locals
	free := &l.free[v.Type-wasm.V128]
	if n := len(*free); v.note == inTemporary && n > 0 {
		v.note, *free = (*free)[n-1], (*free)[:n-1]
	} else if v.note < 0 {
		l.types, l.temporary = append(l.types, v.Type), append(l.temporary, v.note == inTemporary)
		v.note = int32(l.first + len(l.types) - 1)
	}
	return int64(v.note)
}

// release counts off a use. The local of a temporary is free after the last.
func (e *encoder) release(v *Value) {
	l := &e.locals
	v.uses--
	if v.uses == 0 && l.temporary[int(v.note)-l.first] {
		l.free[v.Type-wasm.V128] = append(l.free[v.Type-wasm.V128], v.note)
	}
}

func (l *locals) declare() []byte {
	var groups []byte
	var count uint64
	for types := l.types; len(types) > 0; count++ {
		n := 1
		for n < len(types) && types[n] == types[0] {
			n++
		}
		groups, types = append(binary.AppendUvarint(groups, uint64(n)), types[0]), types[n:]
	}
	return append(binary.AppendUvarint(nil, count), groups...)
}
