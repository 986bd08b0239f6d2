package codec

import (
	"unsafe"

	"wasmr/abi"
)

// maxFlatString is the length above which a call to copy a string repays itself.
const maxFlatString = 1 << 10

func (w *Writer) upTo(end uintptr) []byte { return w.buf[:end-uintptr(unsafe.Pointer(&w.buf))] }

// limit is the last address that leaves the slack for one more program.
func (w *Writer) limit() uintptr { return uintptr(unsafe.Pointer(&w.buf[BatchSize+writeSlack])) }

// writeRecord runs a program, and returns the address after what it wrote.
func (w *Writer) writeRecord(p *program, record unsafe.Pointer, to uintptr) uintptr {
	next := p.start()
	for _, n := range p.nested {
		if to = w.writeNested(n, record, w.writeFlat(next, record, to)); to > w.limit() {
			return noRoom
		}
		next = p.start() + n.after
	}
	if next == p.start()+8*uintptr(len(p.instructions)) {
		return to
	}
	return w.writeFlat(next, record, to)
}

// writeFlat runs instructions up to the last or to a nested field, and returns the address after what they
// wrote. It makes no call, which keeps its variables in registers.
func (w *Writer) writeFlat(next uintptr, record unsafe.Pointer, to uintptr) uintptr {
	for {
		s := instruction(Load(next))
		next += 8
		Store(to, uint64(s>>literalBit))
		to += s.literalLen()
		if s&hasString != 0 {
			text := *(*string)(unsafe.Add(record, s.stringAt()))
			from, n := Address(text), uintptr(len(text))
			if (n-1)>>4|Overhang(from, 16) == 0 { // 1 to 16 bytes, which two loads can fetch
				head, tail := Load(from), Load(from+8)
				Store(to, uint64(0xa0|n))
				Store(to+1, head)
				Store(to+9, tail)
				to += 1 + n
			} else if n <= maxFlatString && to+n <= w.limit() {
				to = writeString(to, text)
			} else {
				return noRoom
			}
		}
		if s&hasNumber != 0 {
			field, kind := unsafe.Add(record, s.numberAt()), s.numberKind()
			if kind == 0 && (*(*uint64)(field)+1<<31)>>32 == 0 { // an int64 that 32 bits hold
				// One byte from 0 to 127, and otherwise five. A branch would often be mispredicted.
				n := *(*uint64)(field)
				wide := uint64(int64(127-n&(1<<32-1)) >> 63)
				Store(to, n&^wide|(swap32(n)>>24|0xd2)&wide)
				to += uintptr(1 + wide&4)
			} else if kind == numberBool {
				Store(to, 0xc2|uint64(*(*uint8)(field)))
				to++
			} else {
				to = writeNumber(to, kind, field)
			}
		}
		if s&(isLast|hasNested) != 0 {
			return to
		}
	}
}

// writeNested returns the address after the field, which is past the limit if there was no room for it.
func (w *Writer) writeNested(n *nested, record unsafe.Pointer, to uintptr) uintptr {
	t, field := n.Type, unsafe.Add(record, n.Offset)
	switch {
	case to > w.limit(), (t.kind == kindBytes || t.kind == kindAny) && (*slice)(field).len > maxFlatString:
		return noRoom
	case n.element == nil:
		b := w.upTo(to)
		return to + uintptr(len(t.Append(b, field))-len(b))
	case t.kind == kindOptional && *(*unsafe.Pointer)(field) == nil:
		Store(to, abi.NilByte)
		return to + 1
	case t.kind == kindOptional:
		return w.writeRecord(n.element, *(*unsafe.Pointer)(field), to)
	}
	list, size, instructions, limit := (*slice)(field), t.fields[0].size, n.element.start(), w.limit()
	to += uintptr(len(abi.AppendArray(unsafe.Slice((*byte)(At(to)), 8)[:0], list.len)))
	for i := range uintptr(list.len) {
		if to > limit {
			return noRoom
		}
		if element := unsafe.Add(list.data, i*size); n.element.nested == nil {
			to = w.writeFlat(instructions, element, to)
		} else {
			to = w.writeRecord(n.element, element, to)
		}
	}
	return to
}

// writeString writes a string of up to maxFlatString bytes, and returns the address after it.
func writeString(to uintptr, s string) uintptr {
	inline(func() {
		from, n := Address(s), uintptr(len(s))
		switch {
		case n < 32:
			Store(to, uint64(0xa0|n))
			to++
		case n < 256:
			Store(to, uint64(0xd9|n<<8))
			to += 2
		default:
			Store(to, uint64(0xda|n&0xff00|n&0xff<<16))
			to += 3
		}
		if n < 16 {
			for i := range n {
				*(*byte)(At(to + i)) = *(*byte)(At(from + i))
			}
		} else {
			for i := uintptr(0); i < n-16; i += 16 {
				copy16(to+i, from+i)
			}
			copy16(to+n-16, from+n-16)
		}
		to += n
	})
	return to
}

// writeNumber returns the address after the number.
func writeNumber(to uintptr, kind uint64, field unsafe.Pointer) uintptr {
	inline(func() {
		first, n := uint64(0xcb), uint64(0)
		if unused := -(8 * kind) & 63; kind == numberFloat {
			n = *(*uint64)(field)
		} else if kind < unsigned {
			first, n = 0xd3, uint64(int64(loadInt(field, intSize(kind))<<unused)>>unused)
		} else {
			first, n = 0xcf, loadInt(field, intSize(kind))
		}
		switch {
		case kind != numberFloat && n < 128:
			Store(to, n)
			to++
		case kind != numberFloat && kind != unsigned && (n+1<<31)>>32 == 0:
			Store(to, swap32(n)>>24|0xd2)
			to += 5
		default:
			Store(to, first)
			Store(to+1, swap64(n))
			to += 9
		}
	})
	return to
}
