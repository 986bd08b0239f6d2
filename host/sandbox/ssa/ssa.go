// Package ssa takes WebAssembly functions apart into static single assignment form, improves them, and
// writes them back in the shapes that wazero compiles best. wazero itself optimises almost nothing.
//
// A function goes through Parse and Connect, then any of the passes, and last Encode. Each pass takes a function that
// is tidy, and leaves one: see Tidy.
//
// It has no part in the sandbox: wazero validates and checks the result as it would any module.
package ssa

import (
	"iter"

	wasm "wasmr/host/sandbox/wasmfile"
)

// Func is a function as a graph of blocks.
//
// No block is twice among another's successors, and a block's phis have an argument for each of its
// predecessors, in their order. Code that changes edges goes through the methods of Block, which keep both true.
type Func struct {
	Module *Module
	Type   Signature
	Blocks []*Block // the entry first, and then in the order that the compiler chose
	Params []*Value

	// Exposed are the parts of the frame that a pointer may lead to. Only an OpFrame reaches the rest.
	Exposed []Span

	// FrameBase, if it is set, is an address that may be read anywhere. The code after a Dispatch has most of its
	// accesses from there.
	FrameBase *Value

	variables []Type
	facts     facts
	joiner    joiner
	hasLoops  bool // as of the last markCold
	values    arena[Value]
	blocks    arena[Block]
	pass      int32 // see newPass
}

// Span is the addresses from Start up to End.
type Span struct{ Start, End int64 }

func (s Span) overlaps(t Span) bool { return s.Start < t.End && t.Start < s.End }

// Value is an instruction, and its result if it has one.
//
// Constants, parameters and OpFrame float: they are in no block, and are written out at each use.
type Value struct {
	Op    Op
	Type  Type  // 0 if there is no result
	N     int64 // an index, a memory offset, or a constant; one of 32 bits is sign-extended
	Args  []*Value
	Block *Block
	extra string // any other immediates

	// Reach is, for an OpFrameCall, the end of the callee's part of the frame, from its first argument; 0 if that is
	// not known. Encode sets it for an access, to the offset up to which its base may be probed.
	Reach int64

	replacement *Value
	storage     [2]*Value // for Args
	uses        int32
	seen        int32 // the pass that last marked it
	note        int32 // that pass's own
}

// Values yields those of all blocks, but not the phis.
func (f *Func) Values() iter.Seq[*Value] {
	return func(yield func(*Value) bool) {
		for _, b := range f.Blocks {
			for _, v := range b.Values {
				if !yield(v) {
					return
				}
			}
		}
	}
}

// newPass returns a number that no value or block is marked with.
func (f *Func) newPass() int32 {
	f.pass++
	return f.pass
}

// NewValue returns a value that is in no block.
func (f *Func) NewValue(op Op, t Type, n int64, args ...*Value) *Value {
	v := f.values.take(&valueChunks)
	v.Op, v.Type, v.N = op, t, n
	v.Args = append(v.storage[:0], args...)
	return v
}

// Const returns a constant of an integer type.
func (f *Func) Const(t Type, n int64) *Value {
	if t == wasm.I32 {
		return f.NewValue(wasm.I32Const, t, int64(int32(n)))
	}
	return f.NewValue(wasm.I64Const, t, n)
}

func (f *Func) zero(t Type) *Value {
	switch t {
	case wasm.F32:
		return f.NewValue(wasm.F32Const, t, 0)
	case wasm.F64:
		return f.NewValue(wasm.F64Const, t, 0)
	case wasm.V128:
		v := f.NewValue(v128Const, t, 0)
		v.extra = string(make([]byte, 16))
		return v
	}
	return f.Const(t, 0)
}

// Frame returns an OpFrame.
func (f *Func) Frame(offset int64) *Value { return f.NewValue(OpFrame, wasm.I32, offset) }

// IsConst reports whether v is an integer constant.
func (v *Value) IsConst() bool { return v.Op == wasm.I32Const || v.Op == wasm.I64Const }

// Is reports whether v has this opcode and N.
func (v *Value) Is(op Op, n int64) bool { return v.Op == op && v.N == n }

// Become changes what v does.
func (v *Value) Become(op Op, n int64, args ...*Value) { v.Op, v.N, v.Args, v.extra = op, n, args, "" }

// ReplaceWith makes each use of v one of w. Uses see that through Resolved, until Tidy has changed them.
func (v *Value) ReplaceWith(w *Value) { v.replacement = w }

// Resolved returns what stands for v now.
func (v *Value) Resolved() *Value {
	for v != nil && v.replacement != nil {
		v = v.replacement
	}
	return v
}

func (v *Value) resolveArgs() {
	for i, arg := range v.Args {
		if arg.replacement != nil {
			v.Args[i] = arg.Resolved()
		}
	}
}

// same reports whether two values are one, or are equal floating ones.
func same(v, w *Value) bool {
	return v == w || v.Op == w.Op && v.N == w.N && (v.IsConst() || v.Op == OpFrame)
}
