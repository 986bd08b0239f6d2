package input

import (
	"errors"
	"fmt"
	"io"

	"wasmr/abi"
)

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
