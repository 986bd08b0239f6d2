package seqfile

import (
	"errors"
	"fmt"
	"io"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format"
	"wasmr/host/format/table"
	"wasmr/internal/codec"
)

func init() {
	format.RegisterWriter(abi.FormatSequenceFile, format.Writer{New: newEncoder})
}

func newEncoder(out abi.Output, options format.WriteOptions) (*format.Encoder, error) {
	compression := options.Codec
	if compression == format.NoCodec {
		compression = ""
	}
	if compression != "" {
		err := codec.Check(compression)
		if err != nil {
			return nil, err
		}
	}
	wrap := func(file io.Writer) (_ io.WriteCloser, err error) {
		w := &batchWriter{file: errorKeeper{w: file}}
		w.Writer, err = NewWriter(&w.file, Options{Key: out.Key, Value: out.Value, Codec: compression})
		return w, err
	}
	appendRecord := func(dst, key, value []byte) ([]byte, error) {
		return append(append(dst, key...), value...), nil
	}
	return &format.Encoder{Encode: table.EachRecord(appendRecord), Wrap: wrap}, nil
}

// isWrittenAsText reports whether a value has no Writable of its own, and so becomes a Text.
func isWrittenAsText(f *abi.Field, kind abi.Kind) bool {
	return kind >= abi.KindArray || kind != abi.KindNil && logical.IsCounted(f.Type)
}

// appendAsText appends a value as text output would, without the line's end.
func appendAsText(dst []byte, f *abi.Field, value []byte) ([]byte, error) {
	line := table.Line{Text: dst}
	_, err := line.Append(f, value, 0)
	if err != nil {
		return nil, err
	}
	if table.CheckLine(value) != nil {
		return nil, errors.New("a tuple is stored as one line of Text, and this one holds a tab or a line break")
	}
	return line.Text[:len(line.Text)-1], nil
}

// batchWriter takes batches of records.
type batchWriter struct {
	*Writer
	file errorKeeper
}

func (w *batchWriter) Write(records []byte) (int, error) {
	_, _, err := table.EachRecord(func(_, key, value []byte) ([]byte, error) {
		err := w.Append(key, value)
		if err != nil {
			return nil, fmt.Errorf("%w; --format msgpack can hold it", err)
		}
		return nil, nil
	})(nil, records)
	if w.file.err != nil {
		return 0, w.file.err // the disk is at fault, and not the record
	}
	return len(records), err
}

// errorKeeper remembers the first error of a writer.
type errorKeeper struct {
	w   io.Writer
	err error
}

func (k *errorKeeper) Write(b []byte) (n int, err error) {
	if k.err == nil {
		n, k.err = k.w.Write(b)
	}
	return n, k.err
}
