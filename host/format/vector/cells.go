package vector

import (
	"slices"
	"unsafe"

	"wasmr/abi"
	"wasmr/internal/overcopy"
)

// LeastCellRows is the size of the smallest cell batch. Fewer rows cost less as records.
const LeastCellRows = 16

// blockBytes is how much of a batch is filled, one column after another, while it stays in the first-level cache.
const blockBytes = 16 << 10

// CellWriter writes cell batches, as package abi defines them.
type CellWriter struct {
	// Nullable says for each column whether its type takes a null. The others have none in the rows that are written.
	Nullable []bool

	kinds []abi.CellKind
	// spans has, for each column whose dictionary is in the batch, the cell that each entry would have in the first row.
	spans [][]uint64

	batch   []byte // up to the end of what the cells point to
	first   int    // where the first row is
	rowSize int
}

// Write writes as many of the rows as fit in the capacity of dst, which is empty. It returns how many that is,
// which is 0 if they would be too few.
func (w *CellWriter) Write(dst []byte, vectors []*Vector, rows []uint32) (batch []byte, count int) {
	w.first, w.rowSize = abi.CellHeadSize(len(vectors)), abi.CellRowSize(len(vectors))
	rows = w.fit(cap(dst), vectors, rows)
	if len(rows) == 0 {
		return dst, 0
	}
	w.batch = dst[:w.first+len(rows)*w.rowSize]
	w.kinds, w.spans = w.kinds[:0], slices.Grow(w.spans[:0], len(vectors))[:len(vectors)]
	for column, v := range vectors {
		w.begin(column, v, len(rows))
	}
	offset := 0
	for block := range slices.Chunk(rows, max(blockBytes/w.rowSize, LeastCellRows)) {
		for column, v := range vectors {
			w.writeCells(offset, column, v, block)
			if w.Nullable[column] {
				w.writeNulls(offset, abi.CellSize*len(vectors)+column, v, block)
			}
		}
		offset += len(block) * w.rowSize
	}
	batch, w.batch = w.batch, nil
	abi.PutCellHead(batch, len(rows), w.kinds)
	return batch, len(rows)
}

// fit returns the first rows, whose batch takes at most room bytes.
func (w *CellWriter) fit(room int, vectors []*Vector, rows []uint32) []uint32 {
	for len(rows) >= LeastCellRows {
		size := w.first + len(rows)*w.rowSize
		for _, v := range vectors {
			size += v.spannedBytes(rows)
		}
		if size <= room {
			return rows
		}
		rows = rows[:len(rows)*room/size*15/16]
	}
	return nil
}

// sendsDictionary reports whether a batch of so many rows gets the whole dictionary, which is then less work
// than a string for each row.
func (v *Vector) sendsDictionary(rows int) bool {
	return !v.IsFixed() && v.Dictionary != 0 && v.Codes != nil && v.Len() <= 2*rows && len(v.Data) <= 16*rows
}

// spannedBytes returns an upper bound on the bytes that the cells of some rows point to.
func (v *Vector) spannedBytes(rows []uint32) (size int) {
	switch {
	case v.IsFixed():
		return 0
	case v.sendsDictionary(len(rows)):
		return len(v.Data)
	}
	for _, row := range rows {
		if !v.IsNull(row) {
			size += len(v.Bytes(v.Code(row)))
		}
	}
	return size
}

var cellKinds = [...]abi.CellKind{
	Ints: abi.CellInt, Uints: abi.CellUint, Floats: abi.CellFloat, Bools: abi.CellBool, Strings: abi.CellString, Values: abi.CellValue,
}

// begin notes a column's kind, and appends its dictionary if that is sent.
func (w *CellWriter) begin(column int, v *Vector, rows int) {
	kind := cellKinds[v.Kind]
	if w.Nullable[column] {
		kind |= abi.CellNullable
	}
	w.kinds = append(w.kinds, kind)
	spans := w.spans[column][:0]
	if v.sendsDictionary(rows) {
		spans = slices.Grow(spans, v.Len())[:v.Len()]
		first, starts := len(w.batch)-w.first, v.Starts[:len(spans)]
		for entry, end := range v.Ends {
			spans[entry] = abi.SpanCell(first+int(starts[entry]), int(end-starts[entry]))
		}
		w.batch = append(w.batch, v.Data...)
	}
	w.spans[column] = spans
}

// writeCells writes one column of some rows, the first of which is offset bytes after the batch's first.
func (w *CellWriter) writeCells(offset, column int, v *Vector, rows []uint32) {
	to := strided{unsafe.Pointer(&w.batch[w.first+offset+abi.CellSize*column]), w.rowSize}
	switch {
	case v.IsFixed() && v.Codes == nil:
		to.gather(v.Fixed, rows)
	case v.IsFixed():
		to.gatherCoded(v.Fixed, v.Codes, rows)
	case len(w.spans[column]) > 0:
		to.gatherSpans(w.spans[column], v.Codes, rows, offset)
	default:
		batch, rowStart := w.batch, w.first+offset
		for i, row := range rows {
			var text []byte
			if !v.IsNull(row) {
				text = v.Bytes(v.Code(row))
			}
			to.set(i, abi.SpanCell(len(batch)-rowStart, len(text)))
			batch, rowStart = overcopy.Append(batch, text), rowStart+w.rowSize
		}
		w.batch = batch
	}
}

// writeNulls sets the byte at a place in each of some rows.
func (w *CellWriter) writeNulls(offset, place int, v *Vector, rows []uint32) {
	nulls, rowSize := w.batch[w.first+offset+place:], w.rowSize
	for i, row := range rows {
		var null byte
		if v.Nulls != nil {
			null = v.Nulls[row]
		}
		if v.Kind == Values && null == 0 && v.Bytes(v.Code(row))[0] == abi.NilByte {
			null = 1
		}
		nulls[i*rowSize] = null
	}
}
