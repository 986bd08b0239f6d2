package ssa

import "slices"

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
