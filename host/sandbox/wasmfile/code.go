package wasmfile

import (
	"encoding/binary"
	"runtime"
	"sync"
	"sync/atomic"
)

// Immediates reads what follows an opcode of WebAssembly 2.0, tail calls or exceptions.
func (r *Reader) Immediates(op byte) []byte {
	start, numbers := r.Rest, uint64(0)
	switch {
	case op >= I32Eqz && op <= LastNumeric:
	case op >= Block && op <= If, op == I32Const, op == I64Const:
		r.Int()
	case op == Br, op == BrIf, op == Call, op == TailCall, op == Throw, op >= LocalGet && op <= TableSet, op == MemorySize, op == MemoryGrow, op == RefNull, op == RefFunc:
		numbers = 1
	case op == TryTable:
		r.Int()
		r.catchClauses()
	case op == CallIndirect, op == TailIndirect, op >= FirstLoad && op <= LastStore:
		numbers = 2
	case op == BrTable:
		numbers = r.Uint() + 1
	case op == TypedSelect:
		r.Vector()
	case op == F32Const:
		r.Take(4)
	case op == F64Const:
		r.Take(8)
	case op == Misc:
		// The saturating conversions, then memory.init to table.fill.
		numbers = [...]uint64{0, 0, 0, 0, 0, 0, 0, 0, 2, 1, 2, 1, 2, 1, 2, 1}[min(r.Uint(), 15)]
	case op == SIMD:
		r.simdImmediates(r.Uint())
	}
	for ; numbers > 0 && r.Err == nil; numbers-- {
		r.Uint()
	}
	return start[:len(start)-len(r.Rest)]
}

func (r *Reader) catchClauses() {
	const catchAll = 2 // the kinds before it name a tag
	for n := r.Uint(); n > 0 && r.Err == nil; n-- {
		if r.Byte() < catchAll {
			r.Uint()
		}
		r.Uint()
	}
}

func (r *Reader) simdImmediates(op uint64) {
	if op <= 11 || op >= 84 && op <= 93 { // loads and stores
		r.Uint()
		r.Uint()
	}
	if op == 12 || op == 13 { // v128.const and shuffle
		r.Take(16)
	}
	if op >= 21 && op <= 34 || op >= 84 && op <= 91 { // those with a lane
		r.Byte()
	}
}

// Locals reads the start of a function's body: how many groups of locals it declares, their bytes,
// and how many locals they make.
func (r *Reader) Locals() (groups uint64, declarations []byte, count int64) {
	groups = r.Uint()
	start := r.Rest
	for i := uint64(0); i < groups && r.Err == nil; i++ {
		count += int64(uint32(r.Uint()))
		r.Byte()
	}
	return groups, start[:len(start)-len(r.Rest)], count
}

// RewriteBodies passes each function of a code section through rewrite, on all cores. It returns a
// malformed section as it is, for the compiler to refuse.
func RewriteBodies(section []byte, rewrite func(index int, body []byte) []byte) []byte {
	r := Reader{Rest: section}
	var bodies [][]byte
	for n := r.Uint(); n > 0 && r.Err == nil; n-- {
		bodies = append(bodies, r.Vector())
	}
	if r.Err != nil || len(r.Rest) > 0 {
		return section
	}
	InParallel(len(bodies), func(i int) { bodies[i] = rewrite(i, bodies[i]) })
	out := binary.AppendUvarint(make([]byte, 0, len(section)+len(section)/16), uint64(len(bodies)))
	for _, body := range bodies {
		out = AppendVector(out, body)
	}
	return out
}

// InParallel calls do with each number below n, on all cores.
func InParallel(n int, do func(i int)) {
	var taken atomic.Int64
	var wg sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), n) {
		wg.Go(func() {
			for i := int(taken.Add(1)) - 1; i < n; i = int(taken.Add(1)) - 1 {
				do(i)
			}
		})
	}
	wg.Wait()
}

// AppendVector appends bytes after their count.
func AppendVector(out, b []byte) []byte {
	return append(binary.AppendUvarint(out, uint64(len(b))), b...)
}

// Join makes a module of sections.
func Join(sections []Section) []byte {
	out := []byte(Header)
	for _, s := range sections {
		out = AppendVector(append(out, s.ID), s.Body)
	}
	return out
}
