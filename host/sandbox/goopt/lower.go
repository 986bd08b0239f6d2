package goopt

import (
	"slices"
	"strings"

	"wasmr/host/sandbox/ssa"
	wasm "wasmr/host/sandbox/wasmfile"
)

// lower puts a lifted function into the convention of a rewritten module.
func (f *function) lower() {
	f.routines.Call(f.Func)
	l := lowering{function: f, lowest: f.extent().Start}
	f.shareExits()
	entry, sp := f.Blocks[0], f.Params[0]
	var start *ssa.Block // an empty block that only a call goes through
	if f.resumes {
		start = entry.SplitEdge(entry.Succs[1])
	} else {
		entry.SplitAt(0)
		start = entry.SplitEdge(entry.Succs[0])
	}
	l.base = entry.Add(wasm.I32Add, wasm.I32, 0, sp, f.Const(wasm.I32, l.lowest))
	for _, b := range f.Blocks[1:] {
		l.block(b)
	}
	if f.resumes {
		f.FrameBase = l.base
		f.addResuming()
	}
	if f.check != nil {
		f.addCheck(start, -l.lowest)
	}
	f.Tidy()
}

// addResuming completes the entry of a function that may be resumed.
func (f *function) addResuming() {
	entry := f.Blocks[0]
	entry.Control = entry.Add(wasm.GlobalGet, wasm.I32, f.pcGlobal)
	test := entry.Succs[0]
	dispatch, answer := test.SplitAt(0), f.NewBlock()
	test.End(ssa.If, f.Params[0], dispatch, answer)
	answer.End(ssa.Return, f.Const(wasm.I32, sizeBias+f.size))
	dispatch.Control = dispatch.Add(wasm.GlobalGet, wasm.I32, f.pcGlobal)
	dispatch.Add(wasm.GlobalSet, 0, f.pcGlobal, f.Const(wasm.I32, 0))
}

// addCheck makes an empty block test whether the stack has room.
func (f *function) addCheck(b *ssa.Block, room int64) {
	sp, rest, grow := f.Params[0], b.SplitAt(0), f.NewBlock()
	limit := b.Add(wasm.GlobalGet, wasm.I32, f.guardGlobal)
	if room > stackSmall {
		limit = b.Add(wasm.I32Add, wasm.I32, 0, limit, f.Const(wasm.I32, room-stackSmall))
	}
	b.End(ssa.If, b.Add(wasm.I32LeU, wasm.I32, 0, sp, limit), grow, rest)
	top := grow.Add(wasm.I32Add, wasm.I32, 0, sp, f.Const(wasm.I32, -wordSize))
	f.callExit(grow, f.check.grow, top, f.Const(wasm.I64, f.check.returnAddress))
}

// lowering turns the frame into offsets from its lowest address.
type lowering struct {
	*function
	base   *ssa.Value
	lowest int64
}

func (l *lowering) block(b *ssa.Block) {
	values := b.Values
	b.Values = make([]*ssa.Value, 0, len(values)+4)
	for i, v := range values {
		l.foldIndexing(b, v)
		for at, arg := range v.Args {
			if arg.Op == ssa.OpFrame && at == 0 && v.Op.Size() > 0 {
				v.Args[0], v.N = l.base, v.N+arg.N-l.lowest
			} else {
				v.Args[at] = l.address(b, arg)
			}
		}
		if v.Op != ssa.OpFrameCall {
			b.Append(v)
			continue
		}
		op, n, args := ssa.Op(wasm.Call), v.N, v.Args
		if v.N < 0 && l.inlines {
			n = l.switchboard
		} else if v.N < 0 {
			op, n = wasm.CallIndirect, goFunctionType
		}
		unwound := b.Add(op, wasm.I32, n, args...)
		if b.Kind != ssa.Bail || i < len(values)-1 {
			b.Add(ssa.OpBailIf, 0, 0, unwound)
		}
	}
	for _, succ := range b.Succs {
		for _, phi := range succ.Phis {
			at := slices.Index(succ.Preds, b)
			phi.Args[at] = l.address(b, phi.Args[at])
		}
	}
	if b.Kind == ssa.Return {
		b.Control = l.Const(wasm.I32, 0)
	}
}

