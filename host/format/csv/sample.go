package csv

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/convert"
	"wasmr/host/format/text/window"
)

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
	l.QuotesAll = e.quotedEmpty && !e.unquoted
	if l.Header != nil {
		return nil
	}
	return e.checkPositions(r, &src.Dialect)
}

// evidence is what a sample of rows shows.
type evidence struct {
	numbers     convert.Evidence
	quoted      bool // a field opens and closes its quotes on one line
	bareQuote   bool // an unquoted field holds a quote
	unquoted    bool
	quotedEmpty bool // in an optional string column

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
		c := &r.columns[i]
		if c.field >= len(r.fields) {
			continue
		}
		f := r.fields[c.field]
		if c.IsNumber() {
			e.numbers.Add(f.text)
		}
		e.quotedEmpty = e.quotedEmpty || c.Kind == convert.KindString && c.Optional && f.quoted && len(f.text) == 0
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
		e.unquoted = e.unquoted || !f.quoted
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
