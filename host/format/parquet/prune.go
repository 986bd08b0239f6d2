package parquet

import (
	"slices"
	"sort"

	meta "github.com/parquet-go/parquet-go/format"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/filter"
)

// pruner finds the rows that statistics show cannot meet an input's conditions.
type pruner struct {
	filter  *filter.Filter
	columns map[int]*prunedColumn // the flat ones that are tested, by their index in the projection
	// The indexes of all row groups lie together, so each kind is read through its own buffer.
	columnIndexes section
	offsetIndexes section
}

type prunedColumn struct {
	*node
	chunk  columnChunk
	bounds meta.ColumnIndex
	pages  []meta.PageLocation // empty if there is no index
	plain  []byte
	buffer entryBuffer
}

func newPruner(in abi.Input, columns projection, src *format.Source) (*pruner, error) {
	f, err := filter.New(in, columns.stored)
	if err != nil {
		return nil, err
	}
	indexes := section{src: src.Stored, end: src.Length, readAhead: 256 << 10}
	p := &pruner{filter: f, columns: map[int]*prunedColumn{}, columnIndexes: indexes, offsetIndexes: indexes}
	for _, index := range f.Tested() {
		if index >= 0 && columns.nodes[index] != nil && columns.nodes[index].isFlat() {
			p.columns[index] = &prunedColumn{node: columns.nodes[index]}
		}
	}
	return p, nil
}

// gaps returns the rows of a group that need not be read, in order.
func (p *pruner) gaps(g *storedGroup) (gaps []span, err error) {
	for _, c := range p.columns {
		c.chunk, c.pages = columnChunk{}, nil
		if err := decodeStruct(g.chunks[c.leafIndex], &c.chunk); err != nil {
			return nil, err
		}
	}
	if !p.mayMatchAt(0) {
		return []span{{0, g.rows}}, nil
	}
	// From one of these rows to the next, every column stays within one page.
	cuts := []int64{0, g.rows}
	for _, c := range p.columns {
		if err := p.readIndex(c, g.rows); err != nil {
			return nil, err
		}
		for _, page := range c.pages {
			cuts = append(cuts, page.FirstRowIndex)
		}
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	for i, start := range cuts[:len(cuts)-1] {
		switch last := len(gaps) - 1; {
		case p.mayMatchAt(start):
		case last >= 0 && gaps[last].End == start:
			gaps[last].End = cuts[i+1]
		default:
			gaps = append(gaps, span{start, cuts[i+1]})
		}
	}
	return gaps, nil
}

// readIndex reads a column's page index, and keeps it if it is sound.
func (p *pruner) readIndex(c *prunedColumn, rows int64) error {
	if c.chunk.ColumnIndexOffset <= 0 || c.chunk.OffsetIndexOffset <= 0 || c.chunk.Encryption.Valid {
		return nil
	}
	var locations meta.OffsetIndex
	c.bounds = meta.ColumnIndex{}
	p.columnIndexes.offset, p.offsetIndexes.offset = c.chunk.ColumnIndexOffset, c.chunk.OffsetIndexOffset
	if err := p.columnIndexes.readStruct(&c.bounds); err != nil {
		return err
	}
	if err := p.offsetIndexes.readStruct(&locations); err != nil {
		return err
	}
	pages := locations.PageLocations
	if len(c.bounds.NullPages) != len(pages) || len(c.bounds.MinValues) != len(pages) || len(c.bounds.MaxValues) != len(pages) {
		return nil
	}
	for i, page := range pages {
		if i == 0 && page.FirstRowIndex != 0 || i > 0 && page.FirstRowIndex < pages[i-1].FirstRowIndex || page.FirstRowIndex > rows {
			return nil
		}
	}
	c.pages = pages
	return nil
}

func (p *pruner) mayMatchAt(row int64) bool {
	return p.filter.MayMatch(func(column int) filter.Zone {
		c := p.columns[column]
		if c == nil {
			return filter.Zone{}
		}
		z := c.zoneAt(row)
		z.NoNulls = z.NoNulls || !c.isOptional()
		return z
	})
}

// zoneAt describes the page that has a row, or the whole chunk if there is no index.
func (c *prunedColumn) zoneAt(row int64) (z filter.Zone) {
	if len(c.pages) == 0 {
		m := &c.chunk.Metadata
		nulls, isCounted := m.Statistics.Nulls.Get()
		z = filter.Zone{NoNulls: isCounted && nulls == 0, NoValues: isCounted && nulls == m.Values && c.isOptional()}
		if m.Statistics.Min.Valid && m.Statistics.Max.Valid {
			c.setBounds(&z, m.Statistics.Min.V, m.Statistics.Max.V)
		}
		return z
	}
	page := sort.Search(len(c.pages), func(i int) bool { return c.pages[i].FirstRowIndex > row }) - 1
	z.NoNulls = page < len(c.bounds.NullCounts) && c.bounds.NullCounts[page] == 0
	if !c.bounds.NullPages[page] {
		c.setBounds(&z, c.bounds.MinValues[page], c.bounds.MaxValues[page])
		return z
	}
	// Some writers mark a page so when they have no statistics for it, and then count no nulls.
	z.NoValues = c.isOptional() && page < len(c.bounds.NullCounts) && c.bounds.NullCounts[page] > 0
	z.NoNulls = false
	return z
}

func (c *prunedColumn) setBounds(z *filter.Zone, least, greatest []byte) {
	c.plain = c.plain[:0]
	for _, bound := range [][]byte{least, greatest} {
		if c.typ.width > 0 && len(bound) != c.typ.width {
			return
		}
		c.plain = appendPlainValue(c.plain, bound, c.typ.width)
	}
	values := plainValues{data: c.plain, width: c.typ.width}
	if c.typ.ordered && values.read(&c.buffer, 2, c.typ.decode) == nil {
		z.Bounds = &c.buffer.Entries
	}
}
