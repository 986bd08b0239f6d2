package input

import (
	"fmt"
	"io"
	"slices"

	"wasmr/abi"
	"wasmr/host/input/parquetpack"
)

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
		wanted = append(wanted, parquetpack.Column{Index: place, Exact: !c.takesAny(), Ticks: c.kind == kindInt, Kind: c.finalKind(), Scale: c.Scale})
	}
	if found == 0 && readsSome(in) {
		return nil, fmt.Errorf("it has none of the plugin's columns, only %q", names)
	}
	return wanted, nil
}

// finalKind is the kind of all the column's values, for those that Parquet can store as they are.
func (c *column) finalKind() abi.Kind {
	switch {
	case c.kind == kindInt:
		return abi.KindInt
	case c.kind == kindFloat:
		return abi.KindFloat
	case c.takesText:
		return abi.KindString
	}
	return abi.KindNil
}

// parquetRows puts records together from blocks of columns. Each distinct value of a dictionary is
// given its column's type once, and rows only copy it.
type parquetRows struct {
	rows    *parquetpack.Rows
	columns []column
	head    []byte    // of each record
	parts   []rowPart // what follows it
	views   []partView
	first   int64 // the number of the block's first row
	next    int
	count   int
}

// rowPart is a column, or its name. A typed value is empty if the plugin's column refuses it.
type rowPart struct {
	stored *parquetpack.Vector
	typed  parquetpack.Values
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
	d := &parquetRows{rows: rows, columns: newColumns(in.Columns), head: abi.AppendArray(nil, len(wanted)), first: p.Base}
	if len(d.columns) == 0 {
		d.head = abi.AppendMap(nil, len(wanted))
	}
	for i := range wanted {
		if len(d.columns) == 0 {
			d.parts = append(d.parts, rowPart{stored: new(parquetpack.Constant(abi.AppendString(nil, names[i])))})
		}
		d.parts = append(d.parts, rowPart{stored: &rows.Vectors[i]})
	}
	return d, nil
}

func (d *parquetRows) decode(b *batch) (err error) {
	for err == nil {
		if d.bulk(b); d.next < d.count {
			err = d.addRow(b)
		} else {
			err = d.nextBlock()
		}
	}
	return err
}

func (d *parquetRows) nextBlock() (err error) {
	d.first, d.next = d.first+int64(d.count), 0
	if d.count, err = d.rows.Next(); err != nil {
		return err
	}
	for i := range d.parts {
		stored, typed := d.parts[i].stored, &d.parts[i].typed
		if !stored.Changed {
			continue
		}
		values, kept := &stored.Values, 0
		if len(d.columns) == 0 || d.columns[i].takesAny() {
			kept = values.Len()
		} else if stored.Final {
			kept = values.Len() - 1
		}
		typed.Data, typed.Bounds = append(typed.Data[:0], values.Data[:values.Bounds[kept]]...), append(typed.Bounds[:0], values.Bounds[:kept+1]...)
		for n := kept; n < values.Len(); n++ {
			data, err := d.columns[i].appendValue(typed.Data, values.At(n))
			if err != nil {
				data = typed.Data
			}
			typed.Add(data)
		}
		typed.Data = slices.Grow(typed.Data, slack)
	}
	return nil
}

// partView is a rowPart as copyRows needs it. Its indexes have been checked.
type partView struct{ indexes, bounds, data bytesAt }

// bulk takes the block's rows up to one that is bad, or near the end of the batch.
func (d *parquetRows) bulk(b *batch) {
	starts := b.reserve(d.first, d.count-d.next)
	if len(starts) == 0 || len(d.parts) == 0 {
		return
	}
	d.views = d.views[:0]
	for i := range d.parts {
		p := &d.parts[i]
		d.views = append(d.views, partView{unchecked(p.stored.Indexes[d.next:d.count]), unchecked(p.typed.Bounds), unchecked(p.typed.Data)})
	}
	rows, n := copyRows(unchecked(b.buf), b.n, min(len(b.buf)-slack, abi.MaxRecord), d.head, d.views, len(starts))
	for i := range starts[:rows] {
		starts[i] = uint32(d.next + i)
	}
	b.keep(rows, n)
	d.next += rows
}

// copyRows writes up to most records at dst[n:limit], and returns how many, and where they end.
func copyRows(dst bytesAt, n, limit int, head []byte, parts []partView, most int) (rows, end int) {
	var padded [16]byte
	headSize := copy(padded[:], head)
	for ; rows < most && n <= limit; rows++ {
		*dst.sixteen(n) = padded
		end, n = n, n+headSize
		for i := range parts {
			p := &parts[i]
			index := int(*p.indexes.half(4 * rows))
			start := *p.bounds.word(8 * index)
			size := *p.bounds.word(8*index + 8) - start
			if size == 0 || n+size > limit {
				return rows, end
			}
			dst.copy32(n, p.data, start)
			for at := 32; at < size; at += 32 {
				dst.copy32(n+at, p.data, start+at)
			}
			n += size
		}
	}
	return rows, n
}

func (d *parquetRows) addRow(b *batch) (err error) {
	record, number := append(b.tail(), d.head...), d.first+int64(d.next)
	for i := range d.parts {
		p := &d.parts[i]
		index := int(p.stored.Indexes[d.next])
		if record = append(record, p.typed.At(index)...); len(p.typed.At(index)) == 0 {
			_, err = d.columns[i].appendValue(nil, p.stored.Values.At(index))
			return d.refuseRow(number, fmt.Errorf("%s: %w", columnName(d.columns[i].Field, i), err))
		}
	}
	if len(record) > abi.MaxRecord {
		return d.refuseRow(number, errTooLong)
	}
	if err = b.commit(record, number); err == nil {
		d.next++
	}
	return err
}

func (d *parquetRows) refuseRow(number int64, reason error) error {
	record := slices.Clone(d.head)
	for _, p := range d.parts {
		record = append(record, p.stored.Original(d.next)...)
	}
	d.next++
	return badRecord(number, record, reason)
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
	parts, err := file.Parts(p.opts.SplitSize/expansion, wanted)
	for i := 0; i < len(parts) && err == nil; i++ {
		part := parts[i]
		whole.Base, whole.Offset, whole.Length, whole.Layout, whole.Needs = part.FirstRow, part.Offset, part.Length, part.Footer, part.Needs
		err = p.emit(whole)
	}
	return err
}
