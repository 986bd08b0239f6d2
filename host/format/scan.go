package format

import (
	"fmt"
	"slices"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format/convert"
	"wasmr/host/format/filter"
	"wasmr/host/format/vector"
)

// scan is the Decoder over a BatchReader. For each batch it selects the rows that meet the
// conditions, gives the columns their declared types, and encodes the selection for the guest.
type scan struct {
	BatchReader
	partition partition
	stored    []abi.Field    // the reader's columns, and then the partition's
	filter    *filter.Filter // nil if there are no conditions
	skipped   *Skipped

	head    []byte // of each record
	columns []scanColumn
	vectors []*vector.Vector // what follows the head
	cells   vector.CellWriter
	asRows  bool // cell batches would not be understood, or would gain nothing

	selection []uint32 // the batch's rows that are still to be given
	mayRefuse bool     // one of them
	selected  []uint32 // the memory of selection
}

// scanColumn is a column of the records.
type scanColumn struct {
	declared abi.Field
	stored   int // its index in scan.stored
	cast     *vector.Cast
	slot     int // its index in scan.vectors
}

func newScan(in abi.Input, batches BatchReader, p partition, skipped *Skipped) (s *scan, err error) {
	s = &scan{BatchReader: batches, partition: p, stored: slices.Concat(batches.Columns(), p.columns), skipped: skipped}
	_, s.asRows = batches.(*rowBatches)
	if len(in.Where) > 0 {
		if s.filter, err = filter.New(in, s.stored); err != nil {
			return nil, err
		}
		s.selected = make([]uint32, vector.MaxRows)
	}
	if len(in.Columns) == 0 { // a record is a map of all the columns
		s.head, s.asRows = abi.AppendMap(nil, len(s.stored)), true
		for i, f := range s.stored {
			s.addVector(vector.Constant(abi.AppendString(nil, f.Name)), false)
			s.addColumn(abi.Field{Name: f.Name, Type: abi.TypeAny}, i)
		}
		return s, nil
	}
	s.head = abi.AppendArray(nil, len(in.Columns))
	partitionNames := convert.Names(p.columns)
	inFile := 0 // the reader has the other columns, in their order
	for _, f := range in.Columns {
		stored := inFile
		if at := slices.Index(partitionNames, f.Name); at >= 0 {
			stored = len(batches.Columns()) + at
		} else {
			inFile++
		}
		if f.Type == abi.TypeNil {
			s.addVector(vector.Null(), true)
		} else {
			s.addColumn(f, stored)
		}
	}
	return s, nil
}

func (s *scan) addColumn(declared abi.Field, stored int) {
	cast := vector.NewCast(s.stored[stored], declared)
	s.columns = append(s.columns, scanColumn{declared, stored, cast, len(s.vectors)})
	s.addVector(nil, cast.TakesNull())
}

func (s *scan) addVector(v *vector.Vector, isNullable bool) {
	s.vectors = append(s.vectors, v)
	s.cells.Nullable = append(s.cells.Nullable, isNullable)
}

// Vector returns a column of the file or of its partition.
func (s *scan) Vector(stored int) (*vector.Vector, error) {
	if inFile := len(s.stored) - len(s.partition.columns); stored >= inFile {
		return s.partition.Vector(stored - inFile)
	}
	return s.BatchReader.Vector(stored)
}

func (s *scan) Decode(b *Buffer) error {
	for {
		for len(s.selection) == 0 {
			if err := s.nextBatch(); err != nil {
				return err
			}
		}
		good := s.selection
		if s.mayRefuse {
			bad := slices.IndexFunc(good, func(row uint32) bool { return s.refusal(row) != nil })
			if bad == 0 {
				return s.refuse(s.refusal(good[0]))
			}
			if bad > 0 {
				good = good[:bad]
			}
		}
		if err := s.encode(b, good); err != nil {
			return err
		}
	}
}

func (s *scan) nextBatch() error {
	rows, err := s.Next()
	if err != nil {
		return err
	}
	selection := vector.AllRows(rows)
	s.mayRefuse = false
	if s.filter != nil {
		selection, err = s.filter.Select(s.selected, s, rows)
		if err != nil {
			return err
		}
		s.mayRefuse = s.filter.MayRefuse()
		s.skipped.Rows += int64(rows - len(selection))
		if len(selection) == 0 {
			return nil
		}
	}
	for _, c := range s.columns {
		v, err := s.Vector(c.stored)
		if err != nil {
			return err
		}
		s.vectors[c.slot] = c.cast.Apply(v)
		s.mayRefuse = s.mayRefuse || c.cast.MayRefuse()
	}
	s.selection = selection
	return nil
}

// encode adds as many of the rows as fit. A cell batch must be alone in its buffer.
func (s *scan) encode(b *Buffer, rows []uint32) error {
	if b.Cells && !s.asRows && len(rows) >= vector.LeastCellRows {
		if b.N > 0 {
			return ErrFull
		}
		if data, count := s.cells.Write(b.Tail(), s.vectors, rows); count > 0 {
			s.keep(b, count, len(data))
			return ErrFull
		}
	}
	data, count, refused := vector.AppendRows(b.Data[:b.N:len(b.Data)], len(b.Data), s.head, s.vectors, rows)
	s.keep(b, count, len(data))
	switch {
	case refused > abi.MaxRecord:
		return s.refuse(ErrTooLong)
	case count < len(rows):
		b.Need = refused
		return ErrFull
	}
	return nil
}

// keep takes the first rows of the selection, which have been written up to end.
func (s *scan) keep(b *Buffer, count, end int) {
	base, offsets := s.Positions()
	vector.Pick(b.Reserve(base, count), offsets, s.selection[:count])
	b.Keep(count, end)
	s.selection = s.selection[count:]
}

// refusal says why a row is a bad record, or is nil if it is not.
func (s *scan) refusal(row uint32) error {
	for i := range s.columns {
		if c := &s.columns[i]; c.cast.Refuses(row) {
			return fmt.Errorf("%s: %w", convert.ColumnName(c.declared, c.slot), c.cast.Reason(row))
		}
	}
	if s.filter != nil {
		return s.filter.Refusal(row)
	}
	return nil
}

// refuse makes the first row of the selection a bad record. Its text is its stored values, with tabs between.
func (s *scan) refuse(reason error) error {
	row := s.selection[0]
	s.selection = s.selection[1:]
	var text []byte
	for i := range s.stored {
		if s.stored[i].Type == abi.TypeNil {
			continue
		}
		v, err := s.Vector(i)
		if err != nil {
			return err
		}
		text, _ = appendReadable(append(text, '\t'), &s.stored[i], v.AppendRow(nil, row), 0)
	}
	base, offsets := s.Positions()
	return BadRecord(base+int64(offsets[row]), text[min(1, len(text)):], reason)
}

// appendReadable appends the value at i for a message, and returns its end.
func appendReadable(dst []byte, f *abi.Field, b []byte, i int) ([]byte, int) {
	head, next := abi.ReadHead(b, i)
	if head.Kind != abi.KindArray && head.Kind != abi.KindMap {
		text, _, _ := logical.AppendText(dst, f, b, i) // a value with no text shows as empty
		return text, abi.Skip(b, i)
	}
	count := int(head.N)
	if head.Kind == abi.KindMap {
		count *= 2
	}
	dst = append(dst, '[')
	for n := range count {
		if n > 0 {
			dst = append(dst, ", "...)
		}
		dst, next = appendReadable(dst, logical.Inner(f, n), b, next)
	}
	return append(dst, ']'), next
}
