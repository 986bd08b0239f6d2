package input

import (
	"bytes"
	"io"

	"wasmr/abi"
	"wasmr/host/format/seqfile"
)

// sequenceRecords decodes with a reader that cannot take a record back, so it holds one that does not fit.
type sequenceRecords struct {
	*seqfile.Reader
	base int64
	held []byte
}

// The layout of a piece of a SequenceFile is the file's header.
func readSequenceFile(_ abi.Input, p Piece, s *stream) (decoder, error) {
	r, err := seqfile.NewReader(io.MultiReader(bytes.NewReader(p.Layout), s.src))
	if err != nil {
		return nil, err
	}
	return &sequenceRecords{Reader: r, base: p.Base - int64(len(p.Layout))}, nil
}

func (d *sequenceRecords) decode(b *batch) error {
	if len(d.held) > 0 {
		if err := b.commit(d.held, d.base+d.Offset()); err != nil {
			return err
		}
		d.held = d.held[:0]
	}
	for {
		record, err := d.Next(b.tail())
		if err != nil {
			return err
		}
		if len(record) > abi.MaxRecord {
			return badRecord(d.base+d.Offset(), record, errTooLong)
		}
		if err := b.commit(record, d.base+d.Offset()); err != nil {
			d.held = append(d.held, record...)
			return err
		}
	}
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
		if r.Header.Blocks {
			size = max(1, size/expansion)
		}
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
