package input

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"wasmr/abi"
)

// header is what the start of a CSV or TSV file says about its rows.
type header struct {
	Separator []byte
	Trim      bool   `json:",omitempty"` // the file pads its fields with spaces
	Row       []byte `json:",omitempty"` // as it stands; none if columns go by position
	Width     int    `json:",omitempty"`
	Fields    []int  `json:",omitempty"` // each column's place in a row, or -1

	used int // fields of Row, up to the last that is not blank
}

// headerRows is how far down a header is looked for, under titles and empty rows.
const headerRows = 20

// readHeader moves past the header: the first row that names every column that the plugin needs,
// with one of the usual separators unless the input has its own. Narrower rows above it are titles.
func readHeader(in abi.Input, w *window) (*header, error) {
	separators := []string{",", ";", "\t", "|"}
	if in.Format == abi.FormatTSV {
		separators = []string{"\t", ",", ";", "|"}
	}
	if in.Separator != "" {
		separators = []string{in.Separator}
	}
	if in.NoHeader {
		return &header{Separator: []byte(separators[0])}, nil
	}
	search := headerSearch{widest: map[string]*header{}}
	for rows, lines := 0, 0; rows < headerRows; lines++ {
		row, size, err := framer{}.next(w)
		if err == io.EOF {
			break
		}
		if err != nil {
			return nil, err
		}
		if len(bytes.Trim(row, ",;|\t \"")) == 0 {
			w.pos += size
			continue
		}
		rows++
		if named, ok := bytes.CutPrefix(row, []byte("sep=")); ok && len(named) == 1 && named[0] != '"' {
			separators = []string{string(named)} // as Excel writes it
		} else if h, size := search.try(in, w, separators, rows == 1); h != nil {
			if above := search.widest[string(h.Separator)]; above != nil && above.used >= h.used {
				return nil, fmt.Errorf("the row %s, above the header, could be data: move it, or give --skip-rows %d to start at the header", show(above.Row), lines)
			}
			w.pos += size
			return h, nil
		}
		w.pos += size
	}
	if search.refusal == nil && (w.pos < w.end || !w.ended) {
		search.refusal = fmt.Errorf("no header in its first %d rows (see --skip-rows and --no-header)", headerRows)
	}
	return &header{Separator: []byte(separators[0])}, cmp.Or(w.err, search.refusal)
}

// headerSearch remembers the rows that were not the header.
type headerSearch struct {
	widest  map[string]*header // by separator
	closest *header
	refusal error // of closest
}

// try returns the window's first row as a header, with the separator that finds the most columns, or nil.
func (s *headerSearch) try(in abi.Input, w *window, separators []string, isFirst bool) (good *header, goodSize int) {
	for _, separator := range separators {
		h, size, err := tryHeader(in, w, []byte(separator))
		if err == nil {
			if good == nil || h.found() > good.found() {
				good, goodSize = h, size
			}
			continue
		}
		if other := s.widest[separator]; !bytes.HasPrefix(h.Row, []byte("# ")) && (other == nil || h.used > other.used) {
			s.widest[separator] = h
		}
		if c := s.closest; c == nil || h.found() > c.found() || h.found() == c.found() && isFirst && h.Width > c.Width {
			s.closest, s.refusal = h, err
		}
	}
	return good, goodSize
}

func (h *header) found() (count int) {
	for _, place := range h.Fields {
		if place >= 0 {
			count++
		}
	}
	return count
}

// tryHeader reads the window's first row as a header, and says what is wrong with it as one.
func tryHeader(in abi.Input, w *window, separator []byte) (_ *header, size int, refusal error) {
	s := splitter{separator: separator, quoted: true}
	row, size, err := framer{separator: separator}.next(w)
	if err = cmp.Or(err, s.split(row)); err != nil {
		return &header{}, 0, fmt.Errorf("its header: %w", err)
	}
	var names []string
	h := &header{Separator: separator, Row: bytes.Clone(row), Width: len(s.fields), used: s.used(), Trim: len(s.fields) > 1 && separator[0] != ' '}
	for i, f := range s.fields {
		names = append(names, string(f.text))
		h.Trim = h.Trim && (i == 0 || f.quoted || bytes.HasPrefix(f.text, []byte(" ")))
	}
	h.Trim = h.Trim && bytes.Count(row, append(slices.Clip(separator), ' ')) >= len(s.fields)-1
	var missing []string
	for _, c := range in.Columns {
		place := -1
		if c.Type != abi.TypeNil {
			if place, err = findName(names, c.Name); err != nil {
				refusal = err
			}
		}
		if h.Fields = append(h.Fields, place); place < 0 && c.Type != abi.TypeNil && !c.Optional {
			missing = append(missing, fmt.Sprintf("%q", c.Name))
		}
	}
	if refusal == nil && (len(missing) > 0 || readsSome(in) && h.found() == 0) {
		what := "none of the plugin's columns"
		if len(missing) > 0 {
			what = "no column " + strings.Join(missing, " or ")
		}
		refusal = fmt.Errorf("the header %s has %s (see --separator, --skip-rows, --no-header and --input-format)", show(row), what)
		if !utf8.Valid(row) {
			refusal = fmt.Errorf("the header %s %w", show(row), errNotUTF8)
		}
	}
	return h, size, refusal
}
