package csv

import (
	"bytes"
	"io"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/convert"
	"wasmr/host/format/table"
	"wasmr/host/format/text"
	"wasmr/host/format/text/window"
)

// readOwnHeader moves past the first row, which is the header in a file that wasmr wrote.
func readOwnHeader(in abi.Input, src *format.Source, w *window.Window, l *layout) error {
	f := framer(in, src, l)
	row, size, err := f.Next(w)
	if err == io.EOF {
		return nil
	}
	if hasHeader(in) {
		l.Header = bytes.Clone(row)
	}
	w.Pos += size
	l.First = w.Offset()
	return err
}

func ownNames(in abi.Input, src *format.Source, l *layout) []string {
	s := splitter{Framer: framer(in, src, l)}
	_ = s.split(l.Header) // placeColumns reports a header that cannot be split
	return s.names()
}

// NewGatherer returns nil unless wasmr spread some declared tuple over several of a file's columns.
func NewGatherer(declared []abi.Field, names []string) *table.Gatherer {
	return table.NewGatherer(declared, func(name string) bool {
		at, _ := convert.FindName(names, name) // the reader reports a name that is there twice
		return at >= 0
	})
}

// gather makes an Encode for a gatherer's columns into one for the declared ones.
func gather(g *table.Gatherer, encode text.Encode) text.Encode {
	var record []byte
	return func(dst, row []byte) (_ []byte, err error) {
		record, err = encode(record[:0], row)
		if err != nil {
			return nil, err
		}
		return g.Append(dst, record), nil
	}
}
