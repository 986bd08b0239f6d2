package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/vector"
)

func init() {
	format.RegisterReader(abi.FormatParquet, format.Reader{Schema: schemaOf, Cut: cut, Batches: open, Packed: true})
}

const (
	defaultMemory = 128 << 20
	maxReadAhead  = 4 << 20 // in one column chunk
	maxLeanBytes  = 64 << 20
)

// reader reads the row groups of a layout.
type reader struct {
	projection
	src     *format.Source
	memory  int64
	leaves  []*leafReader
	columns []column // for the open group; nil where the file lacks one
	flat    []flatColumn
	maxRows int // in a batch

	groups    []group // that have not been opened
	group     group
	row       int64            // in the group, of the batch's first row
	rows      int              // in the batch
	vectors   []*vector.Vector // those of the batch that have been read
	done, all int64            // rows
}

func open(in abi.Input, src *format.Source) (format.BatchReader, error) {
	l, err := layoutOf(in, src)
	if err != nil {
		return nil, err
	}
	top, err := parseSchema(l.Schema)
	if err != nil {
		return nil, err
	}
	r := &reader{src: src, groups: l.Groups, memory: cmp.Or(src.Memory, defaultMemory)}
	if r.projection, err = project(in, src, top); err != nil {
		return nil, err
	}
	for _, n := range top {
		for _, leaf := range n.leaves {
			r.leaves = append(r.leaves, &leafReader{node: leaf, skipped: &src.Skipped})
		}
	}
	for _, g := range l.Groups {
		r.all += g.Rows
	}
	// A quarter of the memory is for the vectors of a batch, and for their copies in declared types.
	const bytesPerValue = 40
	r.maxRows = int(min(max(r.memory/4/int64(bytesPerValue*max(len(r.leaves), 1)), 16), vector.MaxRows))
	r.columns, r.flat, r.vectors = make([]column, len(r.nodes)), make([]flatColumn, len(r.nodes)), make([]*vector.Vector, len(r.nodes))
	src.Skipped.Add(format.Skipped{RowGroups: l.SkippedGroups, Rows: l.SkippedRows})
	return r, nil
}

func (r *reader) Columns() []abi.Field { return r.stored }
func (r *reader) Progress() float64    { return float64(r.done+r.row) / float64(max(r.all, 1)) }

func (r *reader) Positions() (int64, []uint32) {
	return r.group.FirstRow + r.row, vector.AllRows(r.rows)
}

func (r *reader) Close() {
	for _, leaf := range r.leaves {
		leaf.release()
	}
}

func (r *reader) Vector(i int) (_ *vector.Vector, err error) {
	if r.columns[i] == nil {
		return vector.Null(), nil
	}
	if r.vectors[i] == nil {
		r.vectors[i], err = r.columns[i].read(r.rows)
	}
	return r.vectors[i], r.blame(i, err)
}

// blame names the column in an error. A column that ends before its group does is damaged.
func (r *reader) blame(i int, err error) error {
	if err == nil {
		return nil
	}
	if err == io.EOF {
		err = errCorrupt
	}
	return fmt.Errorf("column %q: %w", r.nodes[i].Name, err)
}

func (r *reader) Next() (int, error) {
	if err := r.pass(int64(r.rows)); err != nil {
		return 0, err
	}
	r.rows = 0
	for r.row == r.group.Rows || len(r.group.Gaps) > 0 && r.group.Gaps[0].Start == r.row {
		var err error
		if r.row == r.group.Rows {
			err = r.nextGroup()
		} else {
			gap := r.group.Gaps[0].End - r.row
			r.group.Gaps = r.group.Gaps[1:]
			r.src.Skipped.Rows += gap
			err = r.pass(gap)
		}
		if err != nil {
			return 0, err
		}
	}
	left := r.group.Rows - r.row
	if len(r.group.Gaps) > 0 {
		left = r.group.Gaps[0].Start - r.row
	}
	rows := int(min(left, int64(r.maxRows)))
	for i, c := range r.columns {
		if c == nil {
			continue
		}
		most, err := c.ahead(left)
		if err != nil {
			return 0, r.blame(i, err)
		}
		rows = min(rows, most)
	}
	r.rows = rows
	return rows, nil
}

