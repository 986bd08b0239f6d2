package filter

import (
	"math"

	"wasmr/abi"
	"wasmr/host/format/vector"
)

// Zone is what is known of one column in some rows. Its zero value says nothing.
type Zone struct {
	NoNulls  bool
	NoValues bool
	// Bounds, unless it is nil, has entries of the stored type. No value but NaN is below the first, or above the last.
	Bounds *vector.Entries
}

// MayMatch reports whether any of some rows could meet the conditions. zoneOf describes a stored column.
func (f *Filter) MayMatch(zoneOf func(column int) Zone) bool { return f.root.mayMatch(zoneOf) }

func (n *node) mayMatch(zoneOf func(column int) Zone) bool {
	if n.test != nil {
		c := n.test.column
		return c.index < 0 || c.cast != nil || n.test.mayMatch(zoneOf(c.index))
	}
	for _, child := range n.children {
		if child.mayMatch(zoneOf) == n.isAny {
			return n.isAny
		}
	}
	return !n.isAny
}

func (t *test) mayMatch(z Zone) bool {
	switch {
	case t.acceptsNull && !z.NoNulls:
		return true
	case z.NoValues:
		return false
	case z.Bounds == nil:
		return t.acceptsBelow || t.acceptsEqual && len(t.literals) > 0 || t.acceptsAbove
	}
	least, _ := keyOf(z.Bounds, 0)
	greatest, _ := keyOf(z.Bounds, uint32(z.Bounds.Len()-1))
	if z.Bounds.Len() == 1 { // which is exact
		return t.accepts(least)
	}
	if t.column.field.Type == abi.TypeFloat {
		nan := floatKey(math.NaN())
		if t.accepts(nan) || compare(least, nan) == 0 || compare(greatest, nan) == 0 {
			return true
		}
	}
	if t.accepts(least) || t.accepts(greatest) || compare(least, greatest) > 0 {
		return true
	}
	if compare(least, greatest) == 0 {
		return false
	}
	// What is left to try lies strictly between the bounds.
	first, isEqual := t.place(least)
	last, _ := t.place(greatest)
	if isEqual {
		first++
	}
	return t.acceptsEqual && first < last || t.acceptsBelow && t.acceptsAbove
}
