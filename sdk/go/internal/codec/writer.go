package codec

import (
	"runtime"
	"unsafe"
)

// BatchSize is about how many bytes cross to or from the host at a time.
const BatchSize = 128 << 10

// writeSlack is room for a flat record whose strings are short, and for storing whole words.
const writeSlack = 32 * (maxSteps + 2)

// Writer gathers encoded records into batches.
type Writer struct {
	sink func([]byte)
	pos  uintptr // below BatchSize between records
	buf  [BatchSize + 2*writeSlack]byte
}

// NewWriter returns a Writer that gives its batches to sink.
func NewWriter(sink func([]byte)) *Writer { return &Writer{sink: sink} }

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

// Pairs returns a function that writes a key and a value, whose types are given. Calls are costly in
// WebAssembly, so in the common cases it makes none.
//
//go:noinline
func Pairs[K, V any](w *Writer, key, value *Type) func(K, V) {
	general := func(k K, v V) {
		w.Commit(value.Append(key.Append(w.Pending(), unsafe.Pointer(&k)), unsafe.Pointer(&v)))
	}
	steps := compile([]Part{{Type: key}, {Type: value}})
	if steps == nil {
		return general
	}
	flat := flatPairs(w, &steps[0], general)
	if key.kind == kindString && value.kind == kindInt && value.size == 8 {
		return countedWords(w, flat)
	}
	return flat
}

// countedWords writes a string of up to 15 bytes and an integer from 0 to 127.
//
//go:noinline
func countedWords[K, V any](w *Writer, other func(K, V)) func(K, V) {
	if unsafe.Sizeof(*new(K)) != 16 || unsafe.Sizeof(*new(V)) != 8 {
		return other // a constant test, which drops the rest for other types
	}
	rare := &other // so that the common path does not load it
	return func(k K, v V) {
		word, count := *(*string)(unsafe.Pointer(&k)), *(*uintptr)(unsafe.Pointer(&v))
		s, n, pos := Address(word), uintptr(len(word)), w.pos
		if (n|(n-1))>>4|count>>7|(pos+32)/BatchSize|Overhang(s, 16) != 0 {
			(*rare)(k, v)
			return
		}
		w.pos = pos + n + 2
		to, head, tail := uintptr(unsafe.Pointer(w))+unsafe.Offsetof(w.buf)+pos, Load(s), Load(s+8)
		Store(to, head<<8|0xa0|uint64(n))
		Store(to+8, tail<<8|head>>56)
		Store(to+1+n, uint64(count))
		runtime.KeepAlive(word)
	}
}

//go:noinline
func flatPairs[K, V any](w *Writer, steps *step, general func(K, V)) func(K, V) {
	return func(k K, v V) {
		buf := uintptr(unsafe.Pointer(w)) + unsafe.Offsetof(w.buf)
		to, next := buf+w.pos, uintptr(unsafe.Pointer(steps))
		toValue := uintptr(unsafe.Pointer(&v)) - uintptr(unsafe.Pointer(&k)) // both are in this frame
		for {
			s := step(Load(next))
			next += 8
			Store(to, uint64(s>>literalBit))
			to += s.literalLen()
			if s&hasString != 0 {
				text := stringAt(unsafe.Pointer(&k), s.stringAt()+toValue*uintptr(s>>stringPartBit&1))
				from, n := Address(text), uintptr(len(text))
				if (n-1)>>4|Overhang(from, 16) == 0 {
					Store(to, uint64(0xa0|n))
					head, tail := Load(from), Load(from+8)
					Store(to+1, head)
					Store(to+9, tail)
					to += 1 + n
				} else if to = w.writeString(to, text); to == 0 {
					general(k, v)
					return
				}
			}
			if s&hasNumber != 0 {
				n := LoadFrom(unsafe.Pointer(&k), s.numberAt()+toValue*uintptr(s>>numberPartBit&1))
				if kind := s.numberKind(); (n+1<<31)>>32|kind == 0 {
					wide := uint64(int64(127-n&(1<<32-1)) >> 63)
					Store(to, n&^wide|(swap32(n)>>24|0xd2)&wide)
					to += uintptr(1 + wide&4)
				} else if kind == numberBool {
					Store(to, 0xc2|n&1)
					to++
				} else {
					to = writeNumber(to, kind, n)
				}
			}
			if s&lastStep != 0 {
				break
			}
		}
		if w.pos = to - buf; w.pos >= BatchSize {
			w.Flush()
		}
		runtime.KeepAlive(&k)
		runtime.KeepAlive(&v)
	}
}

//go:nocheckptr
func stringAt(p unsafe.Pointer, offset uintptr) string { return *(*string)(unsafe.Add(p, offset)) }

// writeString returns the address after the string, or 0 if it leaves too little slack.
func (w *Writer) writeString(to uintptr, s string) uintptr {
	n := uintptr(len(s))
	if to+n > uintptr(unsafe.Pointer(&w.buf[BatchSize+writeSlack])) {
		return 0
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

// writeNumber writes the number in the low bytes of n, and returns the address after it.
func writeNumber(to uintptr, kind, n uint64) uintptr {
	first, unused := uint64(0xd3), -(8*kind)&63
	switch {
	case kind == numberFloat:
		first = 0xcb
	case kind >= unsigned:
		first, n = 0xcf, n<<unused>>unused
	default:
		n = uint64(int64(n<<unused) >> unused)
	}
	switch {
	case kind != numberFloat && n < 128:
		Store(to, n)
		return to + 1
	case kind != numberFloat && kind != unsigned && (n+1<<31)>>32 == 0:
		Store(to, swap32(n)>>24|0xd2)
		return to + 5
	}
	Store(to, first)
	Store(to+1, swap64(n))
	return to + 9
}
