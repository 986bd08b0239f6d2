package ssa

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	wasm "wasmr/host/sandbox/wasmfile"
)

// Signature is the type of a function.
type Signature struct{ Params, Results string }

// Module is what functions need to know of their module, and their bodies.
type Module struct {
	Types     []Signature
	Functions []int64  // the type of each, the imported ones first
	Bodies    [][]byte // of each function; nil for an imported one
	Names     map[int64]string
	Globals   []Type

	// NeverReturns has the functions that are known not to return. Their callers need not wait for them in Rewrite.
	NeverReturns map[int64]bool
	// MayCall has, if it is set, more functions that each should wait for.
	MayCall [][]int64

	// StaticSize is the size that memory starts with.
	StaticSize int64
	// Slack is how many bytes are sure to be in memory after any address that the program may use.
	Slack int64
	// LowestAddress is where the addresses start that the program may use.
	LowestAddress int64

	sections   []wasm.Section
	imports    int // how many functions are imported
	addedNames []string
	own        int // how many were there to begin with
}

// PageSize is the unit of memory's size.
const PageSize = 64 << 10

const functionType = 0x60

// errUnsupported says that a module or a function is malformed, or uses what this package does not know.
var errUnsupported = errors.New("the code cannot be rewritten")

// ReadModule reads a module's sections. Save changes them.
func ReadModule(sections []wasm.Section) (*Module, error) {
	m := &Module{sections: sections, Names: wasm.FunctionNames(sections)}
	for _, s := range sections {
		if !slices.Contains([]byte{wasm.TypeSection, wasm.ImportSection, wasm.FunctionSection, wasm.MemorySection, wasm.GlobalSection, wasm.CodeSection}, s.ID) {
			continue
		}
		r := &wasm.Reader{Rest: s.Body}
		for n := r.Uint(); n > 0 && r.Err == nil; n-- {
			if !m.readEntry(s.ID, r) {
				return nil, errUnsupported
			}
		}
		if r.Err != nil || len(r.Rest) > 0 {
			return nil, errUnsupported
		}
	}
	unknownType := func(t int64) bool { return t < 0 || t >= int64(len(m.Types)) }
	if len(m.Bodies) != len(m.Functions) || len(m.Bodies) == m.imports || wasm.Find(sections, wasm.MemorySection) < 0 || slices.ContainsFunc(m.Functions, unknownType) {
		return nil, errUnsupported
	}
	m.own = len(m.Functions)
	return m, nil
}

func (m *Module) readEntry(section byte, r *wasm.Reader) (ok bool) {
	switch section {
	case wasm.TypeSection:
		ok = r.Byte() == functionType
		m.Types = append(m.Types, Signature{string(r.Vector()), string(r.Vector())})
		return ok
	case wasm.ImportSection:
		r.Vector()
		r.Vector()
		ok = r.Byte() == 0 // a function
		m.Functions, m.Bodies = append(m.Functions, int64(r.Uint())), append(m.Bodies, nil)
		m.imports++
		return ok
	case wasm.FunctionSection:
		m.Functions = append(m.Functions, int64(r.Uint()))
	case wasm.MemorySection:
		flags := r.Byte()
		m.StaticSize = int64(uint32(r.Uint())) * PageSize
		if flags == 1 {
			r.Uint()
		}
		return flags <= 1
	case wasm.GlobalSection:
		m.Globals = append(m.Globals, r.Byte())
		r.Byte()
		for op := r.Byte(); op != wasm.End && r.Err == nil; op = r.Byte() {
			r.Immediates(op)
		}
	case wasm.CodeSection:
		m.Bodies = append(m.Bodies, r.Vector())
	}
	return true
}

// Data returns what memory starts with, or nil if that is not fixed.
func (m *Module) Data() []wasm.Segment {
	if at := wasm.Find(m.sections, wasm.DataSection); at >= 0 {
		return wasm.Segments(m.sections[at].Body)
	}
	return nil
}

// Signature returns a function's type.
func (m *Module) Signature(function int64) Signature { return m.Types[m.Functions[function]] }

// Named finds a function of the module's own by its name.
func (m *Module) Named(name string) (function int64, found bool) {
	for function := int64(m.imports); function < int64(m.own); function++ {
		if m.Names[function] == name {
			return function, true
		}
	}
	return 0, false
}

