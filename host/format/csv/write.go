package csv

import (
	"bytes"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format"
	"wasmr/host/format/table"
	"wasmr/internal/overcopy"
)

func init() {
	format.RegisterWriter(abi.FormatCSV, format.Writer{New: newEncoder, Streams: true, Described: true})
}

// A rowWriter writes RFC 4180 with line feeds. A null is an empty field, and an empty string is "".
type rowWriter struct {
	format.Encoder
	*table.Table
	raw     bool   // guard no cell
	nullRow string // the line of a table's one column, when that is null
}

func newEncoder(out abi.Output, options format.WriteOptions) (*format.Encoder, error) {
	w := &rowWriter{Table: table.New(out, true), raw: options.RawCells}
	w.Printer.Display = options.Display
	// Some readers drop an empty line, so it is written only where "" would be another value.
	first := w.Columns[0].Type
	if first != abi.TypeString && first != abi.TypeBytes && first != abi.TypeJSON && !logical.IsOpen(first) {
		w.nullRow = `""`
	}
	var header []byte
	for _, column := range w.Columns {
		header = append(w.appendText(header, []byte(column.Name)), ',')
	}
	header[len(header)-1] = '\n'
	w.Encoder = format.Encoder{Encode: w.EachRow(w.appendRow), Header: header, Suffix: ".csv"}
	return &w.Encoder, nil
}

func (w *rowWriter) appendRow(dst, b []byte) (_ []byte, err error) {
	start := len(dst)
	for i := range w.Cells {
		c, column := &w.Cells[i], &w.Columns[i]
		switch {
		case c.Kind == abi.KindInt && column.Type == abi.TypeInt:
			dst = table.AppendInt(dst, int64(c.N))
		case c.Kind < abi.KindString:
			dst, err = c.AppendScalar(dst, column, b)
		case c.IsPlain(b, ',', ';') && c.N > 0 && !writeWithCare[b[c.Body]] && b[c.End-1] != ' ':
			dst = overcopy.Append(dst, b[c.Body:c.End])
		default:
			var text []byte
			text, err = w.CellText(column, b, c)
			dst = w.appendText(dst, text)
		}
		if err != nil {
			return nil, err
		}
		dst = append(dst, ',')
	}
	dst = dst[:len(dst)-1]
	if len(dst) == start {
		dst = append(dst, w.nullRow...)
	}
	return append(dst, '\n'), nil
}

// writeWithCare has the first bytes of plain ASCII for which appendText may do more than copy.
var writeWithCare = [256]bool{' ': true, '#': true, '\'': true, '=': true, '+': true, '-': true, '@': true}

// writeInQuotes has semicolons and tabs too, at which spreadsheets cut in some locales.
var writeInQuotes = [256]byte{',': 1, '"': 1, '\n': 1, '\r': 1, ';': 1, '\t': 1}

func (w *rowWriter) appendText(dst, text []byte) []byte {
	guarded := !w.raw && needsGuard(text)
	if !guarded && !needsQuotes(text) {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	if guarded {
		dst = append(dst, guardMark)
		w.Guarded++
	}
	for {
		i := bytes.IndexByte(text, '"')
		if i < 0 {
			return append(append(dst, text...), '"')
		}
		dst = append(append(dst, text[:i+1]...), '"')
		text = text[i+1:]
	}
}

// needsQuotes also covers text that a reader could take for a null, a comment or a byte order mark, or could trim.
func needsQuotes(text []byte) bool {
	var special byte
	for _, c := range text {
		special |= writeInQuotes[c]
	}
	return special != 0 || len(text) == 0 || text[0] == ' ' || text[len(text)-1] == ' ' ||
		text[0] == '#' || bytes.HasPrefix(text, []byte("\ufeff"))
}
