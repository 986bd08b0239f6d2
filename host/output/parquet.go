package output

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/table"
	"wasmr/internal/codec"
	"wasmr/internal/overcopy"
)

// quickSnappy compresses at the level that other writers use, where the library takes a slower one.
type quickSnappy struct{ compress.Codec }

func (quickSnappy) Encode(dst, src []byte) ([]byte, error) { return s2.EncodeSnappy(dst, src), nil }

var parquetCodecs = map[string]compress.Codec{
	"": quickSnappy{&parquet.Snappy}, format.NoCodec: &parquet.Uncompressed,
	codec.Snappy: quickSnappy{&parquet.Snappy}, codec.Gzip: &parquet.Gzip, codec.Zstd: &parquet.Zstd, codec.LZ4: &parquet.Lz4Raw,
}

func init() {
	format.RegisterWriter(abi.FormatParquet, format.Writer{New: parquetFormat, Described: true})
}

func parquetFormat(out abi.Output, options format.WriteOptions) (*format.Encoder, error) {
	compression := options.Codec
	pages := parquetCodecs[compression]
	if pages == nil {
		return nil, fmt.Errorf("a Parquet file cannot be compressed with %q: use snappy, zstd, gzip, lz4 or none", compression)
	}
	s := newShredder(out)
	if s.leaves > parquet.MaxColumnIndex {
		return nil, fmt.Errorf("a Parquet file cannot have more than %d columns", parquet.MaxColumnIndex)
	}
	schema := parquet.NewSchema("record", s.root)
	wrap := func(w io.Writer) (io.WriteCloser, error) { return newParquetWriter(w, schema, pages) }
	return &format.Encoder{Encode: s.table.EachRow(s.appendRow), Wrap: wrap, Suffix: ".parquet"}, nil
}

// A leafEntry says which leaf column the bytes after it go to, and at which of Parquet's repetition and
// definition levels.
type leafEntry uint64

const entrySize = 8

func appendEntry(dst []byte, leaf, repeated, defined, size int) []byte {
	return binary.LittleEndian.AppendUint64(dst, uint64(size)<<32|uint64(defined)<<24|uint64(repeated)<<16|uint64(leaf))
}

func (e leafEntry) leaf() int       { return int(uint16(e)) }
func (e leafEntry) repeated() byte  { return byte(e >> 16) }
func (e leafEntry) defined() byte   { return byte(e >> 24) }
func (e leafEntry) size() int       { return int(e >> 32) }
func (e leafEntry) startsRow() bool { return e.leaf() == 0 && e.repeated() == 0 }

// A shredder checks rows, and turns them into entries. Everything in its schema is optional.
type shredder struct {
	table  *table.Table
	root   parquet.Node
	nodes  []shredNode // one for each column of the table
	leaves int
}

type shredNode struct {
	field      abi.Field
	children   []shredNode
	first, end int        // its leaves
	lists      int        // how many lists it is in, counting itself
	item       table.Cell // the child being read
}

func newShredder(out abi.Output) *shredder {
	s := &shredder{table: table.New(out, false)}
	s.root, s.nodes = s.addGroup(s.table.Columns, 0)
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
	table.MakeNamesUnique(fields)
	group, nodes := orderedGroup{Group: parquet.Group{}}, make([]shredNode, len(fields))
	for i, f := range fields {
		group.Group[f.Name], nodes[i] = s.addNode(f, lists)
		group.fields = append(group.fields, parquet.Group{f.Name: group.Group[f.Name]}.Fields()...)
	}
	return group, nodes
}

