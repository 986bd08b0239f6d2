package text

import (
	"bytes"
	"slices"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format"
	"wasmr/host/format/table"
)

func init() {
	format.RegisterWriter(abi.FormatText, format.Writer{New: newEncoder, Streams: true})
}

// A lineWriter prints a record as a line, with a tab between fields.
type lineWriter struct {
	sides    [2]abi.Field // the key and the value
	dropsNil [2]bool      // whether a nil side has no field
	untyped  bool         // every integer prints as an integer, which the fast path assumes
	display  bool
}

func newEncoder(out abi.Output, options format.WriteOptions) (*format.Encoder, error) {
	w := &lineWriter{
		sides:    [2]abi.Field{out.Key, out.Value},
		dropsNil: [2]bool{dropsNilKey(out.Key), dropsNilValue(out.Value)},
		untyped:  !logical.Contains(&out.Key, logical.IsCounted) && !logical.Contains(&out.Value, logical.IsCounted),
		display:  options.Display,
	}
	return &format.Encoder{Encode: w.encode}, nil
}

// dropsNilKey reports whether a nil key means that records have no key, and not that this one's is null.
// A plugin that declares nothing has no other way to say so.
func dropsNilKey(key abi.Field) bool {
	return key.Type == abi.TypeNil || key.Type == "" && !key.Optional
}

// dropsNilValue also drops a nil that has no fixed type: being last, it shifts no other field.
func dropsNilValue(value abi.Field) bool {
	return value.Type == abi.TypeNil || logical.IsOpen(value.Type) && !value.Optional
}

// encode copies strings without looking at them. It then counts the tabs and line ends in the
// whole batch, which is much faster, and looks at single records only if there are too many.
func (w *lineWriter) encode(dst, records []byte) ([]byte, int, error) {
	text, lines, tabs, err := w.appendLines(dst, records, w.untyped, table.Printer{})
	if err == nil && !isFramed(text[len(dst):], lines, tabs) {
		_, _, err = table.EachRecord(w.checkLine)(nil, records)
	}
	if err != nil && w.display {
		return table.EachRecord(w.displayLine)(dst, records)
	}
	if err != nil {
		return nil, 0, err
	}
	return text, lines, nil
}

func isFramed(text []byte, lines, tabs int) bool {
	return bytes.Count(text, []byte{'\n'}) == lines && bytes.IndexByte(text, '\r') < 0 &&
		(tabs == 0 || bytes.Count(text, []byte{'\t'}) == tabs)
}

func (w *lineWriter) checkLine(_, key, value []byte) ([]byte, error) {
	if value[0] == abi.NilByte && w.dropsNil[1] {
		return nil, table.CheckLine(key)
	}
	return nil, table.CheckLine(key, value)
}

// displayLine quotes a record's strings only if it would otherwise be refused.
func (w *lineWriter) displayLine(dst, key, value []byte) ([]byte, error) {
	record := key[:len(key)+len(value)] // they lie side by side
	_, err := w.checkLine(nil, key, value)
	if err == nil {
		text, _, _, err := w.appendLines(dst, record, false, table.Printer{})
		if err == nil {
			return text, nil
		}
	}
	dst, _, _, err = w.appendLines(dst, record, false, table.Printer{Display: true})
	return dst, err
}

// appendLines returns the lines, and how many tabs it put between their fields.
func (w *lineWriter) appendLines(dst, records []byte, fast bool, printer table.Printer) (_ []byte, lines, tabs int, err error) {
	line := table.Line{Printer: printer}
	dst = slices.Grow(dst, len(records)+len(records)/4) // the fast path stops where dst would have to grow
	for i := 0; i < len(records); lines++ {
		if fast {
			common := commonLines{dropsNil: w.dropsNil}
			common.format(dst[len(dst):cap(dst)], records[i:])
			dst = dst[:len(dst)+common.written]
			i += common.read
			lines += common.lines
			tabs += common.fields - common.lines
			if i == len(records) {
				break
			}
		}
		start := i
		line.Text, line.Fields = dst, 0
		for side := range w.sides {
			if i < len(records) && records[i] == abi.NilByte && w.dropsNil[side] {
				i++
				continue
			}
			i, err = line.Append(&w.sides[side], records, i)
			if err != nil {
				return nil, 0, 0, table.RefuseFirst(records[start:], err)
			}
		}
		dst = line.Text
		if line.Fields == 0 {
			dst = append(dst, '\n')
			continue
		}
		dst[len(dst)-1] = '\n'
		tabs += line.Fields - 1
	}
	return dst, lines, tabs, nil
}
