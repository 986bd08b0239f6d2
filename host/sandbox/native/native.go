// Package native rewrites the modules of compilers that optimise for WebAssembly themselves, such as those of Rust and C.
// What it gains comes from the shapes in which package ssa writes code, and from package routines.
package native

import (
	"wasmr/host/sandbox/routines"
	"wasmr/host/sandbox/ssa"
	wasm "wasmr/host/sandbox/wasmfile"
)

// multiplyName is the function of LLVM's runtime that gives a product of 128 bits, at the address that it is passed.
const multiplyName = "__multi3"

type rewriter struct {
	module   *ssa.Module
	routines *routines.Routines

	multiplyIndex int64
	multiply      *ssa.Func // nil unless it is to be inlined
}

// Apply changes a module's functions.
func Apply(m *ssa.Module) {
	r := &rewriter{module: m, routines: routines.Add(m)}
	if index, replaced := r.routines.Replace(multiplyName); replaced {
		r.multiplyIndex, r.multiply = index, m.Parse(index)
		r.multiply.Connect()
	}
	wasm.InParallel(len(m.Bodies), func(i int) {
		if m.IsOwn(int64(i)) {
			ssa.Try(func() bool { return r.rewrite(int64(i)) })
		}
	})
}

func (r *rewriter) rewrite(function int64) (ok bool) {
	f := r.module.Parse(function)
	if f == nil {
		return false
	}
	f.Connect()
	if r.multiply != nil {
		f.Inline(r.inlineMultiply)
	}
	f.ExpandBulk()
	r.routines.Call(f)
	f.ForwardLoads()
	f.Simplify()
	f.CopyTails()
	r.module.Bodies[function] = f.Encode()
	return true
}

// inlineMultiply stores the product from the base that the caller loads it from, which is that of its frame.
func (r *rewriter) inlineMultiply(call *ssa.Value) *ssa.Func {
	if !call.Is(wasm.Call, r.multiplyIndex) {
		return nil
	}
	address := call.Args[0]
	if address.Op != wasm.I32Add || !address.Args[1].IsConst() || address.Args[1].N < 0 {
		return r.multiply
	}
	moved := r.multiply.Clone()
	for v := range moved.Values() {
		if v.IsStore() {
			v.N += address.Args[1].N
		}
	}
	call.Args[0] = address.Args[0]
	return moved
}
