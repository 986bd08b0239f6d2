package input

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"wasmr/abi"
)

var (
	errNull    = errors.New("is null, and is not optional")
	errMissing = errors.New("is missing, and is not optional")
)

func (c *column) takesAny() bool { return c.Type == abi.TypeAny || c.Type == "" }

// appendAbsent appends what stands for a value that is null or missing, which cause tells apart.
func (c *column) appendAbsent(dst []byte, cause error) ([]byte, error) {
	if c.Optional || c.kind == kindNil || c.takesAny() && cause == errNull {
		return append(dst, abi.NilByte), nil
	}
	return nil, cause
}

// appendQuoted is appendText for text that was a value of its own, with errors that show it.
func (c *column) appendQuoted(dst, text []byte) ([]byte, error) {
	dst, err := c.appendText(dst, text, true)
	if err != nil {
		return nil, fmt.Errorf("%s %w", show(text), err)
	}
	return dst, nil
}

// appendValue appends one well-formed MessagePack value in the column's type. It changes a value's
// kind where that loses nothing: "12" and 12.0 are both the integer 12.
func (c *column) appendValue(dst, value []byte) ([]byte, error) {
	h, i := abi.ReadHead(value, 0)
	switch {
	case h.Kind == abi.KindNil || c.kind == kindNil:
		return c.appendAbsent(dst, errNull)
	case h.Kind == abi.KindInt && c.kind == kindInt && c.Scale == 0:
		return appendWideInt(dst, int64(h.N)), nil
	case c.takesAny(), h.Kind == abi.KindFloat && c.kind == kindFloat, h.Kind == abi.KindString && c.takesText:
		return append(dst, value...), nil
	case c.Type == abi.TypeList && h.Kind == abi.KindArray:
		return c.appendList(dst, value, i, int(h.N))
	case c.Type == abi.TypeTuple && (h.Kind == abi.KindArray || h.Kind == abi.KindMap):
		return c.appendTuple(dst, value, i, h)
	case c.Type == abi.TypeList || c.Type == abi.TypeTuple || h.Kind > abi.KindString:
		return nil, fmt.Errorf("is of the kind %s, and the plugin reads the type %s", h.Kind, c.Type)
	case h.Kind == abi.KindString:
		return c.appendQuoted(dst, value[i:])
	}
	switch c.digits = c.digits[:0]; h.Kind {
	case abi.KindBool:
		c.digits = strconv.AppendBool(c.digits, h.N != 0)
	case abi.KindInt:
		c.digits = strconv.AppendInt(c.digits, int64(h.N), 10)
	case abi.KindUint:
		c.digits = strconv.AppendUint(c.digits, h.N, 10)
	default:
		c.digits = strconv.AppendFloat(c.digits, math.Float64frombits(h.N), 'f', -1, 64)
	}
	return c.appendQuoted(dst, c.digits)
}

func (c *column) appendList(dst, value []byte, i, count int) (_ []byte, err error) {
	if len(c.inner) == 0 {
		return append(dst, value...), nil
	}
	dst = abi.AppendArray(dst, count)
	for n := range count {
		end := abi.Skip(value, i)
		if dst, err = c.inner[0].appendValue(dst, value[i:end]); err != nil {
			return nil, fmt.Errorf("item %d: %w", n+1, err)
		}
		i = end
	}
	return dst, nil
}

// appendTuple takes the fields of a map by name, and those of an array by position.
func (c *column) appendTuple(dst, value []byte, i int, h abi.Head) (_ []byte, err error) {
	if h.Kind == abi.KindArray && int(h.N) > len(c.inner) {
		return nil, fmt.Errorf("has %d items, and the plugin reads %d", h.N, len(c.inner))
	}
	c.members.start(c.inner)
	for n := range int(h.N) {
		member := n
		if h.Kind == abi.KindMap {
			name, _ := abi.ReadString(value, i)
			i = abi.Skip(value, i)
			found := c.members.lookUp(name)
			if member, err = c.members.take(&found); err != nil {
				return nil, err
			}
		}
		end := abi.Skip(value, i)
		if member >= 0 {
			c.members.values[member] = value[i:end]
		}
		i = end
	}
	dst = abi.AppendArray(dst, len(c.inner))
	for n, value := range c.members.values {
		if value == nil {
			dst, err = c.inner[n].appendAbsent(dst, errMissing)
		} else {
			dst, err = c.inner[n].appendValue(dst, value)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", columnName(c.inner[n].Field, n), err)
		}
	}
	return dst, nil
}
