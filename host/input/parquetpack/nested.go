package parquetpack

import (
	"fmt"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"wasmr/abi"
)

// node is a field of the schema. A value is there if its leaves' definition level reaches the node's.
type node struct {
	name                   string
	definition, repetition int
	optional, repeated     bool
	isList, isMap          bool
	children               []*node
	leaves                 []*leaf // all below it, or its own
	depth                  int
}

func newNode(c *parquet.Column, definition, repetition int) *node {
	n := &node{name: c.Name(), optional: c.Optional(), repeated: c.Repeated(), definition: definition, repetition: repetition}
	if n.optional || n.repeated {
		n.definition++
	}
	if n.repeated {
		n.repetition++
	}
	if c.Leaf() {
		n.leaves = []*leaf{{index: c.Index(), typ: c.Type()}}
		return n
	}
	for _, child := range c.Columns() {
		n.children = append(n.children, newNode(child, n.definition, n.repetition))
		n.leaves = append(n.leaves, n.children[len(n.children)-1].leaves...)
		n.depth = max(n.depth, 1+n.children[len(n.children)-1].depth)
	}
	if logical := c.Type().LogicalType(); logical != nil && len(n.children) == 1 && n.children[0].repeated {
		_, n.isList = logical.Value.(*format.ListType)
		_, n.isMap = logical.Value.(*format.MapType)
		n.isMap = n.isMap && len(n.children[0].children) == 2
	}
	return n
}

type nestedColumn struct {
	*node
	vector *Vector
}

func (r *Rows) readNested(most int) (rows int) {
	if r.nested == nil {
		r.read += int64(most)
		return most
	}
	for _, c := range r.nested {
		c.vector.Values.Reset()
	}
	for size := 0; rows < most && size < blockBytes && r.err == nil; rows++ {
		size = 0
		for _, c := range r.nested {
			values := &c.vector.Values
			values.Add(r.appendField(values.Data, c.node))
			size += len(values.Data)
		}
		r.read++
	}
	return rows
}

// absent reports whether the node has no value here, and if so passes over the marks that say it.
func (r *Rows) absent(n *node) bool {
	if v := r.peek(n.leaves[0]); v != nil && v.DefinitionLevel() >= n.definition {
		return false
	}
	for _, l := range n.leaves {
		r.take(l)
	}
	return true
}

func (r *Rows) appendField(dst []byte, n *node) []byte {
	switch {
	case n.repeated:
		return r.appendRepeats(dst, n, abi.AppendArray, func(dst []byte) []byte { return r.appendPresent(dst, n) })
	case n.optional && r.absent(n):
		return append(dst, abi.NilByte)
	}
	return r.appendPresent(dst, n)
}

func (r *Rows) appendPresent(dst []byte, n *node) []byte {
	if n.children == nil {
		if v := r.take(n.leaves[0]); v != nil {
			return n.leaves[0].convert(dst, v)
		}
		return dst
	}
	inner := n.children[0]
	switch {
	case n.isMap:
		return r.appendRepeats(dst, inner, abi.AppendMap, func(dst []byte) []byte {
			return r.appendField(r.appendField(dst, inner.children[0]), inner.children[1])
		})
	case n.isList && len(inner.children) == 1 && inner.name != "array" && inner.name != n.name+"_tuple":
		return r.appendRepeats(dst, inner, abi.AppendArray, func(dst []byte) []byte { return r.appendField(dst, inner.children[0]) })
	case n.isList: // in the older layouts the repeated field is itself the item
		return r.appendField(dst, inner)
	}
	dst = abi.AppendMap(dst, len(n.children))
	for _, child := range n.children {
		dst = r.appendField(abi.AppendString(dst, child.name), child)
	}
	return dst
}

func (r *Rows) appendRepeats(dst []byte, n *node, head func([]byte, int) []byte, item func([]byte) []byte) []byte {
	start, count := len(dst), 0
	for more := !r.absent(n); more && r.err == nil; count++ {
		if dst = item(dst); len(dst) > abi.MaxRecord+blockBytes {
			r.fail(fmt.Errorf("row %d is longer than the limit of %d MiB", r.read, abi.MaxRecord>>20))
		}
		v := r.peek(n.leaves[0])
		more = v != nil && v.RepetitionLevel() >= n.repetition
	}
	// The count is known only now: append the head, and turn it round to the front.
	end := len(dst)
	dst = head(dst, count)
	var lead [5]byte
	size := copy(lead[:], dst[end:])
	copy(dst[start+size:], dst[start:end])
	copy(dst[start:], lead[:size])
	return dst
}
