// Package text reads the formats whose records are lines or plain bytes, and has what all text formats
// share: finding the ends of records, cutting files between them, and decoding charsets.
package text

import (
	"bytes"
	"errors"
	"fmt"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/text/window"
)

// PassedOver is the error of an Encode for a line that holds no record. It names such lines in counters.
type PassedOver string

// What is passed over.
const (
	Blank          PassedOver = "blank rows"
	Comment        PassedOver = "comments"
	Title          PassedOver = "rows above the data"
	RepeatedHeader PassedOver = "repeated headers"
)

func (p PassedOver) Error() string { return string(p) }

// FramingError is the error of an Encode for a record that may have swallowed others. It fails the
// file, since to set it aside as one bad record would lose them uncounted.
type FramingError struct{ Reason string }

func (e *FramingError) Error() string { return e.Reason }

// An Encode appends a record's MessagePack. It may read window.Slack bytes past the record, and write
// over the spare capacity of dst.
type Encode func(dst, record []byte) ([]byte, error)

// Decoder decodes every format of text. Bulk takes runs of ordinary records at full speed, and leaves
// each other record to Encode, which defines what the format means.
type Decoder struct {
	Framer Framer
	Start  Start
	Encode Encode // nil: a record is a string
	// EncodeValid, if there is one, is a quicker Encode for lines that are UTF-8. It may refuse any.
	EncodeValid Encode
	// Bulk, if there is one, needs the index that Marks describes. Without it, each line goes to Encode.
	Bulk  func(b *format.Buffer, w *window.Window, x *Index)
	Marks Marks
	// Cells, if there is one, may fill an empty buffer with a cell batch, and reports whether it did.
	Cells func(b *format.Buffer, w *window.Window, x *Index) bool
	// IsTitle, if there is one, reports whether the first line of a file, which was refused, may be no record at all.
	IsTitle func(line []byte) bool

	w        *window.Window
	index    *Index
	notes    format.Notes
	overlong bool // the window starts inside a record that was refused
}

// LineMarks returns the marks that end the decoder's records.
func (d *Decoder) LineMarks() Marks {
	if d.Framer.Delimiter == nil {
		return Marks{MarkSet: MarkSet{'\n', '\r', '\n', '\n'}}
	}
	c := d.Framer.Delimiter[0]
	return Marks{MarkSet: MarkSet{c, c, c, c}}
}

// Guess notes something that was guessed about the file.
func (d *Decoder) Guess(text string, args ...any) {
	if d.notes != nil {
		d.notes.Guess(fmt.Sprintf(text, args...))
	}
}

func (d *Decoder) count(what PassedOver, n int64) {
	if d.notes != nil && n > 0 {
		d.notes.Count(string(what), n)
	}
}

func (d *Decoder) start() {
	if d.w.Offset() == d.Start.First {
		d.count(Title, d.Start.Titles)
	}
	if d.Bulk == nil {
		d.Bulk, d.Marks = d.encodeLines, d.LineMarks()
		d.Marks.UTF8 = d.EncodeValid != nil
		if d.Framer.mayHoldEndings() {
			return
		}
	}
	if len(d.Framer.Delimiter) <= 1 {
		d.index = newIndex(d.Marks, d.Framer.Comment)
	}
}

// Close keeps the decoder's memory for the next.
func (d *Decoder) Close() {
	if d.index != nil {
		indexes.Put(d.index)
	}
	d.index = nil
	d.w.Release()
}

// Decode adds records to b, as format.Decoder says.
func (d *Decoder) Decode(b *format.Buffer) error {
	w := d.w
	if d.overlong {
		if err := d.Framer.pass(w); err != nil {
			return err
		}
		d.overlong = false
	}
	if b.Cells && b.N == 0 && d.Cells != nil && d.index != nil {
		_, _ = w.Peek(2 * indexSpan) // an error comes again once the rows before it have been read
		if d.Cells(b, w, d.index) {
			return format.ErrFull
		}
	}
	for {
		if d.index != nil {
			d.Bulk(b, w, d.index)
		}
		record, size, err := d.Framer.Next(w)
		if err == format.ErrTooLong {
			d.overlong = true
			return format.BadRecord(w.Offset(), w.Data(), err)
		}
		if err == nil {
			err = d.add(b, record)
		}
		if err != format.ErrFull {
			w.Pos += size
		}
		if err != nil {
			return err
		}
	}
}

// add takes the record at the window's position.
func (d *Decoder) add(b *format.Buffer, record []byte) error {
	offset := d.w.Offset()
	if d.Framer.IsComment(record) {
		d.count(Comment, 1)
		return nil
	}
	if d.Encode == nil {
		return b.AddString(record, offset)
	}
	out, err := d.Encode(b.Tail(), record)
	if err == nil {
		return b.Commit(out, offset)
	}
	if what, ok := errors.AsType[PassedOver](err); ok {
		d.count(what, 1)
		return nil
	}
	if _, ok := errors.AsType[*FramingError](err); ok {
		return fmt.Errorf("the row at offset %d %w", offset, err)
	}
	if offset == d.Start.First && d.IsTitle != nil && d.IsTitle(record) {
		err = fmt.Errorf("%w; if this row is a title or a header, give --skip-rows %d", err, d.Start.Titles+1)
	}
	return format.BadRecord(offset, record, err)
}

// encodeLines is the Bulk of formats that have none of their own. It leaves a line that Encode refuses.
func (d *Decoder) encodeLines(b *format.Buffer, w *window.Window, x *Index) {
	encode := d.Encode
	if x.UTF8 {
		encode = d.EncodeValid
	}
	x.Ahead(w)
	starts := b.Reserve(w.Base, x.Last-x.Next)
	out, count, pos := b.Data[:b.N:len(b.Data)], 0, w.Pos
	for _, mark := range x.Offsets[x.Next:x.Last] {
		end := int(mark)
		if end < pos { // the LF of a CRLF
			continue
		}
		if len(out)+end-pos > cap(out)-window.Slack {
			break
		}
		longer, err := encode(out, w.Buf[pos:end])
		if err != nil || cap(longer) != cap(out) {
			break
		}
		out, starts[count], pos = longer, uint32(pos), x.After(w.Buf, end)
		count++
	}
	w.Pos = pos
	b.Keep(count, len(out))
}

// RecordAt returns the record at an offset in a piece as it stands in the file, or nil.
func RecordAt(in abi.Input, src *format.Source, offset int64) []byte {
	r, err := format.FindReader(in.Format)
	if err != nil || r.Rows == nil {
		return nil
	}
	in.Columns = format.FileColumns(in, src)
	rows, _ := r.Rows(in, src) // whoever reads the piece reports what is wrong with it
	d, ok := rows.(*Decoder)
	if !ok {
		return nil
	}
	defer d.Close()
	if offset < d.w.Offset() || d.w.Skip(offset-d.w.Offset()) != nil {
		return nil
	}
	record, _, _ := d.Framer.Next(d.w)
	return bytes.Clone(record)
}
