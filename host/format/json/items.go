package json

import (
	"fmt"
	"slices"

	"wasmr/abi"
	"wasmr/host/format/convert"
)

// nextItem moves on in an array or object, given how many items have been read. With none read, i is
// the opening bracket.
func (d *decoder) nextItem(i, read int, closing byte) (next int, more bool) {
	p := &d.parser
	p.Reset(d.line, i)
	more = p.More(read, closing)
	p.Peek()
	if p.err != nil {
		d.err = p.err
		return failed, false
	}
	return p.i, more
}

// setHead puts the head of an array or map in the byte that was left for it at dst[at].
func setHead(dst []byte, at int, head []byte) []byte {
	if len(head) == 1 {
		dst[at] = head[0]
		return dst
	}
	return slices.Replace(dst, at, at+1, head...)
}

func (d *decoder) list(dst []byte, n *node, i int) ([]byte, int) {
	line, start, item := d.line, len(dst), n.item
	if n.column != nil {
		dst = append(dst, 0)
	} else if item == nil {
		item = &node{depth: n.depth + 1}
		n.item = item
	}
	count := 0
	for more := true; ; count++ {
		// A bracket or comma with no space around it is the usual case.
		next := ahead(line, i)
		switch {
		case count > 0 && next[0] == ']' && i < len(line):
			i, more = i+1, false
		case i+1 < len(line) && next[1] > ' ' && (count == 0 && next[1] != ']' || next[0] == ','):
			i++
		default:
			i, more = d.nextItem(i, count, ']')
		}
		if !more {
			break
		}
		dst, i = d.innerValue(dst, n, item, i)
		if i == failed {
			return d.within(fmt.Sprintf("item %d", count+1))
		}
	}
	if n.column == nil || i == failed {
		return dst, i
	}
	var head [5]byte
	return setHead(dst, start, abi.AppendArray(head[:0], count)), i
}

// innerValue is value, but gives a nil to a field of the outer node that is passed over.
func (d *decoder) innerValue(dst []byte, outer, n *node, i int) ([]byte, int) {
	if n.column == nil && outer.column != nil {
		dst = append(dst, abi.NilByte)
	}
	return d.value(dst, n, i)
}

func (d *decoder) tupleByPosition(dst []byte, n *node, i int) (_ []byte, end int) {
	dst = abi.AppendArray(dst, len(n.inner))
	count := 0
	for ; ; count++ {
		var more bool
		i, more = d.nextItem(i, count, ']')
		if i == failed {
			return nil, failed
		}
		if !more {
			return d.appendMissing(dst, n, count, i)
		}
		if count == len(n.inner) {
			return d.fail(fmt.Errorf("has more than the %d items that the plugin reads", count))
		}
		dst, i = d.innerValue(dst, n, n.inner[count], i)
		if i == failed {
			return d.within(n.fieldName(count))
		}
	}
}

func (n *node) fieldName(field int) string { return convert.ColumnName(n.column.Fields[field], field) }

// entries reads an object as a map, whose keys are the text of its names.
func (d *decoder) entries(dst []byte, n *node, i int) (_ []byte, end int) {
	start, count := len(dst), 0
	dst = append(dst, 0)
	for ; ; count++ {
		var more bool
		i, more = d.nextItem(i, count, '}')
		if i == failed {
			return nil, failed
		}
		if !more {
			var head [5]byte
			return setHead(dst, start, abi.AppendMap(head[:0], count)), i
		}
		dst, i = d.mapKey(dst, &n.column.Inner[0], i)
		if i != failed {
			dst, i = d.innerValue(dst, n, n.inner[1], i)
		}
		if i == failed {
			return d.within(fmt.Sprintf("item %d", count+1))
		}
	}
}

func (d *decoder) mapKey(dst []byte, c *convert.Column, i int) (_ []byte, end int) {
	p := &d.parser
	p.Reset(d.line, i)
	name := p.String()
	p.expect(':')
	err := p.err
	switch {
	case err != nil:
	case c.IsNested():
		dst, err = NewCellReader(c, d.own).Append(dst, name)
	default:
		dst, err = d.appendString(dst, c, name)
	}
	if err != nil {
		return d.fail(err)
	}
	return dst, d.skipSpace(p.i)
}
