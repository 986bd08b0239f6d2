package json

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"wasmr/abi"
	"wasmr/host/format/convert"
)

// A key is the text between two values of an object, as in `,"name": `, or that which ends the object.
//
// Lines tend to repeat their keys in order, so each key predicts the next, and reading it is then one
// comparison. A key's text was valid when it was first met, and only keys that start with { are ever
// predicted for the start of an object, so text that matches a prediction is valid too.
type key struct {
	words, masks [keyWords]uint64 // its first bytes
	text         string
	next         prediction
	remembered   bool // it is in its node's keys, and may be predicted

	field int   // the inner field that it names, or noField or endOfObject
	exact bool  // it has the field's very name
	value *node // how to read what follows; nil at the end of the object
	name  string

	quick quickKey
}

const (
	keyWords = 3

	noField     = -1
	endOfObject = -2

	// Bounds on what is kept for objects whose names are data.
	maxRemembered = 1 << 14
	longKey       = 256
)

// A prediction is the last two keys that came at some place.
type prediction struct{ likely, other *key }

// member is where the value of a field lies in the record being written.
type member struct {
	start, end int
	key        *key // nil if the object has not named the field
}

func (k *key) isAt(line []byte, i int) bool {
	next, le := ahead(line, i), binary.LittleEndian
	differs := (le.Uint64(next[0:])^k.words[0])&k.masks[0] | (le.Uint64(next[8:])^k.words[1])&k.masks[1] | (le.Uint64(next[16:])^k.words[2])&k.masks[2]
	end := i + len(k.text)
	return differs == 0 && end <= len(line) && (len(k.text) <= 8*keyWords || string(line[i:end]) == k.text)
}

// object reads an object as a tuple. It writes each value as it comes, and puts them in order
// afterwards if it must. While they are in order, members[:count] is valid, and from then on, all of it.
func (d *decoder) object(dst []byte, n *node, i int) ([]byte, int) {
	if n.column != nil {
		dst = abi.AppendArray(dst, len(n.inner))
	}
	line, start, count, inOrder := d.line, len(dst), 0, true
	for predicted := &n.first; ; {
		k := predicted.likely
		if k == nil || !k.isAt(line, i) {
			k = d.unlikelyKey(n, predicted, i)
			if k == nil {
				return nil, failed
			}
		}
		i, predicted = i+len(k.text), &k.next
		if k.field == endOfObject {
			break
		}
		from := len(dst)
		dst, i = d.value(dst, k.value, i)
		switch {
		case i == failed && k.field == noField:
			return nil, failed
		case i == failed:
			return d.within(n.fieldName(k.field))
		case k.field == noField:
			continue
		case inOrder && k.field == count:
			count++
		default:
			if inOrder {
				clear(n.members[count:])
				inOrder = false
			}
			if other := n.members[k.field].key; other != nil && !d.mayRepeat(n, k, other) {
				return nil, failed
			}
		}
		n.members[k.field] = member{from, len(dst), k}
	}
	if !inOrder {
		return d.reorder(dst, n, start, i)
	}
	if count < len(n.inner) {
		return d.appendMissing(dst, n, count, i)
	}
	return dst, i
}

// appendMissing ends a tuple that lacks the fields from first on, and whose text ends at end.
func (d *decoder) appendMissing(dst []byte, n *node, first, end int) ([]byte, int) {
	for field := first; field < len(n.inner); field++ {
		dst = d.appendMissingField(dst, n, field)
		if dst == nil {
			return nil, failed
		}
	}
	return dst, end
}

func (d *decoder) appendMissingField(dst []byte, n *node, field int) []byte {
	dst, err := appendAbsent(dst, &n.column.Inner[field], convert.ErrMissing)
	if err != nil {
		d.err = fmt.Errorf("%s %w", n.fieldName(field), err)
	}
	return dst
}

// reorder puts the values in dst[start:] in the order of the fields.
func (d *decoder) reorder(dst []byte, n *node, start, end int) ([]byte, int) {
	d.scratch = append(d.scratch[:0], dst[start:]...)
	dst = dst[:start]
	for field, m := range n.members {
		if m.key != nil {
			dst = append(dst, d.scratch[m.start-start:m.end-start]...)
			continue
		}
		dst = d.appendMissingField(dst, n, field)
		if dst == nil {
			return nil, failed
		}
	}
	return dst, end
}

// mayRepeat is for an object with two keys for one field. If one has the field's very name, the
// other is another member, which only the sample may show: other lines may have been read by then.
func (d *decoder) mayRepeat(n *node, k, other *key) bool {
	if k.exact {
		k, other = other, k
	}
	switch {
	case k.exact || !other.exact:
		d.err = fmt.Errorf("the object names %s twice", n.fieldName(k.field))
	case d.learning:
		if !slices.Contains(d.otherMembers, k.name) {
			d.otherMembers = append(d.otherMembers, k.name)
		}
		return true
	default:
		d.err = fmt.Errorf("the object has both %q and %q, and other lines may have only the second: declare a column for each", other.name, k.name)
	}
	return false
}

// unlikelyKey returns the key at i, or nil, and makes it the likely one.
func (d *decoder) unlikelyKey(n *node, predicted *prediction, i int) *key {
	k := predicted.other
	if k == nil || !k.isAt(d.line, i) {
		k = d.readKey(n, predicted == &n.first, i)
	}
	if k != nil && k.remembered {
		predicted.likely, predicted.other = k, predicted.likely
	}
	return k
}

func (d *decoder) readKey(n *node, isFirst bool, i int) *key {
	p, read := &d.parser, 1
	if isFirst {
		read = 0
	}
	p.Reset(d.line, i)
	var name []byte
	more := p.More(read, '}')
	if more {
		name = p.Key()
		p.Peek()
	}
	if p.err != nil {
		d.err = p.err
		return nil
	}
	if k := n.keys[string(d.line[i:p.i])]; k != nil {
		return k
	}
	k := newKey(string(d.line[i:p.i]))
	if more && !d.findField(n, k, string(name)) {
		return nil
	}
	k.quick = d.newQuickKey(n, k)
	if d.remembered < maxRemembered && len(k.text) < longKey {
		if n.keys == nil {
			n.keys = map[string]*key{}
		}
		n.keys[k.text], k.remembered = k, true
		d.remembered++
	}
	return k
}

func newKey(text string) *key {
	k := &key{text: text, field: endOfObject}
	var first [8 * keyWords]byte
	copy(first[:], text)
	for w := range keyWords {
		k.words[w] = binary.LittleEndian.Uint64(first[8*w:])
		k.masks[w] = ^(math.MaxUint64 << (8 * max(0, len(text)-8*w)))
	}
	return k
}

func (d *decoder) findField(n *node, k *key, name string) (ok bool) {
	k.name, k.field = name, noField
	if n.column != nil {
		k.field, k.exact = convert.FindColumn(n.column.Inner, name)
	}
	if !k.exact && (d.strict || slices.Contains(d.otherMembers, name)) {
		k.field = noField
	}
	switch {
	case k.field != noField:
		k.value = n.inner[k.field]
	case d.strict && n.column != nil && !slices.Contains(d.otherMembers, name):
		d.err = fmt.Errorf("the member %q is not in the lines that the columns were inferred from: declare the input's columns", name)
		return false
	default:
		k.value = &node{depth: n.depth + 1}
	}
	return true
}
