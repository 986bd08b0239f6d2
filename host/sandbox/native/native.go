// Package native rewrites the modules of compilers that optimise for WebAssembly themselves, such as those of Rust and C.
// What it gains comes from the shapes in which package ssa writes code, and from package routines.
package native

import (
	"wasmr/host/sandbox/routines"
	"wasmr/host/sandbox/ssa"
	wasm "wasmr/host/sandbox/wasmfile"
)

// Apply changes a module's functions.
func Apply(m *ssa.Module) {
	bulk := routines.Add(m)
	const multiplyName = "__multi3"
	bulk.Replace(multiplyName)
	multiply, found := m.Named(multiplyName)
	var inlined *ssa.Func
	if found {
		inlined = m.Parse(multiply)
	}
	if inlined != nil {
		inlined.Connect()
	}
	m.Rewrite(func(function int64, _ func(int64) bool) []byte {
		f := m.Parse(function)
		if f == nil {
			return nil
		}
		f.Connect()
		if inlined != nil {
			f.Inline(func(call *ssa.Value, _ ssa.Site) *ssa.Func {
				if call.Is(wasm.Call, multiply) {
					return inlined
				}
				return nil
			})
		}
		f.ExpandBulk()
		bulk.Call(f)
		f.ForwardLoads()
		f.Simplify()
		return f.Encode()
	})
}
