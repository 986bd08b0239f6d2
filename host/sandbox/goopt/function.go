package goopt

import (
	"encoding/binary"
	"slices"

	wasm "wasmr/host/sandbox/wasmfile"
)

// function is a Go function, taken out of the shape that the compiler gives it:
//
//	global.get SP; local.set spLocal
//	block                      ;; left to unwind the stack, if there are calls
//	  loop                     ;; jumps set pcLocal and come back here, if there are jumps
//	    block ... block
//	      local.get pcLocal; br_table
//	    end CODE0 end CODE1 ...
//	  end
//	  unreachable
//	end
//	i32.const 1
type function struct {
	localGroups uint64
	localTypes  []byte
	locals      int64 // declared by the compiler, with the parameter
	shadows     map[int64]int64
	blocks      []*block
	frame       frame // zero unless fixFrame has fixed it
	stack       base  // all accesses to the frame
}

// block is the code between two targets of the br_table.
type block struct {
	index        int
	code         []instruction
	firstPC, pcs int64 // the values of pcLocal that lead here
	resumed      bool  // a goroutine may enter the function here
	successors   []*block
	jumpedTo     bool
	probes       map[int]*base // by the instruction that each follows

	placement
}

// parseFunction returns nil for a function of any other shape.
func parseFunction(body []byte, deadEnds map[int64]bool) *function {
	r := &wasm.Reader{Rest: body}
	f := &function{shadows: map[int64]int64{}, stack: base{local: spLocal}}
	f.localGroups, f.localTypes, f.locals = r.Locals()
	f.locals++
	if string(r.Take(4)) != string([]byte{wasm.GlobalGet, spGlobal, wasm.LocalSet, spLocal}) {
		return nil
	}
	var labels []byte
	for len(r.Rest) > 1 && (r.Rest[0] == wasm.Block || r.Rest[0] == wasm.Loop) && r.Rest[1] == typeVoid {
		labels = append(labels, r.Take(2)[0])
	}
	if string(r.Take(3)) != string([]byte{wasm.LocalGet, pcLocal, wasm.BrTable}) || !f.readTable(r, len(labels)) || r.Byte() != wasm.End {
		return nil
	}
	outer := labels[:len(labels)-len(f.blocks)]
	loops, unwinds := slices.Contains(outer, wasm.Loop), slices.Contains(outer, wasm.Block)
	var ending []byte
	if loops {
		ending = append(ending, wasm.End)
	}
	if ending = append(ending, wasm.Unreachable); unwinds {
		ending = append(ending, wasm.End, wasm.I32Const, 1)
	}
	ending = append(ending, wasm.End)
	codeSize := len(r.Rest) - len(ending)
	if len(outer) > 2 || len(outer) == 2 && (outer[0] != wasm.Block || outer[1] != wasm.Loop) ||
		slices.Contains(labels[len(outer):], wasm.Loop) || codeSize < 0 || !slices.Equal(r.Rest[codeSize:], ending) {
		return nil
	}
	if r.Rest = r.Rest[:codeSize]; !f.readBlocks(r, outer, deadEnds) {
		return nil
	}
	f.moveExits()
	f.link()
	return f
}

// readTable makes a block for each target of the br_table, whose entries climb by at most one.
func (f *function) readTable(r *wasm.Reader, labels int) bool {
	entries := r.Uint() + 1
	for pc := range entries {
		switch target := r.Uint(); {
		case r.Err != nil || target >= uint64(labels):
			return false
		case target == uint64(len(f.blocks)):
			f.blocks = append(f.blocks, &block{index: len(f.blocks), firstPC: int64(pc), pcs: 1})
		case target+1 == uint64(len(f.blocks)):
			f.blocks[target].pcs++
		default:
			return false
		}
	}
	if len(f.blocks) == 0 {
		return false
	}
	f.blocks[len(f.blocks)-1].pcs = 1 << 16 // it is the table's default
	return true
}

