package parquet

import (
	"slices"

	"wasmr/host/format/vector"
)

// A column reads one top-level column of a row group.
type column interface {
	// ahead returns how many rows the next batch may have at most, given that left remain in the group.
	ahead(left int64) (int, error)
	// read returns the next rows, which ahead allowed, and moves past them.
	read(rows int) (*vector.Vector, error)
	// skip moves past any number of rows.
	skip(rows int64) error
	// end checks that the group has no more rows.
	end() error
}

// flatColumn has one value or null in each row. Its vectors are its leaf's own entries and codes,
// which is why a batch ends where a page does.
type flatColumn struct {
	leaf   *leafReader
	vector vector.Vector
	codes  []uint32
	nulls  []byte
}

func (c *flatColumn) ahead(int64) (int, error) { return c.leaf.ahead() }
func (c *flatColumn) end() error               { return c.leaf.end() }

func (c *flatColumn) skip(rows int64) error {
	c.leaf.position += int(rows)
	return nil
}

func (c *flatColumn) read(rows int) (*vector.Vector, error) {
	l := c.leaf
	if err := l.read(rows); err != nil {
		return nil, err
	}
	present := l.values.Codes
	if present == nil {
		present = vector.AllRows(l.values.Len())
	}
	switch {
	case len(present) == 0 || l.isAlwaysNull():
		return vector.Null(), nil
	case len(present) == rows:
		return &l.values, nil
	}
	c.codes, c.nulls = slices.Grow(c.codes[:0], rows)[:rows], slices.Grow(c.nulls[:0], rows)[:rows]
	taken, last := 0, len(present)-1
	for row, level := range l.definitionLevels {
		c.codes[row], c.nulls[row] = present[min(taken, last)], byte(1-level)
		taken += int(level)
	}
	c.vector = vector.Vector{Entries: l.values.Entries, Codes: c.codes, Nulls: c.nulls}
	return &c.vector, nil
}
