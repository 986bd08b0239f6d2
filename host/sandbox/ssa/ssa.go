// Package ssa takes WebAssembly functions apart into static single assignment form, improves them, and
// writes them back in the shapes that wazero compiles best. wazero itself optimises almost nothing.
//
// It has no part in the sandbox: wazero validates and checks the result as it would any module.
package ssa

import (
	"iter"
	"slices"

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

	// FrameBase, if it is set, is an address that may be read anywhere, and from which the code after a Dispatch has most of its accesses.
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

// Kind is how a block ends.
type Kind byte

// The kinds of block.
const (
	Trap     Kind = iota
	Jump          // to its one successor
	If            // to the first successor unless Control is 0, and else to the second
	Switch        // to the successor that Table names for Control; its last entry is the default
	Dispatch      // to the successor among whose Keys Control is
	Return        // with Control, if the function has a result
	Bail          // returns 1, as OpBailIf does
)

// Block is straight code with one way in.
type Block struct {
	Func    *Func
	Phis    []*Value
	Values  []*Value
	Kind    Kind
	Control *Value
	Succs   []*Block
	Preds   []*Block
	Table   []int
	Keys    [][]int64
	Cold    bool // it seldom runs
	Loops   int  // that hold it, as of the last Estimate

	// Until Connect, Reads has an OpVariable for each local that the block takes from those before it,
	// and Writes the values that it leaves in locals.
	Reads  []*Value
	Writes []Write

	room  [8]*Value // for Values
	edges [4]*Block // room for Succs and Preds
	index int       // in Func.Blocks
	seen  int32
	dominance
	placement
}

// Write is the last value that a block gives to a local.
type Write struct {
	Local int64
	Value *Value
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

// NewBlock adds a block after all others.
func (f *Func) NewBlock() *Block {
	b := f.looseBlock()
	b.index = len(f.Blocks)
	f.Blocks = append(f.Blocks, b)
	return b
}

// looseBlock returns a block that is not yet among the function's.
func (f *Func) looseBlock() *Block {
	b := f.blocks.take(&blockChunks)
	b.Func, b.Succs, b.Preds, b.Values = f, b.edges[0:0:2], b.edges[2:2:4], b.room[:0]
	return b
}

// Add appends a new value to the block.
func (b *Block) Add(op Op, t Type, n int64, args ...*Value) *Value {
	v := b.Func.NewValue(op, t, n, args...)
	b.Append(v)
	return v
}

// Append puts a value at the end of the block.
func (b *Block) Append(v *Value) {
	v.Block = b
	b.Values = append(b.Values, v)
}

// AddPhi adds a phi.
func (b *Block) AddPhi(t Type, args ...*Value) *Value {
	phi := b.Func.NewValue(OpPhi, t, 0, args...)
	phi.Block = b
	b.Phis = append(b.Phis, phi)
	return phi
}

// Link adds a successor. The caller gives each of its phis one more argument.
func (b *Block) Link(to *Block) {
	b.Succs = append(b.Succs, to)
	to.Preds = append(to.Preds, b)
}

// End sets how the block ends, in place of how it did.
func (b *Block) End(kind Kind, control *Value, succs ...*Block) {
	for _, old := range b.Succs {
		old.removePred(b)
	}
	b.Kind, b.Control, b.Succs = kind, control, b.Succs[:0]
	for _, to := range succs {
		b.Link(to)
	}
}

// KeepOnly makes the block jump to one of its successors.
func (b *Block) KeepOnly(to *Block) {
	for _, old := range b.Succs {
		if old != to {
			old.removePred(b)
		}
	}
	b.Kind, b.Control, b.Succs = Jump, nil, append(b.Succs[:0], to)
}

func (b *Block) removePred(pred *Block) {
	at := slices.Index(b.Preds, pred)
	b.Preds = slices.Delete(b.Preds, at, at+1)
	for _, phi := range b.Phis {
		phi.Args = slices.Delete(phi.Args, at, at+1)
	}
}

// redirect moves an edge to a block that is not yet a successor, whose phis take args.
func (b *Block) redirect(old, to *Block, args []*Value) {
	old.removePred(b)
	b.Succs[slices.Index(b.Succs, old)] = to
	to.Preds = append(to.Preds, b)
	for i, phi := range to.Phis {
		phi.Args = append(phi.Args, args[i])
	}
}

// phiArgs returns what the block's phis take from a predecessor.
func (b *Block) phiArgs(pred *Block) []*Value {
	if len(b.Phis) == 0 {
		return nil
	}
	at := slices.Index(b.Preds, pred)
	args := make([]*Value, len(b.Phis))
	for i, phi := range b.Phis {
		args[i] = phi.Args[at].Resolved()
	}
	return args
}

// SplitEdge puts an empty block between b and a successor.
func (b *Block) SplitEdge(to *Block) *Block {
	between := b.Func.NewBlock()
	between.Kind, between.Preds, between.Succs = Jump, []*Block{b}, []*Block{to}
	b.Succs[slices.Index(b.Succs, to)] = between
	to.Preds[slices.Index(to.Preds, b)] = between
	return between
}

// SplitAt moves the values from a position on, and the block's end, to a new block that it then jumps to.
func (b *Block) SplitAt(at int) *Block {
	rest := b.Func.NewBlock()
	rest.Cold, rest.Loops = b.Cold, b.Loops
	for _, v := range b.Values[at:] {
		rest.Append(v)
	}
	b.Values = b.Values[:at]
	rest.takeEnd(b)
	b.End(Jump, nil, rest)
	return rest
}

// takeEnd makes b end as another block does, which is left with no successors.
func (b *Block) takeEnd(from *Block) {
	b.Kind, b.Control, b.Succs, b.Table, b.Keys = from.Kind, from.Control, from.Succs, from.Table, from.Keys
	for _, succ := range b.Succs {
		succ.Preds[slices.Index(succ.Preds, from)] = b
	}
	from.Kind, from.Control, from.Succs = Trap, nil, nil
}
