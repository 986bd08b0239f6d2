package parquet

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"wasmr/abi"
	"wasmr/host/format"
)

// layout is the part of a footer that reading some columns of some row groups needs. It is what a
// piece carries, so it is kept small: the parent process holds one for every split.
type layout struct {
	Schema        []meta.SchemaElement `thrift:"1"` // a root, and only the columns that are read
	Groups        []group              `thrift:"2"`
	SkippedGroups int64                `thrift:"3"` // that their statistics ruled out
	SkippedRows   int64                `thrift:"4"` // in those
}

type group struct {
	FirstRow int64   `thrift:"1"`
	Rows     int64   `thrift:"2"`
	Chunks   []chunk `thrift:"3"` // for each leaf of the layout's schema
	Gaps     []span  `thrift:"4"` // rows that the page index ruled out, in order
}

// span is the rows of a group from Start to before End.
type span struct {
	Start int64 `thrift:"1"`
	End   int64 `thrift:"2"`
}

type chunk struct {
	Offset       int64                 `thrift:"1"` // from the start of the piece
	Length       int64                 `thrift:"2"`
	UnpackedSize int64                 `thrift:"3"`
	Values       int64                 `thrift:"4"`
	Codec        meta.CompressionCodec `thrift:"5"`
}

// projection is the columns of a schema that an input reads.
type projection struct {
	stored []abi.Field // for each column that is read, under the input's name for it
	nodes  []*node     // nil for one that the file lacks
}

func project(in abi.Input, src *format.Source, top []*node) (p projection, err error) {
	names := make([]string, len(top))
	for i, n := range top {
		names[i] = n.Name
	}
	columns, indexes, err := format.FindColumns(in, src, names)
	if err != nil {
		return p, err
	}
	for i, declared := range columns {
		var n *node
		stored := abi.Field{Type: abi.TypeNil, Optional: true}
		if indexes[i] >= 0 {
			n = top[indexes[i]]
			if slices.Contains(p.nodes, n) {
				return p, fmt.Errorf("column %q is asked for twice", n.Name)
			}
			n.adaptTo(declared)
			stored = n.field()
		}
		if err := checkReadable(stored, 1); err != nil {
			return p, fmt.Errorf("column %q: %w", declared.Name, err)
		}
		stored.Name = declared.Name
		p.stored, p.nodes = append(p.stored, stored), append(p.nodes, n)
	}
	return p, nil
}

// adaptTo settles how INT96 timestamps are read.
func (n *node) adaptTo(declared abi.Field) {
	if !n.isFlat() {
		declared = abi.Field{}
	}
	for _, leaf := range n.leaves {
		if leaf.Type.V == meta.Int96 && leaf.typ.field.Type == abi.TypeTimestamp {
			leaf.typ = int96As(declared)
		}
	}
}

// planner turns a footer into layouts, one row group at a time.
type planner struct {
	*footer
	schema  []meta.SchemaElement
	leaves  []*node // that are read
	width   int     // leaves in all
	pruner  *pruner // nil if there are no conditions
	stored  storedGroup
	nextRow int64
}

func newPlanner(in abi.Input, src *format.Source) (*planner, error) {
	footer, err := openFooter(src.Stored, src.Length)
	if err != nil {
		return nil, err
	}
	columns, err := project(in, src, footer.columns)
	if err != nil {
		return nil, err
	}
	p := &planner{footer: footer, schema: []meta.SchemaElement{{NumChildren: thrift.New[int32](0)}}}
	for _, n := range footer.columns {
		p.width += len(n.leaves)
	}
	for _, n := range columns.nodes {
		if n != nil {
			p.schema[0].NumChildren.V++
			p.schema, p.leaves = append(p.schema, n.elements...), append(p.leaves, n.leaves...)
		}
	}
	if len(in.Where) > 0 {
		p.pruner, err = newPruner(in, columns, src)
	}
	return p, err
}

// next reads the next row group that has rows, or returns io.EOF.
func (p *planner) next() error {
	for {
		if err := p.nextGroup(&p.stored); err != nil || p.stored.rows > 0 {
			return err
		}
	}
}

// addTo adds the row group that was read last to a layout.
func (p *planner) addTo(l *layout) error {
	if len(p.stored.chunks) != p.width {
		return errCorrupt
	}
	g := group{FirstRow: p.nextRow, Rows: p.stored.rows}
	p.nextRow += g.Rows
	if p.pruner != nil {
		var err error
		if g.Gaps, err = p.pruner.gaps(&p.stored); err != nil {
			return err
		}
		if len(g.Gaps) == 1 && g.Gaps[0] == (span{0, g.Rows}) {
			l.SkippedGroups++
			l.SkippedRows += g.Rows
			return nil
		}
	}
	for _, leaf := range p.leaves {
		c, err := p.chunkOf(leaf)
		if err != nil {
			return err
		}
		g.Chunks = append(g.Chunks, c)
	}
	l.Groups = append(l.Groups, g)
	return nil
}

func (p *planner) chunkOf(leaf *node) (chunk, error) {
	// Old writers left the header of a dictionary page out of the chunk's size.
	const uncounted = 100
	var stored columnChunk
	if err := decodeStruct(p.stored.chunks[leaf.leafIndex], &stored); err != nil {
		return chunk{}, err
	}
	m, start := &stored.Metadata, stored.start()
	switch {
	case stored.Encryption.Valid:
		return chunk{}, fmt.Errorf("column %q: %w", leaf.Name, errEncrypted)
	case stored.FilePath != "":
		return chunk{}, errors.New("the Parquet file is a summary, whose rows are in other files")
	case start < int64(len(magic)) || m.StoredSize < 0 || m.StoredSize > p.dataEnd-start || m.Type != leaf.Type.V:
		return chunk{}, errCorrupt
	case m.Values < p.stored.rows || leaf.repetition == 0 && m.Values != p.stored.rows:
		return chunk{}, errCorrupt
	}
	return chunk{start, min(m.StoredSize+uncounted, p.dataEnd-start), m.UnpackedSize, m.Values, m.Codec}, nil
}

// layoutOf returns the layout of a piece, or that of a whole file.
func layoutOf(in abi.Input, src *format.Source) (l layout, err error) {
	if src.Layout != nil {
		err = decodeStruct(src.Layout, &l)
		return l, err
	}
	p, err := newPlanner(in, src)
	for err == nil {
		if err = p.next(); err == nil {
			err = p.addTo(&l)
		}
	}
	if err != io.EOF {
		return l, err
	}
	l.Schema = p.schema
	return l, nil
}
