package codec

import (
	"runtime"
	"unsafe"

	"wasmr/abi"
)

// BatchSize is about how many bytes cross to or from the host at a time.
const BatchSize = 128 << 10

// writeSlack is room for a flat record whose strings are short, and for storing whole words.
const writeSlack = 32 * (maxSteps + 2)

// noRoom is returned in place of an address when a record must take the general path.
const noRoom = 1 << 62

// Writer gathers encoded pairs into batches.
type Writer struct {
	pos        uintptr // below BatchSize between records
	steps      uintptr
	program    *program // keeps steps alive; nil if a pair is too large for one
	key, value Part
	sink       func([]byte)
	buf        [BatchSize + 2*writeSlack]byte
}

// Init readies w for pairs of these parts, and for giving its batches to sink.
func (w *Writer) Init(key, value Part, sink func([]byte)) {
	w.key, w.value, w.sink, w.program = key, value, sink, compile(key, value)
	w.steps = w.program.start()
}

// Pending returns the batch so far, for the caller to append to and then Commit or Begin.
func (w *Writer) Pending() []byte { return w.buf[:w.pos] }

// Commit takes back what Pending returned, with whole records added.
func (w *Writer) Commit(b []byte) {
	if w.pos = uintptr(len(b)); w.pos >= BatchSize {
		w.pos = 0
		w.sink(b)
	}
}

// Begin takes back what Pending returned, with at most nine bytes added that start the next record.
func (w *Writer) Begin(b []byte) { w.pos = uintptr(len(b)) }

// Flush passes on the batch so far.
func (w *Writer) Flush() {
	if w.pos > 0 {
		w.sink(w.Pending())
		w.pos = 0
	}
}

// inline is the twin of package mr's, which the compiler would not inline into itself.
func inline(fn func()) { fn() }

// WriteCounted writes a string of up to 15 bytes and an integer from 0 to 127, as a word count has, and
// reports false for any other pair.
func (w *Writer) WriteCounted(word string, count uint64) (written bool) {
	inline(func() {
		s, n, pos := Address(word), uintptr(len(word)), w.pos
		if (n|(n-1))>>4|uintptr(count)>>7|(pos+32)/BatchSize|Overhang(s, 16) != 0 {
			return
		}
		w.pos, written = pos+n+2, true
		to, head, tail := uintptr(unsafe.Pointer(w))+unsafe.Offsetof(w.buf)+pos, Load(s), Load(s+8)
		Store(to, head<<8|0xa0|uint64(n))
		Store(to+8, tail<<8|head>>56)
		Store(to+1+n, count)
		runtime.KeepAlive(word)
	})
	return written
}

// Write writes a pair.
func (w *Writer) Write(pair unsafe.Pointer) {
	inline(func() {
		buf, end := uintptr(unsafe.Pointer(w))+unsafe.Offsetof(w.buf), uintptr(noRoom)
		if w.steps != 0 {
			end = w.writeFlat(w.steps, pair, buf+w.pos)
		}
		if end-buf < BatchSize {
			w.pos = end - buf
			return
		}
		w.writeLast(pair, end)
	})
}

// writeLast is for a pair that has filled the batch up to end, or that is yet to be written.
func (w *Writer) writeLast(pair unsafe.Pointer, end uintptr) {
	if end != noRoom {
		w.Commit(w.upTo(end))
		return
	}
	b := w.key.Type.Append(w.Pending(), unsafe.Add(pair, w.key.Offset))
	w.Commit(w.value.Type.Append(b, unsafe.Add(pair, w.value.Offset)))
}

func (w *Writer) upTo(end uintptr) []byte { return w.buf[:end-uintptr(unsafe.Pointer(&w.buf))] }

// limit is the last address that leaves the slack for one more program.
func (w *Writer) limit() uintptr { return uintptr(unsafe.Pointer(&w.buf[BatchSize+writeSlack])) }

