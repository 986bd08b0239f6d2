package csv

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/cpu"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/convert"
	"wasmr/host/format/text"
	"wasmr/host/format/text/window"
)

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1

// The assembly sees only this package's constants.
//
//nolint:unused // it uses them
const (
	kindNil    = convert.KindNil
	kindString = convert.KindString
	kindFloat  = convert.KindFloat
)

// rowRun is the arguments and results of takeRowsAVX2. Offsets into marks and plans are in bytes.
type rowRun struct {
	src, dst      *byte
	marks, starts *uint32
	plans         *fieldPlan
	tables        *numberTables

	next, last, width, plansEnd int
	n, limit, rows              int

	head, headSize     uint64 // that start a record
	headerStart, quote uint32
	lf, cr, separator  byte
	open               bool
}

// numberTables serve a number that has been loaded so that it ends a vector of 16 bytes.
type numberTables struct {
	keep      [32]byte     // the 16 from index n mask all but the last n
	dropPoint [17][16]byte // shuffles, by the index of the point, or 16 for none
	places    [17]byte     // by the same
	powers    [convert.MaxScale + 1]int64
	floats    [convert.MaxScale + 1]float64
}

var vectorTables = func() (t numberTables) {
	for i := range 16 {
		t.keep[16+i], t.places[i], t.dropPoint[16][i] = 0xff, byte(15-i), byte(i)
		for point := range 16 {
			t.dropPoint[point][i] = byte(i)
			if i <= point {
				t.dropPoint[point][i]-- // the first becomes 0xff, which gives a zero
			}
		}
	}
	t.powers, t.floats = convert.IntPowers, convert.FloatPowers
	return t
}()

// takeVectored takes rows of strings up to 255 bytes and numbers up to 16 characters.
func (r *rowReader) takeVectored(b *format.Buffer, w *window.Window, x *text.Index) (rows int) {
	most := (x.Last - x.Next) / r.width
	// A number is loaded with the bytes before it.
	if !hasAVX2 || most <= 0 || w.Pos < 16 || r.limit(b) <= 0 {
		return 0
	}
	var head [8]byte
	x.Offsets[x.Next-1] = uint32(w.Pos - 1)
	run := rowRun{
		src: &w.Buf[0], dst: &b.Data[0], marks: &x.Offsets[0], starts: &b.Reserve(w.Base, most)[0], plans: &r.plans[0], tables: &vectorTables,
		next: 4 * x.Next, last: 4 * x.Last, width: 4 * r.width, plansEnd: int(unsafe.Sizeof(fieldPlan{})) * len(r.plans), n: b.N, limit: r.limit(b),
		headSize: uint64(len(abi.AppendArray(head[:0], len(r.plans)))), headerStart: r.headerStart(), quote: r.quoteByte(),
		lf: x.LF, cr: x.CR, separator: x.Separator, open: r.open,
	}
	run.head = binary.LittleEndian.Uint64(head[:])
	takeRowsAVX2(&run)
	x.Next = run.next / 4
	w.Pos = int(x.Offsets[x.Next-1]) + 1
	b.Keep(run.rows, run.n)
	return run.rows
}

// headerStart returns the header's first three bytes, shifted up by one, or what no row's can be.
func (r *rowReader) headerStart() uint32 {
	if h := r.header; len(h) >= 3 {
		return uint32(h[0])<<8 | uint32(h[1])<<16 | uint32(h[2])<<24
	}
	return 1
}

// quoteByte returns no byte if there is no quoting.
func (r *rowReader) quoteByte() uint32 {
	if r.Quote == 0 {
		return 256
	}
	return uint32(r.Quote)
}

//go:noescape
func takeRowsAVX2(run *rowRun)
