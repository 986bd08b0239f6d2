package seqfile

import (
	"bytes"
	"io"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/text/window"
)

func init() {
	format.RegisterReader(abi.FormatSequenceFile, format.Reader{Cut: cut, Rows: readPiece, Packed: true})
}

// pieceDecoder decodes with a Reader, which cannot take a record back, so it holds one that does not fit.
type pieceDecoder struct {
	*Reader
	base int64
	held []byte
}

// readPiece reads a whole file, or a piece whose layout is the file's header.
func readPiece(_ abi.Input, src *format.Source) (format.Decoder, error) {
	r, err := NewReader(io.MultiReader(bytes.NewReader(src.Layout), src.Stream))
	if err != nil {
		return nil, err
	}
	return &pieceDecoder{Reader: r, base: src.Base - int64(len(src.Layout))}, nil
}

func (d *pieceDecoder) Decode(b *format.Buffer) error {
	if len(d.held) > 0 {
		if err := b.Commit(d.held, d.base+d.Offset()); err != nil {
			return err
		}
		d.held = d.held[:0]
	}
	for {
		record, err := d.Next(b.Tail())
		if err != nil {
			return err
		}
		if len(record) > abi.MaxRecord {
			return format.BadRecord(d.base+d.Offset(), record, format.ErrTooLong)
		}
		if err := b.Commit(record, d.base+d.Offset()); err != nil {
			d.held = append(d.held, record...)
			return err
		}
	}
}

func cut(_ abi.Input, src *format.Source, size int64, yield func(format.Piece) error) error {
	r, err := NewReader(io.NewSectionReader(src.Stored, 0, src.Length))
	if err != nil {
		return err
	}
	w := window.New(src.Stream, src.Base)
	defer w.Release()
	if err := w.Skip(r.Offset()); err != nil {
		return err
	}
	if r.Header.Blocks {
		size = max(1, size/format.Expansion)
	}
	mark := r.Header.SyncMark()
	return w.Cut(r.Header.Bytes(), func() error { return passToMark(w, size, mark) }, yield)
}

// passToMark moves to the first sync mark that is at least size bytes on, or to the end.
func passToMark(w *window.Window, size int64, mark []byte) error {
	err := w.Skip(size)
	for err == nil {
		at := bytes.Index(w.Data(), mark)
		switch {
		case at >= 0:
			w.Pos += at
			return nil
		case w.Ended:
			w.Pos = w.End
			return nil
		}
		w.Pos = max(w.Pos, w.End-len(mark))
		err = w.More()
	}
	return err
}
