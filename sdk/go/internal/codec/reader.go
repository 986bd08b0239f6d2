package codec

import (
	"math"
	"unsafe"

	"wasmr/abi"
)

// ReadSlack is the capacity that a batch needs beyond its length, because a Reader loads whole words.
const ReadSlack = 32

// Header starts each decoded record of a reduce or combine batch.
type Header struct {
	Mark  uint32   // abi.SameKey, abi.NewKey or abi.NewGroup
	KeyAt uint32   // bytes from the start of the slots to the record that holds this one's key
	_     [0]int64 // aligns the record
}

// head says how to get a number or a length from a value's first byte and the eight after it.
type head struct {
	mask, immediate uint64
	kind            abi.Kind
	size, shift     uint8
	tooBig          uint8 // 1 if a set top bit means that the number is no int64
	_               [12]byte
}

var heads [256]head

func init() {
	for c := range heads {
		h := &heads[c]
		h.size = 1
		switch {
		case c < 0x80 || c >= 0xe0:
			h.kind, h.immediate = abi.KindInt, uint64(int8(c))
		case c>>5 == 5:
			h.kind, h.immediate = abi.KindString, uint64(c&31)
		default:
			h.kind = abi.KindExt // which no leaf takes
		}
	}
	wide := func(c int, k abi.Kind, width int, signed bool) {
		h := head{kind: k, size: uint8(1 + width), shift: uint8(64 - 8*width), mask: math.MaxUint64}
		if !signed {
			h.mask >>= h.shift
		}
		heads[c] = h
	}
	for i := range 4 {
		wide(0xcc+i, abi.KindInt, 1<<i, false)
		wide(0xd0+i, abi.KindInt, 1<<i, true)
	}
	for i := range 3 {
		wide(0xc4+i, abi.KindString, 1<<i, false)
		wide(0xd9+i, abi.KindString, 1<<i, false)
	}
	wide(0xcb, abi.KindFloat, 8, false)
	heads[0xcf].tooBig = 1
	heads[abi.NilByte].kind = abi.KindNil
	heads[0xc2].kind, heads[0xc3].kind, heads[0xc3].immediate = abi.KindBool, abi.KindBool, 1
}

// readOp decodes one leaf, with the same instructions whatever its kind.
type readOp struct {
	prefix, prefixMask uint64
	prefixLen          uintptr
	kind               uint64
	least, span        uint64
	word               uintptr
	shift, bits        uint64 // where in the word the number goes
	pointer            uintptr
	isString           uint64 // all ones, or none
	last               bool
}

func compileReads(parts []Part) []readOp {
	var ops []readOp
	for _, l := range flatten(parts) {
		op := readOp{
			prefix: l.prefix, prefixMask: 1<<(8*l.prefixLen) - 1, prefixLen: l.prefixLen,
			kind: uint64(scalarKind[l.kind]), span: math.MaxUint64,
		}
		var width uint64
		op.word, op.shift, width = l.word()
		op.bits, op.pointer = (1<<width-1)<<op.shift, op.word
		switch l.kind {
		case kindInt, kindUint:
			op.least, op.span = l.intRange()
		case kindString:
			op.pointer, op.isString = l.at, math.MaxUint64
		}
		ops = append(ops, op)
	}
	if ops != nil {
		ops[len(ops)-1].last = true
	}
	return ops
}

// Reader decodes the records of a batch into an array of slots, many in a call.
//
// It stores strings without write barriers. That is safe because they point into the batch, which it
// holds, provided that the caller clears the slots before each Reset.
type Reader struct {
	batch  []byte
	pos    uintptr
	stride uintptr
	marked bool
	parts  []Part
	ops    [2][]readOp // for a whole record, and for one that has the mark abi.SameKey
}

// NewReader returns a Reader of records that are a run of parts. A slot is stride bytes.
func NewReader(stride uintptr, parts ...Part) *Reader {
	return &Reader{stride: stride, parts: parts, ops: [2][]readOp{compileReads(parts)}}
}