// readBlocks decodes the blocks' code, with branches to the outer labels as jumps and unwinds.
func (f *function) readBlocks(r *wasm.Reader, outer []byte, deadEnds map[int64]bool) bool {
	var code []instruction
	at, depth := 0, int64(0)
	for len(r.Rest) > 0 {
		in, ok := decode(r)
		if !ok {
			return false
		}
		switch {
		case in.op >= wasm.Block && in.op <= wasm.If:
			depth++
		case in.op == wasm.End && depth == 0:
			if f.blocks[at].code, code, at = code, nil, at+1; at == len(f.blocks) {
				return false
			}
			continue
		case in.op == wasm.End:
			if depth--; endsWith(code, wasm.If, opJump) {
				in, code = instruction{op: opJumpIf, n: code[len(code)-1].n}, code[:len(code)-2]
			}
		case (in.op == wasm.Br || in.op == wasm.BrIf) && in.n >= depth:
			label := int64(len(outer)-1) - (in.n - depth - int64(len(f.blocks)-1-at))
			switch {
			case label < 0 || label >= int64(len(outer)):
				return false
			case outer[label] == wasm.Block && in.op == wasm.BrIf:
				in = instruction{op: opUnwindIf}
				if endsWith(code, wasm.Call, wasm.GlobalGet, wasm.LocalSet) && deadEnds[code[len(code)-3].n] {
					in, code = instruction{op: wasm.Return}, code[:len(code)-2]
				}
			case outer[label] == wasm.Loop && in.op == wasm.Br && endsWith(code, wasm.I32Const, wasm.LocalSet) && code[len(code)-1].n == pcLocal:
				in, code = instruction{op: opJump, n: f.blockAt(code[len(code)-2].n)}, code[:len(code)-2]
			default:
				return false
			}
		}
		code = f.appendSimplified(code, in)
	}
	f.blocks[at].code = append(code, instruction{op: wasm.Unreachable})
	return depth == 0 && at == len(f.blocks)-1
}

func (f *function) blockAt(pc int64) int64 {
	after, _ := slices.BinarySearchFunc(f.blocks, int64(uint32(pc)), func(b *block, pc int64) int {
		if b.firstPC <= pc {
			return -1
		}
		return 1
	})
	return int64(after - 1)
}

// moveExits makes a last block of each `if` that leaves the function. Those are the checks for nil and
// for the end of the stack, which then cost a branch that is not taken.
func (f *function) moveExits() {
	for _, b := range f.blocks {
		kept, start := b.code[:0], -1 // start is the last `if`, if nothing has been opened or closed since
		for _, in := range b.code {
			switch {
			case in.op == wasm.End && start >= 0 && endsWith(kept, wasm.Return):
				exit := &block{index: len(f.blocks), code: slices.Clone(kept[start+1:])}
				f.blocks = append(f.blocks, exit)
				in, kept, start = instruction{op: opJumpIf, n: int64(exit.index)}, kept[:start], -1
			case in.op == wasm.If:
				start = len(kept)
			case in.op >= wasm.Block && in.op <= wasm.BrIf:
				start = -1
			}
			kept = append(kept, in)
		}
		b.code = kept
	}
}

// link finds where goroutines resume, joins blocks that only fall into each other, and ends each
// block with an explicit jump.
func (f *function) link() {
	for i, b := range f.blocks {
		b.resumed = i == 0 || endsWith(f.blocks[i-1].code, opUnwindIf) || isBareCall(b.code)
		for _, in := range b.code {
			if in.op == opJump || in.op == opJumpIf {
				f.blocks[in.n].jumpedTo = true
			}
		}
	}
	for i := 0; i < len(f.blocks); {
		b := f.blocks[i]
		for i++; fallsThrough(b.code); i++ {
			if next := f.blocks[i]; next.resumed || next.jumpedTo {
				b.code = append(b.code, instruction{op: opJump, n: int64(i)})
				break
			}
			b.code, f.blocks[i].code = append(b.code, f.blocks[i].code...), nil
		}
		for _, in := range b.code {
			if in.op == opJump || in.op == opJumpIf {
				b.successors = append(b.successors, f.blocks[in.n])
			}
		}
	}
}

func fallsThrough(code []instruction) bool {
	return !endsWith(code, opJump) && !endsWith(code, wasm.Return) && !endsWith(code, wasm.Unreachable)
}

// isBareCall matches a block that is one call with no arguments. Among those is the call to
// runtime.deferreturn, at which a function resumes after a recovered panic.
func isBareCall(code []instruction) bool {
	call := []byte{wasm.LocalGet, wasm.I32Const, wasm.I32Sub, wasm.LocalTee, wasm.GlobalSet, wasm.LocalGet, wasm.I64Const, wasm.I64Store,
		wasm.I32Const, wasm.Call, wasm.GlobalGet, wasm.LocalSet, opUnwindIf}
	return len(code) == len(call) && endsWith(code, call...)
}

// rewrite returns the function's new body.
func (f *function) rewrite() []byte {
	f.fixFrame()
	for _, b := range f.blocks {
		f.shareBoundsChecks(b)
	}
	out := append(binary.AppendUvarint(nil, f.localGroups+1), f.localTypes...)
	out = append(binary.AppendUvarint(out, uint64(len(f.shadows))), typeI32)
	e := emitter{function: f, out: out}
	e.add(f.prologue()...)
	e.open(wasm.Block, unwindLabel{})
	e.region(f.structure(), 0)
	e.out = append(e.out, wasm.Unreachable, wasm.End, wasm.I32Const, 1, wasm.End)
	return e.out
}
