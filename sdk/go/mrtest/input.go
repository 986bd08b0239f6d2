package mrtest

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"wasmr/abi"
)

const (
	rawPiece = 7 // bytes, few enough to catch a parser that expects one Read to get everything
	maxRange = 10_000_000
)

func splitsOf(in *abi.Input, d *Data, n int) [][]record {
	var files [][]record
	for _, f := range d.files {
		files = append(files, parse(in, f))
	}
	var given []record
	for i, b := range d.records {
		given = append(given, record{bytes: b, file: "records", offset: int64(i)})
	}
	if in.Format == abi.FormatRange && in.First <= in.Last {
		if uint64(in.Last-in.First) >= maxRange {
			failf("a test's range holds at most %d numbers; make its end a parameter", maxRange)
		}
		for i := range in.Last - in.First + 1 {
			given = append(given, record{bytes: abi.AppendInt(nil, in.First+i), file: "range", offset: i})
		}
	}
	if given != nil {
		files = append(files, given)
	}
	switch {
	case in.Unsplit || in.Format == abi.FormatRaw:
		return files
	case in.Lines > 0:
		var splits [][]record
		for _, records := range files {
			splits = slices.AppendSeq(splits, slices.Chunk(records, int(in.Lines)))
		}
		return splits
	}
	return divide(slices.Concat(files...), n)
}

func divide(records []record, n int) (splits [][]record) {
	n = max(1, min(n, len(records)))
	for i := range n {
		splits = append(splits, records[i*len(records)/n:(i+1)*len(records)/n])
	}
	return splits
}

func parse(in *abi.Input, f file) (records []record) {
	add := func(offset int, b []byte) {
		records = append(records, record{bytes: b, file: f.path, offset: int64(offset)})
	}
	switch text := f.content; in.Format {
	case abi.FormatWhole:
		add(0, abi.AppendString(nil, text))
	case abi.FormatRaw:
		for i := 0; i < len(text); i += rawPiece {
			add(i, abi.AppendString(nil, text[i:min(i+rawPiece, len(text))]))
		}
		add(len(text), abi.AppendString(nil, ""))
	case abi.FormatFixed:
		if in.Length < 1 || len(text)%in.Length != 0 {
			failf("%s is not made of records of %d bytes", f.path, in.Length)
		}
		for i := 0; i < len(text); i += in.Length {
			add(i, abi.AppendString(nil, text[i:i+in.Length]))
		}
	case abi.FormatMsgpack:
		for b, i := []byte(text), 0; i < len(b); {
			end := abi.Skip(b, i)
			if end == abi.Invalid {
				failf("%s at %d: %v", f.path, i, abi.ErrMalformed)
			}
			add(i, b[i:end])
			i = end
		}
	case abi.FormatCSV, abi.FormatTSV:
		parseCSV(in, f, add)
	case abi.FormatLines, abi.FormatKeyValue, abi.FormatRows, abi.FormatJSONL:
		parseLines(in, f, add)
	default:
		failf("mrtest does not read %s files; give the records with mrtest.Records", in.Format)
	}
	return records
}

func parseLines(in *abi.Input, f file, add func(int, []byte)) {
	ending := regexp.MustCompile(cmp.Or(regexp.QuoteMeta(in.Delimiter), `\r\n|\r|\n`))
	separator := cmp.Or(in.Separator, "\t")
	for start := 0; start < len(f.content); {
		line, next := f.content[start:], len(f.content)
		if at := ending.FindStringIndex(line); at != nil {
			line, next = line[:at[0]], start+at[1]
		}
		switch where := fmt.Sprint(f.path, " at ", start); {
		case in.Format == abi.FormatLines:
			add(start, abi.AppendString(nil, line))
		case in.Format == abi.FormatKeyValue:
			key, value, _ := strings.Cut(line, separator)
			add(start, abi.AppendString(abi.AppendString([]byte{abi.PairByte}, key), value))
		case strings.TrimSpace(line) == "":
		case in.Format == abi.FormatJSONL:
			add(start, parseJSON(in.Columns, line, where))
		case separator == " ":
			add(start, rowByPosition(in.Columns, strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' }), where))
		default:
			add(start, rowByPosition(in.Columns, strings.Split(line, separator), where))
		}
		start = next
	}
}

func rowByPosition(columns []abi.Field, cells []string, where string) []byte {
	if len(cells) > len(columns) && columns[len(columns)-1].Type != abi.TypeNil {
		failf("%s: the row has %d fields, not %d", where, len(cells), len(columns))
	}
	b := abi.AppendArray(nil, len(columns))
	for i, column := range columns {
		if i < len(cells) {
			b = appendCell(b, column, cells[i], where)
		} else {
			b = appendMissing(b, column, where)
		}
	}
	return b
}

func parseCSV(in *abi.Input, f file, add func(int, []byte)) {
	r := csv.NewReader(strings.NewReader(f.content))
	if in.Format == abi.FormatTSV {
		r.Comma, r.LazyQuotes = '\t', true
	}
	if in.Separator != "" {
		r.Comma = []rune(in.Separator)[0]
	}
	var header []string
	for {
		start := int(r.InputOffset())
		cells, err := r.Read()
		switch where := fmt.Sprint(f.path, " at ", start); {
		case errors.Is(err, io.EOF):
			return
		case err != nil:
			failf("%s: %w", f.path, err)
		case in.NoHeader:
			add(start, rowByPosition(in.Columns, cells, where))
		case header == nil:
			header = cells
		default:
			b := abi.AppendArray(nil, len(in.Columns))
			for _, column := range in.Columns {
				if i := indexOfName(header, column.Name); i >= 0 {
					b = appendCell(b, column, cells[i], where)
				} else {
					b = appendMissing(b, column, where)
				}
			}
			add(start, b)
		}
	}
}

// indexOfName prefers an exact match to one that ignores case, spaces, _ and -.
func indexOfName(names []string, want string) int {
	if i := slices.Index(names, want); i >= 0 {
		return i
	}
	marks := strings.NewReplacer(" ", "", "_", "", "-", "")
	return slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(marks.Replace(name), marks.Replace(want)) })
}
