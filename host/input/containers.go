package input

import (
	"bytes"
	"fmt"
	"io"

	"wasmr/abi"
	"wasmr/host/input/parquetpack"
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

// wantedColumns finds the plugin's columns in a file, or takes them all if it names none.
func wantedColumns(in abi.Input, names []string) (wanted []parquetpack.Column, err error) {
	if len(in.Columns) == 0 {
		for i := range names {
			wanted = append(wanted, parquetpack.Column{Index: i})
		}
		return wanted, nil
	}
	found := 0
	for _, f := range in.Columns {
		c, place := newColumn(f), -1
		if c.kind != kindNil {
			if place, err = findName(names, c.Name); err != nil {
				return nil, err
			}
			if place < 0 && !c.Optional {
				return nil, fmt.Errorf("it has no column %q, only %q", c.Name, names)
			}
		}
		if place >= 0 {
			found++
		}
		wanted = append(wanted, parquetpack.Column{Index: place, Exact: !c.takesAny(), Ticks: c.kind == kindInt})
	}
	if found == 0 && readsSome(in) {
		return nil, fmt.Errorf("it has none of the plugin's columns, only %q", names)
	}
	return wanted, nil
}

type parquetRows struct {
	pulled
	rows *parquetpack.Rows
}

func (d *parquetRows) release()          { d.rows.Close() }
func (d *parquetRows) progress() float64 { return d.rows.Progress() }

// The layout of a piece of a Parquet file is a footer for its row groups, and its base is a row number.
func readParquet(in abi.Input, p Piece, s *stream) (_ decoder, err error) {
	src := io.NewSectionReader(&s.stored, p.Offset, p.Length)
	var file *parquetpack.File
	if p.Layout == nil {
		file, err = parquetpack.Open(src, p.Length)
	} else {
		file, err = parquetpack.OpenPart(src, p.Length, p.Layout)
	}
	if err != nil {
		return nil, err
	}
	names := file.Names()
	wanted, err := wantedColumns(in, names)
	if err != nil {
		return nil, err
	}
	rows, err := file.Rows(wanted)
	if err != nil {
		return nil, err
	}
	columns, values, row := newColumns(in.Columns), make([][]byte, len(wanted)), p.Base-1
	var buf []byte
	next := func(dst []byte) (_ []byte, _ int64, err error) {
		if buf, err = rows.Next(values, buf[:0]); err != nil {
			return nil, 0, err
		}
		if row++; len(columns) == 0 {
			dst = abi.AppendMap(dst, len(names))
			for i, name := range names {
				dst = append(abi.AppendString(dst, name), values[i]...)
			}
			return dst, row, nil
		}
		dst = abi.AppendArray(dst, len(columns))
		for i := range columns {
			if dst, err = columns[i].appendValue(dst, values[i]); err != nil {
				return nil, 0, badRecord(row, append(abi.AppendArray(nil, len(values)), buf...), fmt.Errorf("%s: %w", columnName(columns[i].Field, i), err))
			}
		}
		return dst, row, nil
	}
	return &parquetRows{pulled{next: next}, rows}, nil
}

func cutParquet(p *planner, whole Piece) error {
	file, err := parquetpack.Open(&p.stream.stored, whole.Length)
	if err != nil {
		return err
	}
	wanted, err := wantedColumns(p.in, file.Names())
	if err != nil {
		return err
	}
	parts, err := file.Parts(p.opts.SplitSize, wanted)
	for i := 0; i < len(parts) && err == nil; i++ {
		part := parts[i]
		whole.Base, whole.Offset, whole.Length, whole.Layout, whole.Needs = part.FirstRow, part.Offset, part.Length, part.Footer, part.Needs
		err = p.emit(whole)
	}
	return err
}
