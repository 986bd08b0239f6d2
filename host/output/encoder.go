package output

import (
	"cmp"
	"fmt"
	"io"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/internal/codec"

	// Each registers its writer.
	_ "wasmr/host/format/avro"
	_ "wasmr/host/format/csv"
	_ "wasmr/host/format/json"
	_ "wasmr/host/format/msgpack"
	_ "wasmr/host/format/parquet"
	_ "wasmr/host/format/seqfile"
	_ "wasmr/host/format/text"
)

func formatOf(out abi.Output) string { return cmp.Or(out.Format, abi.FormatText) }

func findWriter(out abi.Output) (*format.Writer, error) {
	writer, err := format.FindWriter(formatOf(out))
	if err != nil {
		return nil, fmt.Errorf("%w (the flag for input is --input-format)", err)
	}
	return writer, nil
}

// newEncoder compresses the whole file if the format is a stream. The others compress inside their files.
func newEncoder(out abi.Output, options format.WriteOptions) (*format.Encoder, error) {
	writer, err := findWriter(out)
	if err != nil {
		return nil, err
	}
	encoder, err := writer.New(out, options)
	if err != nil || !writer.Streams || options.Codec == "" || options.Codec == format.NoCodec {
		return encoder, err
	}
	err = codec.Check(options.Codec)
	if err != nil {
		return nil, err
	}
	encoder.Suffix += codec.Suffix(options.Codec)
	encoder.Wrap = func(file io.Writer) (io.WriteCloser, error) { return codec.NewWriter(options.Codec, file) }
	return encoder, nil
}

// Printer writes records to a stream, as they would stand in an uncompressed part file.
type Printer struct {
	w       io.Writer
	encoder *format.Encoder
	buf     []byte
}

// NewPrinter returns a Printer for text, CSV, JSON Lines or MessagePack, and writes any header.
func NewPrinter(w io.Writer, out abi.Output) (*Printer, error) {
	return newPrinter(w, out, format.WriteOptions{})
}

// NewDisplay is NewPrinter for people: it prints the values that a job's output would refuse.
func NewDisplay(w io.Writer, out abi.Output, rawCells bool) (*Printer, error) {
	return newPrinter(w, out, format.WriteOptions{Display: true, RawCells: rawCells})
}

func newPrinter(w io.Writer, out abi.Output, options format.WriteOptions) (*Printer, error) {
	err := CheckStreams(out)
	if err != nil {
		return nil, err
	}
	encoder, err := newEncoder(out, options)
	if err == nil && encoder.Header != nil {
		_, err = w.Write(encoder.Header)
	}
	return &Printer{w: w, encoder: encoder}, err
}

// Write prints an ABI batch of `key value` records in one write, and counts them.
func (p *Printer) Write(records []byte) (n int, err error) {
	p.buf, n, err = p.encoder.Encode(p.buf[:0], records)
	if err != nil {
		return 0, err
	}
	_, err = p.w.Write(p.buf)
	return n, err
}

// Guarded returns how many cells have been guarded against spreadsheets.
func (p *Printer) Guarded() int64 { return p.encoder.Guarded }

// CheckStreams refuses the formats whose parts cannot be joined end to end.
func CheckStreams(out abi.Output) error {
	writer, err := findWriter(out)
	if err == nil && !writer.Streams {
		return fmt.Errorf("%s cannot go to stdout: give a directory with -o, or another --format", out.Format)
	}
	return err
}
