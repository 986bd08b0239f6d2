package json

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"

	"wasmr/abi"
	"wasmr/host/format/convert"
	"wasmr/host/format/text"
)

// A node is one place in a line's tree of values: how the value there is read, and what was there
// in earlier lines.
type node struct {
	column *convert.Column // nil if the value is only checked
	inner  []*node         // for each of the column's inner fields
	depth  int

	// quickText and quickPlaces say which values need no call: a string with no escapes, and a short
	// number with fewer places than that.
	quickText   bool
	quickPlaces int

	first   prediction      // of an object's first key
	keys    map[string]*key // by their text
	members []member        // for each inner field, in the object being read
	item    *node           // of an array

	quick quickNode
}

// decoder turns JSON into MessagePack of declared types, in one pass and with no allocation.
// Its methods return the index after what they read, or failed, and then err says why.
type decoder struct {
	line   []byte // with lookahead bytes of spare capacity
	err    error
	parser parser
	own    bool // wasmr wrote the text, so that bytes are base64 and JSON is inside a string

	// otherMembers are names that fold to a column's, but were seen beside its very name.
	otherMembers []string
	learning     bool // more of them are being looked for
	strict       bool // a member that no column takes is an error

	remembered  int // keys and nodes, which the input makes
	scratch     []byte
	unusedField quickField // that of every key with no field
}

const failed = -1

func (d *decoder) newNode(c *convert.Column, depth int) *node {
	n := &node{column: c, depth: depth, members: make([]member, len(c.Inner))}
	for i := range c.Inner {
		inner := &node{depth: depth + 1}
		if c.Inner[i].Kind != convert.KindNil {
			inner = d.newNode(&c.Inner[i], depth+1)
		}
		n.inner = append(n.inner, inner)
	}
	n.quickText = c.Type == abi.TypeString || c.IsOpen() || c.Type == abi.TypeBytes && !d.own
	const shortDigits = 7
	if c.Kind == convert.KindFloat {
		n.quickPlaces = math.MaxInt
	} else if c.Kind == convert.KindInt && c.Scale+shortDigits <= convert.MaxScale {
		n.quickPlaces = c.Scale + 1
	}
	if c.Type == abi.TypeList && len(n.inner) > 0 {
		n.item = n.inner[0]
	}
	n.quick = newQuickNode(n)
	return n
}

func (d *decoder) fail(err error) ([]byte, int) {
	d.err = err
	return nil, failed
}

// within adds the place of the value that failed to the error, unless the text is not JSON.
func (d *decoder) within(place string) ([]byte, int) {
	if _, syntax := errors.AsType[*syntaxError](d.err); !syntax {
		d.err = fmt.Errorf("%s: %w", place, d.err)
	}
	return nil, failed
}

// appendAll reads a text that is one value.
func (d *decoder) appendAll(dst []byte, n *node, line []byte) ([]byte, error) {
	d.line = line
	dst, end := d.value(dst, n, d.skipSpace(0))
	if end == failed {
		return nil, d.err
	}
	if end == len(line) {
		return dst, nil
	}
	d.parser.Reset(line, end)
	return dst, d.parser.End()
}

func (d *decoder) skipSpace(i int) int {
	if i < len(d.line) && d.line[i] > ' ' {
		return i
	}
	d.parser.Reset(d.line, i)
	d.parser.Peek()
	return d.parser.i
}

// value reads the value at i, which is not past the end of the line.
func (d *decoder) value(dst []byte, n *node, i int) ([]byte, int) {
	line, c := d.line, n.column
	next := ahead(line, i)
	switch first := next[0]; {
	case first == '"':
		end := plainStringEnd(line, i)
		if end > 0 && c == nil {
			return dst, end
		}
		if end > 0 && n.quickText {
			return text.AppendShort(dst, line[i+1:end-1]), end
		}
	case first <= '9':
		digits, places, size := shortNumber(next)
		if size == 0 || i+size > len(line) {
			break
		}
		if c == nil {
			return dst, i + size
		}
		if places >= n.quickPlaces {
			break
		}
		sign := int64(1)
		if first == '-' {
			sign = -1
		}
		if c.Kind == convert.KindFloat {
			return abi.AppendFloat(dst, float64(sign)*float64(digits)/convert.FloatPowers[places]), i + size
		}
		v := sign * digits * convert.IntPowers[c.Scale-places]
		if v >= c.Least && v <= c.Most {
			return convert.AppendWideInt(dst, v), i + size
		}
	case i == len(line):
	case first == '{' && (c == nil && n.depth < abi.MaxDepth && d.remembered < maxRemembered || c != nil && c.Type == abi.TypeTuple):
		return d.object(dst, n, i)
	case first == '[' && (c == nil && n.depth < abi.MaxDepth || c != nil && c.Type == abi.TypeList && len(n.inner) > 0):
		return d.list(dst, n, i)
	}
	return d.otherValue(dst, n, i)
}

// otherValue reads any value, and is what defines how each is read.
func (d *decoder) otherValue(dst []byte, n *node, i int) (_ []byte, end int) {
	p, c := &d.parser, n.column
	p.Reset(d.line, i)
	first := p.Peek()
	var err error
	switch {
	case c == nil:
		p.Skip()
	case first == 'n':
		p.Scalar()
		dst, err = appendAbsent(dst, c, convert.ErrNull)
	case c.IsOpen(), c.Type == abi.TypeList && first == '[' && len(n.inner) == 0, c.Type == abi.TypeMap && first == '{' && len(n.inner) == 0:
		dst = p.Append(dst, abi.MaxDepth-n.depth)
	case c.Type == abi.TypeTuple && first == '{', c.Type == abi.TypeList && first == '[':
		return d.value(dst, n, p.i) // there was space before it
	case c.Type == abi.TypeTuple && first == '[':
		return d.tupleByPosition(dst, n, p.i)
	case c.Type == abi.TypeMap && first == '{':
		return d.entries(dst, n, p.i)
	case c.IsNested():
		err = fmt.Errorf("%s is not of the type %s", convert.Show(p.Skip()), c.Type)
	case first == '"' && (c.Type != abi.TypeJSON || d.own):
		dst, err = d.appendString(dst, c, p.String())
	default:
		// The text as written keeps every digit of a decimal, and gives a string column any value's JSON.
		dst, err = c.AppendShown(dst, p.Skip())
	}
	if p.err != nil {
		return d.fail(p.err)
	}
	if err != nil {
		return d.fail(err)
	}
	return dst, p.i
}

func (d *decoder) appendString(dst []byte, c *convert.Column, s []byte) (_ []byte, err error) {
	if c.Type != abi.TypeBytes || !d.own {
		return c.AppendShown(dst, s)
	}
	d.scratch, err = base64.StdEncoding.AppendDecode(d.scratch[:0], s)
	return abi.AppendString(dst, d.scratch), err
}

// appendAbsent makes a list or map that must have a value empty, since programs leave out empty ones.
func appendAbsent(dst []byte, c *convert.Column, cause error) ([]byte, error) {
	switch {
	case !c.Optional && c.Type == abi.TypeList:
		return abi.AppendArray(dst, 0), nil
	case !c.Optional && c.Type == abi.TypeMap:
		return abi.AppendMap(dst, 0), nil
	}
	return c.AppendAbsent(dst, cause)
}
