package parquetpack

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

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

// node is a field of the schema. A value is there if its leaves' definition level reaches the node's.
type node struct {
	name                   string
	definition, repetition int
	optional, repeated     bool
	isList, isMap          bool
	children               []*node
	leaves                 []*leaf // all below it, or its own
	depth                  int
}

func newNode(c *parquet.Column, definition, repetition int) *node {
	n := &node{name: c.Name(), optional: c.Optional(), repeated: c.Repeated(), definition: definition, repetition: repetition}
	if n.optional || n.repeated {
		n.definition++
	}
	if n.repeated {
		n.repetition++
	}
	if c.Leaf() {
		n.leaves = []*leaf{{index: c.Index(), typ: c.Type()}}
		return n
	}
	for _, child := range c.Columns() {
		n.children = append(n.children, newNode(child, n.definition, n.repetition))
		n.leaves = append(n.leaves, n.children[len(n.children)-1].leaves...)
		n.depth = max(n.depth, 1+n.children[len(n.children)-1].depth)
	}
	if logical := c.Type().LogicalType(); logical != nil && len(n.children) == 1 && n.children[0].repeated {
		_, n.isList = logical.Value.(*format.ListType)
		_, n.isMap = logical.Value.(*format.MapType)
		n.isMap = n.isMap && len(n.children[0].children) == 2
	}
	return n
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

type nestedColumn struct {
	*node
	vector *Vector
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

func (r *Rows) readNested(most int) (rows int) {
	if r.nested == nil {
		r.read += int64(most)
		return most
	}
	for _, c := range r.nested {
		c.vector.Values.Reset()
	}
	for size := 0; rows < most && size < blockBytes && r.err == nil; rows++ {
		size = 0
		for _, c := range r.nested {
			values := &c.vector.Values
			values.Add(r.appendField(values.Data, c.node))
			size += len(values.Data)
		}
		r.read++
	}
	return rows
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

// absent reports whether the node has no value here, and if so passes over the marks that say it.
func (r *Rows) absent(n *node) bool {
	if v := r.peek(n.leaves[0]); v != nil && v.DefinitionLevel() >= n.definition {
		return false
	}
	for _, l := range n.leaves {
		r.take(l)
	}
	return true
}

func (r *Rows) appendField(dst []byte, n *node) []byte {
	switch {
	case n.repeated:
		return r.appendRepeats(dst, n, abi.AppendArray, func(dst []byte) []byte { return r.appendPresent(dst, n) })
	case n.optional && r.absent(n):
		return append(dst, abi.NilByte)
	}
	return r.appendPresent(dst, n)
}

func (r *Rows) appendPresent(dst []byte, n *node) []byte {
	if n.children == nil {
		if v := r.take(n.leaves[0]); v != nil {
			return n.leaves[0].convert(dst, v)
		}
		return dst
	}
	inner := n.children[0]
	switch {
	case n.isMap:
		return r.appendRepeats(dst, inner, abi.AppendMap, func(dst []byte) []byte {
			return r.appendField(r.appendField(dst, inner.children[0]), inner.children[1])
		})
	case n.isList && len(inner.children) == 1 && inner.name != "array" && inner.name != n.name+"_tuple":
		return r.appendRepeats(dst, inner, abi.AppendArray, func(dst []byte) []byte { return r.appendField(dst, inner.children[0]) })
	case n.isList: // in the older layouts the repeated field is itself the item
		return r.appendField(dst, inner)
	}
	dst = abi.AppendMap(dst, len(n.children))
	for _, child := range n.children {
		dst = r.appendField(abi.AppendString(dst, child.name), child)
	}
	return dst
}

func (r *Rows) appendRepeats(dst []byte, n *node, head func([]byte, int) []byte, item func([]byte) []byte) []byte {
	start, count := len(dst), 0
	for more := !r.absent(n); more && r.err == nil; count++ {
		if dst = item(dst); len(dst) > abi.MaxRecord+blockBytes {
			r.fail(fmt.Errorf("row %d is longer than the limit of %d MiB", r.read, abi.MaxRecord>>20))
		}
		v := r.peek(n.leaves[0])
		more = v != nil && v.RepetitionLevel() >= n.repetition
	}
	// The count is known only now: append the head, and turn it round to the front.
	end := len(dst)
	dst = head(dst, count)
	var lead [5]byte
	size := copy(lead[:], dst[end:])
	copy(dst[start+size:], dst[start:end])
	copy(dst[start:], lead[:size])
	return dst
}

// leaf reads the values of one stored column.
type leaf struct {
	index   int
	typ     parquet.Type
	convert converter
	pages   parquet.Pages
	page    parquet.Page
	source  parquet.ValueReader
	values  []parquet.Value
	next    int
}

// peek returns the leaf's next value, or nil at the end of the row group.
func (r *Rows) peek(l *leaf) *parquet.Value {
	if l.next == len(l.values) && !r.refill(l) {
		return nil
	}
	return &l.values[l.next]
}

func (r *Rows) take(l *leaf) *parquet.Value {
	v := r.peek(l)
	if v == nil {
		r.fail(errCorrupt)
		return nil
	}
	l.next++
	return v
}

func (r *Rows) refill(l *leaf) bool {
	if l.values == nil {
		l.values = make([]parquet.Value, 0, 256)
	}
	for r.err == nil {
		var err error
		if l.source != nil {
			var n int
			if n, err = l.source.ReadValues(l.values[:cap(l.values)]); n > 0 {
				l.values, l.next = l.values[:n], 0
				return true
			}
		}
		if l.source = nil; err != nil && err != io.EOF {
			r.failToRead(err)
		}
		if !r.turnPage(l) {
			break
		}
		l.source = l.page.Values()
	}
	return false
}

// turnPage reports whether the leaf has another page in the row group.
func (r *Rows) turnPage(l *leaf) bool {
	parquet.Release(l.page)
	var err error
	if l.page, err = l.pages.ReadPage(); err != nil && err != io.EOF {
		r.failToRead(err)
	}
	return err == nil
}

func (r *Rows) failToRead(err error) { r.fail(fmt.Errorf("the Parquet file cannot be read: %w", err)) }

func (l *leaf) close() {
	if l.pages != nil {
		parquet.Release(l.page)
		_ = l.pages.Close() // it only returns buffers
	}
	l.pages, l.page, l.source, l.values, l.next = nil, nil, nil, l.values[:0], 0
}
