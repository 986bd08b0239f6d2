package text

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"sync"
	"unicode/utf8"

	"wasmr/host/format/text/window"
)

// indexSpan is how much of a window is indexed at once: it and its marks stay in the first-level cache.
const indexSpan = 8 << 10

// MarkSet is the bytes that end a line, in two forms, end a field, and start a quote. They may repeat.
type MarkSet struct{ LF, CR, Separator, Quote byte }

// After returns where the next line starts, given where one ends.
func (s MarkSet) After(data []byte, end int) int {
	if data[end] == '\r' && data[end+1] == '\n' && s.LF != s.CR {
		return end + 2
	}
	return end + 1
}

// Marks says what an Index lists.
type Marks struct {
	MarkSet
	UTF8 bool // a stretch that is not valid UTF-8 has no marks
	// HideQuoted drops the marks of each field that is plain text between two quotes, and with
	// OneLine is on one line. Any other quote stays a mark, and so keeps its row from the bulk loops.
	HideQuoted, OneLine bool
	Stop                byte // if it is not 0, a row that holds this byte has no ending mark
}

// Index lists where the marks are in a stretch of a window.
//
// A stretch starts at a record, and ends before any comment. Offsets[Next:Last] are the marks from
// the window's position on, and the byte after each is in the window too. Offsets[0] is spare, so
// that there is a slot before every mark, and findMarks overruns by up to 64.
type Index struct {
	Marks
	Next, Last int
	Offsets    [1 + indexSpan + 64]uint32

	comment []byte
	loads   int // of the window, when it was indexed
	end     int // of the stretch
}

var indexes = sync.Pool{New: func() any { return new(Index) }}

func newIndex(marks Marks, comment []byte) *Index {
	x := indexes.Get().(*Index)
	x.Marks, x.comment, x.loads, x.end = marks, comment, -1, 0
	return x
}

// Forget makes Ahead start a new stretch, wherever the window then is.
func (x *Index) Forget() { x.loads = -1 }

// Ahead brings the index up to the window's position.
func (x *Index) Ahead(w *window.Window) {
	if x.loads == w.Loads && w.Pos < x.end {
		for x.Next < x.Last && int(x.Offsets[x.Next]) < w.Pos {
			x.Next++
		}
		return
	}
	size := x.ordinary(w.Buf[w.Pos:max(w.Pos, min(w.Pos+indexSpan, w.End-1))])
	x.loads, x.end = w.Loads, w.Pos+size
	x.Next, x.Last = 1, 1
	if size == 0 {
		return
	}
	x.Last += findMarks(w.Buf[w.Pos:x.end+64], size, x.MarkSet, uint32(w.Pos), x.Offsets[1:])
	for x.Last > 1 && int(x.Offsets[x.Last-1]) >= x.end {
		x.Last--
	}
	switch {
	case x.Last == 1:
	case x.UTF8 && !utf8.Valid(w.Buf[w.Pos:x.Offsets[x.Last-1]]):
		x.Last = 1
	case x.HideQuoted && bytes.IndexByte(w.Buf[w.Pos:x.end], x.Quote) >= 0:
		x.hideQuoted(w)
	}
}

// ordinary returns how much of a stretch comes before any comment or stop byte.
func (x *Index) ordinary(stretch []byte) int {
	if x.Stop != 0 {
		stretch, _, _ = bytes.Cut(stretch, []byte{x.Stop})
	}
	for at := 0; x.comment != nil; at++ {
		n := bytes.Index(stretch[at:], x.comment)
		if n < 0 {
			break
		}
		at += n
		if at == 0 || stretch[at-1] == x.LF || stretch[at-1] == x.CR {
			return at
		}
	}
	return len(stretch)
}

func (x *Index) hideQuoted(w *window.Window) {
	data, quote := w.Buf, x.Quote
	marks, kept, fieldStart := x.Offsets[:x.Last], 1, uint32(w.Pos)
	for i := 1; i < len(marks); i++ {
		at := marks[i]
		if data[at] != quote {
			marks[kept], fieldStart = at, at+1
			kept++
			continue
		}
		if at != fieldStart && data[at-1] == ' ' {
			break // it may open a padded field, and then what follows is not as it seems
		}
		plain := at == fieldStart
		for open := plain; open && i < len(marks); {
			i++
			switch {
			case i == len(marks):
			case data[marks[i]] != quote:
				plain = plain && (!x.OneLine || data[marks[i]] == x.Separator)
			case data[marks[i]+1] == quote: // doubled
				plain = false
				i++
			default:
				open = false
			}
		}
		if !plain || i+1 >= len(marks) || marks[i+1] != marks[i]+1 {
			marks[kept] = at
			kept++
		}
	}
	x.Last = kept
}

const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

// zeroBytes sets the high bit of each byte of v that is zero.
func zeroBytes(v uint64) uint64 { return ^((v&^highs + 0x7f*ones) | v) & highs }

// findMarksPortable writes base plus the index of each mark in data[:n], with n rounded up to a
// multiple of 64, and returns how many there are.
func findMarksPortable(data []byte, n int, set MarkSet, base uint32, marks []uint32) (count int) {
	a, b, c, d := uint64(set.LF)*ones, uint64(set.CR)*ones, uint64(set.Separator)*ones, uint64(set.Quote)*ones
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
