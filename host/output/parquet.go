package output

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"wasmr/abi"
	"wasmr/host/codec"
)

// A row group is held in memory until it is complete.
const (
	rowGroupBytes = 16 << 20
	parquetBatch  = 64 << 10
)

var parquetCodecs = map[string]compress.Codec{
	"": &parquet.Snappy, noCodec: &parquet.Uncompressed,
	codec.Snappy: &parquet.Snappy, codec.Gzip: &parquet.Gzip, codec.Zstd: &parquet.Zstd, codec.LZ4: &parquet.Lz4Raw,
}

func parquetFormat(out abi.Output, compression string) (*format, error) {
	pages := parquetCodecs[compression]
	if pages == nil {
		return nil, fmt.Errorf("a Parquet file cannot be compressed with %q: use snappy, zstd, gzip, lz4 or none", compression)
	}
	checker := newShredder(out)
	check := func(dst, key, value []byte) ([]byte, error) {
		defer checker.reset()
		if err := checker.addRow(key, value); err != nil {
			return nil, err
		}
		return appendRecord(dst, key, value)
	}
	wrap := func(w io.Writer) (io.WriteCloser, error) {
		s := newShredder(out)
		// Plain values in pages of version 1 are what every reader takes.
		return &parquetWriter{shredder: s, file: parquet.NewGenericWriter[any](w, s.schema, parquet.Compression(pages),
			parquet.DataPageVersion(1), parquet.DefaultEncoding(&parquet.Plain))}, nil
	}
	return &format{encode: eachRecord(check), wrap: wrap}, nil
}

// A shredder spreads rows over leaf columns, with Parquet's repetition and definition levels.
// Everything in its schema is optional.
type shredder struct {
	table  *table
	schema *parquet.Schema
	nodes  []shredNode // one for each column of the table
	leaves [][]parquet.Value
}

type shredNode struct {
	field      abi.Field
	children   []shredNode
	first, end int // its leaves
	lists      int // how many lists it is in, counting itself
}

func newShredder(out abi.Output) *shredder {
	s := &shredder{table: newTable(out, false)}
	var root parquet.Node
	root, s.nodes = s.addGroup(s.table.columns, 0)
	s.schema = parquet.NewSchema("record", root)
	return s
}

// orderedGroup keeps the declared order of fields, which parquet.Group sorts by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func (s *shredder) addGroup(fields []abi.Field, lists int) (parquet.Node, []shredNode) {
	fields = slices.Clone(fields)
	makeNamesUnique(fields)
	group, nodes := orderedGroup{Group: parquet.Group{}}, make([]shredNode, len(fields))
	for i, f := range fields {
		group.Group[f.Name], nodes[i] = s.addNode(f, lists)
		group.fields = append(group.fields, parquet.Group{f.Name: group.Group[f.Name]}.Fields()...)
	}
	return group, nodes
}

func (s *shredder) addNode(f abi.Field, lists int) (node parquet.Node, n shredNode) {
	n = shredNode{field: f, first: len(s.leaves), lists: lists}
	switch {
	case f.Type == abi.TypeTuple && len(f.Fields) > 0:
		node, n.children = s.addGroup(f.Fields, lists)
	case f.Type == abi.TypeList && len(f.Fields) > 0:
		n.lists++
		element, child := s.addNode(f.Fields[0], n.lists)
		node, n.children = parquet.List(element), []shredNode{child}
	default:
		node = parquetLeaf(f.Type)
		s.leaves = append(s.leaves, nil)
	}
	n.end = len(s.leaves)
	return parquet.Optional(node), n
}

func parquetLeaf(t abi.Type) parquet.Node {
	switch t {
	case abi.TypeInt:
		return parquet.Int(64)
	case abi.TypeFloat:
		return parquet.Leaf(parquet.DoubleType)
	case abi.TypeBool:
		return parquet.Leaf(parquet.BooleanType)
	case abi.TypeBytes:
		return parquet.Leaf(parquet.ByteArrayType)
	}
	return parquet.String()
}

