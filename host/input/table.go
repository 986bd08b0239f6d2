package input

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"wasmr/abi"
)

// field is the text of one field of a row.
type field struct {
	text   []byte
	quoted bool
}

// splitter cuts rows into fields.
type splitter struct {
	separator []byte
	quoted    bool // fields may be quoted
	blanks    bool // any run of spaces and tabs is one separator
	trim      bool // spaces around unquoted fields are padding
	fields    []field
	unescaped []byte
}

// maxFields bounds the memory that splitting a row takes.
const maxFields = 1 << 16

// split sets fields, which are valid until the next call.
func (s *splitter) split(row []byte) error {
	s.fields, s.unescaped = s.fields[:0], s.unescaped[:0]
	if s.blanks {
		for text := range bytes.FieldsFuncSeq(row, func(r rune) bool { return r == ' ' || r == '\t' }) {
			if s.fields = append(s.fields, field{text: text}); len(s.fields) > maxFields {
				return errTooWide
			}
		}
		return nil
	}
	for more := true; more; {
		var f field
		if rest := s.skipSpaces(row); s.quoted && len(rest) > 0 && rest[0] == '"' {
			end := closingQuote(rest, 1)
			if end < 0 {
				return errors.New("a quote is not closed")
			}
			f = field{s.unescape(rest[1:end]), true}
			rest = s.skipSpaces(rest[end+1:])
			if row, more = bytes.CutPrefix(rest, s.separator); !more && len(rest) > 0 {
				return fmt.Errorf("field %d goes on after its closing quote: a quote inside a quoted field must be doubled", len(s.fields)+1)
			}
		} else if f.text, row, more = bytes.Cut(row, s.separator); s.trim {
			f.text = bytes.Trim(f.text, " ")
		}
		if s.fields = append(s.fields, f); len(s.fields) > maxFields {
			return errTooWide
		}
	}
	return nil
}

var errTooWide = fmt.Errorf("the row has more than %d fields", maxFields)

func (s *splitter) skipSpaces(text []byte) []byte {
	for len(text) > 0 && text[0] == ' ' && !bytes.HasPrefix(text, s.separator) {
		text = text[1:]
	}
	return text
}

func (s *splitter) unescape(text []byte) []byte {
	start := len(s.unescaped)
	for {
		q := bytes.IndexByte(text, '"')
		if q < 0 && len(s.unescaped) == start {
			return text
		}
		if q < 0 {
			s.unescaped = append(s.unescaped, text...)
			return s.unescaped[start:]
		}
		s.unescaped = append(s.unescaped, text[:q+1]...)
		text = text[q+2:]
	}
}

// used counts the fields up to the last that is not blank.
func (s *splitter) used() int {
	n := len(s.fields)
	for n > 0 && len(bytes.TrimLeft(s.fields[n-1].text, " \t")) == 0 {
		n--
	}
	return n
}

// blank reports whether the row is empty. `""` alone is how a row of one empty string is written.
func (s *splitter) blank() bool {
	return s.used() == 0 && (len(s.fields) != 1 || !s.fields[0].quoted)
}

// table turns rows of rows, csv and tsv into records.
type table struct {
	splitter
	columns []column
	width   int  // fields in a row
	open    bool // there may be more, which are passed over
	steps   []step
	header  []byte // nil if there is none
}

func newTable(in abi.Input, l textLayout) (*table, error) {
	t, h := &table{columns: newColumns(in.Columns), width: len(in.Columns)}, l.Header
	for i := range t.columns {
		t.columns[i].notation = cmp.Or(l.Notation, notationLikely)
	}
	t.separator = []byte(cmp.Or(in.Separator, "\t"))
	t.blanks = h == nil && in.Separator == " "
	t.open = in.Columns[t.width-1].Type == abi.TypeNil
	if h == nil {
		return t, nil
	}
	t.separator, t.quoted, t.trim = h.Separator, true, h.Trim
	if h.Row == nil {
		return t, nil
	}
	t.width, t.open, t.header = h.Width, false, h.Row
	if len(h.Fields) != len(t.columns) || t.width < 1 || t.width > maxFields || slices.Max(h.Fields) >= t.width || len(h.Separator) == 0 {
		return nil, errors.New("its layout does not fit the plugin's columns")
	}
	for i, place := range h.Fields {
		if t.columns[i].field = max(place, 0); place < 0 {
			t.columns[i].kind = kindNil
		}
	}
	return t, nil
}

// addMarks adds the marks that bulk needs to those that end lines, and reports whether it can run.
func (t *table) addMarks(set *markSet) bool {
	set.separator, t.steps = t.separator[0], t.planSteps()
	if t.quoted {
		set.quote = '"'
	} else if t.blanks {
		set.quote = '\t'
	}
	// Its check for room counts on each field being written at most once.
	seen := make([]bool, t.width)
	for _, c := range t.columns {
		if c.kind != kindNil {
			if seen[c.field] {
				return false
			}
			seen[c.field] = true
		}
	}
	return len(t.separator) == 1 && set.separator != set.lf && set.separator != set.cr && !t.trim && len(t.columns) < 1<<16
}

func (t *table) encode(dst, row []byte) ([]byte, error) {
	if len(t.header) >= 3 && t.width > 1 && bytes.Equal(bytes.TrimPrefix(row, utf8Mark), t.header) {
		// Files were joined end to end. That is certain if the row could not be data.
		if t.readsNumbers() {
			return nil, errBlank
		}
		return nil, errors.New("the row repeats the header: give files one by one, not joined, or quote it differently if it is data")
	}
	if err := t.split(row); err != nil {
		return nil, err
	}
	if t.blank() {
		return nil, errBlank
	}
	if used := t.used(); used > t.width && !t.open {
		return nil, t.wrongWidth(used)
	}
	dst = abi.AppendArray(dst, len(t.columns))
	for i := range t.columns {
		c := &t.columns[i]
		var f field
		if c.field < len(t.fields) {
			f = t.fields[c.field]
		} else if !c.Optional && c.kind != kindNil {
			return nil, t.wrongWidth(len(t.fields))
		}
		var err error
		if t.quoted && c.kind == kindString && c.Type != abi.TypeBytes && !utf8.Valid(f.text) {
			err = errNotUTF8
		} else {
			dst, err = c.appendText(dst, f.text, f.quoted)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %s %w%s", columnName(c.Field, i), show(f.text), err, t.hint(c, f.text))
		}
	}
	return dst, nil
}

var errNotUTF8 = errors.New("is not UTF-8: name the file's encoding, as in --encoding windows-1252")

func (t *table) hint(c *column, text []byte) string {
	switch {
	case !t.quoted && bytes.HasPrefix(text, []byte(`"`)):
		return "; for quoted fields, give --input-format csv --no-header and a --separator"
	case t.header == nil && c.Name != "" && foldName(string(text)) == c.folded:
		return "; if this row is a header, give --skip-rows 1"
	}
	return ""
}

func (t *table) wrongWidth(got int) error {
	expected := "the plugin reads"
	if t.header != nil {
		expected = "the header has"
	}
	hint := "check --separator, and --skip-rows if it is a title"
	if t.header != nil && got > t.width {
		hint = "a value that holds the separator must be quoted"
	} else if t.header != nil {
		hint = "remove it, or give --skip-bad-records"
	}
	fields := "fields"
	if got == 1 {
		fields = "field"
	}
	return fmt.Errorf("the row has %d %s separated by %q, and %s %d: %s", got, fields, t.separator, expected, t.width, hint)
}
