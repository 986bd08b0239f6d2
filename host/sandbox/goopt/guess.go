package goopt

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"wasmr/host/sandbox/ssa"
	wasm "wasmr/host/sandbox/wasmfile"
)

// In a loop, an indirect call first tests for a few likely callees, which it calls directly or inlines.
// A wrong guess costs only the test.
//
// The callee comes from a function value or from an interface's table of methods. Most of those are constants, so the
// guesses are from the ones that the caller's own package names, if they are few.

const (
	firstMethod = 3 * wordSize // its offset in a table
	maxMethods  = 32
	maxGuesses  = 3
)

// callSite is what is known of an indirect call: its package, and the offset from which it loads its callee.
type callSite struct {
	pkg    string
	offset int64
}

func packageOf(name string) string {
	pkg, _, _ := strings.Cut(name, ".")
	return pkg
}

// findGuesses also has the callees rewritten before the functions that may guess them.
func (r *rewriter) findGuesses(data segments) {
	m := r.module
	named, offsets := make([][]int64, len(m.Bodies)), make([][]int64, len(m.Bodies))
	wasm.InParallel(len(m.Bodies), func(i int) { named[i], offsets[i] = r.scanForCallees(m.Bodies[i], data) })
	r.guesses = map[callSite][]int64{}
	for i, addresses := range named {
		for _, address := range addresses {
			for offset, callee := range r.calleesAt(address, data) {
				site := callSite{packageOf(m.Names[int64(i)]), offset}
				if known := r.guesses[site]; len(known) <= maxGuesses && !slices.Contains(known, callee) {
					r.guesses[site] = append(known, callee)
				}
			}
		}
	}
	maps.DeleteFunc(r.guesses, func(_ callSite, callees []int64) bool { return len(callees) > maxGuesses })
	m.MayCall = make([][]int64, len(m.Bodies))
	for i := range offsets {
		for _, offset := range offsets[i] {
			m.MayCall[i] = append(m.MayCall[i], r.guesses[callSite{packageOf(m.Names[int64(i)]), offset}]...)
		}
	}
}

// scanForCallees returns the addresses of the function values and tables that a body names, and the offsets
// of its loads if it has an indirect call.
func (r *rewriter) scanForCallees(body []byte, data segments) (addresses, offsets []int64) {
	var loaded [firstMethod/wordSize + maxMethods]bool
	callsIndirectly := false
	code := wasm.Reader{Rest: body}
	for code.Locals(); len(code.Rest) > 0; {
		op := code.Byte()
		immediates := wasm.Reader{Rest: code.Immediates(op)}
		switch op {
		case wasm.I64Const:
			if n := immediates.Int(); r.functionAt(n, data) > 0 || r.functionAt(n+firstMethod, data) > 0 {
				addresses = append(addresses, n)
			}
		case wasm.I64Load:
			immediates.Uint()
			if word := immediates.Uint() / wordSize; word < uint64(len(loaded)) {
				loaded[word] = true
			}
		case wasm.CallIndirect:
			callsIndirectly = true
		}
	}
	for word := range loaded {
		if loaded[word] && callsIndirectly {
			offsets = append(offsets, int64(word)*wordSize)
		}
	}
	return addresses, offsets
}

// calleesAt returns the functions in a function value or a table, by their offsets.
func (r *rewriter) calleesAt(address int64, data segments) map[int64]int64 {
	if function := r.functionAt(address, data); function > 0 {
		return map[int64]int64{0: function}
	}
	methods := map[int64]int64{}
	for offset := int64(firstMethod); len(methods) < maxMethods && r.functionAt(address+offset, data) > 0; offset += wordSize {
		methods[offset] = r.functionAt(address+offset, data)
	}
	return methods
}

// functionAt returns the function whose address is in the data at an address, or 0.
func (r *rewriter) functionAt(address int64, data segments) int64 {
	if address < lowestAddress || address >= r.module.StaticSize || address%wordSize != 0 {
		return 0
	}
	var word [wordSize]byte
	data.read(word[:], address)
	pc := int64(binary.LittleEndian.Uint64(word[:]))
	if function := pc>>pcBits - r.tableIndex(0); pc%(1<<pcBits) == 0 && r.isGo[function] {
		return function
	}
	return 0
}

// guessCallees returns the direct calls that it adds.
func (f *function) guessCallees() (guessed []*ssa.Value) {
	var calls []*ssa.Value
	for v := range f.Values() {
		if v.Op == ssa.OpFrameCall && v.N < 0 && !f.neverReturns(v) {
			calls = append(calls, v)
		}
	}
	if calls == nil {
		return nil
	}
	f.Estimate()
	calls = slices.DeleteFunc(calls, func(call *ssa.Value) bool { return call.Block.Loops == 0 || call.Block.Cold })
	for _, call := range calls {
		for _, callee := range f.guesses[callSite{packageOf(f.module.Names[f.index]), calleeOffset(call)}] {
			if f.fits(call, callee) {
				guessed = append(guessed, f.guess(call, callee))
			}
		}
	}
	f.Tidy()
	return guessed
}

// calleeOffset returns the offset of the load that gives an indirect call its callee, or -1.
func calleeOffset(call *ssa.Value) int64 {
	v := call.Args[1]
	for _, op := range []ssa.Op{wasm.I32Wrap, wasm.I64ShrU} {
		if v.Op != op {
			return -1
		}
		v = v.Args[0]
	}
	if v.Op != wasm.I64Load {
		return -1
	}
	return v.N
}

// fits rules out a callee whose arguments would not fit in the caller's frame.
func (f *function) fits(call *ssa.Value, callee int64) bool {
	s := f.summaryOf(callee)
	return s.writes > 0 && call.Args[0].N+s.writes <= 0
}

// guess puts a test for one callee before an indirect call.
func (f *function) guess(call *ssa.Value, callee int64) *ssa.Value {
	b := call.Block
	right := f.NewBlock()
	wrong := b.SplitAt(slices.Index(b.Values, call))
	after := wrong.SplitAt(1)
	b.End(ssa.If, b.Add(wasm.I32Eq, wasm.I32, 0, call.Args[1], f.Const(wasm.I32, f.tableIndex(callee))), right, wrong)
	right.End(ssa.Jump, nil, after)
	return right.Add(ssa.OpFrameCall, 0, callee, call.Args[0])
}
