package output

import (
	"errors"
	"fmt"
	"io"

	"wasmr/abi"
	"wasmr/host/format/seqfile"
	"wasmr/internal/codec"
)

func sequenceFormat(out abi.Output, compression string) (*format, error) {
	if compression == noCodec {
		compression = ""
	}
	if compression != "" {
		if err := codec.Check(compression); err != nil {
			return nil, err
		}
	}
	wrap := func(w io.Writer) (io.WriteCloser, error) {
		s := &sequenceWriter{dst: errorKeeper{w: w}}
		var err error
		s.Writer, err = seqfile.NewWriter(&s.dst, seqfile.Options{Key: out.Key, Value: out.Value, Codec: compression, Text: appendLine})
		return s, err
	}
	return &format{encode: eachRecord(appendRecord), wrap: wrap}, nil
}

func appendRecord(dst, key, value []byte) ([]byte, error) {
	return append(append(dst, key...), value...), nil
}

// appendLine appends a tuple or a map as text output would, without the line's end.
func appendLine(dst, value []byte) ([]byte, error) {
	dst, _, _, err := appendFields(dst, value, 0)
	if err != nil {
		return nil, err
	}
	if _, err := checkFraming(nil, value, []byte{abi.NilByte}); err != nil {
		return nil, errors.New("a tuple is stored as one line of Text, and this one holds a tab or a line break")
	}
	return dst[:len(dst)-1], nil
}

// sequenceWriter takes ABI batches.
type sequenceWriter struct {
	*seqfile.Writer
	dst errorKeeper
}

func (w *sequenceWriter) Write(records []byte) (int, error) {
	_, _, err := eachRecord(func(_, key, value []byte) ([]byte, error) {
		if err := w.Append(key, value); err != nil {
			return nil, fmt.Errorf("%w; --format msgpack can hold it", err)
		}
		return nil, nil
	})(nil, records)
	if w.dst.err != nil {
		return 0, w.dst.err // the disk is at fault, and not the record
	}
	return len(records), err
}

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
