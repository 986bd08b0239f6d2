package csv

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/convert"
	"wasmr/host/format/json"
	"wasmr/host/format/text"
)

// column is one of the plugin's columns, and where it is in a row.
type column struct {
	*convert.Column
	field      int
	headerName string
	cells      *json.CellReader // for a tuple, list or map
}

// rowReader turns rows into records.
type rowReader struct {
	splitter
	dialect *format.Dialect
	columns []column
	header  []byte // nil if there is none
	width   int    // fields in a row
	open    bool   // there may be more, which are passed over
	quoting quoting
	plain   bool // the format is rows, whose strings may be any bytes and whose rows may be ragged
	plans   []fieldPlan

	guess     func(text string, args ...any)
	sawNarrow bool
}

func newRowReader(in abi.Input, src *format.Source, l *layout) (*rowReader, error) {
	r := &rowReader{dialect: &src.Dialect, header: l.Header, width: max(len(in.Columns), 1), quoting: l.Quoting, plain: in.Format == abi.FormatRows}
	r.Framer, r.trim = framer(in, src, l), l.Trim
	r.blanks = r.plain && l.Separator == " " && r.Quote == 0 && r.Escape == 0
	r.open = l.Header == nil && (len(in.Columns) == 0 || in.Columns[r.width-1].Type == abi.TypeNil)
	if l.Separator == "" {
		return nil, errors.New("its layout has no separator")
	}
	for i, f := range in.Columns {
		c := column{Column: convert.New(f), field: i}
		if c.IsNested() {
			c.cells = json.NewCellReader(c.Column, src.Dialect.Own)
		}
		c.Notation, c.Canonical = l.Notation, src.Dialect.Inferred
		r.columns = append(r.columns, c)
	}
	if l.Header == nil {
		return r, nil
	}
	return r, r.placeColumns(in, src)
}

// placeColumns finds the columns in the header.
func (r *rowReader) placeColumns(in abi.Input, src *format.Source) error {
	if err := r.split(r.header); err != nil {
		return fmt.Errorf("its header: %w", err)
	}
	r.unguardFields()
	names := r.names()
	places, err := findPlaces(in.Columns, names)
	if err != nil {
		return err
	}
	r.width = len(names)
	for i, place := range places {
		c := &r.columns[i]
		switch {
		case place >= 0:
			c.field, c.headerName = place, names[place]
		case c.Optional || c.Kind == convert.KindNil:
			*c = column{Column: convert.New(abi.Field{Name: c.Name, Type: abi.TypeNil})}
		default:
			return fmt.Errorf("it has no column %q, only %q", c.Name, names)
		}
	}
	for place, name := range names[:r.used()] {
		isPartition := slices.ContainsFunc(src.Partition, func(v format.PartitionValue) bool { return v.Column == name })
		if r.dialect.Inferred && !isPartition && !slices.Contains(places, place) {
			return fmt.Errorf("its column %q is not in the files that the columns were inferred from: declare the input's columns", name)
		}
	}
	return nil
}

func (r *rowReader) unguardFields() {
	for i := 0; r.dialect.Guarded && i < len(r.fields); i++ {
		r.fields[i].text = unguard(r.fields[i].text)
	}
}

func (r *rowReader) encode(dst, row []byte) ([]byte, error) {
	err := r.split(row)
	if r.dialect.Own {
		r.unguardFields()
		if err == nil && len(r.fields) != r.width && !r.open {
			err = r.wrongWidth(row, len(r.fields))
		}
	} else {
		err = r.checkRow(row, err)
	}
	if err != nil {
		return nil, err
	}
	dst, err = r.appendFields(dst, row)
	if err != nil && r.used() == 0 && r.width > 1 && !r.dialect.Own {
		return nil, text.Blank // a spreadsheet's empty row, with its cells quoted
	}
	return dst, err
}

func (r *rowReader) appendFields(dst, row []byte) (_ []byte, err error) {
	dst = abi.AppendArray(dst, len(r.columns))
	for i := range r.columns {
		c := &r.columns[i]
		var f field
		if c.field < len(r.fields) {
			f = r.fields[c.field]
		} else if !c.Optional && c.Kind != convert.KindNil {
			return nil, r.wrongWidth(row, len(r.fields))
		}
		if r.needsUTF8() && c.Kind == convert.KindString && c.Type != abi.TypeBytes && !utf8.Valid(f.text) {
			err = text.ErrNotUTF8
		} else {
			dst, err = c.appendField(dst, f)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %s %w%s", convert.ColumnName(c.Field, i), convert.Show(f.text), err, r.valueHint(row, f.text))
		}
	}
	return dst, nil
}

func (r *rowReader) needsUTF8() bool { return !r.plain && !r.dialect.Own }

func (c *column) appendField(dst []byte, f field) ([]byte, error) {
	if c.cells == nil {
		return c.AppendText(dst, f.text, f.quoted)
	}
	dst, err := c.cells.Append(dst, f.text)
	if err != nil {
		return nil, fmt.Errorf("is not JSON of the type %s: %w", c.Type, err)
	}
	return dst, nil
}

func (r *rowReader) valueHint(row, value []byte) string {
	switch {
	case r.Quote == 0 && bytes.HasPrefix(value, []byte(`"`)):
		return `; if fields are quoted, give --quote '"'`
	case r.commentStart(row) != "":
		return "; " + r.commentHint(row)
	}
	return ""
}

func (r *rowReader) wrongWidth(row []byte, got int) error {
	expected, fields := "the plugin reads", "fields"
	if r.header != nil {
		expected = "the header has"
	}
	if got == 1 {
		fields = "field"
	}
	var hint string
	switch {
	case r.commentStart(row) != "":
		hint = r.commentHint(row)
	case got > r.width && r.Escape == 0 && bytes.Contains(row, append([]byte{'\\'}, r.Separator...)):
		hint = `if a backslash escapes separators in this file, give --escape '\'`
	case got > r.width && r.Quote == 0 && bytes.IndexByte(row, '"') >= 0:
		hint = `if fields are quoted, give --quote '"'`
	case r.header == nil:
		hint = "check --separator"
	case got > r.width:
		hint = "a value that holds the separator must be quoted"
	default:
		hint = "mend it, or give --skip-bad-records to set it aside"
	}
	return fmt.Errorf("the row has %d %s separated by %q, and %s %d: %s", got, fields, r.Separator, expected, r.width, hint)
}
