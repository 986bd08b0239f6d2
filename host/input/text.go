package input

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"wasmr/abi"
)

// textLayout is what reading a piece of text needs to know, beyond its input.
type textLayout struct {
	// For a piece that is a whole file, whose reader deals with its start.
	Encoding string `json:",omitempty"`
	SkipRows int    `json:",omitempty"`

	Notation notation `json:",omitempty"` // if the user gave it, or the start of the file showed it

	// For a piece that was cut after the start had been read.
	Started bool    `json:",omitempty"`
	Header  *header `json:",omitempty"`
}

func (l textLayout) encode() []byte {
	if l == (textLayout{}) {
		return nil
	}
	b, _ := json.Marshal(l) // it holds only numbers and strings
	return b
}

func (l textLayout) framer(in abi.Input) framer {
	if l.Header != nil {
		return framer{separator: l.Header.Separator}
	}
	if in.Delimiter != "" {
		return framer{delimiter: []byte(in.Delimiter)}
	}
	return framer{}
}

// startRecords moves a stream of text to its first record.
func startRecords(in abi.Input, s *stream, whole textLayout) (l textLayout, err error) {
	l = textLayout{Notation: whole.Notation, Started: true}
	if err := l.framer(in).passRecords(&s.window, int64(whole.SkipRows)); err != nil || !isQuoted(in) {
		return l, err
	}
	if l.Header, err = readHeader(in, &s.window); err != nil || l.Notation >= notationPoint {
		return l, err
	}
	t, err := newTable(in, l)
	if err == nil {
		l.Notation, err = t.findNotation(&s.window)
	}
	return l, err
}

func cutText(p *planner, whole Piece) error {
	s := &p.stream
	l, err := startRecords(p.in, s, p.layout)
	if err != nil {
		return err
	}
	whole.Layout = l.encode()
	f := l.framer(p.in)
	return p.cutAll(whole, func(size int64) error {
		if p.countsLines() {
			return f.passRecords(&s.window, p.in.Lines)
		}
		return f.passBytes(&s.window, size)
	})
}

// errBlank is returned by an encoder for a line that holds no record.
var errBlank = errors.New("blank")

// text decodes every format of text. A bulk step takes runs of ordinary records at full speed, and
// leaves each other record to encode, which defines what the format means.
type text struct {
	w        *window
	framer   framer
	encode   func(dst, record []byte) ([]byte, error) // nil: a record is a string
	bulk     func(b *batch, w *window, x *index)
	index    *index
	overlong bool // the window starts inside a record that was refused
}

func readText(in abi.Input, p Piece, s *stream) (_ decoder, err error) {
	var l textLayout
	if p.Layout != nil {
		if err := json.Unmarshal(p.Layout, &l); err != nil {
			return nil, fmt.Errorf("its layout: %w", err)
		}
	}
	if !l.Started {
		if err := s.startText(in, p.Name, l.Encoding); err != nil {
			return nil, err
		}
		if l, err = startRecords(in, s, l); err != nil {
			return nil, err
		}
	}
	return newText(in, l, &s.window)
}

func newText(in abi.Input, l textLayout, w *window) (decoder, error) {
	t := &text{w: w, framer: l.framer(in)}
	marks := markSet{'\n', '\r', '\n', '\n'}
	if t.framer.delimiter != nil {
		d := in.Delimiter[0]
		marks = markSet{d, d, d, d}
	}
	switch in.Format {
	case abi.FormatLines:
		t.bulk = bulkLines
	case abi.FormatKeyValue:
		separator := []byte(cmp.Or(in.Separator, "\t"))
		if d := separator[0]; len(separator) == 1 && d != marks.lf && d != marks.cr {
			marks.separator, t.bulk = d, bulkPairs
		}
		t.encode = func(dst, record []byte) ([]byte, error) {
			key, value, _ := bytes.Cut(record, separator)
			return abi.AppendString(abi.AppendString(append(dst, abi.PairByte), key), value), nil
		}
	case abi.FormatJSONL:
		lines := &jsonLines{columns: newColumns(in.Columns)}
		if t.encode = lines.encode; t.framer.delimiter == nil {
			t.bulk = lines.bulk
		}
	default:
		table, err := newTable(in, l)
		if err != nil {
			return nil, err
		}
		if t.encode = table.encode; table.addMarks(&marks) {
			t.bulk = table.bulk
		}
	}
	if len(t.framer.delimiter) > 1 {
		t.bulk = nil
	}
	if t.bulk != nil {
		t.index = newIndex(marks)
	}
	return t, nil
}

func (t *text) release() {
	if t.index != nil {
		indexes.Put(t.index)
	}
}

func (t *text) decode(b *batch) error {
	w := t.w
	if t.overlong {
		if err := t.framer.pass(w); err != nil {
			return err
		}
		t.overlong = false
	}
	for {
		if t.bulk != nil {
			t.bulk(b, w, t.index)
		}
		record, size, err := t.framer.next(w)
		if t.overlong = err == errTooLong; t.overlong {
			return badRecord(w.offset(), w.data(), err)
		}
		if err != nil {
			return err
		}
		offset := w.offset()
		if t.encode == nil {
			err = addString(b, record, offset)
		} else if out, refusal := t.encode(b.tail(), record); refusal == nil {
			err = b.commit(out, offset)
		} else if refusal != errBlank {
			w.pos += size
			if offset <= int64(len(utf8Mark)) && !strings.Contains(refusal.Error(), "--skip-rows") {
				refusal = fmt.Errorf("%w (--skip-rows passes over a title or header)", refusal)
			}
			return badRecord(offset, record, refusal)
		}
		if err != nil {
			return err
		}
		w.pos += size
	}
}
