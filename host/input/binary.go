package input

import (
	"fmt"
	"io"

	"wasmr/abi"
)

func readFixed(in abi.Input, _ Piece, s *stream) (decoder, error) {
	return decodeFunc(func(b *batch) error {
		for {
			data, err := s.peek(in.Length)
			switch {
			case err != nil:
				return err
			case len(data) == 0:
				return io.EOF
			case len(data) < in.Length:
				return fmt.Errorf("it ends with %d bytes at offset %d, which are not a whole record of %d", len(data), s.offset(), in.Length)
			}
			if err := addString(b, data[:in.Length], s.offset()); err != nil {
				return err
			}
			s.pos += in.Length
		}
	}), nil
}

func cutFixed(p *planner, whole Piece) error {
	length := int64(p.in.Length)
	return p.cutAll(whole, func(size int64) error { return p.stream.skip(max(1, size/length) * length) })
}

func readWhole(_ abi.Input, p Piece, s *stream) (decoder, error) {
	done := false
	return decodeFunc(func(b *batch) error {
		if done {
			return io.EOF
		}
		want := abi.MaxRecord + 1
		tooLong := p.Codec == "" && p.Length > abi.MaxRecord
		if tooLong {
			want = shortText
		}
		data, err := s.peek(want)
		if err != nil {
			return err
		}
		if done = tooLong || len(data) > abi.MaxRecord; done {
			return badRecord(p.Base, data[:shortText], errTooLong)
		}
		if err := addString(b, data, p.Base); err != nil {
			return err
		}
		return io.EOF
	}), nil
}

// rawChunk is the size of a raw record. It is fixed, so that records do not depend on the guest's buffer.
const rawChunk = 16 << 10

func readRaw(_ abi.Input, _ Piece, s *stream) (decoder, error) {
	return decodeFunc(func(b *batch) error {
		for {
			data, err := s.peek(rawChunk)
			if err != nil {
				return err
			}
			data = data[:min(len(data), rawChunk)]
			if err := addString(b, data, s.offset()); err != nil {
				return err
			}
			if s.pos += len(data); len(data) == 0 {
				return io.EOF
			}
		}
	}), nil
}
