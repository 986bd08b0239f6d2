package filter

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"wasmr/abi"
	"wasmr/host/format/vector"
)

// Vectors gives the stored columns of a batch, by their index.
type Vectors interface {
	Vector(column int) (*vector.Vector, error)
}

// Apply returns a byte for each row of a batch: 1 if it meets the conditions, and otherwise 0.
// A value that cannot be tested passes, so that its row does not vanish: the row has a Refusal.
// Only the vectors that can change the answer are asked for.
func (f *Filter) Apply(batch Vectors, rows int) ([]byte, error) {
	for _, c := range f.columns {
		c.vector = nil
	}
	mask, err := f.root.apply(batch, rows)
	// Whether a row has a Refusal must not depend on which tests the other rows made needless.
	for _, c := range f.columns {
		if err == nil && c.cast != nil && bytes.IndexByte(mask, 1) >= 0 {
			_, err = c.load(batch)
		}
	}
	return mask, err
}

// Select returns the rows for which Apply gives 1, in the memory of dst, which must have room for all.
func (f *Filter) Select(dst []uint32, batch Vectors, rows int) ([]uint32, error) {
	// One test of a column with a dictionary, the usual filter, needs no mask.
	if t := f.onlyTest(); t != nil {
		t.column.vector = nil
		v, err := t.column.load(batch)
		if err != nil {
			return nil, err
		}
		if v.Codes != nil && v.Nulls == nil {
			t.judgeOnce(v)
			return vector.SelectCoded(dst, t.verdicts, v.Codes[:rows]), nil
		}
	}
	mask, err := f.Apply(batch, rows)
	return vector.Select(dst, mask), err
}

// onlyTest returns the filter's test if it has just one, and that is of a column as it is stored.
func (f *Filter) onlyTest() *test {
	if only := f.root.children; len(only) == 1 && only[0].test != nil && only[0].test.column.cast == nil {
		return only[0].test
	}
	return nil
}

func (c *column) mayRefuse() bool { return c.vector != nil && c.cast != nil && c.cast.MayRefuse() }

// MayRefuse reports whether a row of the last batch may have a Refusal.
func (f *Filter) MayRefuse() bool { return slices.ContainsFunc(f.columns, (*column).mayRefuse) }

// Refusal says why a row of the last batch could not be tested, or is nil if it could.
func (f *Filter) Refusal(row uint32) error {
	for _, c := range f.columns {
		if c.mayRefuse() && c.cast.Refuses(row) {
			return fmt.Errorf("column %q: %w", c.name, c.cast.Reason(row))
		}
	}
	return nil
}

// apply returns the node's mask, which the caller may change.
func (n *node) apply(batch Vectors, rows int) ([]byte, error) {
	if n.test != nil || len(n.children) == 0 {
		n.mask = slices.Grow(n.mask[:0], vector.MaxRows)[:rows]
	}
	if n.test != nil {
		return n.mask, n.test.apply(n.mask, batch)
	}
	undecided := byte(1) // what a row has for as long as later children can change it
	if n.isAny {
		undecided = 0
	}
	if len(n.children) == 0 {
		fill(n.mask, undecided)
		return n.mask, nil
	}
	mask, err := n.children[0].apply(batch, rows)
	for _, child := range n.children[1:] {
		if err != nil || bytes.IndexByte(mask, undecided) < 0 {
			break
		}
		var more []byte
		if more, err = child.apply(batch, rows); err == nil {
			merge(mask, more, n.isAny)
		}
	}
	return mask, err
}

func fill(mask []byte, value byte) {
	for i := range mask {
		mask[i] = value
	}
}

// merge works on eight rows at a time, since masks have room for a whole number of eights.
func merge(mask, more []byte, isAny bool) {
	for i := 0; i < len(mask); i += 8 {
		a, b := binary.LittleEndian.Uint64(mask[i:i+8]), binary.LittleEndian.Uint64(more[i:i+8])
		merged := a & b
		if isAny {
			merged = a | b
		}
		binary.LittleEndian.PutUint64(mask[i:i+8], merged)
	}
}

func (c *column) load(batch Vectors) (*vector.Vector, error) {
	if c.vector != nil {
		return c.vector, nil
	}
	if c.index < 0 {
		return nil, fmt.Errorf("the condition on column %q could mean more than one column", c.name)
	}
	v, err := batch.Vector(c.index)
	if err == nil && c.cast != nil {
		v = c.cast.Apply(v)
	}
	c.vector = v
	return v, err
}

// judgeOnce gives a verdict on each of a vector's entries, unless they are a dictionary that has been judged.
func (t *test) judgeOnce(v *vector.Vector) {
	if v.Dictionary == 0 || v.Dictionary != t.dictionary {
		t.dictionary = v.Dictionary
		t.verdicts = slices.Grow(t.verdicts[:0], v.Len())[:v.Len()]
		t.judge(v.Entries)
	}
}

func (t *test) apply(mask []byte, batch Vectors) error {
	v, err := t.column.load(batch)
	if err != nil {
		return err
	}
	t.judgeOnce(v)
	if v.Codes == nil {
		copy(mask, t.verdicts)
	} else {
		vector.Lookup(mask, t.verdicts, v.Codes[:len(mask)])
	}
	if v.Nulls != nil {
		forNull := bit(t.acceptsNull)
		for row, isNull := range v.Nulls[:len(mask)] {
			mask[row] = mask[row]&^isNull | isNull&forNull
		}
	}
	if t.column.mayRefuse() {
		for row := range mask {
			mask[row] |= bit(t.column.cast.Refuses(uint32(row)))
		}
	}
	return nil
}

func (t *test) judge(entries *vector.Entries) {
	if entries.Kind == vector.Ints && len(t.literals) == 1 {
		if pivot, fits := t.literals[0].number.Int64(); fits {
			// The pivot stands for itself, or for a literal that is just above it.
			verdicts := [...]byte{bit(t.acceptsBelow), bit(t.accepts(key{number: t.literals[0].number})), bit(t.acceptsAbove)}
			for i, v := range entries.Fixed {
				t.verdicts[i] = verdicts[bit(int64(v) >= pivot)+bit(int64(v) > pivot)]
			}
			return
		}
	}
	if len(t.literals) == 1 && t.acceptsBelow == t.acceptsAbove && familyOf(t.column.field.Type) == familyText {
		t.judgeEquality(entries)
		return
	}
	for i := range t.verdicts {
		if k, isNull := keyOf(entries, uint32(i)); isNull {
			t.verdicts[i] = bit(t.acceptsNull)
		} else {
			t.verdicts[i] = bit(t.accepts(k))
		}
	}
}

// judgeEquality is for text that is only compared for equality with one literal.
func (t *test) judgeEquality(entries *vector.Entries) {
	literal, verdicts := t.literals[0].text, [...]byte{bit(t.acceptsBelow), bit(t.acceptsEqual)}
	for i := range t.verdicts {
		text := entries.Bytes(uint32(i))
		if entries.Kind == vector.Values {
			if text[0] == abi.NilByte {
				t.verdicts[i] = bit(t.acceptsNull)
				continue
			}
			text, _ = abi.ReadString(text, 0)
		}
		t.verdicts[i] = verdicts[bit(bytes.Equal(text, literal))]
	}
}

func bit(b bool) byte {
	if b {
		return 1
	}
	return 0
}
