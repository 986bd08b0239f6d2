package csv

import (
	"bytes"
	"encoding/binary"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/convert"
	"wasmr/host/format/text"
	"wasmr/host/format/text/window"
)

// cellWriter writes cell batches of rows that all have the same marks. It takes a stretch of the index at a
// time, and fills that a column at a time. The cells of strings point into one copy of the rows' text.
//
// It only makes reading quicker. Whatever it leaves is read as records, which defines what a row means.
type cellWriter struct {
	rows    *rowReader
	kinds   []abi.CellKind
	numbers []numberForm // by column
	rowSize int
	frame   frameRun

	failures, rest int // batches in a row that came to nothing, and those still to be left to records
	scratch        []byte
}

// A cell batch is worth its call only if it has this much text, and if most of its cells are usual ones.
const (
	leastCellText = 4 << 10
	mostOddShare  = 8
)

// cells returns the decoder's Cells, or nil if a column has no loop here.
func (r *rowReader) cells() func(*format.Buffer, *window.Window, *text.Index) bool {
	if !hasAVX2 || r.plans == nil || r.blanks {
		return nil
	}
	c := &cellWriter{rows: r, rowSize: abi.CellRowSize(len(r.columns)), numbers: make([]numberForm, len(r.columns))}
	for i, column := range r.columns {
		kind := abi.CellInt
		switch {
		case column.Kind == convert.KindNil:
			kind = abi.CellValue | abi.CellNullable
		case column.IsText():
			kind = abi.CellString
		case column.Kind == convert.KindString || column.Scale > mostPlaces:
			return nil
		case column.Kind == convert.KindFloat:
			kind = abi.CellFloat
			c.numbers[i] = floatForm(0)
		default:
			c.numbers[i] = newNumberForm(column.Scale, r.plans[i].largest)
		}
		if column.Type == abi.TypeUint {
			kind = abi.CellUint
		}
		if column.Optional {
			kind |= abi.CellNullable
		}
		c.kinds = append(c.kinds, kind)
	}
	c.frame.describe(r)
	return c.write
}

// write reports whether it has filled the buffer, which was empty, with a batch. If not, it has changed nothing.
func (c *cellWriter) write(b *format.Buffer, w *window.Window, x *text.Index) bool {
	const mostRest = 6 // as a power of two
	if c.rest > 0 {
		c.rest--
		return false
	}
	start := w.Pos
	if c.fill(b, w, x) {
		c.failures = 0
		return true
	}
	c.rest = 1<<min(c.failures, mostRest) - 1
	c.failures++
	b.Reset(b.Data)
	w.Pos = start
	x.Forget()
	return false
}

// cellBatch is a batch that is being written.
type cellBatch struct {
	data        []byte
	rows        int // where the next goes
	text        int // where the rows must end, and the text starts
	from, until int // the text's start in the window, and how far it may go
	odd         int // cells that no loop took
}

func (c *cellWriter) fill(b *format.Buffer, w *window.Window, x *text.Index) bool {
	x.Ahead(w)
	first, room := abi.CellHeadSize(len(c.kinds)), len(b.Data)-window.Slack
	if room < first+2*leastCellText || !c.frame.learn(c.rows, w, x) {
		return false
	}
	rowText := (int(x.Offsets[x.Last-1]) - w.Pos) * c.frame.marksInRow / (x.Last - x.Next)
	most := (room - first) / (c.rowSize + rowText + 1)
	batch := cellBatch{data: b.Data, rows: first, text: first + most*c.rowSize, from: w.Pos}
	batch.until = w.Pos + room - batch.text
	for c.addStretch(&batch, b, w, x) && batch.odd*mostOddShare <= b.Records() {
		x.Forget()
		x.Ahead(w)
	}
	if w.Pos-batch.from < leastCellText || batch.odd*mostOddShare > b.Records() {
		return false
	}
	b.N = batch.text + copy(b.Data[batch.text:], w.Buf[batch.from:w.Pos])
	abi.PutCellHead(b.Data[:b.N], b.Records(), c.kinds)
	return true
}

