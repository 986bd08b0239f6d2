// Package csv reads and writes rows of fields: CSV, TSV, and plain rows with no header.
package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/convert"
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
	Quoting   quoting          `msgpack:"quoting,omitempty"`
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

// sampleSize is how much of a file is looked at for what its numbers and quotes show.
const sampleSize = 16 << 10

// studySample looks at the first rows, and does not move the window.
func studySample(in abi.Input, src *format.Source, w *window.Window, l *layout) (err error) {
	l.Notation, err = convert.NotationOf(src.Dialect.DecimalMark)
	if err != nil {
		return err
	}
	r, err := newRowReader(in, src, l)
	if err != nil {
		return err
	}
	sample, err := w.Sample(sampleSize)
	if err != nil {
		return err
	}
	var e evidence
	if l.Header != nil && r.split(l.Header) == nil {
		e.addQuotes(r)
	}
	r.Records(sample, func(row []byte) {
		// Plain rows show nothing more once it is known that they have their separator.
		if !r.plain || !e.separated || r.Quote != 0 {
			e.add(r, row)
		}
	})
	if !l.Notation.Settled && in.Format != abi.FormatRows {
		l.Notation, l.Grouped = e.numbers.Notation(l.Separator == ";"), e.numbers.Grouped
	}
	switch {
	case src.Dialect.Quote != "" || src.Dialect.Escape != "" || e.quoted && l.Separator != "\t":
		l.Quoting = quotingSure
	case e.bareQuote && l.Separator == "\t":
		l.Quoting = quotingDoubted
	}
	if l.Header != nil {
		return nil
	}
	return e.checkPositions(r, &src.Dialect)
}

// evidence is what a sample of rows shows.
type evidence struct {
	numbers   convert.Evidence
	quoted    bool // a field opens and closes its quotes on one line
	bareQuote bool // an unquoted field holds a quote

	rows       int
	namesFirst bool // the first row is the names of the columns
	separated  bool // some row has more than one field
	// otherSeparators has those that every row holds.
	otherSeparators []rune
}

func (e *evidence) add(r *rowReader, row []byte) {
	if r.split(row) != nil || r.used() == 0 {
		return
	}
	e.addQuotes(r)
	for i := range r.columns {
		if c := &r.columns[i]; c.IsNumber() && c.field < len(r.fields) && c.Kind != convert.KindNil {
			e.numbers.Add(r.fields[c.field].text)
		}
	}
	if e.rows == 0 {
		e.namesFirst, e.otherSeparators = r.isNames(), []rune(",;\t|")
	}
	e.rows++
	e.separated = e.separated || len(r.fields) > 1
	if e.separated {
		return
	}
	e.otherSeparators = slices.DeleteFunc(e.otherSeparators, func(c rune) bool { return !bytes.ContainsRune(row, c) })
}

func (e *evidence) addQuotes(r *rowReader) {
	for _, f := range r.fields {
		e.quoted = e.quoted || f.quoted && !bytes.ContainsAny(f.text, "\r\n")
		e.bareQuote = e.bareQuote || !f.quoted && r.Quote != 0 && bytes.IndexByte(f.text, r.Quote) >= 0
	}
}

// checkPositions refuses a file with no header whose rows would fit the columns, but not as they are meant.
func (e *evidence) checkPositions(r *rowReader, dialect *format.Dialect) error {
	isWide := r.width > 2 || r.width == 2 && !r.open
	switch {
	case e.namesFirst && !dialect.NoHeader && !r.readsTyped():
		return errors.New("its first row has the names of the columns: give --skip-rows 1 if it is a header, or --no-header if it is data")
	case isWide && !e.separated && len(e.otherSeparators) > 0 && !dialect.Separator:
		return fmt.Errorf("its first rows have no %q, and all have %q: give the --separator that is meant", r.Separator, string(e.otherSeparators[0]))
	}
	return nil
}

func prepare(in abi.Input, src *format.Source, l *layout, d *text.Decoder) error {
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
	switch {
	case retype != nil:
		d.Encode = retype(d.Encode)
	case hasBulk:
		d.Bulk, d.Marks = r.bulk, marks
	}
	noteGuesses(in, &src.Dialect, l, r)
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
	if l.Quoting == quotingDoubted {
		r.guess("quotes are plain text (--quote)")
	}
	for _, c := range r.columns {
		if name := cmp.Or(c.headerName, c.Name); !strings.EqualFold(strings.TrimSpace(name), c.Name) {
			r.guess("column %q is the header's %q", c.Name, name)
		}
	}
}
