package output

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format/table"
)

// A partitioner takes the partition columns out of records, and sorts what is left into directories.
type partitioner struct {
	columns []abi.Field // outermost first
	rest    abi.Output  // the records without those columns
	// keepsPairs leaves records whole. A format of pairs has no columns that a reader could put back.
	keepsPairs bool

	table    *table.Table
	indexes  []int // of the columns in table
	sides    [2]partitionedSide
	cutRows  table.Encode
	byValues map[string]*group // by the MessagePack of a record's partition values
	byDir    map[string]*group // by directory, since one value has several encodings

	// The batch being split.
	groups  []*group // those that it has records for
	spans   []span
	cut     []byte // the records without their partition columns
	scratch []byte
}

// partitionedSide says what is left of a key or a value.
type partitionedSide struct {
	spread bool  // it is a tuple
	kept   []int // the table's columns that stay in it
}

// A group is a directory, and the current batch's records for it: a list of spans, linked in their order.
type group struct {
	dir         string
	inBatch     bool
	first, last int
}

// A span is one record in partitioner.cut.
type span struct {
	start, end int
	next       int // 0 ends the list, since the first span follows no other
}

func newPartitioner(out abi.Output) (*partitioner, error) {
	p := &partitioner{table: table.New(out, false), rest: out, byValues: map[string]*group{}, byDir: map[string]*group{}}
	p.cutRows = p.table.EachRow(p.cutRow)
	for _, name := range out.PartitionBy {
		index, err := findPartitionColumn(p.table.Columns, name)
		if err == nil && slices.Contains(p.indexes, index) {
			err = errors.New("it is named twice")
		}
		if err != nil {
			return nil, fmt.Errorf("cannot partition by %q: %w", name, err)
		}
		p.indexes = append(p.indexes, index)
		p.columns = append(p.columns, p.table.Columns[index])
	}
	p.rest.PartitionBy = nil
	p.keepsPairs = out.Format == abi.FormatMsgpack || out.Format == abi.FormatSequenceFile
	if p.keepsPairs {
		return p, nil
	}
	if len(p.indexes) == len(p.table.Columns) {
		return nil, errors.New("cannot partition by every column, since the files would hold nothing")
	}
	p.rest.Key = p.keep(0, out.Key)
	p.rest.Value = p.keep(1, out.Value)
	return p, nil
}

func findPartitionColumn(columns []abi.Field, name string) (int, error) {
	var names []string
	for i, column := range columns {
		names = append(names, column.Name)
		if !strings.EqualFold(column.Name, name) {
			continue
		}
		if column.Type == abi.TypeTuple || column.Type == abi.TypeList || column.Type == abi.TypeMap {
			return 0, fmt.Errorf("it is a %s, which cannot name a directory", logical.Name(column))
		}
		return i, nil
	}
	return 0, fmt.Errorf("the output has no such column (it has: %s)", strings.Join(names, ", "))
}

// keep settles what is left of a side, and returns its field. Columns keep the names that they had.
func (p *partitioner) keep(side int, f abi.Field) abi.Field {
	s := &p.sides[side]
	var columns []abi.Field
	for i, place := range p.table.Places {
		if place.Side == side && !slices.Contains(p.indexes, i) {
			s.spread = place.Field != table.WholeSide
			s.kept = append(s.kept, i)
			columns = append(columns, p.table.Columns[i])
		}
	}
	switch {
	case len(columns) == 0:
		return abi.Field{Type: abi.TypeNil}
	case s.spread:
		return abi.Field{Name: f.Name, Type: abi.TypeTuple, Fields: columns}
	case columns[0].Name != "key" && columns[0].Name != "value":
		f.Name = columns[0].Name
	}
	return f
}

// split calls write once for each directory under path that the batch has records for.
func (p *partitioner) split(path string, records []byte, write func(dir string, records []byte) error) (n int, err error) {
	for _, g := range p.groups {
		g.inBatch = false
	}
	p.groups, p.spans = p.groups[:0], p.spans[:0]
	p.cut, n, err = p.cutRows(p.cut[:0], records)
	if path != "" {
		path += "/"
	}
	for i := 0; i < len(p.groups) && err == nil; i++ {
		err = write(path+p.groups[i].dir, p.gather(p.groups[i]))
	}
	return n, err
}

func (p *partitioner) gather(g *group) []byte {
	if len(p.groups) == 1 {
		return p.cut
	}
	p.scratch = p.scratch[:0]
	for s := p.spans[g.first]; ; s = p.spans[s.next] {
		p.scratch = append(p.scratch, p.cut[s.start:s.end]...)
		if s.next == 0 {
			return p.scratch
		}
	}
}

// cutRow appends the current row without its partition columns, and adds it to its group.
func (p *partitioner) cutRow(dst, b []byte) ([]byte, error) {
	start := len(dst)
	dst = p.appendRest(dst, b)
	own := len(p.spans)
	p.spans = append(p.spans, span{start: start, end: len(dst)})

	g, err := p.groupOfRow(b)
	if err != nil {
		return nil, err
	}
	if g.inBatch {
		p.spans[g.last].next = own
	} else {
		g.inBatch, g.first = true, own
		p.groups = append(p.groups, g)
	}
	g.last = own
	return dst, nil
}

func (p *partitioner) appendRest(dst, b []byte) []byte {
	if p.keepsPairs {
		return append(dst, b[:abi.Skip(b, abi.Skip(b, 0))]...)
	}
	for i := range p.sides {
		side := &p.sides[i]
		switch {
		case len(side.kept) == 0:
			dst = append(dst, abi.NilByte)
		case side.spread:
			dst = abi.AppendArray(dst, len(side.kept))
		}
		dst = p.appendCells(dst, b, side.kept)
	}
	return dst
}

func (p *partitioner) groupOfRow(b []byte) (*group, error) {
	p.scratch = p.appendCells(p.scratch[:0], b, p.indexes)
	g := p.byValues[string(p.scratch)]
	if g != nil {
		return g, nil
	}
	dir, err := partitionDir(p.columns, p.scratch)
	if err != nil {
		return nil, err
	}
	g = p.byDir[dir]
	if g == nil {
		g = &group{dir: dir}
		p.byDir[dir] = g
	}
	if len(p.byValues) < MaxPaths {
		p.byValues[string(p.scratch)] = g
	}
	return g, nil
}

func (p *partitioner) appendCells(dst, b []byte, columns []int) []byte {
	for _, column := range columns {
		c := &p.table.Cells[column]
		dst = append(dst, b[c.Start:c.End]...)
	}
	return dst
}