// addStretch adds rows from the index, and reports whether it took all that are whole.
func (c *cellWriter) addStretch(batch *cellBatch, b *format.Buffer, w *window.Window, x *text.Index) bool {
	step := c.frame.marksInRow
	x.Offsets[x.Next-1] = uint32(w.Pos - 1) // each field starts after the mark before it
	marks, whole := x.Offsets[x.Next-1:x.Last], (x.Last-x.Next)/step
	n := min(whole, (batch.text-batch.rows)/c.rowSize)
	for n > 0 && int(marks[n*step]) >= batch.until {
		n--
	}
	if n > 0 {
		n = frameRows(&c.frame, &w.Buf[0], &marks[0], b.Reserve(w.Base, n))
	}
	for column := range c.kinds {
		n = c.addColumn(batch, column, w.Buf, marks, n)
	}
	b.Keep(n, 0)
	batch.rows += n * c.rowSize
	x.Next, w.Pos = x.Next+n*step, int(marks[n*step]+1)
	return n == whole && n > 0
}

// columnRun is the arguments of a loop over one column. Its steps are in bytes.
type columnRun struct {
	src               *byte
	marks             *uint32 // the one before the first field
	cell              *byte
	markStep, rowSize int
	rows              int

	// For strings:
	shift    int    // from a place in src to that in the text, as the first row sees it
	quote    uint32 // no byte if there is no quoting
	shortest uint32 // 1 if an empty field is a null
}

// addColumn fills a column of n rows, and returns how many come before one that it must leave.
func (c *cellWriter) addColumn(batch *cellBatch, column int, src []byte, marks []uint32, n int) int {
	spec, step := &c.rows.columns[column], c.frame.marksInRow
	if c.kinds[column]&abi.CellNullable != 0 {
		var null byte
		if spec.Kind == convert.KindNil {
			null = 1
		}
		nulls, rowSize := batch.data[batch.rows+c.nullAt(column):], c.rowSize
		for row := range n {
			nulls[row*rowSize] = null
		}
	}
	if spec.Kind == convert.KindNil {
		return n
	}
	run := columnRun{src: &src[0], markStep: 4 * step, rowSize: c.rowSize, quote: c.rows.quoteByte()}
	if spec.Optional {
		run.shortest = 1
	}
	for row := 0; row < n; row++ {
		at := batch.rows + row*c.rowSize
		run.marks, run.cell, run.rows = &marks[row*step+spec.field], &batch.data[at+abi.CellSize*column], n-row
		if spec.Kind == convert.KindString {
			run.shift = batch.text - batch.from - at
			row += stringCells(&run)
		} else if marks[row*step+spec.field+1] >= numberSize && run.rows >= numbersAtOnce {
			row += numberCells(&run, &c.numbers[column])
		}
		if row == n {
			break
		}
		field := marks[row*step+spec.field:]
		if !c.setOddCell(batch.data[batch.rows+row*c.rowSize:], column, src[field[0]+1:field[1]]) {
			return row
		}
		batch.odd++
	}
	return n
}

func (c *cellWriter) nullAt(column int) int { return abi.CellSize*len(c.kinds) + column }

// setOddCell takes a null, or a number in any form that fits a cell.
func (c *cellWriter) setOddCell(row []byte, column int, field []byte) (done bool) {
	spec := &c.rows.columns[column]
	field, quoted := c.rows.unquoted(field)
	value, err := spec.AppendText(c.scratch[:0], field, quoted)
	if err != nil {
		return false
	}
	c.scratch = value
	switch h, _ := abi.ReadHead(value, 0); {
	case h.Kind == abi.KindNil:
		row[c.nullAt(column)] = 1
	case h.Kind == abi.KindFloat:
		if _, places, _ := bytes.Cut(field, []byte{'.'}); len(places) > c.numbers[column].scale && len(places) <= mostPlaces {
			c.numbers[column] = floatForm(len(places))
		}
		fallthrough
	case h.Kind == abi.KindInt, h.Kind == abi.KindUint && spec.Type == abi.TypeUint:
		binary.LittleEndian.PutUint64(row[abi.CellSize*column:], h.N)
	default:
		return false
	}
	return true
}

// stringCells returns how many rows come before one with a null.
//
//go:noescape
func stringCells(run *columnRun) (rows int)
