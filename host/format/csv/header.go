package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/convert"
	"wasmr/host/format/text"
	"wasmr/host/format/text/window"
)

// headerRows is how far down a header is looked for, under titles and empty rows.
const headerRows = 20

// candidate is a row, read as a header with one separator.
type candidate struct {
	row       []byte
	size      int // with its ending
	separator string
	padded    bool // it has a space after every separator
	width     int
	used      int // fields, up to the last that is not blank
	found     int // of the plugin's columns
	refusal   error
}

// headerSearch remembers the rows that were not the header.
type headerSearch struct {
	in      abi.Input
	src     *format.Source
	widest  map[string]candidate // by separator
	closest candidate
}

// findHeader moves past the header: the first row that names every column that the plugin needs,
// with one of the usual separators unless the input has its own. Narrower rows above it are titles.
func findHeader(in abi.Input, src *format.Source, w *window.Window, l *layout) error {
	search := headerSearch{in: in, src: src, widest: map[string]candidate{}}
	separators, lines := usualSeparators(in, &src.Dialect), text.NewFramer(in, &src.Dialect)
	for rows := 0; rows < headerRows; l.Titles++ {
		line, size, err := lines.Next(w)
		if err == io.EOF {
			break
		}
		if err != nil {
			return err
		}
		switch named := namedSeparator(line); {
		case len(bytes.Trim(line, ",;|\t \"")) == 0 || lines.IsComment(line):
		case named != "":
			separators = []string{named}
		default:
			rows++
			header, found := search.try(w, separators, rows == 1)
			if found {
				return search.accept(header, w, l)
			}
		}
		w.Pos += size
	}
	l.First = w.Offset()
	return search.closest.refusal
}

// namedSeparator returns the separator in a line such as sep=; which Excel writes, or "".
func namedSeparator(line []byte) string {
	named, ok := bytes.CutPrefix(line, []byte("sep="))
	if !ok || len(named) != 1 || named[0] == '"' {
		return ""
	}
	return string(named)
}

func (s *headerSearch) accept(header candidate, w *window.Window, l *layout) error {
	above, hasAbove := s.widest[header.separator]
	if hasAbove && above.used >= header.used {
		return fmt.Errorf("the row %s, above the header, could be data: move it, or give --skip-rows %d to start at the header", convert.Show(above.row), l.Titles)
	}
	w.Pos += header.size
	l.First, l.Separator, l.Header, l.Trim = w.Offset(), header.separator, header.row, header.padded
	return nil
}

// try returns the window's first row as a header, with the separator that finds the most columns.
func (s *headerSearch) try(w *window.Window, separators []string, isFirst bool) (best candidate, found bool) {
	for _, separator := range separators {
		c := s.read(w, separator)
		if c.refusal == nil {
			if !found || c.found > best.found || c.found == 0 && c.width > best.width {
				best, found = c, true
			}
			continue
		}
		if c.used > s.widest[separator].used && !bytes.HasPrefix(c.row, []byte(usualComment)) {
			s.widest[separator] = c
		}
		if s.closest.refusal == nil || c.found > s.closest.found || c.found == s.closest.found && isFirst && c.width > s.closest.width {
			s.closest = c
		}
	}
	return best, found
}

// read takes the window's first row as a header, and says what is wrong with it as one.
func (s *headerSearch) read(w *window.Window, separator string) candidate {
	split := splitter{Framer: framer(s.in, s.src, &layout{Separator: separator})}
	row, size, err := split.Next(w)
	err = cmp.Or(err, split.split(row))
	if err != nil {
		return candidate{refusal: fmt.Errorf("its header: %w", err)}
	}
	c := candidate{row: bytes.Clone(row), size: size, separator: separator, width: len(split.fields), used: split.used()}
	c.padded = c.width > 1 && separator[0] != ' ' && bytes.Count(row, []byte(separator+" ")) >= c.width-1
	for _, f := range split.fields[1:] {
		c.padded = c.padded && (f.quoted || bytes.HasPrefix(f.text, []byte(" ")))
	}
	places, err := findPlaces(s.in.Columns, split.names())
	if err != nil {
		c.found, c.refusal = len(s.in.Columns), err
		return c
	}
	var missing []string
	wanted := 0
	for i, column := range s.in.Columns {
		switch {
		case column.Type == abi.TypeNil:
			continue
		case places[i] >= 0 && len(bytes.TrimSpace(split.fields[places[i]].text)) > 0: // a title has blanks too
			c.found++
		case places[i] < 0 && !column.Optional:
			missing = append(missing, fmt.Sprintf("%q", column.Name))
		}
		wanted++
	}
	if len(missing) > 0 || wanted > 0 && c.found == 0 {
		c.refusal = refuseHeader(row, missing)
	}
	return c
}

func refuseHeader(row []byte, missing []string) error {
	what, hint := "none of the plugin's columns", "see --separator, --skip-rows, --no-header and --input-format"
	if len(missing) > 0 {
		what = "no column " + strings.Join(missing, " or ")
	}
	switch {
	case !utf8.Valid(row):
		return fmt.Errorf("the header %s %w", convert.Show(row), text.ErrNotUTF8)
	case row[0] == '\'' && row[len(row)-1] == '\'':
		hint = `if apostrophes quote its fields, give --quote "'"`
	}
	return fmt.Errorf("the header %s has %s (%s)", convert.Show(row), what, hint)
}

// findPlaces returns each column's place among a header's names, or -1.
func findPlaces(columns []abi.Field, names []string) ([]int, error) {
	places := make([]int, len(columns))
	declared := convert.Names(columns)
	for i, c := range columns {
		places[i] = -1
		if c.Type == abi.TypeNil {
			continue
		}
		place, err := convert.FindName(names, c.Name)
		if err != nil {
			return nil, err
		}
		// A name that is one column's very own is not also another's by folding.
		if place >= 0 && (names[place] == c.Name || !slices.Contains(declared, names[place])) {
			places[i] = place
		}
	}
	return places, nil
}
