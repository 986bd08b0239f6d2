// Package csv reads and writes rows of fields: CSV, TSV, and plain rows with no header.
package csv

import (
	"cmp"
	"fmt"
	"strings"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/convert"
	"wasmr/host/format/table"
	"wasmr/host/format/text"
	"wasmr/host/format/text/window"
)

func init() {
	rows := text.Format[layout]{Begin: begin, Framer: framer, Prepare: prepare}
	for _, name := range []string{abi.FormatRows, abi.FormatCSV, abi.FormatTSV} {
		format.RegisterReader(name, format.Reader{Check: check, Schema: schema, Cut: rows.Cut, Rows: rows.Rows})
	}
}

func check(in abi.Input) error {
	switch {
	case len(in.Columns) == 0:
		return fmt.Errorf("the format %s needs columns", in.Format)
	case in.Format != abi.FormatRows && strings.ContainsAny(in.Separator, "\"\r\n"):
		return fmt.Errorf("a separator for %s cannot hold a quote or a line ending", in.Format)
	}
	return nil
}

// layout is what the top of a file says about its rows.
type layout struct {
	text.Start
	Separator string           `msgpack:"separator"`
	Header    []byte           `msgpack:"header,omitempty"` // as it stands; none if columns go by position
	Trim      bool             `msgpack:"trim,omitempty"`   // the file pads its fields with spaces
	Notation  convert.Notation `msgpack:"notation"`
	Grouped   bool             `msgpack:"grouped,omitempty"` // its first numbers have marks between thousands
	// QuotesAll says that its first rows quote every field, and some are empty.
	QuotesAll bool    `msgpack:"quotes_all,omitempty"`
	Quoting   quoting `msgpack:"quoting,omitempty"`
}

// quoting is how sure it is that the file's quotes are quotes.
type quoting uint8

const (
	quotingAssumed quoting = iota
	quotingSure            // the user says so, or the first rows are quoted as a CSV writer would
	quotingDoubted         // the first rows of a TSV file have quotes that a writer would have escaped
)

func usualSeparators(in abi.Input, dialect *format.Dialect) []string {
	switch {
	case dialect.Own:
		return []string{","}
	case in.Separator != "":
		return []string{in.Separator}
	case in.Format == abi.FormatCSV:
		return []string{",", ";", "\t", "|"}
	}
	return []string{"\t", ",", ";", "|"}
}

func hasHeader(in abi.Input) bool { return in.Format != abi.FormatRows && !in.NoHeader }

func framer(in abi.Input, src *format.Source, l *layout) text.Framer {
	dialect := &src.Dialect
	f := text.NewFramer(in, dialect)
	f.Separator = []byte(l.Separator)
	switch {
	case dialect.Quote == format.None || l.Quoting == quotingDoubted:
	case dialect.Quote != "":
		f.Quote = dialect.Quote[0]
	case in.Format != abi.FormatRows:
		f.Quote = '"'
	}
	if dialect.Escape != "" && dialect.Escape[0] != f.Quote {
		f.Escape = dialect.Escape[0]
	}
	return f
}

func begin(in abi.Input, src *format.Source, w *window.Window) (l layout, err error) {
	dialect := &src.Dialect
	l.Separator = usualSeparators(in, dialect)[0]
	l.Start, err = text.Begin(w, text.NewFramer(in, dialect), dialect)
	if err != nil {
		return l, err
	}
	in.Columns = format.FileColumns(in, src)
	switch {
	case dialect.Own:
		l.Quoting = quotingSure
		return l, readOwnHeader(in, src, w, &l)
	case hasHeader(in):
		err = findHeader(in, src, w, &l)
	}
	if err != nil {
		return l, err
	}
	return l, studySample(in, src, w, &l)
}

func prepare(in abi.Input, src *format.Source, l *layout, d *text.Decoder) error {
	var gatherer *table.Gatherer
	if src.Dialect.Own && l.Header != nil {
		gatherer = NewGatherer(in.Columns, ownNames(in, src, l))
	}
	if gatherer != nil {
		in.Columns = gatherer.Columns
	}
	var retype func(text.Encode) text.Encode
	in.Columns, retype = text.StoredColumns(in.Columns, &src.Dialect)
	r, err := newRowReader(in, src, l)
	if err != nil {
		return err
	}
	r.guess = d.Guess
	d.Start, d.Encode = l.Start, r.encode
	if l.Header == nil {
		d.IsTitle = r.isTitle
	}
	marks, hasBulk := r.marks(d.LineMarks())
	if retype != nil {
		d.Encode = retype(d.Encode)
	}
	if gatherer != nil {
		d.Encode = gather(gatherer, d.Encode)
	}
	if hasBulk && retype == nil && gatherer == nil {
		d.Bulk, d.Cells, d.Marks = r.bulk, r.cells(), marks
	}
	if !src.Dialect.Own {
		noteGuesses(in, &src.Dialect, l, r)
	}
	return nil
}

func noteGuesses(in abi.Input, dialect *format.Dialect, l *layout, r *rowReader) {
	if l.Separator != usualSeparators(in, dialect)[0] {
		r.guess("fields end at %q (--separator)", l.Separator)
	}
	if l.Trim {
		r.guess("spaces around fields are padding, as in the header")
	}
	if dialect.DecimalMark == "" && (l.Notation.Mark == ',' || l.Notation.Mark == '.' && (l.Grouped || l.Notation.Semicolons)) {
		r.guess("the decimal mark is %q (--decimal-mark)", string(l.Notation.Mark))
	}
	if l.QuotesAll {
		r.guess(`"" is an empty string and not a null, though every field is quoted`)
	}
	if l.Quoting == quotingDoubted {
		r.guess("quotes are plain text (--quote)")
	}
	for _, c := range r.columns {
		if name := cmp.Or(c.headerName, c.Name); !strings.EqualFold(strings.TrimSpace(name), c.Name) {
			r.guess("column %q is the header's %q", c.Name, name)
		}
	}
}
