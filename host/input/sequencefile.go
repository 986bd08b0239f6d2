package input

import (
	"bytes"
	"io"

	"wasmr/abi"
	"wasmr/host/seqfile"
)

// pulled decodes a format whose reader cannot take a record back, so it holds one that does not fit.
type pulled struct {
	next   func(dst []byte) (record []byte, offset int64, err error)
	held   []byte
	offset int64
}

func (d *pulled) decode(b *batch) (err error) {
	if len(d.held) > 0 {
		if err := b.commit(d.held, d.offset); err != nil {
			return err
		}
		d.held = d.held[:0]
	}
	for {
		var record []byte
		if record, d.offset, err = d.next(b.tail()); err != nil {
			return err
		}
		if len(record) > abi.MaxRecord {
			return badRecord(d.offset, record, errTooLong)
		}
		if err := b.commit(record, d.offset); err != nil {
			d.held = append(d.held, record...)
			return err
		}
	}
}

// The layout of a piece of a SequenceFile is the file's header.
func readSequenceFile(_ abi.Input, p Piece, s *stream) (decoder, error) {
	r, err := seqfile.NewReader(io.MultiReader(bytes.NewReader(p.Layout), s.src))
	if err != nil {
		return nil, err
	}
	base := p.Base - int64(len(p.Layout))
	return &pulled{next: func(dst []byte) ([]byte, int64, error) {
		record, err := r.Next(dst)
		return record, base + r.Offset(), err
	}}, nil
}

func cutSequenceFile(p *planner, whole Piece) error {
	s := &p.stream
	start := s.stored
	r, err := seqfile.NewReader(&start)
	if err != nil {
		return err
	}
	if err := s.skip(r.Offset()); err != nil {
		return err
	}
	whole.Layout = r.Header.Bytes()
	mark := r.Header.SyncMark()
	return p.cutAll(whole, func(size int64) error {
		for err := s.skip(size); ; err = s.more() {
			if at := bytes.Index(s.data(), mark); at >= 0 || err != nil {
				s.pos += max(at, 0)
				return err
			}
			if s.ended {
				s.pos = s.end
				return nil
			}
			s.pos = max(s.pos, s.end-len(mark))
		}
	})
}
