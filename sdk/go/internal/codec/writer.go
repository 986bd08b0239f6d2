package codec

import (
	"runtime"
	"unsafe"
)

// BatchSize is about how many bytes cross to or from the host at a time.
const BatchSize = 128 << 10

// writeSlack is room for a flat record whose strings are short, and for storing whole words.
const writeSlack = 32 * (maxInstructions + 2)

// noRoom is returned in place of an address when a record must take the general path.
const noRoom = 1 << 62

// Writer gathers encoded pairs into batches.
type Writer struct {
	pos          uintptr  // below BatchSize between records
	instructions uintptr  // the start of the program, if it has no nested field
	program      *program // nil if a pair is too large for one
	keyOnly      *program // nil unless the key is flat and has no nested field
	key, value   Part
	sink         func([]byte)
	buf          [BatchSize + 2*writeSlack]byte
}

// Init readies w for pairs of these parts, and for giving its batches to sink.
func (w *Writer) Init(key, value Part, sink func([]byte)) {
	w.key, w.value, w.sink, w.program = key, value, sink, compile(key, value)
	if w.program != nil && w.program.nested == nil {
		w.instructions = w.program.start()
	}
	if keyOnly := compile(key); keyOnly != nil && keyOnly.nested == nil {
		w.keyOnly = keyOnly
	}
}

// Pending returns the batch so far, for the caller to append to and then Commit or Begin.
func (w *Writer) Pending() []byte { return w.buf[:w.pos] }

// Commit takes back what Pending returned, with whole records added.
func (w *Writer) Commit(b []byte) {
	w.pos = uintptr(len(b))
	if w.pos >= BatchSize {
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

// WriteShort writes a string of up to 15 bytes and an integer from 0 to 127 with no call, and
// reports false for any other pair.
func (w *Writer) WriteShort(key string, value uint64) (written bool) {
	inline(func() {
		s, n, pos := Address(key), uintptr(len(key)), w.pos
		if (n|(n-1))>>4|uintptr(value)>>7|(pos+32)/BatchSize|Overhang(s, 16) != 0 {
			return
		}
		w.pos, written = pos+n+2, true
		to, head, tail := uintptr(unsafe.Pointer(w))+unsafe.Offsetof(w.buf)+pos, Load(s), Load(s+8)
		Store(to, head<<8|0xa0|uint64(n))
		Store(to+8, tail<<8|head>>56)
		Store(to+1+n, value)
		runtime.KeepAlive(key)
	})
	return written
}

// Write writes a pair.
func (w *Writer) Write(pair unsafe.Pointer) {
	inline(func() {
		buf, end := uintptr(unsafe.Pointer(w))+unsafe.Offsetof(w.buf), uintptr(noRoom)
		if w.instructions != 0 {
			end = w.writeFlat(w.instructions, pair, buf+w.pos)
		}
		if end-buf < BatchSize {
			w.pos = end - buf
			return
		}
		w.writeRest(pair, end)
	})
}

// writeRest is for a pair that has filled the batch up to end, or that writeFlat cannot write alone.
func (w *Writer) writeRest(pair unsafe.Pointer, end uintptr) {
	if w.instructions == 0 && w.program != nil {
		end = w.writeRecord(w.program, pair, uintptr(unsafe.Pointer(&w.buf))+w.pos)
	}
	if end != noRoom {
		w.Commit(w.upTo(end))
		return
	}
	b := w.key.Type.Append(w.Pending(), unsafe.Add(pair, w.key.Offset))
	w.Commit(w.value.Type.Append(b, unsafe.Add(pair, w.value.Offset)))
}

// EncodeKey encodes a key in the room after the batch so far, where it stays until the next write. It
// returns an empty result for a key that must take the general path.
func (w *Writer) EncodeKey(key unsafe.Pointer) (at, n uintptr) {
	inline(func() {
		if w.keyOnly == nil {
			return
		}
		at = uintptr(unsafe.Pointer(w)) + unsafe.Offsetof(w.buf) + w.pos
		if end := w.writeFlat(w.keyOnly.start(), key, at); end != noRoom {
			n = end - at
		}
	})
	return at, n
}
