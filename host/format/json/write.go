package json

import (
	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/table"
	"wasmr/internal/overcopy"
)

func init() {
	format.RegisterWriter(abi.FormatJSONL, format.Writer{New: newEncoder, Streams: true, Described: true})
}

// An objectWriter writes a row as an object on one line.
type objectWriter struct {
	*table.Table
	out    abi.Output
	labels [][]byte // `"name":` for each column

	keyAlone, valueAlone bool // whether it may be a map that is the whole line
}

func newEncoder(out abi.Output, options format.WriteOptions) (*format.Encoder, error) {
	w := &objectWriter{Table: table.New(out, false), out: out}
	w.keyAlone = table.MayStandAlone(out.Key, out.Value)
	w.valueAlone = table.MayStandAlone(out.Value, out.Key)
	w.Printer.Display = options.Display
	for _, column := range w.Columns {
		label := table.AppendQuoted(make([]byte, 0, overcopy.Size), []byte(column.Name))
		w.labels = append(w.labels, append(label, ':'))
	}
	return &format.Encoder{Encode: w.EachRow(w.appendRow), Suffix: ".jsonl"}, nil
}

func (w *objectWriter) appendRow(dst, b []byte) (_ []byte, err error) {
	if w.keyAlone || w.valueAlone {
		lone, start := w.loneMap(b)
		if lone != nil {
			dst, _, err = w.Printer.AppendJSON(dst, lone, b, start)
			return append(dst, '\n'), err
		}
	}
	dst = append(dst, '{')
	for i := range w.Cells {
		dst = overcopy.Append(dst, w.labels[i])
		c, column := &w.Cells[i], &w.Columns[i]
		switch {
		case c.Kind == abi.KindInt && column.Type == abi.TypeInt:
			dst = table.AppendInt(dst, int64(c.N))
		case column.Type != abi.TypeBytes && c.IsPlain(b, '\\', '\\'):
			dst = append(overcopy.Append(append(dst, '"'), b[c.Body:c.End]), '"')
		default:
			dst, _, err = w.Printer.AppendJSON(dst, column, b, c.Start)
		}
		if err != nil {
			return nil, err
		}
		dst = append(dst, ',')
	}
	return append(dst[:len(dst)-1], '}', '\n'), nil
}

// loneMap returns the field and the start of a map that is all there is to a record, unless the
// plugin has named it. So a line of JSON that a job passes through comes out as it went in.
func (w *objectWriter) loneMap(b []byte) (f *abi.Field, start int) {
	first := &w.Cells[0]
	switch {
	case b[0] == abi.NilByte:
		h, _ := abi.ReadHead(b, 1)
		if h.Kind == abi.KindMap && w.valueAlone {
			return &w.out.Value, 1
		}
	case first.Kind == abi.KindMap && first.Start == 0 && b[first.End] == abi.NilByte:
		if w.keyAlone {
			return &w.out.Key, 0
		}
	}
	return nil, 0
}
