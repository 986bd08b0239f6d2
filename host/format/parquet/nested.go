package parquet

import (
	"fmt"
	"io"
	"slices"

	"wasmr/abi"
	"wasmr/host/format/vector"
)

// assembledColumn puts its rows together as MessagePack, from the levels and values of its leaves.
//
// Nested columns are read so. So are flat ones whose pages do not all fit in memory at once: such a
// column is lean, and holds only the rows that it has assembled. It unpacks its page again for the next.
type assembledColumn struct {
	root     *assembly
	cursors  []*cursor
	maxBytes int // of the rows that it assembles at once
	isLean   bool

	held     []byte // rows, one after another
	next     int    // the offset in held of the first that has not been passed
	heldRows int    // from there on
	entries  vector.Entries
	nulls    []byte
	out      vector.Vector
	err      error
}

// assembly is a node, with what is needed of it for each value.
type assembly struct {
	*node
	shape    shape
	children []*assembly
	cursors  []*cursor // of its leaves
}

// cursor takes a leaf's levels one at a time.
type cursor struct {
	*leafReader
	level, levels int    // the index of the next in what was read, and their count
	value         uint32 // the index of the next value
}

// cursorBlock is how many levels a cursor reads at once.
const cursorBlock = 512

func newAssembledColumn(n *node, leaves []*leafReader, maxBytes int, isLean bool) *assembledColumn {
	c := &assembledColumn{maxBytes: maxBytes, isLean: isLean}
	for _, leaf := range leaves {
		c.cursors = append(c.cursors, &cursor{leafReader: leaf})
	}
	c.root = newAssembly(n, c.cursors)
	c.entries.Kind, c.out.Entries = vector.Values, &c.entries
	return c
}

func newAssembly(n *node, cursors []*cursor) *assembly {
	a := &assembly{node: n, shape: n.shape(), cursors: cursors[:len(n.leaves)]}
	for _, child := range n.children {
		a.children = append(a.children, newAssembly(child, cursors))
		cursors = cursors[len(child.leaves):]
	}
	return a
}

func (c *assembledColumn) ahead(left int64) (int, error) {
	if c.heldRows == 0 {
		c.assemble(left)
	}
	return c.heldRows, c.err
}

func (c *assembledColumn) read(rows int) (*vector.Vector, error) {
	c.entries.Data, c.out.Nulls = c.held, nil
	c.entries.Starts, c.entries.Ends = slices.Grow(c.entries.Starts[:0], rows)[:rows], slices.Grow(c.entries.Ends[:0], rows)[:rows]
	c.nulls = append(c.nulls[:0], make([]byte, rows)...)
	for row := range rows {
		if c.held[c.next] == abi.NilByte {
			c.nulls[row], c.out.Nulls = 1, c.nulls
		}
		c.entries.Starts[row] = uint32(c.next)
		c.next = abi.Skip(c.held, c.next)
		c.entries.Ends[row] = uint32(c.next)
	}
	c.heldRows -= rows
	return &c.out, nil
}

func (c *assembledColumn) skip(rows int64) error {
	for ; rows > 0; rows-- {
		if c.heldRows == 0 && c.root.isFlat() {
			c.cursors[0].rewind()
			c.cursors[0].position += int(rows) // a level is a row
			break
		}
		if _, err := c.ahead(rows); err != nil {
			return err
		}
		c.next = abi.Skip(c.held, c.next)
		c.heldRows--
	}
	return nil
}

func (c *assembledColumn) end() error {
	for _, k := range c.cursors {
		k.rewind()
		if err := k.end(); err != nil {
			return err
		}
	}
	return nil
}

// assemble replaces the held rows with the next, which are at least one and at most left.
func (c *assembledColumn) assemble(left int64) {
	c.held, c.next = c.held[:0], 0
	if c.isLean {
		const lastRow = 256 // which may take it past the limit
		c.held = slices.Grow(c.held, c.maxBytes+lastRow)
	} else {
		left = min(left, vector.MaxRows)
	}
	for ; int64(c.heldRows) < left && c.err == nil && len(c.held) < c.maxBytes; c.heldRows++ {
		c.held = c.appendField(c.held, c.root)
	}
	if c.isLean {
		for _, k := range c.cursors {
			k.rewind()
			k.release()
		}
	}
}

// rewind gives back the levels that were read and not taken.
func (k *cursor) rewind() {
	if k.level < k.levels {
		k.position -= k.levels - k.level
		k.isLoaded = false // since decoders cannot go back
	}
	k.level, k.levels = 0, 0
}

// peek reports whether a leaf has another level in the row group.
func (c *assembledColumn) peek(k *cursor) bool {
	if k.level < k.levels {
		return true
	}
	count, err := k.ahead()
	if err == nil && c.err == nil {
		count = min(count, cursorBlock)
		if err = k.read(count); err == nil {
			k.level, k.levels, k.value = 0, count, 0
			return true
		}
	}
	if err != io.EOF {
		c.fail(err)
	}
	return false
}

func (k *cursor) definitionLevel() uint32 {
	if len(k.definitionLevels) == 0 {
		return k.definition
	}
	return k.definitionLevels[k.level]
}

func (c *assembledColumn) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// isAbsent reports whether the node has no value here, and if so passes over the levels that say it.
func (c *assembledColumn) isAbsent(a *assembly) bool {
	if first := a.cursors[0]; c.peek(first) && first.definitionLevel() >= a.definition {
		return false
	}
	for _, k := range a.cursors {
		if !c.peek(k) || k.definitionLevel() >= a.definition {
			c.fail(errCorrupt)
			break
		}
		k.level++
	}
	return true
}

func (c *assembledColumn) appendField(dst []byte, a *assembly) []byte {
	switch {
	case a.isRepeated():
		return c.appendRepeats(dst, a, shapeOldList)
	case a.isOptional() && c.isAbsent(a):
		return append(dst, abi.NilByte)
	}
	return c.appendPresent(dst, a)
}

func (c *assembledColumn) appendPresent(dst []byte, a *assembly) []byte {
	if a.children == nil {
		k := a.cursors[0]
		if !c.peek(k) || k.definitionLevel() != k.definition {
			c.fail(errCorrupt)
			return dst
		}
		k.level++
		k.value++
		return k.values.AppendRow(dst, k.value-1)
	}
	if a.shape != shapeTuple {
		return c.appendRepeats(dst, a.children[0], a.shape)
	}
	dst = abi.AppendArray(dst, len(a.children))
	for _, child := range a.children {
		dst = c.appendField(dst, child)
	}
	return dst
}

// appendRepeats appends the list or map whose repeated node is a.
func (c *assembledColumn) appendRepeats(dst []byte, a *assembly, of shape) []byte {
	start, count := len(dst), 0
	dst = vector.BeginItems(dst)
	for more := !c.isAbsent(a); more && c.err == nil; count++ {
		if of == shapeOldList {
			dst = c.appendPresent(dst, a)
		} else {
			for _, child := range a.children {
				dst = c.appendField(dst, child)
			}
		}
		if len(dst)-start > abi.MaxRecord {
			c.fail(fmt.Errorf("a row is longer than the limit of %d MiB", abi.MaxRecord>>20))
		}
		first := a.cursors[0]
		more = c.peek(first) && first.repetitionLevels[first.level] >= a.repetition
	}
	return vector.EndItems(dst, start, count, of == shapeMap)
}