// NewGroupReader returns a Reader of marked records, whose slots start with a Header.
func NewGroupReader(stride uintptr, key, value Part) *Reader {
	r := NewReader(stride, key, value)
	r.marked, r.ops[1] = true, compileReads(r.parts[1:])
	return r
}

// Reset starts on a batch of whole, well-formed records, which must never change afterwards.
func (r *Reader) Reset(batch []byte) {
	_ = batch[:len(batch)+ReadSlack]
	r.batch, r.pos = batch, 0
}

// Done reports whether the batch is used up.
func (r *Reader) Done() bool { return r.pos == uintptr(len(r.batch)) }

// Read fills slots from the one at index from, and returns the index that it stopped before: at most
// limit. The key of slot 0 stands for the last one read by an earlier call. With an error, the last
// slot filled is a record that does not fit its type.
func (r *Reader) Read(slots unsafe.Pointer, from, limit int) (int, error) {
	at, end, keyAt := uintptr(from)*r.stride, uintptr(limit)*r.stride, uintptr(0)
	for at < end && !r.Done() {
		if r.ops[0] != nil {
			if at, keyAt = r.readFlat(slots, at, end, keyAt); at == end || r.Done() {
				break
			}
		}
		slot, parts, i := unsafe.Add(slots, at), r.parts, int(r.pos)
		if r.marked {
			mark := r.batch[i]
			if i++; mark == abi.SameKey {
				parts = parts[1:]
			} else {
				keyAt = at
			}
			*(*Header)(slot) = Header{Mark: uint32(mark), KeyAt: uint32(keyAt)}
		}
		at += r.stride
		if err := r.readParts(slot, parts, i); err != nil {
			return int(at / r.stride), err
		}
	}
	return int(at / r.stride), nil
}

func (r *Reader) readParts(slot unsafe.Pointer, parts []Part, i int) (failure error) {
	for _, part := range parts {
		next, err := part.Type.Decode(r.batch, i, unsafe.Add(slot, part.Offset))
		if err != nil {
			next, failure = abi.Skip(r.batch, i), err
		}
		i = next
	}
	if i == abi.Invalid {
		panic(abi.ErrMalformed)
	}
	r.pos = uintptr(i)
	return failure
}

// readFlat decodes records until the slots or the batch end, or one needs the general path.
func (r *Reader) readFlat(slots unsafe.Pointer, at, end, keyAt uintptr) (uintptr, uintptr) {
	base, pos := unsafe.Pointer(unsafe.SliceData(r.batch)), r.pos
	for {
		op, slot := unsafe.SliceData(r.ops[0]), unsafe.Add(slots, at)
		if r.marked {
			mark := uintptr(*(*byte)(unsafe.Add(base, pos)))
			same := (mark - 1) >> 63
			pos++
			op = unsafe.SliceData(r.ops[same])
			keyAt ^= (keyAt ^ at) & (same - 1)
			Store(slot, 0, uint64(mark|keyAt<<32))
		}
		for {
			wrong := (Load(base, pos) ^ op.prefix) & op.prefixMask
			pos += op.prefixLen
			h := &heads[*(*byte)(unsafe.Add(base, pos))]
			n := uint64(int64(swap(Load(base, pos+1)))>>(h.shift&63))&h.mask | h.immediate
			pos += uintptr(h.size)
			if wrong|(uint64(h.kind)^op.kind)|n>>63&uint64(h.tooBig) != 0 || n-op.least > op.span {
				return at, keyAt
			}
			old := Load(slot, op.word)
			Store(slot, op.pointer, uint64(uintptr(base)+pos)&op.isString|old&^op.isString)
			Store(slot, op.word, old^(old^n<<(op.shift&63))&op.bits)
			pos += uintptr(n & op.isString)
			if op.last {
				break
			}
			op = (*readOp)(unsafe.Add(unsafe.Pointer(op), unsafe.Sizeof(*op)))
		}
		r.pos = pos
		if at += r.stride; at == end || pos == uintptr(len(r.batch)) {
			return at, keyAt
		}
	}
}
