package parquetpack

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"wasmr/abi"
)

// Column is a top-level column to read, and the form that its values should take.
type Column struct {
	Index int // in Names; -1 gives nil
	// Exact gives decimals as text, which keeps every digit, and not as floats.
	Exact bool
	// Ticks gives times as microseconds and dates as days, since 1970 or midnight, and not as text.
	Ticks bool
	// Kind is what the caller will make of the values, which for integers count units of 10^-Scale.
	// A flat column that is stored just so gives a Final vector.
	Kind  abi.Kind
	Scale int
}

// Rows reads blocks of rows in order.
type Rows struct {
	// Vectors has the last block, for each column that was asked for.
	Vectors []Vector

	file   *File
	flat   []*flatColumn
	nested []nestedColumn
	leaves []*leaf
	group  int   // the next to open
	left   int64 // rows in the open one
	read   int64
	err    error
}

// Rows starts on the given columns, none of which may be given twice. A file has one reader.
func (f *File) Rows(wanted []Column) (*Rows, error) {
	r := &Rows{file: f, Vectors: make([]Vector, len(wanted))}
	for i, c := range wanted {
		v := &r.Vectors[i]
		if c.Index < 0 {
			*v = Constant([]byte{abi.NilByte})
			continue
		}
		n := f.fields[c.Index]
		if n.depth >= abi.MaxDepth-1 || len(n.leaves) == 0 || n.leaves[0].convert != nil {
			return nil, fmt.Errorf("column %q is empty, nested too deep or asked for twice", n.name)
		}
		for _, l := range n.leaves {
			var err error
			if l.convert, err = converterFor(l.typ, c); err != nil {
				return nil, fmt.Errorf("column %q: %w", n.name, err)
			}
			r.leaves = append(r.leaves, l)
		}
		// The library keeps no array for a column whose type is null.
		if n.children == nil && !n.repeated && n.leaves[0].typ.Kind() >= parquet.Boolean {
			v.spread, v.Final, v.convert = make([]int32, blockRows), c.isStoredAs(n.leaves[0].typ), n.leaves[0].convert
			r.flat = append(r.flat, &flatColumn{leaf: n.leaves[0], vector: v})
		} else {
			v.Indexes, v.Changed = counting[:], true
			r.nested = append(r.nested, nestedColumn{n, v})
		}
	}
	return r, nil
}

// Progress returns the share of rows that have been read.
func (r *Rows) Progress() float64 {
	return min(1, float64(r.read)/float64(max(1, r.file.file.NumRows())))
}

// Next reads a block into Vectors, and returns its number of rows, or io.EOF after the last.
func (r *Rows) Next() (_ int, err error) {
	defer guard(&err)
	for r.left == 0 {
		if err := r.nextGroup(); err != nil {
			return 0, err
		}
	}
	rows := int(min(r.left, blockRows))
	for _, c := range r.flat {
		if rows = min(rows, c.rowsAhead(r)); rows <= 0 {
			return 0, cmp.Or(r.err, errCorrupt)
		}
	}
	rows = r.readNested(rows)
	for _, c := range r.flat {
		r.fail(c.read(rows))
	}
	if r.err != nil {
		return 0, r.err
	}
	r.left -= int64(rows)
	return rows, nil
}

func (r *Rows) nextGroup() error {
	// No column may have more values than the group has rows.
	for _, c := range r.flat {
		if c.dictionary = nil; c.pages != nil && c.rowsAhead(r) != 0 {
			r.fail(errCorrupt)
		}
	}
	for _, c := range r.nested {
		if slices.ContainsFunc(c.leaves, func(l *leaf) bool { return l.pages != nil && r.peek(l) != nil }) {
			r.fail(errCorrupt)
		}
	}
	r.Close()
	file := r.file.file
	if r.err != nil || r.group == len(file.RowGroups()) {
		return cmp.Or(r.err, io.EOF)
	}
	group, described := file.RowGroups()[r.group], file.Metadata().RowGroups[r.group]
	if r.group, r.left = r.group+1, group.NumRows(); r.left < 0 {
		return errCorrupt
	}
	for _, l := range r.leaves {
		if r.left == 0 {
			break
		}
		if err := vetPages(r.file, &described.Columns[l.index].MetaData); err != nil {
			return err
		}
		l.pages = group.ColumnChunks()[l.index].Pages()
	}
	return nil
}

// Close releases the pages that are being read.
func (r *Rows) Close() {
	for _, l := range r.leaves {
		l.close()
	}
}

func (r *Rows) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}
