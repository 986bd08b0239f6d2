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

// Rows reads rows in order.
type Rows struct {
	file    *File
	columns []*node // nil for a column that gives nil
	leaves  []*leaf
	group   int   // the next to open
	left    int64 // rows in the open one
	read    int64
	err     error
}

// Rows starts on the given columns, none of which may be given twice. A file has one reader.
func (f *File) Rows(wanted []Column) (*Rows, error) {
	r := &Rows{file: f, columns: make([]*node, len(wanted))}
	for i, c := range wanted {
		if c.Index < 0 {
			continue
		}
		n := f.fields[c.Index]
		if n.depth >= abi.MaxDepth-1 || len(n.leaves) == 0 || slices.Contains(r.columns, n) {
			return nil, fmt.Errorf("column %q is empty, nested too deep or asked for twice", n.name)
		}
		r.columns[i] = n
		for _, l := range n.leaves {
			var err error
			if l.convert, err = converterFor(l.typ, c); err != nil {
				return nil, fmt.Errorf("column %q: %w", n.name, err)
			}
			r.leaves = append(r.leaves, l)
		}
	}
	return r, nil
}

// Progress returns the share of rows that have been read.
func (r *Rows) Progress() float64 {
	return min(1, float64(r.read)/float64(max(1, r.file.file.NumRows())))
}

// Next sets each of values to a column of the next row, appending to buf for their bytes.
// It returns io.EOF after the last row.
func (r *Rows) Next(values [][]byte, buf []byte) (_ []byte, err error) {
	defer guard(&err)
	for r.left == 0 {
		if err := r.nextGroup(); err != nil {
			return buf, err
		}
	}
	for i, n := range r.columns {
		start := len(buf)
		if n == nil {
			buf = append(buf, abi.NilByte)
		} else {
			buf = r.appendField(buf, n)
		}
		values[i] = buf[start:]
	}
	r.left--
	r.read++
	return buf, r.err
}

func (r *Rows) nextGroup() error {
	for _, l := range r.leaves {
		if l.pages != nil && r.peek(l) != nil {
			r.fail(errCorrupt) // it has more values than the group has rows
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
		if dst = item(dst); len(dst) > abi.MaxRecord {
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
		if err == nil || err == io.EOF {
			parquet.Release(l.page)
			if l.page, err = l.pages.ReadPage(); err == nil {
				l.source = l.page.Values()
				continue
			}
		}
		if l.source = nil; err == io.EOF {
			break
		}
		r.fail(fmt.Errorf("the Parquet file cannot be read: %w", err))
	}
	return false
}

func (l *leaf) close() {
	if l.pages != nil {
		parquet.Release(l.page)
		_ = l.pages.Close() // it only returns buffers
	}
	l.pages, l.page, l.source, l.values, l.next = nil, nil, nil, l.values[:0], 0
}
