package text

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/text/window"
)

// ByteOrderMark is dropped from the start of a file.
const ByteOrderMark = "\ufeff"

// Start is what the top of a file says about its pieces. Each text format's layout holds one.
type Start struct {
	First  int64 `msgpack:"first"`            // the offset of the first record
	Titles int64 `msgpack:"titles,omitempty"` // rows above it, other than a header
}

// NewFramer returns the framer of an input that has no quotes.
func NewFramer(in abi.Input, dialect *format.Dialect) Framer {
	var f Framer
	if in.Delimiter != "" {
		f.Delimiter = []byte(in.Delimiter)
	}
	if dialect.Comment != "" && dialect.Comment != format.None {
		f.Comment = []byte(dialect.Comment)
	}
	return f
}

// Begin moves a window on a whole file past its byte order mark and the rows that the user skips.
func Begin(w *window.Window, f Framer, dialect *format.Dialect) (start Start, err error) {
	head, err := w.Peek(len(ByteOrderMark))
	if err != nil {
		return start, err
	}
	if bytes.HasPrefix(head, []byte(ByteOrderMark)) && !dialect.Own {
		w.Pos += len(ByteOrderMark)
	}
	start.Titles, err = f.passRecords(w, int64(dialect.SkipRows))
	start.First = w.Offset()
	return start, err
}

// A Format is a format of text whose pieces have a layout of type L.
type Format[L any] struct {
	// Begin reads the top of a whole file, and leaves the window at the first record.
	Begin func(in abi.Input, src *format.Source, w *window.Window) (L, error)
	// Framer finds the ends of the records.
	Framer func(in abi.Input, src *format.Source, layout *L) Framer
	// Prepare gives a decoder, which has its window and framer, the rest.
	Prepare func(in abi.Input, src *format.Source, layout *L, d *Decoder) error
}

// Cut is the format's format.Reader.Cut.
func (f Format[L]) Cut(in abi.Input, src *format.Source, size int64, yield func(format.Piece) error) error {
	w := window.New(src.Stream, src.Base)
	defer w.Release()
	layout, err := f.Begin(in, src, w)
	if err != nil {
		return err
	}
	encoded, err := msgpack.Marshal(&layout)
	if err != nil {
		return err
	}
	framer := f.Framer(in, src, &layout)
	if framer.mayScan(src) && !CountsLines(in) {
		return scan{&framer, src, size}.cut(w.Offset(), encoded, yield)
	}
	return w.Cut(encoded, func() error {
		if CountsLines(in) {
			_, err := framer.passRecords(w, in.Lines)
			return err
		}
		return framer.passBytes(w, size)
	}, yield)
}

// CountsLines reports whether an input of text is cut every so many lines, and not by size.
func CountsLines(in abi.Input) bool {
	return in.Lines > 0 && !in.Unsplit && in.Format != abi.FormatCSV && in.Format != abi.FormatTSV
}

// Rows is the format's format.Reader.Rows.
func (f Format[L]) Rows(in abi.Input, src *format.Source) (_ format.Decoder, err error) {
	w := window.New(src.Stream, src.Base)
	d := &Decoder{w: w, notes: src.Notes}
	var layout L
	if src.Layout == nil {
		layout, err = f.Begin(in, src, w)
	} else if msgpack.Unmarshal(src.Layout, &layout) != nil {
		err = fmt.Errorf("its layout is not that of %s", in.Format)
	}
	if err == nil {
		d.Framer = f.Framer(in, src, &layout)
		err = f.Prepare(in, src, &layout, d)
	}
	if err != nil {
		w.Release()
		return nil, err
	}
	d.start()
	return d, nil
}

// pass moves past the next ending, however far it is, with no regard to quotes.
func (f *Framer) pass(w *window.Window) error {
	plain := Framer{Delimiter: f.Delimiter}
	for {
		end, next := plain.frame(w)
		if end >= 0 {
			w.Pos += next
			return nil
		}
		w.Pos = max(w.Pos, w.End-max(1, len(f.Delimiter)-1))
		if err := w.More(); err != nil {
			return err
		}
	}
}

// passRecords moves past n records, or all that are left.
func (f *Framer) passRecords(w *window.Window, n int64) (passed int64, err error) {
	for ; passed < n && !w.AtEnd() && err == nil; passed++ {
		err = f.pass(w)
	}
	return passed, err
}

// mayHoldEndings reports whether a line ending may lie inside a record.
func (f *Framer) mayHoldEndings() bool { return f.Quote != 0 || f.Escape != 0 }

// overlaps reports whether the delimiter can start inside itself, as "\n\n" can. Then only a scan
// from the start of the file tells which occurrences count.
func (f *Framer) overlaps() bool {
	for n := 1; n < len(f.Delimiter); n++ {
		if bytes.HasSuffix(f.Delimiter, f.Delimiter[:n]) {
			return true
		}
	}
	return false
}

// passBytes moves from the start of a record to the first that starts at least size bytes on.
func (f *Framer) passBytes(w *window.Window, size int64) (err error) {
	goal := w.Offset() + size
	if !f.mayHoldEndings() && !f.overlaps() {
		if err := w.Skip(max(0, size-int64(max(1, len(f.Delimiter))))); err != nil {
			return err
		}
		return f.pass(w)
	}
	x := indexes.Get().(*Index)
	defer indexes.Put(x)
	for w.Offset() < goal && !w.AtEnd() && err == nil {
		if f.mayHoldEndings() {
			err = f.passQuoted(w, goal, x.Offsets[:])
		} else {
			err = f.pass(w)
		}
	}
	return err
}

// passQuoted moves past some records, of which only the last may reach the offset goal.
func (f *Framer) passQuoted(w *window.Window, goal int64, marks []uint32) error {
	data := w.Data()
	data = data[:min(int64(len(data)), goal-w.Offset()-1)]
	w.Pos += f.plainRecords(data[:min(len(data), indexSpan)], marks)
	_, size, err := f.Next(w)
	if errors.Is(err, format.ErrTooLong) {
		return f.pass(w)
	}
	w.Pos += size
	return err
}

// plainRecords returns the size of some whole records at the start of a window's data. It stops at
// whatever takes more than a look at the quotes: an escape, a comment, or a quote after a space.
func (f *Framer) plainRecords(data []byte, marks []uint32) (size int) {
	if f.Escape != 0 {
		data, _, _ = bytes.Cut(data, []byte{f.Escape})
	}
	if f.Quote == 0 || bytes.IndexByte(data, f.Quote) < 0 {
		return bytes.LastIndexByte(data, '\n') + 1
	}
	if f.Comment != nil || len(f.Separator) != 1 {
		return bytes.LastIndexByte(data[:bytes.IndexByte(data, f.Quote)], '\n') + 1
	}
	count := findMarks(data[:len(data)+64], len(data), MarkSet{'\n', '\n', '\n', f.Quote}, 0, marks)
	inQuotes, closed := false, -2
	for _, mark := range marks[:count] {
		switch at := int(mark); {
		case at >= len(data):
		case data[at] != f.Quote:
			if !inQuotes {
				size = at + 1
			}
		case inQuotes:
			inQuotes, closed = false, at
		case at == 0 || at == closed+1 || data[at-1] == f.Separator[0] || data[at-1] == '\n' || data[at-1] == '\r':
			inQuotes = true // the second of a doubled quote opens the field again
		case data[at-1] == ' ':
			return size
		}
	}
	return size
}