func (s *shredder) reset() {
	for i := range s.leaves {
		s.leaves[i] = s.leaves[i][:0]
	}
}

// addRow keeps pointers into key and value.
func (s *shredder) addRow(key, value []byte) error {
	cells, err := s.table.row(key, value)
	for i := 0; i < len(cells) && err == nil; i++ {
		err = s.add(&s.nodes[i], cells[i], 0, 0)
	}
	return err
}

func (s *shredder) add(n *shredNode, value []byte, repeated, defined int) error {
	h, i := abi.ReadHead(value, 0)
	list := n.field.Type == abi.TypeList
	switch {
	case h.Kind == abi.KindNil:
		s.addNulls(n, repeated, defined)
		return nil
	case n.children == nil:
		v, err := s.leafValue(&n.field, value, h, i)
		s.leaves[n.first] = append(s.leaves[n.first], v.Level(repeated, defined+1, n.first))
		return err
	case h.Kind != abi.KindArray || !list && h.N != uint64(len(n.children)):
		return errShape
	case h.N == 0:
		s.addNulls(n, repeated, defined+1)
	}
	for k := range h.N {
		var err error
		end := abi.Skip(value, i)
		if list {
			err = s.add(&n.children[0], value[i:end], repeated, defined+2)
			repeated = n.lists
		} else {
			err = s.add(&n.children[k], value[i:end], repeated, defined+1)
		}
		if i = end; err != nil {
			return err
		}
	}
	return nil
}

func (s *shredder) addNulls(n *shredNode, repeated, defined int) {
	for leaf := n.first; leaf < n.end; leaf++ {
		s.leaves[leaf] = append(s.leaves[leaf], parquet.NullValue().Level(repeated, defined, leaf))
	}
}

func (s *shredder) leafValue(f *abi.Field, value []byte, h abi.Head, body int) (parquet.Value, error) {
	if err := checkType(f.Type, h.Kind); err != nil {
		return parquet.Value{}, err
	}
	switch f.Type {
	case abi.TypeInt:
		return parquet.Int64Value(int64(h.N)), nil
	case abi.TypeFloat:
		return parquet.DoubleValue(math.Float64frombits(h.N)), nil
	case abi.TypeBool:
		return parquet.BooleanValue(h.N == 1), nil
	}
	if h.Kind != abi.KindString {
		text, err := s.table.cellText(f, value)
		return parquet.ByteArrayValue(slices.Clone(text)), err
	}
	if f.Type != abi.TypeBytes && !utf8.Valid(value[body:]) {
		return parquet.Value{}, errNotUTF8
	}
	return parquet.ByteArrayValue(value[body:]), nil
}

// parquetWriter takes ABI batches that have been checked. It cuts them afresh, so that the file's
// pages depend on the records alone.
type parquetWriter struct {
	*shredder
	file    *parquet.GenericWriter[any]
	batch   []byte
	inGroup int // bytes
}

func (w *parquetWriter) Write(records []byte) (int, error) {
	for i := 0; i < len(records); {
		middle := abi.Skip(records, i)
		end := abi.Skip(records, middle)
		start := len(w.batch)
		w.batch = append(w.batch, records[i:end]...)
		err := w.addRow(w.batch[start:start+middle-i], w.batch[start+middle-i:])
		if err == nil && len(w.batch) >= parquetBatch {
			err = w.flush()
		}
		if i = end; err != nil {
			return 0, err
		}
	}
	return len(records), nil
}

func (w *parquetWriter) flush() error {
	if len(w.batch) == 0 {
		return nil
	}
	for leaf, column := range w.file.ColumnWriters() {
		if _, err := column.WriteRowValues(w.leaves[leaf]); err != nil {
			return err
		}
	}
	w.reset()
	w.inGroup, w.batch = w.inGroup+len(w.batch), w.batch[:0]
	if w.inGroup < rowGroupBytes {
		return nil
	}
	w.inGroup = 0
	return w.file.Flush()
}

func (w *parquetWriter) Close() error { return errors.Join(w.flush(), w.file.Close()) }
