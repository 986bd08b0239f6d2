package input

import (
	"encoding/binary"
	"unsafe"

	"wasmr/abi"
)

// rowRun is the arguments and results of takeRowsAVX2. Offsets into marks and steps are in bytes.
type rowRun struct {
	src, dst      *byte
	marks, starts *uint32
	steps         *step
	tables        *numberTables

	next, last, width, stepsEnd int
	n, limit, rows              int

	head, headSize    uint64 // that start a record
	headerStart       uint32 // the header's first three bytes, shifted up by one
	quote             uint32 // no byte if there is no quoting
	lf, cr, separator byte
	open              bool
}

// numberTables serve a number that has been loaded so that it ends a vector of 16 bytes.
type numberTables struct {
	keep      [32]byte     // the 16 from index n mask all but the last n
	dropPoint [17][16]byte // shuffles, by the index of the point, or 16 for none
	places    [17]byte     // by the same
	powers    [len(powers)]int64
	floats    [len(powers)]float64
}

var tables = func() (t numberTables) {
	for i := range 16 {
		t.keep[16+i], t.places[i], t.dropPoint[16][i] = 0xff, byte(15-i), byte(i)
		for point := range 16 {
			if t.dropPoint[point][i] = byte(i); i <= point {
				t.dropPoint[point][i]-- // the first becomes 0xff, which gives a zero
			}
		}
	}
	for i, p := range powers {
		t.powers[i], t.floats[i] = int64(p), p
	}
	return t
}()

// takeVectored takes rows of strings up to 255 bytes and numbers up to 16 characters.
func (t *table) takeVectored(b *batch, w *window, x *index) (rows int) {
	most := (x.last - x.next) / t.width
	// A number is loaded with the bytes before it.
	if !hasAVX2 || most <= 0 || w.pos < 16 || t.limit(b) <= 0 {
		return 0
	}
	var head [8]byte
	x.marks[x.next-1] = uint32(w.pos - 1)
	run := rowRun{
		src: &w.buf[0], dst: &b.buf[0], marks: &x.marks[0], starts: &b.reserve(w.base, most)[0], steps: &t.steps[0], tables: &tables,
		next: 4 * x.next, last: 4 * x.last, width: 4 * t.width, stepsEnd: int(unsafe.Sizeof(step{})) * len(t.steps), n: b.n, limit: t.limit(b),
		headSize: uint64(len(abi.AppendArray(head[:0], len(t.steps)))), headerStart: 1, quote: 256,
		lf: x.set.lf, cr: x.set.cr, separator: x.set.separator, open: t.open,
	}
	run.head = binary.LittleEndian.Uint64(head[:])
	if t.quoted {
		run.quote = '"'
	}
	if h := t.header; len(h) >= 3 {
		run.headerStart = uint32(h[0])<<8 | uint32(h[1])<<16 | uint32(h[2])<<24
	}
	takeRowsAVX2(&run)
	x.next = run.next / 4
	w.pos = int(x.marks[x.next-1]) + 1
	b.keep(run.rows, run.n)
	return run.rows
}

//go:noescape
func takeRowsAVX2(run *rowRun)
