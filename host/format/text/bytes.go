package text

import (
	"fmt"
	"io"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/text/window"
)

func init() {
	format.RegisterReader(abi.FormatFixed, format.Reader{Check: checkFixed, Cut: cutFixed, Rows: readFixed})
	format.RegisterReader(abi.FormatWhole, format.Reader{Rows: readWhole})
	format.RegisterReader(abi.FormatRaw, format.Reader{Rows: readRaw})
}

func checkFixed(in abi.Input) error {
	if in.Length < 1 || in.Length > abi.MaxRecord {
		return fmt.Errorf("the length of a fixed record must be from 1 byte to %d MiB", abi.MaxRecord>>20)
	}
	return nil
}

func readFixed(in abi.Input, src *format.Source) (format.Decoder, error) {
	w := window.New(src.Stream, src.Base)
	return w.Decoder(func(b *format.Buffer) error {
		for {
			data, err := w.Peek(in.Length)
			switch {
			case err != nil:
				return err
			case len(data) == 0:
				return io.EOF
			case len(data) < in.Length:
				return fmt.Errorf("it ends with %d bytes at offset %d, which are not a whole record of %d", len(data), w.Offset(), in.Length)
			}
			if err := b.AddString(data[:in.Length], w.Offset()); err != nil {
				return err
			}
			w.Pos += in.Length
		}
	}), nil
}

func cutFixed(in abi.Input, src *format.Source, size int64, yield func(format.Piece) error) error {
	w := window.New(src.Stream, src.Base)
	defer w.Release()
	length := int64(in.Length)
	records := (size + length - 1) / length
	return w.Cut(nil, func() error { return w.Skip(records * length) }, yield)
}

func readWhole(_ abi.Input, src *format.Source) (format.Decoder, error) {
	w := window.New(src.Stream, src.Base)
	refused := false
	return w.Decoder(func(b *format.Buffer) error {
		if refused {
			return io.EOF
		}
		data, err := w.Peek(abi.MaxRecord + 1)
		if err != nil {
			return err
		}
		if len(data) > abi.MaxRecord {
			refused = true
			return format.BadRecord(src.Base, data, format.ErrTooLong)
		}
		if err := b.AddString(data, src.Base); err != nil {
			return err
		}
		return io.EOF
	}), nil
}

// rawChunk is the size of a raw record. It is fixed, so that records do not depend on the guest's buffer.
const rawChunk = 16 << 10

// readRaw ends each file with an empty record.
func readRaw(_ abi.Input, src *format.Source) (format.Decoder, error) {
	w := window.New(src.Stream, src.Base)
	return w.Decoder(func(b *format.Buffer) error {
		for {
			data, err := w.Peek(rawChunk)
			if err != nil {
				return err
			}
			data = data[:min(len(data), rawChunk)]
			if err := b.AddString(data, w.Offset()); err != nil {
				return err
			}
			w.Pos += len(data)
			if len(data) == 0 {
				return io.EOF
			}
		}
	}), nil
}
