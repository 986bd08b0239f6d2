package codec

import (
	"unsafe"

	"wasmr/abi"
)

// A flag is a type parameter that stands for a constant, so that each case gets code without the test.
type (
	flag interface{ yes | no }
	yes  byte
	no   struct{}
)

func is[F flag]() bool { return unsafe.Sizeof(*new(F)) != 0 }

// intForms says, for each first byte of an integer of up to four more, how to get it from a word.
// From the low byte up: bits to drop, bits to shift down by, its size, and a signed mask.
var intForms = func() (forms [256]uint64) {
	form := func(drop, width, mask int64) uint64 {
		return uint64(drop | (64-8*width)<<8 | (drop/8+width)<<16 | mask<<24)
	}
	for c := -32; c < 128; c++ {
		forms[uint8(c)] = form(0, 1, -1)
	}
	for i := range 3 {
		forms[0xcc+i], forms[0xd0+i] = form(8, 1<<i, 1<<(8<<i)-1), form(8, 1<<i, -1)
	}
	return forms
}()

// readFlat decodes records until the slots or the batch end, or one needs the general path. at, end
// and keyAt count bytes from the first slot, and it returns the new at and keyAt.
//
// The batch's position moves only after a whole record. So at any byte that it does not expect, the loop
// can just stop, and the general path reads that record again from its start.
func readFlat[Marked, Nested flag](r *Reader, at, end, keyAt uintptr) (uintptr, uintptr) {
	base, slots := uintptr(unsafe.Pointer(&r.batch[0])), uintptr(r.slots)
	instructions, second, stride := r.record.start(), r.valueOnly.start()-r.record.start(), r.stride
	record, last, slot := base+r.pos, base+uintptr(len(r.batch)), slots+at
	end += slots
records:
	for {
		p, next := record, instructions
		if is[Marked]() {
			mark := uintptr(Load(p) & 0xff)
			same := uintptr(int64(mark-1) >> 63) // all ones for abi.SameKey, which has no key to read
			p, next = p+1, next+second&same
			keyAt = keyAt&same | (slot-slots)&^same
			Store(slot, uint64(mark|keyAt<<32))
		}
		for {
			s := instruction(Load(next))
			next += 8
			w := Load(p)
			if (w^uint64(s>>literalBit))&uint64(s>>literalEndBit) != 0 {
				break records
			}
			p += s.literalLen()
			if s&hasString != 0 {
				w >>= 8 * s.literalLen()
				n := uintptr(w&0xff ^ 0xa0)
				if n >= 32 { // not a string of the shortest form
					if w&0xff != 0xd9 {
						break records
					}
					p, n = p+1, uintptr(w>>8&0xff)
				}
				text := (*[2]uintptr)(At(slot + s.stringAt()))
				text[0], text[1] = p+1, n
				p += 1 + n
			}
			if s&hasNumber != 0 {
				w, to, kind := Load(p), slot+s.numberAt(), s.numberKind()
				if w&0xff|kind<<8 == 0xd2 { // the host's usual form for a column
					Store(to, uint64(int64(swap32(w>>8))>>32))
					p += 5
				} else if w&0xfe|kind<<8 == 0xc2|numberBool<<8 {
					*(*uint8)(At(to)) = uint8(w & 1)
					p++
				} else {
					form := intForms[uint8(w)]
					n := uint64(int64(swap32(w>>(form&63))) >> (form >> 8 & 63) & (int64(form) >> 24))
					size := uintptr(form >> 16 & 15)
					if kind == 0 && size != 0 {
						Store(to, n)
					} else if size = readNumber(to, kind, p, n, size); size == 0 {
						break records
					}
					p += size
				}
			}
			if is[Nested]() && s&hasNested != 0 {
				if p = r.readNested((*nested)(At(uintptr(Load(next)))), p, slot); p == 0 {
					break records
				}
				next += 8
			}
			if s&isLast != 0 {
				break
			}
		}
		if record, slot = p, slot+stride; slot == end || p == last {
			break
		}
	}
	r.pos = record - base
	return slot - slots, keyAt
}

// readNested stores the field at p in a slot. It returns the address after it, or 0 to leave the record
// to the general path.
func (r *Reader) readNested(n *nested, p, slot uintptr) uintptr {
	t, to, base := n.Type, At(slot+n.Offset), uintptr(unsafe.Pointer(&r.batch[0]))
	if t.kind == kindOptional && uint8(Load(p)) == abi.NilByte {
		*(*unsafe.Pointer)(to) = nil
		return p + 1
	}
	h, i := abi.Head{Kind: abi.KindArray, N: 1}, int(p-base)
	if t.kind == kindList {
		h, i = abi.ReadHead(r.batch, i)
	}
	if n.element == nil || h.Kind != abi.KindArray || h.N > uint64(len(r.batch)) {
		if end, err := t.Decode(r.batch, int(p-base), to); err == nil {
			return base + uintptr(end)
		}
		return 0
	}
	if n.reader == nil {
		n.reader = &Reader{stride: t.fields[0].size, parts: []Part{{Type: t.fields[0]}}, record: n.element}
	}
	elements := n.reader
	elements.batch, elements.pos, elements.slots = r.batch, uintptr(i), t.allocate(to, int(h.N), r.batch)
	if count, err := elements.Read(0, int(h.N)); err != nil || count < int(h.N) {
		return 0
	}
	return base + elements.pos
}

// readNumber stores the value at p, which is n if its size is known. It returns the size, or 0 to leave
// the record to the general path.
func readNumber(to uintptr, kind uint64, p uintptr, n uint64, size uintptr) (read uintptr) {
	inline(func() {
		first := uint8(Load(p))
		if kind == numberBool {
			return
		}
		if size == 0 {
			n, size = swap64(Load(p+1)), 9
			if kind == numberFloat && first == 0xcb || kind == unsigned && first == 0xcf {
				Store(to, n)
				read = size
				return
			}
			if first != 0xd3 && (first != 0xcf || int64(n) < 0) {
				return
			}
		}
		if least, span := intRange(intSize(kind), kind >= unsigned); kind != numberFloat && n-least <= span {
			storeInt(At(to), intSize(kind), n)
			read = size
		}
	})
	return read
}
