package goopt

import wasm "wasmr/host/sandbox/wasmfile"

// appendSimplified appends an instruction, and undoes the detours through 64 bits that Go's
// conditions and stack addresses take.
func (f *function) appendSimplified(code []instruction, in instruction) []instruction {
	last := len(code) - 1
	switch in.op {
	case wasm.Nop:
		return code
	case wasm.I64Eqz:
		if endsWith(code, wasm.I64ExtendU) {
			return f.appendSimplified(code[:last], instruction{op: wasm.I32Eqz})
		}
		return append(code, instruction{op: wasm.I64Const}, instruction{op: wasm.I64Eq})
	case wasm.I32Eqz:
		if last >= 0 {
			if op, ok := negation(code[last].op); ok {
				return append(code[:last], instruction{op: op})
			}
		}
		return append(code, instruction{op: wasm.I32Const}, instruction{op: wasm.I32Eq})
	case wasm.I32Wrap:
		switch {
		case endsWith(code, wasm.I64ExtendU):
			return code[:last]
		case endsWith(code, wasm.I64Const):
			return append(code[:last], instruction{op: wasm.I32Const, n: int64(int32(code[last].n))})
		case endsWith(code, wasm.I64ExtendU, wasm.I64Const, wasm.I64Add):
			return append(code[:last-2], instruction{op: wasm.I32Const, n: int64(int32(code[last-1].n))}, instruction{op: wasm.I32Add})
		}
	case wasm.Misc:
		return f.appendBulk(code, in)
	case opJumpIf:
		if endsWith(code, wasm.I32Const) && code[last].n == 0 {
			return code[:last]
		}
	}
	return append(code, in)
}

// appendBulk spells out the copying or clearing of a small struct, for which wazero would call the host.
func (f *function) appendBulk(code []instruction, in instruction) []instruction {
	const memoryCopy, memoryFill, most = "\x0a\x00\x00", "\x0b\x00", 96
	last := len(code) - 1
	if !endsWith(code, wasm.I32Const) || code[last].n <= 0 || code[last].n > most || code[last].n%8 != 0 {
		return append(code, in)
	}
	size, to, from := code[last].n, f.shadowOf(bulkTarget), f.shadowOf(bulkSource)
	switch {
	case string(in.raw) == memoryCopy: // all is loaded first, since the two may overlap
		code = append(code[:last], instruction{op: wasm.LocalSet, n: from}, instruction{op: wasm.LocalSet, n: to})
		for at := int64(0); at < size; at += 8 {
			code = append(code, instruction{op: wasm.LocalGet, n: to}, instruction{op: wasm.LocalGet, n: from}, instruction{op: wasm.I64Load, n: at})
		}
	case string(in.raw) == memoryFill && last > 0 && code[last-1].is(wasm.I32Const, 0):
		code = append(code[:last-1], instruction{op: wasm.LocalSet, n: to})
		for range size / 8 {
			code = append(code, instruction{op: wasm.LocalGet, n: to}, instruction{op: wasm.I64Const})
		}
	default:
		return append(code, in)
	}
	for at := size - 8; at >= 0; at -= 8 {
		code = append(code, instruction{op: wasm.I64Store, n: at})
	}
	return code
}
