package optimize_test

import (
	"encoding/binary"
	"math/rand/v2"

	wasm "wasmr/host/sandbox/wasmfile"
)

// program makes a random function that always ends, and leaves all that it computes in memory.
// It has two parameters, and its even locals have 32 bits and its odd ones 64.
type program struct {
	*rand.Rand
	code   []byte
	labels []byte // the opcodes of the open constructs
}

const (
	locals = 8
	fuel   = locals // a local that counts the turns of all loops
)

func randomBody(seed uint64) []byte {
	p := program{Rand: rand.New(rand.NewPCG(seed, 0)), code: []byte{locals - 1}}
	for local := 2; local <= fuel; local++ {
		p.add(1, [...]byte{wasm.I32, wasm.I64}[local%2])
	}
	p.add(wasm.Block, wasm.Void)
	p.labels = []byte{wasm.Block}
	p.statements(4)
	p.add(wasm.End)
	for local := range byte(locals) {
		p.add(wasm.I32Const, 8*local, wasm.LocalGet, local, wasm.I32Store+local%2, 0, 0)
	}
	return append(p.code, wasm.End)
}

func (p *program) add(code ...byte) { p.code = append(p.code, code...) }

func (p *program) among(first, last byte) byte { return first + byte(p.IntN(int(last-first)+1)) }

// local takes 0 for one of 32 bits, and 1 for one of 64, as the methods below do.
func (p *program) local(wide byte) byte { return 2*p.among(0, locals/2-1) + wide }

func (p *program) constant(wide byte) {
	edges := []int64{0, 0, 1, -1, 7, 8, 31, 32, 63, 255, 0xffff, 1<<31 - 1, 1 << 31, 1<<32 - 1, 1 << 32, -1 << 63, p.Int64()}
	n := edges[p.IntN(len(edges))]
	if wide == 0 {
		n = int64(int32(n))
	}
	p.code = wasm.AppendInt(append(p.code, wasm.I32Const+wide), n)
}

// address is near few others, so that accesses overlap. The first parameter is one unless it has been set.
func (p *program) address() {
	switch p.IntN(12) {
	case 0:
		p.add(wasm.LocalGet, 0)
	case 1, 2, 3:
		p.add(wasm.I32Const, p.among(0, 7)*4)
	case 4:
		p.expression(0, 1)
		p.add(wasm.I32Const, 31, wasm.I32And)
	default:
		p.add(wasm.LocalGet, fuel)
	}
}

func (p *program) expression(wide byte, depth int) {
	choice := p.IntN(12)
	if depth == 0 {
		choice = p.IntN(3)
	}
	switch depth--; choice {
	case 0:
		p.constant(wide)
	case 1, 2:
		p.add(wasm.LocalGet, p.local(wide))
	case 3, 4, 5:
		p.expression(wide, depth)
		p.expression(wide, depth)
		op := p.among(wasm.I32Add, wasm.I32Rotr)
		if op >= wasm.I32DivS && op <= wasm.I32RemU && p.IntN(20) > 0 { // these mostly trap
			op = wasm.I32And
		}
		p.add(op + wide*(wasm.I64Add-wasm.I32Add))
	case 6, 7:
		operands, op := p.among(0, 1), p.among(wasm.I32Eqz, wasm.I32GeU)
		p.expression(operands, depth)
		if op != wasm.I32Eqz {
			p.expression(operands, depth)
		}
		p.add(op + operands*(wasm.I64Eq-wasm.I32Eq))
		if wide == 1 {
			p.add(wasm.I64ExtendU)
		}
	case 8:
		p.expression(1-wide, depth)
		p.add([...]byte{wasm.I32Wrap, p.among(wasm.I64ExtendS, wasm.I64ExtendU)}[wide])
		if wide == 1 && p.IntN(2) == 0 {
			p.add(p.among(wasm.I64Extend8S, wasm.I64Extend32S))
		}
	case 9, 10:
		p.address()
		narrow := [...]byte{p.among(wasm.I32Load8S, wasm.I32Load16U), p.among(wasm.I64Load8S, wasm.I64Load32U)}[wide]
		p.add([...]byte{wasm.I32Load + wide, narrow}[p.IntN(2)], 0, p.among(0, 2)*4)
	case 11:
		p.choice(wide, depth)
	}
}

// choice is a select, or an if with a result.
func (p *program) choice(wide byte, depth int) {
	if p.IntN(2) == 0 {
		p.expression(wide, depth)
		p.expression(wide, depth)
		p.expression(0, depth)
		p.add(wasm.Select)
		return
	}
	p.expression(0, depth)
	p.add(wasm.If, wasm.I32-wide)
	p.expression(wide, depth)
	p.add(wasm.Else)
	p.expression(wide, depth)
	p.add(wasm.LocalTee, p.local(wide), wasm.End)
}

func (p *program) statements(depth int) {
	for range 1 + p.IntN(6) {
		wide := p.among(0, 1)
		switch choice := p.IntN(14); {
		case choice < 3:
			p.expression(wide, 3)
			p.add(wasm.LocalSet, p.local(wide))
		case choice < 6:
			p.address()
			p.expression(wide, 2)
			narrow := [...]byte{p.among(wasm.I32Store8, wasm.I32Store16), p.among(wasm.I64Store8, wasm.I64Store32)}[wide]
			p.add([...]byte{wasm.I32Store + wide, narrow}[p.IntN(2)], 0, p.among(0, 2)*4)
		case choice < 7:
			p.bulk()
		case choice < 9:
			p.branch()
		case depth > 0:
			p.construct(p.among(wasm.Block, wasm.If), depth-1)
		}
	}
}

func (p *program) bulk() {
	p.address()
	p.address()
	if p.IntN(2) == 0 {
		p.code = wasm.AppendInt(append(p.code, wasm.I32Const), p.Int64N(300))
	} else {
		p.add(wasm.LocalGet, p.local(0), wasm.I32Const, 63, wasm.I32And)
	}
	p.add([...][]byte{{wasm.Misc, 10, 0, 0}, {wasm.Misc, 11, 0}}[p.IntN(2)]...)
}

func (p *program) branch() {
	p.expression(0, 2)
	outermost := byte(len(p.labels) - 1)
	if p.IntN(4) > 0 {
		p.add(wasm.BrIf, p.among(0, outermost))
	} else {
		p.add(wasm.BrTable, 2, p.among(0, outermost), p.among(0, outermost), 0)
	}
}

func (p *program) construct(op byte, depth int) {
	if op == wasm.If {
		p.expression(0, 2)
	}
	p.add(op, wasm.Void)
	p.labels = append(p.labels, op)
	if op == wasm.Loop {
		p.add(wasm.LocalGet, fuel, wasm.I32Const, 1, wasm.I32Add, wasm.LocalTee, fuel, wasm.I32Const, 40, wasm.I32GtU, wasm.BrIf)
		p.code = binary.AppendUvarint(p.code, uint64(len(p.labels)-1))
	}
	p.statements(depth)
	if op == wasm.If && p.IntN(2) == 0 {
		p.add(wasm.Else)
		p.statements(depth)
	}
	p.add(wasm.End)
	p.labels = p.labels[:len(p.labels)-1]
}