// AddFinishedFunction adds a function that Rewrite leaves alone, and returns its index.
func (m *Module) AddFinishedFunction(name string, t Signature, body []byte) int64 {
	at := slices.Index(m.Types, t)
	if at < 0 {
		at, m.Types = len(m.Types), append(m.Types, t)
		wasm.AppendEntry(m.sections, wasm.TypeSection, wasm.AppendVector(wasm.AppendVector([]byte{functionType}, []byte(t.Params)), []byte(t.Results)))
	}
	index := int64(len(m.Functions))
	m.Functions, m.Bodies = append(m.Functions, int64(at)), append(m.Bodies, body)
	m.addedNames = append(m.addedNames, name)
	return index
}

// AddGlobal adds an integer variable that starts as 0, to a module that has globals, and returns its index.
func (m *Module) AddGlobal(t Type) int64 {
	const mutable = 1
	zero := (&Func{}).Const(t, 0)
	m.Globals = append(m.Globals, t)
	return int64(wasm.AppendEntry(m.sections, wasm.GlobalSection, []byte{t, mutable, byte(zero.Op), 0, wasm.End}))
}

// AddPage makes memory start a page larger. It reports false for a memory that has a maximum.
func (m *Module) AddPage() bool {
	at := wasm.Find(m.sections, wasm.MemorySection)
	oneWithNoMaximum := []byte{1, 0}
	if at < 0 || !bytes.HasPrefix(m.sections[at].Body, oneWithNoMaximum) {
		return false
	}
	m.sections[at].Body = binary.AppendUvarint(oneWithNoMaximum, uint64(m.StaticSize/PageSize+1))
	return true
}

// IsOwn reports whether a function is neither imported nor added.
func (m *Module) IsOwn(function int64) bool {
	return function >= int64(m.imports) && function < int64(m.own)
}

// Imports returns how many functions are imported.
func (m *Module) Imports() int64 { return int64(m.imports) }

// Save puts the functions back into the module's sections.
func (m *Module) Save() {
	types := binary.AppendUvarint(nil, uint64(len(m.Bodies)-m.imports))
	size := 0
	for _, body := range m.Bodies {
		size += len(body) + binary.MaxVarintLen32
	}
	code := append(make([]byte, 0, size), types...)
	for i := m.imports; i < len(m.Bodies); i++ {
		types, code = binary.AppendUvarint(types, uint64(m.Functions[i])), wasm.AppendVector(code, m.Bodies[i])
	}
	m.sections[wasm.Find(m.sections, wasm.FunctionSection)].Body = types
	m.sections[wasm.Find(m.sections, wasm.CodeSection)].Body = code
	wasm.AppendFunctionNames(m.sections, m.own, m.addedNames)
}

// Try reports false if rewrite does, or if it panics. Bodies are not yet validated, and one that breaks
// this package's assumptions is left for wazero to judge.
func Try(rewrite func() bool) (ok bool) {
	defer func() { _ = recover() }()
	return rewrite()
}

// Rewrite calls rewrite for each of the module's own functions. It works on all cores, and takes callees before
// their callers. In a cycle of calls one callee has to come later: rewrite may use what it has learnt of a callee
// only if isDone says so, which is the same on every run.
func (m *Module) Rewrite(rewrite func(function int64, isDone func(callee int64) bool)) {
	heights := m.heights()
	levels := make([][]int64, slices.Max(heights)+1)
	for function := m.imports; function < m.own; function++ {
		levels[heights[function]] = append(levels[heights[function]], int64(function))
	}
	for height, level := range levels {
		isDone := func(callee int64) bool { return heights[callee] < height }
		wasm.InParallel(len(level), func(i int) { rewrite(level[i], isDone) })
	}
}

// heights numbers the functions so that each is higher than those that it calls, but for cycles.
func (m *Module) heights() []int {
	callees := make([][]int64, len(m.Bodies))
	copy(callees, m.MayCall)
	wasm.InParallel(len(m.Bodies), func(i int) {
		r := wasm.Reader{Rest: m.Bodies[i]}
		for r.Locals(); len(r.Rest) > 0; {
			op := r.Byte()
			if callee, _ := binary.Uvarint(r.Immediates(op)); op == wasm.Call && callee < uint64(len(m.Bodies)) && !m.NeverReturns[int64(callee)] {
				callees[i] = append(callees[i], int64(callee))
			}
		}
	})
	heights, seen := make([]int, len(m.Bodies)), make([]bool, len(m.Bodies))
	var visit func(function int64) int
	visit = func(function int64) int {
		if !seen[function] {
			seen[function] = true
			highest := 0
			for _, callee := range callees[function] {
				highest = max(highest, visit(callee))
			}
			heights[function] = highest + 1
		}
		return heights[function]
	}
	for function := range m.Bodies {
		visit(int64(function))
	}
	return heights
}
