package table

import (
	"cmp"
	"fmt"
	"slices"

	"wasmr/abi"
)

// spreadName is the name of the column that a deep Table gives to a field of a tuple.
func spreadName(tuple string, f abi.Field, position int) string {
	return tuple + "_" + cmp.Or(f.Name, fmt.Sprint(position+1))
}

// A Gatherer undoes what a deep Table does to tuples, for a job that reads them back as it wrote them.
type Gatherer struct {
	// Columns are those to read from the file in place of the declared ones.
	Columns []abi.Field
	parts   []part
}

// A part is a column, or a tuple that is gathered from several.
type part struct {
	parts    []part
	optional bool
}

// NewGatherer returns nil unless a declared tuple is spread over columns of a file. has reports
// whether the file has a column.
func NewGatherer(declared []abi.Field, has func(name string) bool) *Gatherer {
	g := &Gatherer{}
	for _, f := range declared {
		g.parts = append(g.parts, g.add(f, has))
	}
	if !slices.ContainsFunc(g.parts, func(p part) bool { return p.parts != nil }) {
		return nil
	}
	MakeNamesUnique(g.Columns)
	return g
}

func isSpread(f abi.Field, has func(string) bool) bool {
	if f.Type != abi.TypeTuple {
		return false
	}
	for i, inner := range f.Fields {
		inner.Name = spreadName(f.Name, inner, i)
		if has(inner.Name) || isSpread(inner, has) {
			return !has(f.Name)
		}
	}
	return false
}

func (g *Gatherer) add(f abi.Field, has func(string) bool) part {
	p := part{optional: f.Optional}
	if !isSpread(f, has) {
		g.Columns = append(g.Columns, f)
		return p
	}
	for i, inner := range f.Fields {
		inner.Name = spreadName(f.Name, inner, i)
		first := len(g.Columns)
		p.parts = append(p.parts, g.add(inner, has))
		for c := first; c < len(g.Columns) && f.Optional; c++ {
			g.Columns[c].Optional = true
		}
	}
	return p
}

// Append appends a well-formed array of the Columns as an array of the declared ones. An optional tuple
// whose columns are all null is null.
func (g *Gatherer) Append(dst, row []byte) []byte {
	_, i := abi.ReadHead(row, 0)
	dst, _ = part{parts: g.parts}.gather(dst, row, i)
	return dst
}

func (p part) gather(dst, row []byte, i int) (_ []byte, next int) {
	if p.parts == nil {
		next = abi.Skip(row, i)
		return append(dst, row[i:next]...), next
	}
	start := len(dst)
	dst, next = abi.AppendArray(dst, len(p.parts)), i
	for _, inner := range p.parts {
		dst, next = inner.gather(dst, row, next)
	}
	isValue := func(c byte) bool { return c != abi.NilByte }
	if p.optional && !slices.ContainsFunc(row[i:next], isValue) {
		dst = append(dst[:start], abi.NilByte)
	}
	return dst, next
}
