package csv

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"wasmr/host/format/text"
)

// field is the text of one field of a row.
type field struct {
	text   []byte
	quoted bool
}

// splitter cuts rows into fields.
type splitter struct {
	text.Framer
	blanks bool // any run of spaces and tabs is one separator
	trim   bool // spaces around unquoted fields are padding

	fields    []field
	unescaped []byte
}

// maxFields bounds the memory that splitting a row takes.
const maxFields = 1 << 16

var errTooWide = fmt.Errorf("the row has more than %d fields", maxFields)

// split sets fields, which are valid until the next call.
func (s *splitter) split(row []byte) (err error) {
	s.fields, s.unescaped = s.fields[:0], s.unescaped[:0]
	if s.blanks {
		for word := range bytes.FieldsFuncSeq(row, func(r rune) bool { return r == ' ' || r == '\t' }) {
			s.fields = append(s.fields, field{text: word})
			if len(s.fields) > maxFields {
				return errTooWide
			}
		}
		return nil
	}
	for start := 0; start <= len(row); {
		var f field
		var end int
		if open := s.SkipPadding(row, start); s.Quote != 0 && open < len(row) && row[open] == s.Quote {
			f, end, err = s.quotedField(row, open)
		} else {
			f, end = s.plainField(row, start)
		}
		if err != nil {
			return err
		}
		s.fields, start = append(s.fields, f), end+len(s.Separator)
		if len(s.fields) > maxFields {
			return errTooWide
		}
	}
	return nil
}

func (s *splitter) quotedField(row []byte, open int) (f field, end int, err error) {
	closing := s.ClosingQuote(row, open+1)
	if closing < 0 {
		return f, 0, errors.New("a quote is not closed")
	}
	end = s.SkipPadding(row, closing+1)
	if end < len(row) && !bytes.HasPrefix(row[end:], s.Separator) {
		return f, 0, fmt.Errorf("field %d goes on after its closing quote: %s", len(s.fields)+1, s.QuoteHint(row))
	}
	return field{s.unescape(row[open+1:closing], s.Quote), true}, end, nil
}

func (s *splitter) plainField(row []byte, start int) (f field, end int) {
	f.text = row[start:]
	if size := s.IndexUnescaped(f.text, s.Separator); size >= 0 {
		f.text = f.text[:size]
	}
	end = start + len(f.text)
	if s.trim {
		f.text = bytes.Trim(f.text, " ")
	}
	switch {
	case s.Escape == 0:
	case s.isDatabaseDump() && string(f.text) == `\N`:
		f.text = nil
	default:
		// In a dump, null has its own spelling, so an empty field is an empty string.
		f = field{s.unescape(f.text, 0), s.isDatabaseDump()}
	}
	return f, end
}

// isDatabaseDump reports whether the file is in the text format of PostgreSQL, MySQL and ClickHouse.
func (s *splitter) isDatabaseDump() bool { return s.Quote == 0 && s.Escape == '\\' }

// unescape undoes escapes, and the doubling of a quote that is not 0.
func (s *splitter) unescape(escaped []byte, quote byte) []byte {
	if s.Escape == 0 && bytes.IndexByte(escaped, quote) < 0 {
		return escaped
	}
	start := len(s.unescaped)
	for i := 0; i < len(escaped); i++ {
		c := escaped[i]
		if c != 0 && (c == quote || c == s.Escape) && i+1 < len(escaped) {
			meant, isEscape := s.meaning(escaped[i+1])
			if isEscape {
				c = meant
				i++
			}
		}
		s.unescaped = append(s.unescaped, c)
	}
	return s.unescaped[start:]
}

// meaning returns what a byte stands for after an escape. Before others, the escape is plain text.
func (s *splitter) meaning(c byte) (_ byte, isEscape bool) {
	if at := strings.IndexByte(`0bfnrtv'`, c); at >= 0 && s.isDatabaseDump() {
		return "\x00\b\f\n\r\t\v'"[at], true
	}
	return c, c == s.Quote || c == s.Escape || c == s.Separator[0] || c == '\n' || c == '\r' || c == '"'
}

// used counts the fields up to the last that is not blank.
func (s *splitter) used() int {
	n := len(s.fields)
	for n > 0 && len(bytes.TrimLeft(s.fields[n-1].text, " \t")) == 0 {
		n--
	}
	return n
}

// names returns the fields as a header's names. One that is blank gets the name of its position.
func (s *splitter) names() []string {
	names := make([]string, len(s.fields))
	for i, f := range s.fields {
		names[i] = string(f.text)
		if strings.TrimSpace(names[i]) == "" {
			names[i] = positionName(i)
		}
	}
	return names
}

func positionName(i int) string { return fmt.Sprint("column", i+1) }
