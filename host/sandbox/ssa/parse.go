package ssa

import (
	"slices"

	wasm "wasmr/host/sandbox/wasmfile"
)

// maxLocals is far above what compilers use, and keeps a few bytes of code from costing much memory.
const maxLocals = 1 << 16

// construct is an open block, loop or if.
type construct struct {
	op        byte
	target    *Block // where a branch to it goes; made at the first
	otherwise *Block // of an if, until its else
	result    int64  // the variable that carries its result, or -1
	height    int    // of the stack as it opened
}

type parser struct {
	wasm.Reader
	f     *Func
	block *Block // nil in code that cannot be reached
	stack []*Value
	open  []construct
	dead  int // constructs opened in code that cannot be reached

	// What each variable holds, and in which block that is so.
	holds   []*Value
	heldIn  []*Block
	written []int64
}

// Parse returns a function's blocks, whose locals Connect has yet to join. It returns nil for a
// function that uses tables, references, tail calls or several results.
func (m *Module) Parse(function int64) *Func {
	f := &Func{Module: m, Type: m.Signature(function)}
	p := parser{Reader: wasm.Reader{Rest: m.Bodies[function]}, f: f}
	for i, t := range []byte(f.Type.Params) {
		f.Params = append(f.Params, f.NewValue(OpParam, t, int64(i)))
		p.newVariable(t)
	}
	for groups := p.Uint(); groups > 0 && p.Err == nil; groups-- {
		count, t := p.Uint(), p.Byte()
		if count > maxLocals || len(f.variables) > maxLocals {
			return nil
		}
		for range count {
			p.newVariable(t)
		}
	}
	if len(f.Type.Results) > 1 || slices.ContainsFunc(f.variables, func(t Type) bool { return t < wasm.V128 }) {
		return nil
	}
	p.start(f.looseBlock())
	p.push(wasm.Block, (f.Type.Results + string(rune(wasm.Void)))[0])
	for len(p.open) > 0 {
		if !p.instruction(p.Byte()) || p.Err != nil {
			return nil
		}
	}
	if p.block != nil {
		p.leave()
	}
	return f
}

func (p *parser) newVariable(t Type) int64 {
	p.f.variables, p.holds, p.heldIn = append(p.f.variables, t), append(p.holds, nil), append(p.heldIn, nil)
	return int64(len(p.holds) - 1)
}

func (p *parser) get(local int64) *Value {
	if p.heldIn[local] != p.block {
		p.holds[local], p.heldIn[local] = p.f.NewValue(OpVariable, p.f.variables[local], local), p.block
		p.block.Reads = append(p.block.Reads, p.holds[local])
	}
	return p.holds[local]
}

func (p *parser) set(local int64, v *Value) {
	p.holds[local], p.heldIn[local] = v, p.block
	p.written = append(p.written, local)
}

func (p *parser) pop() *Value { return p.popMany(1)[0] }

func (p *parser) popMany(n int) []*Value {
	values := p.stack[len(p.stack)-n:]
	p.stack = p.stack[:len(p.stack)-n]
	return values
}

func (p *parser) start(b *Block) {
	p.block, b.index = b, len(p.f.Blocks)
	p.f.Blocks = append(p.f.Blocks, b)
}

func (p *parser) end(kind Kind, control *Value, succs ...*Block) {
	for _, local := range p.written {
		if p.heldIn[local] != nil {
			p.block.Writes = append(p.block.Writes, Write{local, p.holds[local]})
			p.heldIn[local] = nil
		}
	}
	p.block.End(kind, control, succs...)
	p.block, p.written = nil, p.written[:0]
}

func (p *parser) leave() {
	if p.f.Type.Results == "" {
		p.end(Return, nil)
	} else {
		p.end(Return, p.pop())
	}
}

func (p *parser) push(op byte, result Type) *construct {
	c := construct{op: op, result: -1, height: len(p.stack)}
	if result != wasm.Void && op != wasm.Loop { // a loop's result just stays on the stack
		c.result = p.newVariable(result)
	}
	p.open = append(p.open, c)
	return &p.open[len(p.open)-1]
}

// label returns where a branch goes, and hands it the result on the stack.
func (p *parser) label(depth uint64) *Block {
	c := &p.open[uint64(len(p.open))-1-depth]
	if c.target == nil {
		c.target = p.f.looseBlock()
	}
	if c.result >= 0 {
		p.set(c.result, p.stack[len(p.stack)-1])
	}
	return c.target
}

func (p *parser) instruction(op byte) (ok bool) {
	switch {
	case p.dead > 0 && op == wasm.End:
		p.dead--
	case p.dead == 0 && (op == wasm.End || op == wasm.Else):
		p.close(op)
	case p.block == nil:
		p.Immediates(op)
		if op >= wasm.Block && op <= wasm.If {
			p.dead++
		}
		return op != wasm.TryTable
	case op >= wasm.Block && op <= wasm.If:
		return p.enter(op, p.Byte())
	case op == wasm.Unreachable:
		p.end(Trap, nil)
	case op == wasm.Return:
		p.leave()
	case op == wasm.Br:
		p.end(Jump, nil, p.label(p.Uint()))
	case op == wasm.BrIf:
		condition, next := p.pop(), p.f.looseBlock()
		p.end(If, condition, p.label(p.Uint()), next)
		p.start(next)
	case op == wasm.BrTable:
		p.table()
	default:
		return p.operation(Op(op))
	}
	return true
}

func (p *parser) enter(op byte, result Type) (ok bool) {
	switch op {
	case wasm.Block:
		p.push(op, result)
	case wasm.Loop:
		header := p.f.looseBlock()
		p.end(Jump, nil, header)
		p.start(header)
		p.push(op, result).target = header
	case wasm.If:
		then, otherwise := p.f.looseBlock(), p.f.looseBlock()
		p.end(If, p.pop(), then, otherwise)
		p.start(then)
		p.push(op, result).otherwise = otherwise
	}
	return result == wasm.Void || result >= wasm.V128 && result <= wasm.I32
}

// close handles an end or an else.
func (p *parser) close(op byte) {
	c := &p.open[len(p.open)-1]
	if c.op == wasm.Loop || c.op == wasm.Block && c.target == nil { // only the code before leads here
		p.open = p.open[:len(p.open)-1]
		return
	}
	if p.block != nil {
		p.end(Jump, nil, p.label(0))
	}
	p.stack = p.stack[:c.height]
	if c.otherwise != nil {
		p.start(c.otherwise)
		c.otherwise = nil
		if op == wasm.Else {
			return
		}
		p.end(Jump, nil, p.label(0))
	}
	p.open = p.open[:len(p.open)-1]
	if c.target != nil {
		p.start(c.target)
		if c.result >= 0 {
			p.stack = append(p.stack, p.get(c.result))
		}
	}
}

func (p *parser) table() {
	index, b := p.pop(), p.block
	var succs []*Block
	pass := p.f.newPass()
	for n := p.Uint() + 1; n > 0 && p.Err == nil; n-- {
		target := p.label(p.Uint())
		if target.seen != pass {
			target.seen, target.number, succs = pass, len(succs), append(succs, target)
		}
		b.Table = append(b.Table, target.number)
	}
	if len(succs) == 1 {
		p.end(Jump, nil, succs...)
	} else {
		p.end(Switch, index, succs...)
	}
}
