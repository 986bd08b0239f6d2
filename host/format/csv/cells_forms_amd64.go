package csv

import (
	"wasmr/host/format/convert"
	"wasmr/host/format/text"
	"wasmr/host/format/text/window"
)

// frameRun is what the rows of a cell batch have in common.
type frameRun struct {
	marksInRow, separators int
	ending, endingMask     uint32 // the bytes at the mark after the separators
	separator              byte
	headerStart            uint32    // as in rowRun
	suspect                [256]bool // the first bytes of the rows that needsCheck may stop
}

func (f *frameRun) describe(r *rowReader) {
	f.separator, f.headerStart = r.Separator[0], r.headerStart()
	for c := range '"' + 1 {
		f.suspect[c] = true
	}
	for _, c := range []byte{f.separator, byte(f.headerStart >> 8), usualComment[0], text.ByteOrderMark[0]} {
		f.suspect[c] = true
	}
}

// learn takes the marks of the first row in the index, and reports whether they are usual ones.
func (f *frameRun) learn(r *rowReader, w *window.Window, x *text.Index) bool {
	marks := x.Offsets[x.Next-1 : x.Last]
	last := r.rowEnd(w.Buf, marks, x.MarkSet)
	if last == 0 {
		return false
	}
	end := int(marks[last])
	f.separators, f.marksInRow, f.ending, f.endingMask = last-1, last, uint32(x.LF), 0xff
	if x.After(w.Buf, end) == end+2 {
		f.marksInRow, f.ending, f.endingMask = last+1, '\r'|'\n'<<8, 0xffff
	}
	return true
}

// frameRows writes where each row starts, and returns how many come before one that has other marks, or
// that needsCheck stops. marks is the one before the first row, and starts is not empty.
//
//go:noescape
func frameRows(f *frameRun, src *byte, marks *uint32, starts []uint32) (rows int)

const (
	numberSize    = 16 // the most characters that numberCells takes
	numbersAtOnce = 4
	mostPlaces    = numberSize - 2
)

// numberForm is what numberCells needs to know of a column. A float is read as a decimal that it holds
// exactly, and then divided by a power of ten, so that there is one rounding.
type numberForm struct {
	scale int
	// With the point p places from the end, or none for 0, byte i of the digits comes from order[i]-p.
	order   [numberSize]byte
	limit   int64    // the most that the weights of a number's point may add up to
	largest [2]int64 // as in fieldPlan
	divisor float64  // 0 unless it is a float
}

// The weights that tell numberCells what a number has besides digits. That of a point also holds its p.
const (
	minusWeight = 32 //nolint:unused // the assembly uses it
	pointWeight = 64
)

func newNumberForm(scale int, largest [2]int64) numberForm {
	f := numberForm{scale: scale, limit: int64(pointWeight + 1 + scale), largest: largest}
	for i := range f.order {
		f.order[i] = byte(i + scale)
		if i+scale >= numberSize {
			f.order[i]++
		}
	}
	return f
}

func floatForm(places int) numberForm {
	const exact = 1<<52 - 1
	f := newNumberForm(places, [2]int64{exact, exact})
	f.divisor = convert.FloatPowers[places]
	return f
}

// numberCells returns how many rows it took, in fours. It stops at four of which one is not a plain number in
// range. There must be at least four, and numberSize bytes before the end of the first.
//
//go:noescape
func numberCells(run *columnRun, form *numberForm) (rows int)
