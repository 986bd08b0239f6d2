package input

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"sync"
	"unicode/utf8"
)

// indexSpan is how much of a window is indexed at once: it and its marks stay in the first-level cache.
const indexSpan = 8 << 10

// markSet is the bytes that end a line, in two forms, end a field, and start a quote. They may repeat.
type markSet struct{ lf, cr, separator, quote byte }

// after returns where the next line starts, given where one ends.
func (s markSet) after(data []byte, end int) int {
	if data[end] == '\r' && data[end+1] == '\n' && s.lf != s.cr {
		return end + 2
	}
	return end + 1
}

// index lists where the marks are in a stretch of a window.
type index struct {
	set        markSet
	loads      int // of the window, when it was indexed
	end        int // of the stretch
	next, last int // marks[next:last] are unread
	// marks[0] is spare, so that there is a slot before every mark, and findMarks overruns by up to 64.
	marks [1 + indexSpan + 64]uint32
}

var indexes = sync.Pool{New: func() any { return new(index) }}

func newIndex(set markSet) *index {
	x := indexes.Get().(*index)
	x.set, x.loads, x.end = set, -1, 0
	return x
}

// ahead makes marks[next:last] the marks in some stretch from the window's position on. The byte
// after each is in the window too. If strict, a stretch that is not valid UTF-8 has none, and quotes
// that are marks hide the marks in them.
func (x *index) ahead(w *window, strict bool) {
	if x.loads == w.loads && w.pos < x.end {
		for x.next < x.last && int(x.marks[x.next]) < w.pos {
			x.next++
		}
		return
	}
	x.loads, x.end = w.loads, max(w.pos, min(w.pos+indexSpan, w.end-1))
	x.next, x.last = 1, 1
	if x.end == w.pos {
		return
	}
	x.last += findMarks(w.buf[w.pos:x.end+64], x.end-w.pos, x.set, uint32(w.pos), x.marks[1:])
	for x.last > 1 && int(x.marks[x.last-1]) >= x.end {
		x.last--
	}
	if !strict || x.last == 1 {
		return
	}
	if text := w.buf[w.pos:x.marks[x.last-1]]; !utf8.Valid(text) {
		x.last = 1
	} else if x.set.quote == '"' && bytes.IndexByte(w.buf[w.pos:x.end], '"') >= 0 {
		x.hideQuoted(w)
	}
}

// hideQuoted drops the marks of each field that is plain text between two quotes. Any other quote
// stays, and keeps its row from the bulk loops.
func (x *index) hideQuoted(w *window) {
	marks, kept, fieldStart := x.marks[:x.last], 1, uint32(w.pos)
	for i := 1; i < len(marks); i++ {
		at := marks[i]
		if w.buf[at] != '"' {
			marks[kept], fieldStart = at, at+1
			kept++
			continue
		}
		if at != fieldStart && w.buf[at-1] == ' ' {
			break // it may open a padded field, and then what follows is not as it seems
		}
		plain := at == fieldStart
		for open := plain; open && i < len(marks); {
			if i++; i < len(marks) && w.buf[marks[i]] == '"' {
				if open = w.buf[marks[i]+1] == '"'; open {
					plain = false
					i++
				}
			}
		}
		if !plain || i+1 >= len(marks) || marks[i+1] != marks[i]+1 {
			marks[kept] = at
			kept++
		}
	}
	x.last = kept
}

const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

// zeroBytes sets the high bit of each byte of v that is zero.
func zeroBytes(v uint64) uint64 { return ^((v&^highs + 0x7f*ones) | v) & highs }

// findMarksPortable writes base plus the index of each mark in data[:n], with n rounded up to a
// multiple of 64, and returns how many there are.
func findMarksPortable(data []byte, n int, set markSet, base uint32, marks []uint32) (count int) {
	a, b, c, d := uint64(set.lf)*ones, uint64(set.cr)*ones, uint64(set.separator)*ones, uint64(set.quote)*ones
	for i := 0; i < n; i += 64 {
		block := (*[64]byte)(data[i:])
		var found uint64
		for j := 0; j < 64; j += 8 {
			v := binary.LittleEndian.Uint64(block[j:])
			hits := zeroBytes(v^a) | zeroBytes(v^b) | zeroBytes(v^c) | zeroBytes(v^d)
			found = found>>8 | hits*0x0002040810204081&(0xff<<56) // gathers the eight high bits
		}
		for ; found != 0; found &= found - 1 {
			marks[count] = base + uint32(i+bits.TrailingZeros64(found))
			count++
		}
	}
	return count
}
