package ssa

import (
	"slices"

	wasm "wasmr/host/sandbox/wasmfile"
)

// The largest copy and fill that are spelled out. Up to maxByWords they go by words, which ForwardLoads can follow.
const (
	maxByWords = 64
	maxCopy    = 128 // as much as fits in the vector registers that a function need not save
	maxFill    = 256
)

// ExpandBulk spells out each memory.copy and memory.fill of a few bytes, as loads and stores.
func (f *Func) ExpandBulk() (changed bool) {
	for _, b := range f.Blocks {
		if !slices.ContainsFunc(b.Values, isShortBulk) {
			continue
		}
		values := b.Values
		b.Values, changed = nil, true
		for _, v := range values {
			if isShortBulk(v) {
				b.expandBulk(v)
			} else {
				b.Append(v)
			}
		}
	}
	return changed
}

func isShortBulk(v *Value) bool {
	if v.Op != MemoryCopy && v.Op != MemoryFill || !v.Args[2].IsConst() || v.Args[2].N <= 0 {
		return false
	}
	if v.Op == MemoryCopy {
		return v.Args[2].N <= maxCopy
	}
	return v.Args[2].N <= maxFill && v.Args[1].Is(wasm.I32Const, 0)
}

// piece is a way to move some bytes.
type piece struct {
	load, store Op
	t           Type
}

var pieces = []piece{
	{v128Load, v128Store, wasm.V128},
	{wasm.I64Load, wasm.I64Store, wasm.I64},
	{wasm.I64Load32U, wasm.I64Store32, wasm.I64},
	{wasm.I64Load16U, wasm.I64Store16, wasm.I64},
	{wasm.I64Load8U, wasm.I64Store8, wasm.I64},
}

func (b *Block) expandBulk(v *Value) {
	f, to, from, size := b.Func, v.Args[0], v.Args[1], v.Args[2].N
	var stores []*Value // after all loads, since the ranges may overlap
	var at int64
	for _, p := range pieces[boolToInt(size <= maxByWords):] {
		var content *Value
		for ; at+p.load.Size() <= size; at += p.load.Size() {
			if v.Op == MemoryCopy {
				content = b.Add(p.load, p.t, at, from)
			} else if content == nil {
				content = f.zero(p.t)
			}
			stores = append(stores, f.NewValue(p.store, 0, at, to, content))
		}
	}
	for _, store := range stores {
		b.Append(store)
	}
}
