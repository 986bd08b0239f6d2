package parquet

import (
	"encoding/binary"
	"fmt"
	"math"

	meta "github.com/parquet-go/parquet-go/format"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format/convert"
	"wasmr/host/format/table"
	"wasmr/host/format/typed"
	"wasmr/internal/overcopy"
)

// An entry is one level of one leaf column, as a shredder passes it to a fileWriter. From its lowest
// bit, it has 16 bits for the leaf, 8 for the repetition level, 8 for the definition level, and 32
// for the size of the plain value that follows it. A level that is not fully defined has no value.
// The entries of a row are together, and start with one for leaf 0.
type entry uint64

const (
	entrySize = 8
	maxLeaves = math.MaxUint16 - 1
)

func appendEntry(dst []byte, leaf int, repetition, definition uint32, size int) []byte {
	return binary.LittleEndian.AppendUint64(dst, uint64(size)<<32|uint64(definition)<<24|uint64(repetition)<<16|uint64(leaf))
}

func (e entry) leaf() int        { return int(uint16(e)) }
func (e entry) repetition() byte { return byte(e >> 16) }
func (e entry) definition() byte { return byte(e >> 24) }
func (e entry) size() int        { return int(e >> 32) }

// A shredder checks rows, and turns them into entries.
type shredder struct {
	table    *table.Table
	elements []meta.SchemaElement
	top      []*node
	columns  []shredNode
}

// shredNode is a declared field, and the node that stores it.
type shredNode struct {
	*node
	declared abi.Field
	members  []shredNode // of a tuple, or the item of a list, or the key and value of a map
	member   table.Cell  // the one being read

	// What lets most values of a leaf be taken with few tests.
	kind        abi.Kind // of the values that are stored as they come, or nil if none are
	least, most int64    // of the integers that need no further check
}

func newShredder(t *table.Table) (s *shredder, err error) {
	root := meta.SchemaElement{Name: "record"}
	root.NumChildren.Set(int32(len(t.Columns)))
	s = &shredder{table: t, elements: appendMembers([]meta.SchemaElement{root}, t.Columns)}
	if s.top, err = parseSchema(s.elements); err != nil {
		return nil, err
	}
	for i, n := range s.top {
		if n.leaves[len(n.leaves)-1].leafIndex >= maxLeaves {
			return nil, fmt.Errorf("a Parquet file cannot have more than %d columns", maxLeaves)
		}
		s.columns = append(s.columns, newShredNode(n, t.Columns[i]))
	}
	return s, nil
}

func newShredNode(n *node, f abi.Field) shredNode {
	s := shredNode{node: n, declared: f, least: math.MinInt64, most: math.MaxInt64}
	stored := n.children
	if typed.IsGroup(&f) && f.Type != abi.TypeTuple {
		stored = n.children[0].children
	}
	for i, child := range stored {
		s.members = append(s.members, newShredNode(child, f.Fields[i]))
	}
	switch physical := n.Type.V; {
	case !n.isLeaf() || f.Type == abi.TypeNil:
	case physical == meta.Double:
		s.kind = abi.KindFloat
	case physical == meta.ByteArray && (f.Type == abi.TypeString || f.Type == abi.TypeBytes):
		s.kind = abi.KindString
	case physical == meta.Int32 || physical == meta.Int64:
		s.kind = abi.KindInt
		if column := convert.New(f); column.Kind == convert.KindInt {
			s.least, s.most = column.Least, column.Most
		} else if f.Type == abi.TypeTime {
			s.least, s.most = 0, 24*60*60*f.Unit.PerSecond()
		} else if f.Type == abi.TypeDate {
			s.least, s.most = math.MinInt32, math.MaxInt32
		}
	}
	return s
}

func (s *shredder) appendRow(dst, b []byte) (_ []byte, err error) {
	for i := range s.columns {
		if dst, err = s.appendNode(dst, b, &s.columns[i], &s.table.Cells[i], 0); err != nil {
			return nil, fmt.Errorf("column %q: %w", s.columns[i].Name, err)
		}
	}
	return dst, nil
}

