// Package json reads and writes JSON Lines.
package json

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/convert"
	"wasmr/host/format/text"
	"wasmr/host/format/text/window"
)

func init() {
	lines := text.Format[layout]{Begin: begin, Framer: framer, Prepare: prepare}
	format.RegisterReader(abi.FormatJSONL, format.Reader{Schema: schema, Cut: lines.Cut, Rows: lines.Rows})
}

// layout is what the top of a file says about its lines.
type layout struct {
	text.Start
	OtherMembers []string `msgpack:"other_members,omitempty"` // as in decoder
}

// sampleSize is how much of a file is looked at for names that are alike.
const sampleSize = 16 << 10

func framer(in abi.Input, src *format.Source, _ *layout) text.Framer {
	return text.NewFramer(in, &src.Dialect)
}

func begin(in abi.Input, src *format.Source, w *window.Window) (l layout, err error) {
	f := framer(in, src, &l)
	l.Start, err = text.Begin(w, f, &src.Dialect)
	if err != nil || len(in.Columns) == 0 || src.Dialect.Inferred {
		return l, err
	}
	sample, err := w.Sample(sampleSize)
	if err != nil {
		return l, err
	}
	r := newLineReader(namesOnly(in.Columns), decoder{learning: true})
	var scratch []byte
	f.Records(sample, func(line []byte) {
		scratch, _ = r.encode(scratch[:0], line) // a bad line is refused when it is read
	})
	l.OtherMembers = r.otherMembers
	return l, nil
}

// namesOnly returns fields that refuse no value, so that all of a line's names are seen.
func namesOnly(fields []abi.Field) []abi.Field {
	fields = slices.Clone(fields)
	for i, f := range fields {
		fields[i] = abi.Field{Name: f.Name, Type: f.Type, Optional: true, Fields: namesOnly(f.Fields)}
		if len(f.Fields) == 0 && f.Type != abi.TypeNil {
			fields[i].Type = abi.TypeString
		}
	}
	return fields
}

func prepare(in abi.Input, src *format.Source, l *layout, d *text.Decoder) error {
	columns, retype := text.StoredColumns(in.Columns, &src.Dialect)
	settings := decoder{own: src.Dialect.Own, strict: src.Dialect.Inferred, otherMembers: l.OtherMembers}
	for _, value := range src.Partition {
		settings.otherMembers = append(settings.otherMembers, value.Column)
	}
	r := newLineReader(columns, settings)
	d.Start, d.Encode, d.EncodeValid = l.Start, r.encode, r.encodeValid
	if retype != nil {
		d.Encode, d.EncodeValid = retype(d.Encode), nil
	}
	d.IsTitle = func(line []byte) bool { return !bytes.ContainsAny(line, "{[") }
	return nil
}

// lineReader turns lines into records.
type lineReader struct {
	decoder
	root *node
	run  lineRun
}

func newLineReader(columns []abi.Field, settings decoder) *lineReader {
	root := abi.Field{Type: abi.TypeTuple, Fields: columns}
	if len(columns) == 0 {
		root.Type = abi.TypeAny
	}
	r := &lineReader{decoder: settings}
	r.root = r.newNode(convert.New(root), 0)
	return r
}

const oneValueALine = "JSON Lines has one value on each line (jq -c '.[]' makes it from an array, and jq -c . from indented objects)"

func (r *lineReader) encode(dst, line []byte) ([]byte, error) {
	if len(line) == 0 || line[0] != '{' {
		// Files that were joined end to end have byte order marks inside.
		if bytes.HasPrefix(line, []byte(text.ByteOrderMark)) {
			line = line[len(text.ByteOrderMark):]
		}
		start := bytes.TrimLeft(line, " \t\r\n")
		switch {
		case len(start) == 0:
			return nil, text.Blank
		case start[0] == '#' || bytes.HasPrefix(start, []byte("//")):
			return nil, errors.New("the line is not JSON: if it is a comment, give --comment with its first characters")
		case start[0] != '{' && !r.root.column.IsOpen():
			return nil, errors.New("the line is not a JSON object: " + oneValueALine)
		}
	}
	if !utf8.Valid(line) {
		return nil, fmt.Errorf("the line %w", text.ErrNotUTF8)
	}
	dst, err := r.appendAll(dst, r.root, line)
	if err == nil {
		return dst, nil
	}
	if syntax, ok := errors.AsType[*syntaxError](err); ok && (syntax.AtEnd || line[syntax.Offset] == '{' || syntax.Offset == len(line)-1) {
		err = fmt.Errorf("%w: %s", err, oneValueALine)
	}
	return nil, err
}

// A CellReader reads a tuple, list or map that is JSON inside the text of another format.
type CellReader struct {
	decoder
	root *node
	cell []byte
}

// NewCellReader returns a reader for a column. own says that wasmr wrote the text.
func NewCellReader(c *convert.Column, own bool) *CellReader {
	r := &CellReader{decoder: decoder{own: own}}
	r.root = r.newNode(c, 1)
	return r
}

// Append appends the value of a cell.
func (r *CellReader) Append(dst, cell []byte) ([]byte, error) {
	if len(bytes.TrimSpace(cell)) == 0 {
		return r.root.column.AppendAbsent(dst, convert.ErrNull)
	}
	if !utf8.Valid(cell) {
		return nil, text.ErrNotUTF8
	}
	r.cell = slices.Grow(append(r.cell[:0], cell...), window.Slack)
	return r.appendAll(dst, r.root, r.cell)
}
