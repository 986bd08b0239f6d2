package codec

import (
	"unsafe"

	"wasmr/abi"
)

// Part is a value within a record.
type Part struct {
	Type   *Type
	Offset uintptr
}

// An instruction is one turn of the loop that reads or writes a flat record: up to two constant bytes (array
// heads and nils), then perhaps a string, a number or a bool, and a nested field. It is packed into
// a word because the sandbox checks the bounds of every load. From the low bit up:
//
//	0-3    the flags below
//	5-6    how many constant bytes there are
//	7-10   the kind of number
//	11-19  where the string is in the record, in words
//	20-31  where the number is in the record, in bytes
//	32-47  the constant bytes
//	48-63  a mask of those bytes
type instruction uint64

const (
	hasString instruction = 1 << iota
	hasNumber
	hasNested // the next word is the address of a nested
	isLast

	// Where the other fields of an instruction start.
	literalLenBit = 5
	numberKindBit = 7
	stringAtBit   = 11 // in words
	numberAtBit   = 20
	literalBit    = 32
	literalEndBit = 48 // a mask of the literal's bytes

	maxInstructions = 64
	maxOffset       = 1<<11 - 1
)

// The kinds of number. An int64 is 0, and a narrow integer is its size, plus unsigned.
const (
	unsigned    = 8
	numberFloat = 3
	numberBool  = 5
)

func intSize(kind uint64) uintptr { return uintptr(kind-1)&7 + 1 }

func (s instruction) literalLen() uintptr { return uintptr(s >> literalLenBit & 3) }
func (s instruction) numberKind() uint64  { return uint64(s >> numberKindBit & 15) }
func (s instruction) stringAt() uintptr   { return uintptr(s >> (stringAtBit - 3) & (255 << 3)) }
func (s instruction) numberAt() uintptr   { return uintptr(s >> numberAtBit & maxOffset) }

// program is the instructions for a record.
type program struct {
	instructions []instruction
	nested       []*nested // keeps them alive
	last         int       // the index of the instruction that is being filled
}

// nested is a field that instructions cannot spell out, such as a list or an optional.
type nested struct {
	Part
	after   uintptr  // bytes into the program of the next instruction
	element *program // of a list or an optional, unless it has no size
	reader  *Reader  // of elements
}

// compile returns nil for a record that is too large.
func compile(parts ...Part) *program {
	p := &program{instructions: make([]instruction, 1)}
	for _, part := range parts {
		if !p.add(part.Type, part.Offset) || len(p.instructions) > maxInstructions {
			return nil
		}
	}
	p.instructions[p.last] |= isLast
	return p
}

// start returns the address of the first instruction, or 0 if there is no program.
func (p *program) start() uintptr {
	if p == nil {
		return 0
	}
	return uintptr(unsafe.Pointer(&p.instructions[0]))
}

// without returns the last instruction if it has no nested field and none of these flags, and otherwise a new one.
func (p *program) without(flags instruction) *instruction {
	if p.instructions[p.last]&(flags|hasNested) != 0 {
		p.last, p.instructions = len(p.instructions), append(p.instructions, 0)
	}
	return &p.instructions[p.last]
}

func (p *program) addLiteral(b byte) {
	s := p.without(hasString | hasNumber | 2<<literalLenBit)
	*s += (instruction(b)<<literalBit|0xff<<literalEndBit)<<(8*s.literalLen()) | 1<<literalLenBit
}

func (p *program) addNumber(kind, at uintptr) {
	*p.without(hasNumber) |= hasNumber | instruction(kind)<<numberKindBit | instruction(at)<<numberAtBit
}

func (p *program) addNested(t *Type, at uintptr) {
	n := &nested{Part: Part{t, at}}
	if (t.kind == kindList || t.kind == kindOptional) && t.fields[0].size > 0 {
		n.element = compile(Part{Type: t.fields[0]})
	}
	*p.without(0) |= hasNested
	p.nested = append(p.nested, n)
	p.instructions = append(p.instructions, instruction(uintptr(unsafe.Pointer(n))))
	n.after = 8 * uintptr(len(p.instructions))
}

func (p *program) add(t *Type, at uintptr) bool {
	switch {
	case at > maxOffset:
		return false
	case t.kind == kindNil:
		p.addLiteral(abi.NilByte)
	case t.kind == kindTuple:
		for _, b := range abi.AppendArray(nil, len(t.fields)) {
			p.addLiteral(b)
		}
		for _, f := range t.fields {
			if !p.add(f, at+f.offset) {
				return false
			}
		}
	case t.kind == kindString:
		*p.without(hasString | hasNumber) |= hasString | instruction(at/8)<<stringAtBit
	case t.kind == kindInt:
		p.addNumber(t.size&7, at)
	case t.kind == kindUint:
		p.addNumber(t.size&7|unsigned, at)
	case t.kind == kindBool:
		p.addNumber(numberBool, at)
	case t.kind == kindFloat && t.size == 8:
		p.addNumber(numberFloat, at)
	default:
		p.addNested(t, at)
	}
	return true
}
