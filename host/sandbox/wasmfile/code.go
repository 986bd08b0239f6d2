package wasmfile

import (
	"encoding/binary"
	"runtime"
	"sync"
	"sync/atomic"
)

// Opcodes, or the first and last of a family.
const (
	Unreachable  = 0x00
	Nop          = 0x01
	Block        = 0x02
	Loop         = 0x03
	If           = 0x04
	Else         = 0x05
	Throw        = 0x08
	End          = 0x0b
	Br           = 0x0c
	BrIf         = 0x0d
	BrTable      = 0x0e
	Return       = 0x0f
	Call         = 0x10
	CallIndirect = 0x11
	TailCall     = 0x12
	TailIndirect = 0x13
	Drop         = 0x1a
	Select       = 0x1b
	TypedSelect  = 0x1c
	TryTable     = 0x1f
	LocalGet     = 0x20
	LocalSet     = 0x21
	LocalTee     = 0x22
	GlobalGet    = 0x23
	GlobalSet    = 0x24
	TableGet     = 0x25
	TableSet     = 0x26
	FirstLoad    = 0x28
	I64Load      = 0x29
	I32Load8U    = 0x2d
	FirstStore   = 0x36
	I64Store     = 0x37
	LastStore    = 0x3e
	MemorySize   = 0x3f
	MemoryGrow   = 0x40
	I32Const     = 0x41
	I64Const     = 0x42
	F32Const     = 0x43
	F64Const     = 0x44
	I32Eqz       = 0x45
	I32Eq        = 0x46
	I32LtS       = 0x48
	I32LtU       = 0x49
	I32GeU       = 0x4f
	I64Eqz       = 0x50
	I64Eq        = 0x51
	I64LtS       = 0x53
	I64GeU       = 0x5a
	I32Add       = 0x6a
	I32Sub       = 0x6b
	I32And       = 0x71
	I32Or        = 0x72
	I64Add       = 0x7c
	I64And       = 0x83
	I64Or        = 0x84
	I32Wrap      = 0xa7
	I64ExtendU   = 0xad
	LastNumeric  = 0xc4
	RefNull      = 0xd0
	RefFunc      = 0xd2
	Misc         = 0xfc
	SIMD         = 0xfd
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
	var taken atomic.Int64
	var wg sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		wg.Go(func() {
			for i := int(taken.Add(1)) - 1; i < len(bodies); i = int(taken.Add(1)) - 1 {
				bodies[i] = rewrite(i, bodies[i])
			}
		})
	}
	wg.Wait()
	out := binary.AppendUvarint(make([]byte, 0, len(section)), uint64(len(bodies)))
	for _, body := range bodies {
		out = AppendVector(out, body)
	}
	return out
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
