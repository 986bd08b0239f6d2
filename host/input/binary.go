package input

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"wasmr/abi"
)

// decodeFunc is a decoder that keeps its state in a closure.
type decodeFunc func(b *batch) error

func (f decodeFunc) decode(b *batch) error { return f(b) }

// addString adds one record that is a string, without building a copy of one that will not fit.
func addString(b *batch, s []byte, offset int64) error {
	var head [5]byte
	if err := b.room(len(abi.AppendStringHead(head[:0], len(s))) + len(s)); err != nil {
		return err
	}
	return b.commit(abi.AppendString(b.tail(), s), offset)
}

// integers decodes a range.
type integers struct{ next, left int64 }

func (d *integers) decode(b *batch) error {
	for d.left > 0 {
		count := min(d.left, int64(len(b.buf)-b.n)/5, d.stretch())
		if count == 0 {
			if err := b.commit(abi.AppendInt(b.tail(), d.next), d.next); err != nil {
				return err
			}
			count = 1
		} else {
			starts, out := b.reserve(d.next, int(count)), b.buf[b.n:]
			for i := range starts {
				starts[i], out[0] = uint32(i), int32Byte
				binary.BigEndian.PutUint32(out[1:], uint32(d.next)+uint32(i))
				out = out[5:]
			}
			b.keep(len(starts), len(b.buf)-len(out))
		}
		d.next, d.left = d.next+count, d.left-count
	}
	return io.EOF
}

// stretch counts the integers from next on that fit 32 bits.
func (d *integers) stretch() int64 {
	if d.next != int64(int32(d.next)) {
		return 0
	}
	return math.MaxInt32 - d.next + 1
}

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

// nextValue returns the MessagePack value that the window starts with.
func nextValue(w *window) ([]byte, error) {
	for {
		data := w.data()
		end := abi.Skip(data, 0)
		var err error
		switch {
		case end > abi.MaxRecord:
			err = errTooLong
		case end != abi.Invalid:
			return data[:end], nil
		case !w.ended:
			err = w.more()
		case len(data) == 0:
			return nil, io.EOF
		default:
			err = abi.ErrMalformed
		}
		if err != nil {
			return nil, fmt.Errorf("at offset %d: %w", w.offset(), err)
		}
	}
}

// refuseText stops a text file from being read as a run of small integers, which ASCII is.
func refuseText(s *stream) error {
	head, err := s.peek(sniffSize)
	head = head[:min(len(head), 4<<10)]
	lines := 0
	for _, c := range head {
		if c == '\n' {
			lines++
		} else if c < ' ' && c != '\t' && c != '\r' || c > '~' {
			return err
		}
	}
	if s.offset() == 0 && lines > 0 && len(head) > 3 {
		return errors.New("the job reads MessagePack, and this is text (see --input-format)")
	}
	return err
}

func readMsgpack(_ abi.Input, p Piece, s *stream) (decoder, error) {
	if p.Layout == nil {
		if err := refuseText(s); err != nil {
			return nil, err
		}
	}
	return decodeFunc(func(b *batch) error {
		for {
			value, err := nextValue(&s.window)
			if err != nil {
				return err
			}
			offset := s.offset()
			if len(value) > abi.MaxDepth {
				if err := abi.Check(value); err != nil {
					s.pos += len(value)
					return badRecord(offset, value, err)
				}
			}
			if err := b.room(len(value)); err != nil {
				return err
			}
			s.pos += len(value)
			if err := b.commit(value, offset); err != nil {
				return err
			}
		}
	}), nil
}

func cutMsgpack(p *planner, whole Piece) error {
	s := &p.stream
	s.readAhead()
	if err := refuseText(s); err != nil {
		return err
	}
	whole.Layout = []byte("checked")
	return p.cutAll(whole, func(size int64) error {
		for end := s.offset() + size; s.offset() < end; {
			value, err := nextValue(&s.window)
			if err != nil {
				return err
			}
			s.pos += len(value)
		}
		return nil
	})
}