// writeFlat runs the steps from next on for a record, and returns the address after what they wrote.
func (w *Writer) writeFlat(next uintptr, record unsafe.Pointer, to uintptr) uintptr {
	for {
		s := step(Load(next))
		next += 8
		Store(to, uint64(s>>literalBit))
		to += s.literalLen()
		if s&hasString != 0 {
			text := *(*string)(unsafe.Add(record, s.stringAt()))
			from, n := Address(text), uintptr(len(text))
			if (n-1)>>4|Overhang(from, 16) == 0 {
				head, tail := Load(from), Load(from+8)
				Store(to, uint64(0xa0|n))
				Store(to+1, head)
				Store(to+9, tail)
				to += 1 + n
			} else if to = w.writeString(to, text); to == noRoom {
				return to
			}
		}
		if s&hasNumber != 0 {
			field, kind := unsafe.Add(record, s.numberAt()), s.numberKind()
			if kind == 0 && (*(*uint64)(field)+1<<31)>>32 == 0 {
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
		if s&hasNested != 0 {
			if to = w.writeNested((*nested)(At(uintptr(Load(next)))), record, to); to > w.limit() {
				return noRoom
			}
			next += 8
		}
		if s&lastStep != 0 {
			return to
		}
	}
}

// writeNested returns the address after the field, which is past the limit if there was no room for it.
func (w *Writer) writeNested(n *nested, record unsafe.Pointer, to uintptr) uintptr {
	t, field := n.Type, unsafe.Add(record, n.Offset)
	switch {
	case to > w.limit():
		return noRoom
	case t.kind == kindBytes:
		return w.writeString(to, *(*string)(field))
	case n.element == nil:
		b := w.upTo(to)
		return to + uintptr(len(t.Append(b, field))-len(b))
	case t.kind == kindOptional && *(*unsafe.Pointer)(field) == nil:
		Store(to, abi.NilByte)
		return to + 1
	case t.kind == kindOptional:
		return w.writeFlat(n.element.start(), *(*unsafe.Pointer)(field), to)
	}
	list, size, steps, limit := (*slice)(field), t.fields[0].size, n.element.start(), w.limit()
	to += uintptr(len(abi.AppendArray(unsafe.Slice((*byte)(At(to)), 8)[:0], list.len)))
	for i := range uintptr(list.len) {
		if to > limit {
			return noRoom
		}
		to = w.writeFlat(steps, unsafe.Add(list.data, i*size), to)
	}
	return to
}

// writeString returns the address after the string, or noRoom if it leaves too little slack.
func (w *Writer) writeString(to uintptr, s string) uintptr {
	n := uintptr(len(s))
	if to+n > w.limit() {
		return noRoom
	}
	switch {
	case n < 32:
		Store(to, uint64(0xa0|n))
		to++
	case n < 256:
		Store(to, uint64(0xd9|n<<8))
		to += 2
	default:
		Store(to, 0xdb|swap32(uint64(n))>>24)
		to += 5
	}
	copy(w.buf[to-uintptr(unsafe.Pointer(&w.buf)):], s)
	return to + n
}

// writeNumber returns the address after the number.
func writeNumber(to uintptr, kind uint64, field unsafe.Pointer) uintptr {
	if kind == numberFloat {
		Store(to, 0xcb)
		Store(to+1, swap64(*(*uint64)(field)))
		return to + 9
	}
	first, n := uint64(0xcf), loadInt(field, intSize(kind))
	if unused := -(8 * kind) & 63; kind < unsigned {
		first, n = 0xd3, uint64(int64(n<<unused)>>unused)
	}
	switch {
	case n < 128:
		Store(to, n)
		return to + 1
	case kind != unsigned && (n+1<<31)>>32 == 0:
		Store(to, swap32(n)>>24|0xd2)
		return to + 5
	}
	Store(to, first)
	Store(to+1, swap64(n))
	return to + 9
}
