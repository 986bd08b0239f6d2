package filter

import (
	"fmt"
	"slices"

	"wasmr/abi"
)

// test is a condition on one column. Its literals, in order, cut the column's values into those
// that equal one, those below the first, and the rest. Where there are several, as for "in", the
// values below and above get the same answer.
type test struct {
	column   *column
	literals []key

	acceptsNull  bool
	acceptsBelow bool
	acceptsEqual bool
	acceptsAbove bool

	verdicts   []byte // for each entry of the last vector
	dictionary uint64 // of those entries
}

func newTest(tested *column, c abi.Condition, isNegated bool) (*test, error) {
	t := &test{column: tested}
	values := 1
	switch c.Op {
	case abi.OpIsNull:
		t.acceptsNull, values = !isNegated, 0
	case abi.OpIn:
		t.acceptsEqual, values = true, len(c.Values)
	case abi.OpEq, abi.OpNotEq, abi.OpLess, abi.OpLessEq, abi.OpGreater, abi.OpGreaterEq:
		t.acceptsBelow = c.Op == abi.OpNotEq || c.Op == abi.OpLess || c.Op == abi.OpLessEq
		t.acceptsEqual = c.Op == abi.OpEq || c.Op == abi.OpLessEq || c.Op == abi.OpGreaterEq
		t.acceptsAbove = c.Op == abi.OpNotEq || c.Op == abi.OpGreater || c.Op == abi.OpGreaterEq
	default:
		return nil, fmt.Errorf("unknown operator %q", c.Op)
	}
	if len(c.Values) != values {
		return nil, fmt.Errorf("the operator %q has %d values, and takes %d", c.Op, len(c.Values), values)
	}
	if isNegated {
		t.acceptsBelow, t.acceptsEqual, t.acceptsAbove = !t.acceptsBelow, !t.acceptsEqual, !t.acceptsAbove
	}
	for _, value := range c.Values {
		if len(value) == 0 || value[0] == abi.NilByte { // any value that equals no other literal might equal this
			t.acceptsBelow, t.acceptsAbove = false, false
			continue
		}
		literal, err := literalFor(&tested.field, value)
		if err != nil {
			return nil, err
		}
		t.literals = append(t.literals, literal)
	}
	slices.SortFunc(t.literals, compare)
	return t, nil
}

// place returns how many literals are below a value, and whether one equals it.
func (t *test) place(value key) (int, bool) {
	return slices.BinarySearchFunc(t.literals, value, compare)
}

func (t *test) accepts(value key) bool {
	below, isEqual := t.place(value)
	switch {
	case isEqual:
		return t.acceptsEqual
	case below == 0:
		return t.acceptsBelow
	}
	return t.acceptsAbove
}