func (s *shredder) addNode(f abi.Field, lists int) (node parquet.Node, n shredNode) {
	n = shredNode{field: f, first: s.leaves, lists: lists}
	switch {
	case f.Type == abi.TypeTuple && len(f.Fields) > 0:
		node, n.children = s.addGroup(f.Fields, lists)
	case f.Type == abi.TypeList && len(f.Fields) > 0:
		n.lists++
		element, child := s.addNode(f.Fields[0], n.lists)
		node, n.children = parquet.List(element), []shredNode{child}
	default:
		node = parquetLeaf(f.Type)
		s.leaves++
	}
	n.end = s.leaves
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

func (s *shredder) appendRow(dst, b []byte) (_ []byte, err error) {
	for i := 0; i < len(s.nodes) && err == nil; i++ {
		dst, err = s.appendNode(dst, b, &s.nodes[i], &s.table.Cells[i], 0, 0)
	}
	return dst, err
}

func (s *shredder) appendNode(dst, b []byte, n *shredNode, c *table.Cell, repeated, defined int) ([]byte, error) {
	f := &n.field
	switch {
	case c.Kind == abi.KindNil:
		return n.appendNulls(dst, repeated, defined), nil
	case n.children != nil:
		return s.appendGroup(dst, b, n, c, repeated, defined)
	case c.Kind == abi.KindInt && f.Type == abi.TypeInt, c.Kind == abi.KindFloat && f.Type == abi.TypeFloat:
		return binary.LittleEndian.AppendUint64(appendEntry(dst, n.first, repeated, defined+1, 8), c.N), nil
	case c.Kind == abi.KindBool && f.Type == abi.TypeBool:
		return append(appendEntry(dst, n.first, repeated, defined+1, 1), byte(c.N)), nil
	case c.Kind == abi.KindString && (f.Type == abi.TypeBytes || f.Type == abi.TypeString && c.IsPlain(b, 0, 0)):
		return overcopy.Append(appendEntry(dst, n.first, repeated, defined+1, int(c.N)), b[c.Body:c.End]), nil
	}
	if err := checkType(f.Type, c.Kind); err != nil {
		return nil, err
	}
	text, err := s.table.CellText(f, b, c)
	if err == nil && !utf8.Valid(text) {
		err = table.ErrNotUTF8
	}
	return append(appendEntry(dst, n.first, repeated, defined+1, len(text)), text...), err
}

func (s *shredder) appendGroup(dst, b []byte, n *shredNode, c *table.Cell, repeated, defined int) (_ []byte, err error) {
	list := n.field.Type == abi.TypeList
	switch {
	case c.Kind != abi.KindArray || !list && c.N != uint64(len(n.children)):
		return nil, table.ErrShape
	case c.N == 0:
		return n.appendNulls(dst, repeated, defined+1), nil
	}
	n.item.End = c.Body
	for k := uint64(0); k < c.N && err == nil; k++ {
		if n.item.Read(b, n.item.End); list {
			dst, err = s.appendNode(dst, b, &n.children[0], &n.item, repeated, defined+2)
			repeated = n.lists
		} else {
			dst, err = s.appendNode(dst, b, &n.children[k], &n.item, repeated, defined+1)
		}
	}
	return dst, err
}

func (n *shredNode) appendNulls(dst []byte, repeated, defined int) []byte {
	for leaf := n.first; leaf < n.end; leaf++ {
		dst = appendEntry(dst, leaf, repeated, defined, 0)
	}
	return dst
}

// checkType refuses a value that a typed file could not hold as its declared type.
func checkType(declared abi.Type, kind abi.Kind) error {
	fits := true
	switch declared {
	case abi.TypeInt:
		if kind == abi.KindUint {
			return errors.New("it holds an integer too large for a signed 64-bit field; --format text, csv, jsonl or msgpack can hold it")
		}
		fits = kind == abi.KindInt
	case abi.TypeFloat:
		fits = kind == abi.KindFloat
	case abi.TypeBool:
		fits = kind == abi.KindBool
	case abi.TypeString, abi.TypeBytes:
		fits = kind == abi.KindString
	case abi.TypeNil:
		fits = kind == abi.KindNil
	}
	if !fits {
		return fmt.Errorf("it holds a value of type %s where the plugin declares %s; --format text, csv, jsonl or msgpack can hold it", kind, declared)
	}
	return nil
}
