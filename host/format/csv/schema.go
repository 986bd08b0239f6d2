package csv

import (
	"bytes"
	"cmp"
	"slices"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/convert"
	"wasmr/host/format/text"
	"wasmr/host/format/text/window"
)

// schema infers the columns from the first rows of a file.
func schema(in abi.Input, src *format.Source) ([]abi.Field, error) {
	w := window.New(src.Stream, src.Base)
	defer w.Release()
	lines := text.NewFramer(in, &src.Dialect)
	if _, err := text.Begin(w, lines, &src.Dialect); err != nil {
		return nil, err
	}
	sample, err := w.Sample(text.SchemaSample(src))
	if err != nil {
		return nil, err
	}
	s, width := findSeparator(in, src, *sample)
	rows, widest := sampleRows(&s, sample, width)
	if !hasHeader(in) {
		widest = width
	}
	names := make([]string, widest)
	if hasHeader(in) && widest > 0 {
		// A title fills at most half as many fields as the widest row.
		at := slices.IndexFunc(rows, func(row [][]byte) bool { return 2*len(row) > widest })
		for i, name := range rows[at] {
			names[i] = string(bytes.TrimSpace(name))
		}
		rows = rows[at+1:]
	}
	values := make([][][]byte, widest)
	for _, row := range rows {
		for i, value := range row {
			values[i] = append(values[i], value)
		}
	}
	notation, err := convert.NotationOf(src.Dialect.DecimalMark)
	if !notation.Settled && in.Format != abi.FormatRows {
		notation = notationOf(values, string(s.Separator) == ";")
	}
	columns := make([]abi.Field, len(names))
	for i, name := range names {
		columns[i] = inferType(values[i], notation)
		columns[i].Name, columns[i].Optional = cmp.Or(name, positionName(i)), true
	}
	return columns, err
}

// sampleRows returns the rows that are not blank, each up to its last field that is not, or to width.
func sampleRows(s *splitter, sample *window.Window, width int) (rows [][][]byte, widest int) {
	s.Records(sample, func(line []byte) {
		if s.split(line) != nil || s.used() == 0 || namedSeparator(line) != "" || bytes.HasPrefix(line, []byte(usualComment)) {
			return
		}
		row := make([][]byte, min(s.used(), width))
		for i := range row {
			row[i] = bytes.Clone(s.fields[i].text)
		}
		rows, widest = append(rows, row), max(widest, len(row))
	})
	return rows, widest
}

// findSeparator returns a splitter for the separator that gives the most rows of a sample one width.
func findSeparator(in abi.Input, src *format.Source, sample window.Window) (best splitter, width int) {
	separators := usualSeparators(in, &src.Dialect)
	if !hasHeader(in) {
		separators = separators[:1]
	}
	const enough = 256 << 10
	if sample.End-sample.Pos > enough {
		sample.End, sample.Ended = sample.Pos+enough, false
	}
	if line, _, _ := new(text.Framer).Next(&sample); namedSeparator(line) != "" {
		separators = []string{namedSeparator(line)}
	}
	bestRows := -1
	for _, separator := range separators {
		s, rows, total := splitter{Framer: framer(in, src, &layout{Separator: separator})}, sample, 0
		s.blanks = in.Format == abi.FormatRows && separator == " " && s.Quote == 0 && s.Escape == 0
		counts, usual, first := map[int]int{}, 0, 0
		s.Records(&rows, func(row []byte) {
			if s.split(row) != nil || s.used() == 0 {
				return
			}
			if first == 0 && len(s.fields) > 1 {
				first = len(s.fields)
			}
			total++
			counts[len(s.fields)]++
			if counts[len(s.fields)] >= counts[usual] {
				usual = len(s.fields)
			}
		})
		// Rows may leave out their last fields, and a header may not. One column needs no separator.
		score := counts[usual]
		if usual <= 1 || hasHeader(in) && counts[1] == 1 && total == 2 {
			score = 0
		} else {
			usual = max(usual, first)
		}
		if score > bestRows {
			best, width, bestRows = s, usual, score
		}
	}
	return best, width
}

// notationOf looks only at columns that are all numbers.
func notationOf(columns [][][]byte, semicolons bool) convert.Notation {
	var e convert.Evidence
	for _, values := range columns {
		if slices.ContainsFunc(values, func(v []byte) bool { return len(bytes.Trim(v, "0123456789.,- ")) > 0 }) {
			continue
		}
		for _, value := range values {
			e.Add(value)
		}
	}
	return e.Notation(semicolons)
}

// inferable lists the types that a column may be given, narrowest first, and a test of the text
// that each is inferred from. It is stricter than reading, so that codes and names stay strings.
var inferable = []struct {
	field abi.Field
	looks func(value []byte) bool
}{
	{abi.Field{Type: abi.TypeBool}, func(v []byte) bool { return bytes.EqualFold(v, []byte("true")) || bytes.EqualFold(v, []byte("false")) }},
	{abi.Field{Type: abi.TypeInt}, func(v []byte) bool { return len(bytes.Trim(v, "0123456789-")) == 0 }},
	{abi.Field{Type: abi.TypeFloat}, looksLikeFloat},
	{abi.Field{Type: abi.TypeDate}, func(v []byte) bool { return startsWithDate(v) && len(v) == len("2024-03-09") }},
	{abi.Field{Type: abi.TypeTimestamp, Local: true}, startsWithDate},
	{abi.Field{Type: abi.TypeTimestamp}, func(v []byte) bool { return startsWithDate(v) && bytes.ContainsAny(v[10:], "Z+-") }},
}

func startsWithDate(v []byte) bool { return len(v) >= len("2024-03-09") && v[4] == '-' && v[7] == '-' }

// looksLikeFloat leaves out numbers with more digits than a float keeps, and codes such as 12e34.
func looksLikeFloat(v []byte) bool {
	mantissa, exponent, hasExponent := bytes.Cut(bytes.ToLower(v), []byte("e"))
	most := len("123456789012345")
	if bytes.ContainsAny(mantissa, ".,") {
		most = len("1.2345678901234567")
	}
	return len(bytes.Trim(mantissa, "0123456789.,-")) == 0 && len(bytes.TrimLeft(mantissa, "-0.")) <= most &&
		(!hasExponent || bytes.ContainsAny(mantissa, ".,") || bytes.ContainsAny(exponent, "+-"))
}

func inferType(values [][]byte, notation convert.Notation) abi.Field {
	values = slices.DeleteFunc(values, func(v []byte) bool { return len(v) == 0 })
	if len(values) == 0 {
		return abi.Field{Type: abi.TypeNil}
	}
	var scratch [32]byte
	for _, candidate := range inferable {
		c := convert.New(candidate.field)
		c.Notation, c.Canonical = notation, true
		refuses := func(value []byte) bool {
			_, err := c.AppendText(scratch[:0], value, false)
			return err != nil || !candidate.looks(value)
		}
		if !slices.ContainsFunc(values, refuses) {
			return candidate.field
		}
	}
	return abi.Field{Type: abi.TypeString}
}
