package text

import (
	"bytes"
	"cmp"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/text/window"
)

func init() {
	lines, pairs := lineFormat(prepareLines), lineFormat(preparePairs)
	format.RegisterReader(abi.FormatLines, format.Reader{Cut: lines.Cut, Rows: lines.Rows})
	format.RegisterReader(abi.FormatKeyValue, format.Reader{Cut: pairs.Cut, Rows: pairs.Rows})
}

// lineFormat returns a format that learns nothing from the top of a file.
func lineFormat(prepare func(abi.Input, *format.Source, *Decoder) error) Format[Start] {
	return Format[Start]{
		Begin: func(in abi.Input, src *format.Source, w *window.Window) (Start, error) {
			return Begin(w, NewFramer(in, &src.Dialect), &src.Dialect)
		},
		Framer: func(in abi.Input, src *format.Source, _ *Start) Framer { return NewFramer(in, &src.Dialect) },
		Prepare: func(in abi.Input, src *format.Source, start *Start, d *Decoder) error {
			d.Start = *start
			return prepare(in, src, d)
		},
	}
}

func prepareLines(_ abi.Input, _ *format.Source, d *Decoder) error {
	d.Bulk, d.Marks = bulkLines, d.LineMarks()
	return nil
}

func preparePairs(in abi.Input, _ *format.Source, d *Decoder) error {
	separator := []byte(cmp.Or(in.Separator, "\t"))
	d.Encode = func(dst, record []byte) ([]byte, error) {
		key, value, _ := bytes.Cut(record, separator)
		return abi.AppendString(abi.AppendString(append(dst, abi.PairByte), key), value), nil
	}
	marks := d.LineMarks()
	marks.Separator = separator[0]
	if len(separator) == 1 && marks.Separator != marks.LF && marks.Separator != marks.CR {
		d.Bulk, d.Marks = bulkPairs, marks
	}
	return nil
}
