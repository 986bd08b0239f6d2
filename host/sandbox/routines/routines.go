// Package routines gives a module faster ways to copy, fill, compare and search its memory than wazero
// and the compilers' libraries have.
package routines

import (
	_ "embed"

	"wasmr/host/sandbox/ssa"
	wasm "wasmr/host/sandbox/wasmfile"
)

//go:generate wat2wasm --debug-names routines.wat

//go:embed routines.wasm
var assembled []byte

// The first functions of routines.wat.
const (
	copyLong = iota
	copyShort
	fill
)

// Routines are those that have been added to one module.
type Routines struct {
	module *ssa.Module
	source *ssa.Module
	first  int64
}

// Add adds the routines for memory.copy and memory.fill to a module.
func Add(m *ssa.Module) *Routines {
	sections, _ := wasm.Sections(assembled)
	source, _ := ssa.ReadModule(sections)
	r := &Routines{module: m, source: source, first: int64(len(m.Functions))}
	for index := range int64(fill + 1) {
		f := source.Parse(index)
		f.Connect()
		for v := range f.Values() {
			if v.Op == wasm.Call {
				v.N += r.first
			}
		}
		m.AddFinishedFunction("wasmr_"+source.Names[index], f.Type, f.Encode())
	}
	return r
}

// Replace gives the module's function of a name the body of the routine of that name, if their types agree.
func (r *Routines) Replace(name string) (function int64, replaced bool) {
	function, found := r.module.Named(name)
	routine, _ := r.source.Named(name)
	if !found || r.module.Signature(function) != r.source.Signature(routine) {
		return 0, false
	}
	r.module.Bodies[function] = r.source.Bodies[routine]
	return function, true
}

// Call makes each memory.copy and memory.fill of a function a call of its routine.
func (r *Routines) Call(f *ssa.Func) {
	for v := range f.Values() {
		switch v.Op {
		case ssa.MemoryCopy:
			v.Become(wasm.Call, r.first+copyShort, v.Args...)
		case ssa.MemoryFill:
			v.Become(wasm.Call, r.first+fill, v.Args...)
		}
	}
}