func (s *shredder) appendNode(dst, b []byte, n *shredNode, c *table.Cell, repetition uint32) ([]byte, error) {
	switch {
	case c.Kind == abi.KindNil && n.isOptional():
		return n.appendAbsent(dst, repetition, n.definition-1), nil
	case c.Kind == abi.KindNil:
		return nil, typed.ErrNull
	case n.members != nil:
		return s.appendGroup(dst, b, n, c, repetition)
	case c.Kind != n.kind:
	case c.Kind == abi.KindString:
		if n.declared.Type == abi.TypeBytes || c.IsPlain(b, 0, 0) {
			return overcopy.Append(appendEntry(dst, n.leafIndex, repetition, n.definition, int(c.N)), b[c.Body:c.End]), nil
		}
	case int64(c.N) >= n.least && int64(c.N) <= n.most:
		dst = appendEntry(dst, n.leafIndex, repetition, n.definition, n.typ.width)
		return binary.LittleEndian.AppendUint64(dst, c.N)[:len(dst)+n.typ.width], nil
	}
	start := len(dst)
	dst, err := s.appendPlain(appendEntry(dst, 0, 0, 0, 0), b, n, c)
	if err == nil {
		appendEntry(dst[:start], n.leafIndex, repetition, n.definition, len(dst)-start-entrySize)
	}
	return dst, err
}

// appendAbsent appends a level with no value to each leaf.
func (n *shredNode) appendAbsent(dst []byte, repetition, definition uint32) []byte {
	for _, leaf := range n.leaves {
		dst = appendEntry(dst, leaf.leafIndex, repetition, definition, 0)
	}
	return dst
}

func (s *shredder) appendGroup(dst, b []byte, n *shredNode, c *table.Cell, repetition uint32) (_ []byte, err error) {
	repeats, err := typed.Repeats(&n.declared, c)
	if err != nil {
		return nil, err
	}
	if repeats == 0 {
		return n.appendAbsent(dst, repetition, n.definition), nil
	}
	n.member.End = c.Body
	for range repeats {
		for i := range n.members {
			n.member.Read(b, n.member.End)
			if dst, err = s.appendNode(dst, b, &n.members[i], &n.member, repetition); err != nil {
				return nil, err
			}
		}
		repetition = n.children[0].repetition
	}
	return dst, nil
}

// appendPlain appends any value of a leaf in the PLAIN encoding, but without a string's length.
func (s *shredder) appendPlain(dst, b []byte, n *shredNode, c *table.Cell) ([]byte, error) {
	f := &n.declared
	v, err := typed.Scalar(s.table, f, b, c)
	switch {
	case err != nil:
		return nil, err
	case n.Type.V == meta.ByteArray:
		return append(dst, v.Text...), nil
	case f.Type == abi.TypeUUID:
		id, err := logical.ParseUUID(v.Text)
		if err != nil {
			return nil, fmt.Errorf("%s %w", convert.Show(v.Text), err)
		}
		return append(dst, id[:]...), nil
	case n.Type.V == meta.Float:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(v.Float))), nil
	case f.Type == abi.TypeFloat: // of 16 bits, since a double is stored as it comes
		half := toFloat16(v.Float)
		if fromFloat16(half) != v.Float && !math.IsNaN(v.Float) {
			return nil, fmt.Errorf("%v does not fit the type float16", v.Float)
		}
		return binary.LittleEndian.AppendUint16(dst, half), nil
	case n.Type.V == meta.FixedLenByteArray:
		return typed.AppendBigEndian(dst, v.Number), nil
	}
	return binary.LittleEndian.AppendUint64(dst, v.Number.Low)[:len(dst)+n.typ.width], nil
}

// toFloat16 is right only for a number that a float16 holds.
func toFloat16(v float64) uint16 {
	sign, magnitude := uint16(math.Float64bits(v)>>48)&0x8000, math.Abs(v)
	switch {
	case math.IsNaN(v):
		return 0x7e00
	case math.IsInf(v, 0):
		return sign | 0x7c00
	case magnitude < 0x1p-14:
		return sign | uint16(magnitude*0x1p24)
	}
	fraction, exponent := math.Frexp(magnitude)
	return sign | uint16(exponent+14)<<10 | uint16(fraction*2048)&1023
}
