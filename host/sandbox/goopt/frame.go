package goopt

import (
	"math"
	"slices"

	"wasmr/host/sandbox/ssa"
	wasm "wasmr/host/sandbox/wasmfile"
)

// A frame, from low addresses to high, has the arguments and results of the function's calls, then its
// variables, then at offset 0 its return address, and above that its own arguments and results.

// eachFrameUse visits each OpFrame with the value that uses it, and where.
func (f *function) eachFrameUse(visit func(user *ssa.Value, arg int)) {
	visitArgs := func(v *ssa.Value) {
		for i, arg := range v.Args {
			if arg.Op == ssa.OpFrame {
				visit(v, i)
			}
		}
	}
	for _, b := range f.Blocks {
		for _, phi := range b.Phis {
			visitArgs(phi)
		}
		for _, v := range b.Values {
			visitArgs(v)
		}
	}
}

// findExposed notes what a pointer may lead to. The code does not say where an object starts or ends, so if
// it takes the address of one variable, all count, and likewise for its arguments.
func (f *function) findExposed() {
	arguments := false
	f.lowestPointer = math.MaxInt64
	f.eachFrameUse(func(user *ssa.Value, arg int) {
		if arg == 0 && (user.Op.Size() > 0 || user.Op == ssa.OpFrameCall || user.Is(wasm.GlobalSet, spGlobal)) {
			return
		}
		offset := user.Args[arg].N
		f.lowestPointer = min(f.lowestPointer, offset)
		arguments = arguments || offset >= 0 || offset <= -f.size // from the stack pointer itself, anything may be reached
	})
	if f.lowestPointer <= 0 {
		f.Exposed = append(f.Exposed, ssa.Span{Start: f.extent().Start, End: 0})
	}
	if arguments {
		f.Exposed = append(f.Exposed, ssa.Span{Start: 0, End: math.MaxInt32})
	}
}

// noteOutgoing takes the news that the frame has no variables below an offset, only what is passed to calls. That part
// is not exposed, unless the function points into it, as it does to copy a large argument.
func (f *function) noteOutgoing(end int64) {
	if f.lowestPointer <= 0 {
		f.Exposed[0].Start = max(f.Exposed[0].Start, min(end, f.lowestPointer))
	}
}

func (f *function) exposesArguments() bool {
	return slices.ContainsFunc(f.Exposed, func(span ssa.Span) bool { return span.End > 0 })
}

// extent returns the part of the stack that the function's code names.
func (f *function) extent() ssa.Span {
	extent := ssa.Span{Start: -f.size, End: wordSize}
	f.eachFrameUse(func(user *ssa.Value, arg int) {
		offset := user.Args[arg].N
		extent.Start, extent.End = min(extent.Start, offset), max(extent.End, offset+user.Op.Size())
	})
	return extent
}
