package goopt

import (
	"slices"

	"wasmr/host/sandbox/ssa"
	wasm "wasmr/host/sandbox/wasmfile"
)

// Limits on the stack, in bytes.
const (
	// maxUnchecked is the most that a function may use, with all that it calls, and go without a check.
	maxUnchecked = 256
	// maxInlined is how far inlined frames may reach below their host's. The host's check covers them, but is
	// not made again after the stack has shrunk. That leaves at least 1,824 bytes, of which the guard takes 1,312.
	maxInlined = 512
)

// Limits on inlining, in the units of Size.
const (
	alwaysInlined = 40
	inlinedInLoop = 150
	maxGrowth     = 1000
)

// summary is what callers need to know of a function. The zero value is right for any.
type summary struct {
	// direct is set if the function has no check and calls only such functions, or ones that never return.
	// So its caller is never resumed after it.
	direct bool
	depth  int64 // of the stack that a direct function uses, with its callees

	writes int64 // the end of what it may write above its frame, or 0 if that is not known

	body       *ssa.Func // to inline, or nil
	size       int
	extent     ssa.Span
	needsCheck bool
}

func (s summary) mayResume() bool { return !s.direct }

func (f *function) summaryOf(callee int64) summary {
	if callee < 0 || !f.isDone(callee) {
		return summary{}
	}
	return f.summaries[callee]
}

// summarize also drops the function's check, if it can do without.
func (f *function) summarize() summary {
	extent := f.extent()
	s := summary{direct: true, depth: -extent.Start, extent: extent}
	if !f.exposesArguments() {
		s.writes = extent.End
	}
	recovers := false
	for v := range f.Values() {
		if v.Op == ssa.OpFrameCall && !f.neverReturns(v) {
			if v.Args[0].N == 0 { // it hands its arguments on
				s.writes = 0
			}
			callee := f.summaryOf(v.N)
			s.direct, s.depth = s.direct && callee.direct, max(s.depth, callee.depth-v.Args[0].N)
			recovers = recovers || f.module.Names[v.N] == "runtime.deferreturn"
		}
	}
	s.direct = s.direct && (s.depth <= maxUnchecked || f.check == nil)
	if s.direct {
		f.check = nil
	}
	s.needsCheck = f.check != nil
	// Part of its size is for resuming, and goes.
	if f.inlines && !recovers && len(f.module.Names) > 0 && f.Size() <= inlinedInLoop*3/2 && !f.exposesArguments() {
		body := f.Clone(0)
		if f.resumes {
			body.Simplify()
		}
		s.size = body.Size()
		if s.size <= inlinedInLoop {
			s.body = body
		} else {
			body.Release()
		}
	}
	return s
}

// neverReturns reports whether a call is the end of the function.
func (f *function) neverReturns(call *ssa.Value) bool {
	b := call.Block
	return b.Kind == ssa.Bail && b.Values[len(b.Values)-1] == call
}

// inline replaces the calls that are worth it with their callees.
func (f *function) inline() {
	guessed := f.guessCallees()
	grown := 0
	nested := false
	choose := func(call *ssa.Value) *ssa.Func {
		if call.Op == wasm.CallIndirect || f.neverReturns(call) {
			return nil
		}
		callee := f.summaryOf(call.N)
		limit := alwaysInlined
		if call.Block.Loops > 0 {
			limit = inlinedInLoop
		}
		isWorthIt := callee.body != nil && !call.Block.Cold && callee.size <= limit && grown+callee.size <= maxGrowth
		if !isWorthIt || !f.hasRoomFor(call, callee) {
			return nil
		}
		grown += callee.size
		if call.Op == ssa.OpFrameCall && !nested && !slices.Contains(guessed, call) {
			f.noteOutgoing(call.Args[0].N + callee.extent.End)
		}
		return callee.body
	}
	// A call that was not worth inlining in its own function may now be in a loop.
	if f.Inline(choose) {
		nested = true
		f.Inline(choose)
	}
}

// hasRoomFor reports whether the function's own check can stand for a callee's.
func (f *function) hasRoomFor(call *ssa.Value, callee summary) bool {
	if callee.needsCheck && f.check == nil {
		return false
	}
	return call.Op != ssa.OpFrameCall || call.Args[0].N+callee.extent.Start >= -f.size-maxInlined
}

// rewriteAssembly is for the runtime's functions that take their arguments as WebAssembly's do.
func (f *function) rewriteAssembly() (ok bool) {
	f.Func = f.module.Parse(f.index)
	if f.Func == nil {
		return false
	}
	f.Connect()
	f.Simplify()
	if size := f.Size(); size <= inlinedInLoop && !f.isWriteBarrier(f.index) && f.Type.Results != "" {
		f.summaries[f.index] = summary{body: f.Clone(), size: size}
	}
	f.module.Bodies[f.index] = f.Encode()
	return true
}

// limitWrites tells ssa how far up the frame each call may write, where the callee's code shows that. Loads are then
// forwarded across the call, unless a goroutine may resume after it.
func (f *function) limitWrites() {
	for v := range f.Values() {
		if v.Op == ssa.OpFrameCall {
			v.Reach = f.summaryOf(v.N).writes
		}
	}
}
