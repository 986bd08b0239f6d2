package convert

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"wasmr/abi"
	"wasmr/abi/logical"
)

// AppendValue appends one well-formed MessagePack value, which may be tagged, in the column's type.
// It changes a value's kind where that loses nothing: "12" and 12.0 are both the integer 12.
func (c *Column) AppendValue(dst, value []byte) ([]byte, error) {
	h, body := abi.ReadHead(value, 0)
	switch {
	case h.Kind == abi.KindNil || c.Kind == KindNil:
		return c.AppendAbsent(dst, ErrNull)
	case h.Kind == abi.KindInt && c.Kind == KindInt && c.Scale == 0 && int64(h.N) >= c.Least && int64(h.N) <= c.Most:
		return AppendWideInt(dst, int64(h.N)), nil
	case c.IsOpen(), h.Kind == abi.KindFloat && c.Type == abi.TypeFloat, h.Kind == abi.KindString && c.Kind == KindString:
		return append(dst, value...), nil
	case c.Type == abi.TypeList && h.Kind == abi.KindArray, c.Type == abi.TypeMap && h.Kind == abi.KindMap:
		return c.appendItems(dst, value, body)
	case c.Type == abi.TypeTuple && (h.Kind == abi.KindArray || h.Kind == abi.KindMap):
		return c.appendTuple(dst, value, body, h)
	case c.IsNested() || h.Kind == abi.KindArray || h.Kind == abi.KindMap:
		return nil, c.wrongKind(h.Kind)
	case h.Kind == abi.KindString:
		return c.AppendShown(dst, value[body:])
	}
	c.printed = c.printed[:0]
	switch h.Kind {
	case abi.KindExt:
		return c.appendExtension(dst, value)
	case abi.KindBool:
		c.printed = strconv.AppendBool(c.printed, h.N != 0)
	case abi.KindInt:
		c.printed = strconv.AppendInt(c.printed, int64(h.N), 10)
	case abi.KindUint:
		c.printed = strconv.AppendUint(c.printed, h.N, 10)
	default:
		c.printed = c.printFloat(math.Float64frombits(h.N))
	}
	return c.AppendShown(dst, c.printed)
}

// printFloat gives the shortest digits that read back as v, so that 0.07 fits a decimal. For a large
// whole float those end in zeros that it does not have, so a number gets all its digits.
func (c *Column) printFloat(v float64) []byte {
	places := -1
	if c.IsNumber() && v == math.Trunc(v) {
		places = 0
	}
	return strconv.AppendFloat(c.printed, v, 'f', places, 64)
}

func (c *Column) wrongKind(kind abi.Kind) error {
	return fmt.Errorf("is of the kind %s, and the plugin reads the type %s", kind, c.Type)
}

// appendExtension converts a wide integer or a tagged value.
func (c *Column) appendExtension(dst, value []byte) ([]byte, error) {
	tagged, end := logical.ReadTagged(value, 0)
	if end == abi.Invalid {
		tagged.Ext = abi.ExtDecimal
		tagged.N, end = abi.ReadInt128(value, 0)
	}
	if end == abi.Invalid {
		return nil, c.wrongKind(abi.KindExt)
	}
	if c.Kind == KindString || c.Numeric || c.Type == abi.TypeFloat {
		c.printed = tagged.AppendText(c.printed)
		return c.AppendShown(dst, c.printed)
	}
	field := c.Field
	if c.Type == abi.TypeInt && tagged.Ext != abi.ExtDecimal {
		// An int takes a date as days, and the others as microseconds.
		field = tagged.Field()
		field.Unit = abi.Microseconds
	}
	v, err := tagged.Count(&field)
	if err != nil {
		return nil, fmt.Errorf("%s %w", tagged.AppendText(nil), err)
	}
	return abi.AppendInt128(dst, v), nil
}

// appendItems converts a list's items, or a map's keys and values, which start at value[i].
func (c *Column) appendItems(dst, value []byte, i int) (_ []byte, err error) {
	if len(c.Inner) == 0 {
		return append(dst, value...), nil
	}
	dst = append(dst, value[:i]...)
	for n := 0; i < len(value); n++ {
		end := abi.Skip(value, i)
		dst, err = c.Inner[n%len(c.Inner)].AppendValue(dst, value[i:end])
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", n/len(c.Inner)+1, err)
		}
		i = end
	}
	return dst, nil
}

// member is what a map or array gives one field of a tuple.
type member struct {
	value []byte
	exact bool // it had the field's very name
}

// appendTuple takes the fields of a map by name, and those of an array by position.
func (c *Column) appendTuple(dst, value []byte, i int, h abi.Head) (_ []byte, err error) {
	if h.Kind == abi.KindArray && int(h.N) > len(c.Inner) {
		return nil, fmt.Errorf("has %d items, and the plugin reads %d", h.N, len(c.Inner))
	}
	c.members = slices.Grow(c.members[:0], len(c.Inner))[:len(c.Inner)]
	clear(c.members)
	for n := range int(h.N) {
		field, exact := n, true
		if h.Kind == abi.KindMap {
			name, _ := abi.ReadString(value, i)
			if n >= len(c.Inner) || c.Inner[n].Name != string(name) {
				field, exact = FindColumn(c.Inner, string(name))
			}
			i = abi.Skip(value, i)
		}
		end := abi.Skip(value, i)
		switch {
		case field < 0:
		case c.members[field].value == nil || exact && !c.members[field].exact:
			c.members[field] = member{value[i:end], exact}
		case exact == c.members[field].exact:
			return nil, fmt.Errorf("names %s twice", ColumnName(c.Inner[field].Field, field))
		}
		i = end
	}
	dst = abi.AppendArray(dst, len(c.Inner))
	for n, m := range c.members {
		if m.value == nil {
			dst, err = c.Inner[n].AppendAbsent(dst, ErrMissing)
		} else {
			dst, err = c.Inner[n].AppendValue(dst, m.value)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", ColumnName(c.Inner[n].Field, n), err)
		}
	}
	return dst, nil
}
