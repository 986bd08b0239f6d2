// Package table is what the writers share: it sees records as rows of named columns, prints values
// as text and as JSON, and blames a record that a format cannot hold.
package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/abi/logical"
)

// A Table sees records as rows, for the formats that have named columns. A key or value that is
// declared as a tuple gives a column for each field, and one declared as nil gives none. A nil that
// is named and optional is a column that has only nulls, and is kept.
type Table struct {
	Columns []abi.Field
	Places  []Place // where each column is in a record
	Cells   []Cell  // the current row
	Printer Printer

	deep    bool
	nodes   []node
	scratch []byte
}

// Place says where a column is in a record.
type Place struct {
	Side  int // 0 for the key, 1 for the value
	Field int // its position in that tuple, or WholeSide
}

// WholeSide is the Field of a column that is all of a key or value.
const WholeSide = -1

// A node is one value of a record: a column, a nil, or a tuple that is spread over columns.
// Nodes are listed in the order of the record's bytes, so a tuple comes just before its fields.
type node struct {
	fields      int // how many the tuple has; 0 for a column or a nil
	firstColumn int // the node and its fields give Columns[firstColumn:endColumn]
	endColumn   int
	endNode     int // the node that follows this one's fields
}

// New returns the table of an output. If deep is set, tuples inside tuples are spread over columns too.
func New(out abi.Output, deep bool) *Table {
	t := &Table{deep: deep}
	t.add(out.Key, cmp.Or(out.Key.Name, "key"), Place{0, WholeSide})
	t.add(out.Value, cmp.Or(out.Value.Name, "value"), Place{1, WholeSide})
	if len(t.Columns) == 0 {
		return New(abi.Output{}, deep)
	}
	MakeNamesUnique(t.Columns)
	t.Cells = make([]Cell, len(t.Columns))
	return t
}

func (t *Table) add(f abi.Field, name string, place Place) {
	own := len(t.nodes)
	t.nodes = append(t.nodes, node{firstColumn: len(t.Columns)})
	outermost := place.Field == WholeSide
	switch {
	case f.Type == abi.TypeNil && (!f.Optional || f.Name == ""):
	case f.Type == abi.TypeTuple && len(f.Fields) > 0 && (outermost || t.deep && keepsNullWhenSpread(f)):
		t.nodes[own].fields = len(f.Fields)
		for i, inner := range f.Fields {
			innerName := spreadName(name, inner, i)
			if outermost {
				innerName = cmp.Or(inner.Name, innerName)
				place.Field = i
			}
			inner.Optional = inner.Optional || f.Optional && inner.Type != abi.TypeNil
			t.add(inner, innerName, place)
		}
	default:
		f.Name = name
		t.Columns = append(t.Columns, f)
		t.Places = append(t.Places, place)
	}
	t.nodes[own].endNode = len(t.nodes)
	t.nodes[own].endColumn = len(t.Columns)
}

// keepsNullWhenSpread reports whether a tuple's columns would tell a null tuple from a tuple of nulls.
func keepsNullWhenSpread(tuple abi.Field) bool {
	neverNull := func(f abi.Field) bool {
		return !f.Optional && f.Type != abi.TypeNil && f.Type != abi.TypeAny && f.Type != ""
	}
	return !tuple.Optional || slices.ContainsFunc(tuple.Fields, neverNull)
}

// MakeNamesUnique numbers the names that repeat. It ignores case, as most readers do.
func MakeNamesUnique(fields []abi.Field) {
	uses := map[string]int{}
	for i := range fields {
		name := strings.ToValidUTF8(cmp.Or(fields[i].Name, fmt.Sprint("_", i+1)), "_")
		for uses[strings.ToLower(name)] > 0 {
			uses[strings.ToLower(name)]++
			name = fmt.Sprint(name, "_", uses[strings.ToLower(name)])
		}
		uses[strings.ToLower(name)]++
		fields[i].Name = name
	}
}

// ErrShape is the reason to refuse a record that is not as its output declares.
var ErrShape = errors.New("it does not have the fields that the plugin declares for this output; --format text or msgpack can hold it")

// EachRow makes an Encode of a function that appends one row. When that is called, the Cells locate
// the row's values in b.
func (t *Table) EachRow(appendRow func(dst, b []byte) ([]byte, error)) Encode {
	return func(dst, records []byte) (_ []byte, n int, err error) {
		for ; len(records) > 0; n++ {
			end := t.cut(records)
			if end == abi.Invalid {
				return nil, 0, RefuseFirst(records, ErrShape)
			}
			dst, err = appendRow(dst, records)
			if err != nil {
				return nil, 0, RefuseFirst(records, err)
			}
			records = records[end:]
		}
		return dst, n, nil
	}
}

// cut sets the cells to the first record of b, and returns its end, unless it is malformed or has another shape.
func (t *Table) cut(b []byte) (i int) {
	for n := 0; n < len(t.nodes); n++ {
		node := &t.nodes[n]
		switch {
		case uint(i) >= uint(len(b)):
			return abi.Invalid
		case node.fields == 0 && node.endColumn > node.firstColumn:
			i = t.Cells[node.firstColumn].Read(b, i)
		case b[i] == abi.NilByte:
			for column := node.firstColumn; column < node.endColumn; column++ {
				t.Cells[column].Read(b, i)
			}
			i++
			n = node.endNode - 1
		default:
			var h abi.Head
			h, i = abi.ReadHead(b, i)
			if node.fields == 0 || h != (abi.Head{Kind: abi.KindArray, N: uint64(node.fields)}) {
				return abi.Invalid
			}
		}
	}
	return i
}

// CellText returns any value as the text of one cell, with arrays and maps as JSON. The result
// lasts until the next call.
func (t *Table) CellText(f *abi.Field, b []byte, c *Cell) (_ []byte, err error) {
	switch c.Kind {
	case abi.KindString:
		return b[c.Body:c.End], nil
	case abi.KindArray, abi.KindMap:
		t.scratch, _, err = t.Printer.AppendJSON(t.scratch[:0], f, b, c.Start)
	default:
		t.scratch, err = c.AppendScalar(t.scratch[:0], f, b)
	}
	return t.scratch, err
}

// MayStandAlone reports whether one side of a record may be a map that JSON Lines prints as the whole
// line: it has no name, and the other side has no column of a fixed type.
func MayStandAlone(side, other abi.Field) bool {
	mayBeMap := side.Type == abi.TypeMap || logical.IsOpen(side.Type)
	return mayBeMap && side.Name == "" && (other.Type == abi.TypeNil || logical.IsOpen(other.Type))
}
