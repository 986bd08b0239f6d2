package csv

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"wasmr/host/format/convert"
	"wasmr/host/format/text"
)

// This file tells data from what only looks like it: stray quotes, comments, blank rows and headers.
// No bulk loop may take a row that checkRow would not let through.

// usualComment starts a row that is taken for neither data nor a comment until the user says which.
const usualComment = "# "

// checkRow refuses or passes over a row that has been split, with the given error.
func (r *rowReader) checkRow(row []byte, splitErr error) error {
	if r.repeatsHeader(row) {
		// Files were joined end to end. That is certain if the row could not be data.
		if r.readsTyped() {
			return text.RepeatedHeader
		}
		return errors.New("the row repeats the header: give files one by one, not joined, or quote it differently if it is data")
	}
	if err := r.checkLines(row, splitErr); err != nil {
		return err
	}
	used := r.used()
	switch {
	case splitErr != nil:
		return splitErr
	case used == 0 && !r.mayBeNulls():
		return text.Blank
	case r.commentStart(row) != "" && (len(r.fields) < r.width || bytes.HasPrefix(row, []byte(usualComment))):
		return fmt.Errorf("the row could be a comment: %s, and otherwise --comment none", r.commentHint(row))
	case r.quoting == quotingDoubted && slices.ContainsFunc(r.fields, func(f field) bool { return bytes.HasPrefix(f.text, []byte(`"`)) }):
		return errors.New(`a field starts with a quote, though the file's first rows have quotes as plain text: give --quote none, or --quote '"'`)
	case used > r.width && !r.open:
		return r.wrongWidth(row, used)
	case len(r.fields) < r.width:
		return r.checkNarrow(row)
	}
	return nil
}

func (r *rowReader) repeatsHeader(row []byte) bool {
	return len(r.header) >= 3 && r.width > 1 && bytes.Equal(bytes.TrimPrefix(row, []byte(text.ByteOrderMark)), r.header)
}

// readsTyped reports whether some column would refuse its own name as a value.
func (r *rowReader) readsTyped() bool {
	return slices.ContainsFunc(r.columns, func(c column) bool { return c.Kind != convert.KindNil && c.Kind != convert.KindString })
}

// checkLines looks at a row whose quotes hold line endings. If its lines would each be a whole row,
// the quotes may be two stray ones.
func (r *rowReader) checkLines(row []byte, splitErr error) error {
	if r.Quote == 0 || r.Escape != 0 && splitErr == nil || !bytes.ContainsAny(row, "\r\n") {
		return nil
	}
	lines, wholeRows := 0, 0
	for line := range bytes.FieldsFuncSeq(row, func(c rune) bool { return c == '\n' || c == '\r' }) {
		lines++
		if width := bytes.Count(line, r.Separator) + 1; width == r.width || width > r.width && r.open {
			wholeRows++
		}
	}
	// A quoted address often has a comma on its second line, but seldom a tab.
	looksLikeRows := wholeRows == lines && (string(r.Separator) == "\t" && lines > 1 || r.width > 1 && lines > 2)
	isBad := splitErr != nil || r.used() > r.width && !r.open || len(r.fields) < r.width
	switch {
	case isBad && wholeRows > 1 || splitErr != nil && lines > 1:
		return &text.FramingError{Reason: fmt.Sprintf("has a quote that runs over %d lines and does not end a whole row: %s (%s)", lines, convert.Show(row), r.QuoteHint(row))}
	case looksLikeRows && r.quoting != quotingSure:
		return &text.FramingError{Reason: fmt.Sprintf(`has quotes around %d lines that could each be a row: %s (give --quote none if they are rows, or --quote '"' if they are one value)`, lines, convert.Show(row))}
	}
	return nil
}

// mayBeNulls reports whether a row with no text is data. Databases write a row of nulls so, and
// spreadsheets an empty row, which is the only reading if the plugin needs some value.
func (r *rowReader) mayBeNulls() bool {
	if len(r.fields) != r.width || r.width == 1 && r.header == nil && !r.fields[0].quoted {
		return false
	}
	isQuoted := slices.ContainsFunc(r.fields, func(f field) bool { return f.quoted })
	hasSpaces := slices.ContainsFunc(r.fields, func(f field) bool { return len(f.text) > 0 })
	needsValue := slices.ContainsFunc(r.columns, func(c column) bool { return !c.Optional && c.Kind != convert.KindNil })
	return isQuoted || !hasSpaces && !needsValue
}

// checkNarrow looks at a row that ends early. Some programs leave out the last empty fields, but a
// row with no separator at all is more often a note or a footer.
func (r *rowReader) checkNarrow(row []byte) error {
	lacksColumn := slices.ContainsFunc(r.columns, func(c column) bool { return c.field >= len(r.fields) && c.Kind != convert.KindNil })
	switch {
	case r.Escape != 0 && !r.open:
		return r.wrongWidth(row, len(r.fields))
	case len(r.fields) == 1 && !r.plain && r.dialect.Comment == "" && (lacksColumn || !r.open):
		return fmt.Errorf("%w; if such a row is data, give --comment none", r.wrongWidth(row, 1))
	case lacksColumn && !r.plain && !r.sawNarrow:
		r.sawNarrow = true
		r.guess("rows that end early have nulls in their last columns")
	}
	return nil
}

// commentStart returns the usual mark of a comment that a row starts with, unless that is settled.
func (r *rowReader) commentStart(row []byte) string {
	for _, mark := range []string{"#", "//", "-- "} {
		if r.dialect.Comment == "" && bytes.HasPrefix(row, []byte(mark)) {
			return mark
		}
	}
	return ""
}

func (r *rowReader) commentHint(row []byte) string {
	return fmt.Sprintf("if it is a comment, give --comment='%s'", r.commentStart(row))
}

// isNames reports whether the fields are the names of the columns, of which there are at least two.
func (r *rowReader) isNames() bool {
	matches := 0
	for _, c := range r.columns {
		if c.Kind == convert.KindNil {
			continue
		}
		if c.field >= len(r.fields) || c.Name == "" || convert.FoldName(string(r.fields[c.field].text)) != convert.FoldName(c.Name) {
			return false
		}
		matches++
	}
	return matches > 1
}

// isTitle reports whether a row that was refused is unlike data: it has text, but no digit, in every
// column that is not a string, or has none of those columns and no other separator either.
func (r *rowReader) isTitle(row []byte) bool {
	if r.split(row) != nil || r.commentStart(row) != "" {
		return false
	}
	if len(r.fields) == 1 && r.width > 1 {
		return !bytes.ContainsAny(row, ",;\t|")
	}
	for _, c := range r.columns {
		isTyped := c.Kind != convert.KindNil && c.Kind != convert.KindString
		if isTyped && (c.field >= len(r.fields) || !isWords(r.fields[c.field].text)) {
			return false
		}
	}
	return r.readsTyped()
}

func isWords(value []byte) bool {
	return len(value) > 0 && !bytes.ContainsAny(value, "0123456789") && !convert.IsNull(value)
}
