package json

import (
	"errors"

	"wasmr/abi"
	"wasmr/host/format/convert"
)

// What the vectored loop needs to know of nodes and keys. It is worked out on every machine, so that
// the types are the same everywhere.

// An action is what the vectored loop does with the values at a node that it can read itself.
type action uint8

const (
	actionSkip action = iota // checks any kind
	actionText
	actionInt
	actionFloat
	actionBool
	actionTuple
	actionList
	actionOther // reads only null
)

// maxQuickFields is the most fields of a tuple that the vectored loop reads, since it has a bit for each.
const maxQuickFields = 64

// quickNode is a node's column as the vectored loop sees it. The zero value is for a node with none.
type quickNode struct {
	action  action
	null    byte // the record's value for null, or 0 if the loop cannot give one
	scale   uint8
	largest [2]int64 // the magnitude of a negative integer, and of another

	head, headSize uint32 // of a tuple
	fields         []quickField
	all            uint64 // a bit for each field
}

// quickField is a field of a tuple, and where its value lies while the vectored loop writes the tuple.
type quickField struct {
	start, end uintptr //nolint:unused // the assembly uses them
	missing    byte    // as quickNode's null
}

// quickKey is a key as the vectored loop sees it.
type quickKey struct {
	bytes [lookahead]byte
	mask  uint32 // a bit for each of the bytes; 0 if the text is longer, so that the loop cannot match it
	size  int
	bit   uint64      // of its field, or 0
	later uint64      // the bits of that field and those after it
	field *quickField // never nil
}

func newQuickNode(n *node) quickNode {
	c := n.column
	q := quickNode{action: actionOther, null: absentByte(c, convert.ErrNull), scale: uint8(c.Scale), largest: [2]int64{-c.Least, c.Most}}
	switch {
	case n.quickText:
		q.action = actionText
	case c.Kind == convert.KindInt:
		q.action = actionInt
	case c.Kind == convert.KindFloat:
		q.action = actionFloat
	case c.Type == abi.TypeBool:
		q.action = actionBool
	case c.Type == abi.TypeList && n.item != nil && n.item.column != nil:
		q.action = actionList
	case c.Type == abi.TypeTuple && len(c.Inner) <= maxQuickFields:
		q.action, q.all = actionTuple, 1<<len(c.Inner)-1
		head := abi.AppendArray(nil, len(c.Inner))
		for i, b := range head {
			q.head |= uint32(b) << (8 * i)
		}
		q.headSize = uint32(len(head))
		for i := range c.Inner {
			q.fields = append(q.fields, quickField{missing: absentByte(&c.Inner[i], convert.ErrMissing)})
		}
	}
	return q
}

func absentByte(c *convert.Column, cause error) byte {
	value, err := appendAbsent(nil, c, cause)
	if err != nil {
		return 0
	}
	return value[0]
}

func (d *decoder) newQuickKey(n *node, k *key) quickKey {
	q := quickKey{size: len(k.text), field: &d.unusedField}
	if copy(q.bytes[:], k.text) == len(k.text) {
		q.mask = 1<<len(k.text) - 1
	}
	if k.field >= 0 && n.quick.action == actionTuple {
		q.bit, q.field = 1<<k.field, &n.quick.fields[k.field]
		q.later = -q.bit
	}
	return q
}

// errNotQuick leaves a line to encode.
var errNotQuick = errors.New("the line is unusual")

// encodeValid is encode for a line that is known to be UTF-8. It may refuse a good line.
func (r *lineReader) encodeValid(dst, line []byte) ([]byte, error) {
	switch {
	case r.root.column.IsOpen():
	case len(line) == 0 || line[0] != '{':
		return nil, errNotQuick
	case hasVectoredLoop:
		return r.appendVectored(dst, line)
	}
	return r.appendAll(dst, r.root, line)
}