// foldIndexing moves the place of an array in the frame into the offset of an access to it.
func (l *lowering) foldIndexing(b *ssa.Block, v *ssa.Value) {
	if v.Op == wasm.I32Add && v.Args[0].Op == ssa.OpFrame {
		v.Args[0], v.Args[1] = b.Add(wasm.I32Add, wasm.I32, 0, v.Args[1], l.base), l.Const(wasm.I32, v.Args[0].N-l.lowest)
	} else if v.Op.Size() > 0 {
		l.FoldOffset(v)
	}
}

// address computes a value in b if it is an OpFrame.
func (l *lowering) address(b *ssa.Block, v *ssa.Value) *ssa.Value {
	switch {
	case v.Op != ssa.OpFrame:
		return v
	case v.N == l.lowest:
		return l.base
	}
	return b.Add(wasm.I32Add, wasm.I32, 0, l.base, l.Const(wasm.I32, v.N-l.lowest))
}

// Most calls in Go code are to panic, and never happen. To keep them short, those of one callee share a block,
// which leaves the stores to a function of the module.

// exitWords are the numbers of words that such calls store: the return address, and perhaps two arguments.
var exitWords = []int{1, 3}

// addExits adds the functions that make those calls. They take the callee's place in the table, the stack pointer and the words.
func (r *rewriter) addExits() {
	const noLocals, callee, sp, firstWord = 0, 0, 1, 2
	r.exits = map[int]int64{}
	for _, words := range exitWords {
		body := []byte{noLocals}
		for i := range byte(words) {
			body = append(body, wasm.LocalGet, sp, wasm.LocalGet, firstWord+i, wasm.I64Store, 0, i*wordSize)
		}
		body = append(body, wasm.LocalGet, sp, wasm.LocalGet, callee, wasm.CallIndirect, goFunctionType, 0, wasm.Drop, wasm.End)
		params := i32 + i32 + strings.Repeat(i64, words)
		r.exits[words] = r.module.AddFinishedFunction("wasmr_call", ssa.Signature{Params: params}, body)
	}
}

// callExit ends a block with a call that never returns. args are the stack pointer and the words.
func (f *function) callExit(b *ssa.Block, callee int64, args ...*ssa.Value) {
	b.Add(wasm.Call, 0, f.exits[len(args)-1], append([]*ssa.Value{f.Const(wasm.I32, f.tableIndex(callee))}, args...)...)
	b.End(ssa.Bail, nil)
}

func (f *function) shareExits() {
	type exit struct {
		callee int64
		args   int
	}
	shared := map[exit]*ssa.Block{}
	for _, b := range f.Blocks {
		if b.Kind != ssa.Bail {
			continue
		}
		callee := b.Values[len(b.Values)-1].N
		args := takeExit(b)
		if args == nil {
			continue
		}
		to := shared[exit{callee, len(args)}]
		if to == nil {
			to = f.NewBlock()
			for _, arg := range args {
				to.AddPhi(arg.Type)
			}
			f.callExit(to, callee, to.Phis...)
			shared[exit{callee, len(args)}] = to
		}
		b.End(ssa.Jump, nil, to)
		for i, phi := range to.Phis {
			phi.Args = append(phi.Args, args[i])
		}
	}
}

// takeExit removes a block's last call with its stores, and returns the arguments for callExit. It returns nil
// if they are not of that shape.
func takeExit(b *ssa.Block) []*ssa.Value {
	call := b.Values[len(b.Values)-1]
	args, stores := []*ssa.Value{call.Args[0], nil, nil, nil}, []*ssa.Value{call}
	for _, v := range slices.Backward(b.Values[:len(b.Values)-1]) {
		word := int64(-1)
		if v.Op.Size() > 0 && v.Args[0].Op == ssa.OpFrame {
			word = (v.Args[0].N - call.Args[0].N) / wordSize
		}
		isWord := word >= 0 && word < int64(len(args)-1)
		if isWord && v.Op == wasm.I64Store && v.Args[0].N%wordSize == 0 && args[1+word] == nil {
			args[1+word], stores = v.Args[1], append(stores, v)
		} else if isWord || v.IsCall() {
			break
		}
	}
	args = args[:len(stores)]
	if call.N < 0 || slices.Contains(args, nil) || !slices.Contains(exitWords, len(args)-1) {
		return nil
	}
	b.Values = slices.DeleteFunc(b.Values, func(v *ssa.Value) bool { return slices.Contains(stores, v) })
	return args
}
