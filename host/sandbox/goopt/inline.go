package goopt

import (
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
	alwaysInlined = 30
	inlinedInLoop = 150
	maxGrowth     = 1000
)

// summary is what callers need to know of a function. The zero value is right for any.
type summary struct {
	// direct is set if the function has no check and calls only such functions, or ones that never return.
	// So its caller is never resumed after it.
	direct bool
	depth  int64 // of the stack that a direct function uses, with its callees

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
	recovers := false
	f.eachValue(func(v *ssa.Value) {
		if v.Op == ssa.OpFrameCall && !f.neverReturns(v) {
			callee := f.summaryOf(v.N)
			s.direct, s.depth = s.direct && callee.direct, max(s.depth, callee.depth-v.Args[0].N)
			recovers = recovers || f.module.Names[v.N] == "runtime.deferreturn"
		}
	})
	if s.direct = s.direct && (s.depth <= maxUnchecked || f.check == nil); s.direct {
		f.check = nil
	}
	s.needsCheck = f.check != nil
	if f.inlines && !recovers && len(f.module.Names) > 0 && f.Size() <= 2*inlinedInLoop && !f.exposesArguments() {
		body := f.Clone(f.Const(wasm.I32, 0))
		body.Tidy()
		body.Simplify()
		if s.size = body.Size(); s.size <= inlinedInLoop {
			s.body = body
		}
	}
	return s
}

func (f *function) exposesArguments() bool {
	for _, span := range f.Exposed {
		if span.End > 0 {
			return true
		}
	}
	return false
}

// neverReturns reports whether a call is the end of the function.
func (f *function) neverReturns(call *ssa.Value) bool {
	b := call.Block
	return b.Kind == ssa.Bail && b.Values[len(b.Values)-1] == call
}

func (f *function) inline() {
	if !f.inlines {
		return
	}
	grown, own := 0, len(f.Exposed)
	var outgoing int64 // how much of the frame is known to be for calls
	f.Inline(func(call *ssa.Value, site ssa.Site) *ssa.Func {
		if call.Op == wasm.CallIndirect || f.neverReturns(call) {
			return nil
		}
		callee := f.summaryOf(call.N)
		limit := alwaysInlined
		if site.Loops > 0 {
			limit = inlinedInLoop
		}
		if callee.body == nil || site.Cold || callee.size > limit || grown+callee.size > maxGrowth ||
			callee.needsCheck && f.check == nil || callee.extent.Start < wordSize-maxInlined {
			return nil
		}
		grown += callee.size
		if call.Op == ssa.OpFrameCall {
			outgoing = max(outgoing, call.Args[0].N+callee.extent.End+f.size)
		}
		return callee.body
	})
	if own > 0 && f.Exposed[0].Start < 0 {
		f.Exposed[0].Start = min(outgoing-f.size, 0)
	}
}

// rewriteAssembly is for the runtime's functions that take their arguments as WebAssembly's do.
func (f *function) rewriteAssembly() []byte {
	f.Connect()
	f.Simplify()
	if size := f.Size(); size <= inlinedInLoop && !f.isWriteBarrier(f.index) && f.Type.Results != "" {
		params := make([]*ssa.Value, len(f.Params))
		for i, p := range f.Params {
			params[i] = f.NewValue(p.Op, p.Type, p.N)
		}
		f.summaries[f.index] = summary{body: f.Clone(params...), size: size}
	}
	return f.Encode()
}
