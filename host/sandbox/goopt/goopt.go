// Package goopt rewrites the modules that Go's compiler makes.
//
// Go keeps each goroutine's frames in memory, with all arguments, results and return addresses. To switch
// goroutines, or to move a stack, every function returns 1 until WebAssembly's own stack is empty. Each frame is
// later resumed by a call of its function with the return address's low bits, which a br_table leads to the
// place after the call. Every other jump goes through that br_table too.
//
// This package rebuilds the real graph of each function, with a side way in for resuming, and hands it to package ssa.
// It relies on these invariants:
//
//   - A stack moves only while its goroutine is unwound. So one address serves a function from its entry to its exit.
//   - Whenever a call is made, memory holds the frames just as Go laid them out. So the collector, tracebacks and panics
//     see nothing new. No value stays in a local across a call after which a goroutine may resume.
//   - That holds in inlined code too, whose return addresses name the original function. It is that function which is
//     resumed, so an inlined copy needs no way in of its own.
package goopt

import (
	"bytes"
	"go/version"
	"regexp"

	"wasmr/host/sandbox/routines"
	"wasmr/host/sandbox/ssa"
	wasm "wasmr/host/sandbox/wasmfile"
)

// KnownVersion is the Go whose ways of resuming a function and of moving a stack this package relies
// on. Modules from other versions run as they are.
const KnownVersion = "go1.26"

// ProducersSection names the custom section in which a compiler names itself.
const ProducersSection = "producers"

// Version returns the language version of the Go that a ProducersSection names, such as "go1.26", or "".
func Version(producers []byte) string {
	_, rest, _ := bytes.Cut(producers, []byte("Go cmd/compile"))
	return version.Lang(string((&wasm.Reader{Rest: rest}).Vector()))
}

// How Go uses WebAssembly.
const (
	goFunctionType = 0 // from where to resume, to whether it unwound

	pcLocal = 0 // where to resume; 0 on a call
	spLocal = 1 // a copy of the stack pointer

	spGlobal = 0
	gGlobal  = 2 // the running goroutine

	wordSize      = 8
	pcBits        = 16      // of a return address, below the function's index in the table
	lowestAddress = 4 << 10 // below which the linker puts nothing
)

// The largest loops that are unrolled, in the units of Size.
const (
	maxDoubled      = 90
	maxDoubledAgain = 100
)

// These spell signatures.
const (
	i32 = string(rune(wasm.I32))
	i64 = string(rune(wasm.I64))
)

// neverReturns matches the runtime's functions after whose call the caller does not go on. Those
// that grow the stack start it again.
var neverReturns = regexp.MustCompile(`^runtime\.(morestack(_noctxt)?|sigpanic|gopanic|throw|goPanic\w+|panic(dottype[EI]|shift|divide))$`)

// runsOnce matches functions that are not worth making larger: initialisers, and what the runtime does only to start, to
// report, or to trace.
var runsOnce = regexp.MustCompile(`\.init(\.\d+)?$|^runtime\.\w*(init|Init|trace|Trace|print|Print|dump|Dump|[pP]rof|panic|[mM]etrics)`)

// rewriter holds what all of a module's functions share.
type rewriter struct {
	module   *ssa.Module
	routines *routines.Routines
	inlines  bool

	isGo      map[int64]bool // see findGoFunctions
	guesses   map[callSite][]int64
	summaries []summary // by function

	// The indexes of what is added to the module.
	guardGlobal, pcGlobal int64
	enter, switchboard    int64
	exits                 map[int]int64 // by how many words they take
}

// Apply changes the functions of a module from KnownVersion. With keepCalls it inlines none, and makes no tail call.
func Apply(m *ssa.Module, keepCalls bool) {
	if len(m.Globals) <= gGlobal || !m.AddPage() {
		return
	}
	m.Slack, m.LowestAddress, m.NeverReturns = slack, lowestAddress, map[int64]bool{}
	for function, name := range m.Names {
		if neverReturns.MatchString(name) {
			m.NeverReturns[function] = true
		}
	}
	r := &rewriter{module: m, inlines: !keepCalls, pcGlobal: m.AddGlobal(wasm.I32)}
	r.findGoFunctions()
	r.findGuesses(inOrder(m.Data()))
	r.patch()
	r.routines = routines.Add(m)
	for _, name := range []string{"memeqbody", "cmpbody", "memchr"} {
		r.routines.Replace(name)
	}
	r.addEnter()
	if r.inlines {
		r.addSwitchboard()
	}
	r.addExits()
	r.summaries = make([]summary, len(m.Functions))
	m.Rewrite(r.rewrite)
}

func (r *rewriter) rewrite(index int64, isDone func(callee int64) bool) {
	m := r.module
	f := &function{rewriter: r, index: index, isDone: isDone}
	if r.isGo[index] && ssa.Try(f.rewriteGo) {
		return
	}
	m.Bodies[index] = r.adapt(index)
	if !r.isGo[index] {
		ssa.Try(f.rewriteAssembly)
	}
}

func (f *function) rewriteGo() (ok bool) {
	f.Func = f.module.Parse(f.index)
	if f.Func == nil || !f.lift() {
		return false
	}
	f.Connect()
	f.ExpandBulk()
	f.Simplify()
	f.findExposed()
	once := runsOnce.MatchString(f.module.Names[f.index])
	if f.inlines && !once {
		f.inline()
	}
	f.ExpandBulk()
	f.limitWrites()
	f.ForwardLoads()
	f.Simplify()
	f.DropDeadStores()
	summary := f.summarize()
	f.Narrow() // only now, since a caller stores whole words for an inlined copy to load
	if !once && f.Unroll(maxDoubled) {
		f.Unroll(maxDoubledAgain)
		f.Simplify()
	}
	f.CopyTails()
	f.lower()
	f.module.Bodies[f.index], f.summaries[f.index] = f.Encode(), summary
	return true
}

// function is a function on its way through the rewriter.
type function struct {
	*ssa.Func
	*rewriter
	index  int64
	isDone func(callee int64) bool

	size          int64       // of its frame, without the return address
	lowestPointer int64       // the lowest offset in the frame whose address it takes
	check         *stackCheck // nil if it has none
	resumes       bool        // a goroutine may enter it after a call
}
