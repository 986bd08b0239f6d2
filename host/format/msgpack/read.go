// Package msgpack reads and writes files that are one MessagePack value after another.
package msgpack

import (
	"errors"
	"fmt"
	"io"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/text/window"
	"wasmr/internal/codec"
)

func init() { format.RegisterReader(abi.FormatMsgpack, format.Reader{Cut: cut, Rows: read}) }

// nextValue returns the value that the window starts with.
func nextValue(w *window.Window) ([]byte, error) {
	for {
		data := w.Data()
		end := abi.Skip(data, 0)
		var err error
		switch {
		case end > abi.MaxRecord:
			err = format.ErrTooLong
		case end != abi.Invalid:
			return data[:end], nil
		case !w.Ended:
			err = w.More()
		case len(data) == 0:
			return nil, io.EOF
		default:
			err = abi.ErrMalformed
		}
		if err != nil {
			return nil, fmt.Errorf("at offset %d: %w", w.Offset(), err)
		}
	}
}

// refuseOthers stops text, or compressed data, from being read as a run of small integers.
func refuseOthers(w *window.Window) error {
	const looked = 4 << 10
	head, err := w.Peek(looked)
	if packed := codec.ForContent(head); packed != "" && packed != codec.Deflate && packed != codec.LZMA {
		return fmt.Errorf("the job reads MessagePack, and this is %s data: end its name in %s, or unpack it", packed, codec.Suffix(packed))
	}
	lines := 0
	for _, c := range head[:min(len(head), looked)] {
		if c == '\n' {
			lines++
		} else if c < ' ' && c != '\t' && c != '\r' || c > '~' {
			return err
		}
	}
	if lines > 0 && len(head) > 3 {
		return errors.New("the job reads MessagePack, and this is text (see --input-format)")
	}
	return err
}

// layout says only that a piece is not a whole file, so that the file's start has been looked at.
var layout = []byte{abi.NilByte}

func read(_ abi.Input, src *format.Source) (format.Decoder, error) {
	w := window.New(src.Stream, src.Base)
	if src.Layout == nil {
		if err := refuseOthers(w); err != nil {
			w.Release()
			return nil, err
		}
	}
	return w.Decoder(func(b *format.Buffer) error {
		for {
			value, err := nextValue(w)
			if err != nil {
				return err
			}
			offset := w.Offset()
			// Each level of nesting takes a byte, so a short value cannot be too deep.
			if len(value) > abi.MaxDepth {
				if err := abi.Check(value); err != nil {
					w.Pos += len(value)
					return format.BadRecord(offset, value, err)
				}
			}
			if err := b.Commit(value, offset); err != nil {
				return err
			}
			w.Pos += len(value)
		}
	}), nil
}

func cut(_ abi.Input, src *format.Source, size int64, yield func(format.Piece) error) error {
	w := window.New(src.Stream, src.Base)
	defer w.Release()
	if err := refuseOthers(w); err != nil {
		return err
	}
	return w.Cut(layout, func() error {
		for end := w.Offset() + size; w.Offset() < end; {
			value, err := nextValue(w)
			if err != nil {
				return err
			}
			w.Pos += len(value)
		}
		return nil
	}, yield)
}
