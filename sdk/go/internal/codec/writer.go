package codec

import (
	"math"
	"math/bits"
	"unsafe"

	"wasmr/abi"
)

// WriteSlack is the room that a Writer keeps past its limit: enough for one flat record with short
// strings, and for storing whole words.
const WriteSlack = 64 * (maxLeaves + 1)

// form says how to write a number or a length: a first byte, and then its high bytes after a shift.
type form struct {
	first, immediate uint8 // immediate masks the bits of the number that go in the first byte
	size, shift      uint8
}

// forms is indexed by how many bits a number needs, plus 64 if its top bit is set.
type forms [128]form

var formsOf [kindString + 1]*forms

// formsFor derives a kind's table from the general encoder, so that the two cannot disagree.
func formsFor(k kind) *forms {
	if formsOf[k] != nil {
		return formsOf[k]
	}
	table := new(forms)
	var scratch [9]byte
	for i := range table {
		n := uint64(1)<<(i&63) - 1
		if i >= 64 {
			n = ^n
		}
		b, immediate := scratch[:0], uint8(0)
		switch k {
		case kindNil:
			b = append(b, abi.NilByte)
		case kindBool:
			b, immediate = abi.AppendBool(b, false), 1
		case kindInt:
			b, immediate = abi.AppendInt(b, int64(n)), 0xff
		case kindUint:
			b, immediate = abi.AppendUint(b, n), 0xff
		case kindFloat:
			b = abi.AppendFloat(b, 0)
		case kindString:
			b, immediate = abi.AppendStringHead(b, int(n&math.MaxInt32)), 31
		}
		if len(b) > 1 {
			immediate = 0
		}
		table[i] = form{b[0] &^ immediate, immediate, uint8(len(b)), uint8(72 - 8*len(b))}
	}
	formsOf[k] = table
	return table
}

// writeOp encodes one leaf.
type writeOp struct {
	prefix      uint64
	prefixLen   uintptr
	word        uintptr
	left, right uint64 // shifts that take the number out of its word and extend its sign
	mask        uint64
	forms       *forms
	isString    bool
	last        bool
}

// Writer encodes records into batches.
type Writer struct {
	Buf   []byte  // at least Limit+WriteSlack long
	Pos   uintptr // below Limit between records
	Limit uintptr

	parts []Part
	ops   []writeOp
	sink  func([]byte)
}

// NewWriter returns a Writer of records that are a run of parts. It gives sink about size bytes at a time.
func NewWriter(size int, sink func([]byte), parts ...Part) *Writer {
	w := &Writer{Buf: make([]byte, size+2*WriteSlack), Limit: uintptr(size), parts: parts, sink: sink}
	for _, l := range flatten(parts) {
		word, shift, width := l.word()
		op := writeOp{
			prefix: l.prefix, prefixLen: l.prefixLen, word: word, left: 64 - width - shift, right: 64 - width,
			mask: 1<<width - 1, forms: formsFor(l.kind), isString: l.kind == kindString,
		}
		if l.kind == kindInt {
			op.mask = math.MaxUint64
		}
		w.ops = append(w.ops, op)
	}
	if w.ops != nil {
		w.ops[len(w.ops)-1].last = true
	}
	return w
}

// Write encodes the record at p.
func (w *Writer) Write(p unsafe.Pointer) {
	base, pos, op := unsafe.Pointer(unsafe.SliceData(w.Buf)), w.Pos, unsafe.SliceData(w.ops)
	if op == nil {
		w.writeParts(p)
		return
	}
	for {
		Store(base, pos, op.prefix)
		pos += op.prefixLen
		n := uint64(int64(Load(p, op.word)<<(op.left&63))>>(op.right&63)) & op.mask
		sign := uint64(int64(n) >> 63)
		f := &op.forms[(uint64(bits.Len64(n^sign))|sign&64)&127]
		*(*byte)(unsafe.Add(base, pos)) = f.first | uint8(n)&f.immediate
		Store(base, pos+1, swap(n<<(f.shift&63)))
		pos += uintptr(f.size)
		if op.isString {
			s := *(*unsafe.Pointer)(unsafe.Add(p, op.word-8))
			if n-1 < 32 && Readable(s, 32) {
				Copy32(unsafe.Add(base, pos), s)
			} else if pos+uintptr(n) <= w.Limit+WriteSlack {
				copy(w.Buf[pos:], unsafe.String((*byte)(s), n))
			} else {
				w.writeParts(p)
				return
			}
			pos += uintptr(n)
		}
		if op.last {
			break
		}
		op = (*writeOp)(unsafe.Add(unsafe.Pointer(op), unsafe.Sizeof(*op)))
	}
	if w.Pos = pos; pos >= w.Limit {
		w.Flush()
	}
}

// Copy32 copies 32 bytes in line: a call to copy would leave the compiled code.
func Copy32(dst, src unsafe.Pointer) {
	Store(dst, 0, Load(src, 0))
	Store(dst, 8, Load(src, 8))
	Store(dst, 16, Load(src, 16))
	Store(dst, 24, Load(src, 24))
}

func (w *Writer) writeParts(p unsafe.Pointer) {
	b := w.Pending()
	for _, part := range w.parts {
		b = part.Type.Append(b, unsafe.Add(p, part.Offset))
	}
	w.Commit(b)
}

// Pending returns the batch so far, for the caller to append whole records to and Commit.
func (w *Writer) Pending() []byte { return w.Buf[:w.Pos] }

// Commit takes back what Pending returned.
func (w *Writer) Commit(b []byte) {
	if w.Buf, w.Pos = b[:cap(b)], uintptr(len(b)); w.Pos >= w.Limit {
		w.Flush()
	}
}

// Flush passes on the batch so far.
func (w *Writer) Flush() {
	if w.Pos > 0 {
		w.sink(w.Pending())
		w.Pos = 0
	}
}