// pass moves on by some rows, in the columns that have not read them.
func (r *reader) pass(rows int64) error {
	for i, c := range r.columns {
		if c != nil && r.vectors[i] == nil {
			if err := c.skip(rows); err != nil {
				return r.blame(i, err)
			}
		}
	}
	clear(r.vectors)
	r.row += rows
	return nil
}

func (r *reader) nextGroup() error {
	for i, c := range r.columns {
		if c != nil {
			if err := c.end(); err != nil {
				return r.blame(i, err)
			}
		}
	}
	clear(r.columns)
	if len(r.groups) == 0 {
		return io.EOF
	}
	r.done += r.group.Rows
	r.group, r.groups, r.row = r.groups[0], r.groups[1:], 0

	// A quarter of the memory is for stored bytes that are read ahead, and half for pages.
	readAhead := min(r.memory/4/int64(max(len(r.leaves), 1)), maxReadAhead)
	for i, leaf := range r.leaves {
		leaf.start(r.src.Stored, r.group.Chunks[i], readAhead)
	}
	share := r.memory / 2 / int64(max(len(r.leaves), 1))
	isTight, err := r.measurePages()
	if err != nil {
		return err
	}
	for i, n := range r.nodes {
		if n == nil {
			continue
		}
		leaves := r.leaves[n.leaves[0].leafIndex:][:len(n.leaves)]
		own := max(share*int64(len(leaves)), 4<<10)
		switch {
		case isTight && footprint(leaves) > own:
			own += readAhead * int64(len(leaves)) // which it gives up with its pages
			r.columns[i] = newAssembledColumn(n, leaves, int(min(own, maxLeanBytes)), true)
		case n.isFlat():
			r.flat[i].leaf = leaves[0]
			r.columns[i] = &r.flat[i]
		default:
			r.columns[i] = newAssembledColumn(n, leaves, int(min(own, 1<<20)), false)
		}
	}
	return nil
}

// measurePages reports whether the first pages of the group's leaves need more memory than there is.
// One leaf at a time gains nothing by being lean, so it never is.
func (r *reader) measurePages() (isTight bool, err error) {
	for _, leaf := range r.leaves {
		if _, err := leaf.ahead(); err != nil {
			return false, fmt.Errorf("column %q: %w", leaf.Name, cmp.Or(unlessEOF(err), errCorrupt))
		}
	}
	return len(r.nodes) > 1 && footprint(r.leaves) > r.memory/2, nil
}

func unlessEOF(err error) error {
	if err == io.EOF {
		return nil
	}
	return err
}

func footprint(leaves []*leafReader) (size int64) {
	for _, leaf := range leaves {
		size += leaf.footprint()
	}
	return size
}

func schemaOf(_ abi.Input, src *format.Source) (columns []abi.Field, err error) {
	footer, err := openFooter(src.Stored, src.Length)
	if err != nil {
		return nil, err
	}
	for _, n := range footer.columns {
		f := n.field()
		if n.isFlat() && n.typ.width == int96Width && f.Type == abi.TypeTimestamp && hasNanoseconds(src, f) {
			f.Unit = abi.Nanoseconds
		}
		columns = append(columns, f)
	}
	return columns, nil
}

// hasNanoseconds reports whether the first rows of an INT96 column show that microseconds cannot hold it.
func hasNanoseconds(src *format.Source, column abi.Field) bool {
	r, err := open(abi.Input{Columns: []abi.Field{column}}, &format.Source{Piece: src.Piece, Stored: src.Stored})
	if err != nil {
		return false // whoever reads the column will be told
	}
	defer r.Close()
	if _, err = r.Next(); err == nil {
		_, err = r.Vector(0)
	}
	return errors.Is(err, errFinerThanMicroseconds)
}
