// Package filter evaluates the conditions of an input: on the vectors of a batch, and on what
// statistics say about rows that have not been read.
//
// As in SQL, a comparison with a null is neither true nor false. As in Spark and DuckDB, NaN equals
// itself and is greater than every other number. Numbers and times compare exactly, whatever their
// scales and units.
package filter

import (
	"errors"
	"fmt"
	"slices"

	"wasmr/abi"
	"wasmr/host/format/convert"
	"wasmr/host/format/vector"
)

// Filter is conditions that have been compiled for the columns of one file. It is not safe for concurrent use.
type Filter struct {
	root    *node
	columns []*column
}

// column is one that is tested.
type column struct {
	name   string
	index  int       // among the stored columns, or -1
	field  abi.Field // the type that it is tested in
	cast   *vector.Cast
	vector *vector.Vector // of the current batch, once it is needed
}

// node is a test of one column, or else all or any of some nodes. Negation has been pushed down to
// the tests, so a node need not tell false from unknown.
type node struct {
	test     *test
	isAny    bool
	children []*node
	mask     []byte
}

// New compiles the conditions of an input. stored has the types of the vectors that will be tested,
// under the names that the input uses.
func New(in abi.Input, stored []abi.Field) (*Filter, error) {
	f := &Filter{}
	for _, tested := range testedColumns(in.Where) {
		c := &column{name: tested.Name, index: indexOf(stored, tested.Name), field: tested}
		isDeclared := false
		if at := indexOf(in.Columns, c.name); at >= 0 && familyOf(in.Columns[at].Type) != familyNone && !in.Columns[at].Numeric {
			c.field, isDeclared = in.Columns[at], true
		}
		if c.index >= 0 {
			c.chooseType(stored[c.index], isDeclared)
		}
		f.columns = append(f.columns, c)
	}
	var err error
	f.root, err = f.compile(abi.Condition{Op: abi.OpAnd, Of: in.Where}, false)
	return f, err
}

// chooseType has the column tested as it is stored, unless that could give another answer than
// testing what the plugin gets. Text that is compared with a number or a date is read as one.
func (c *column) chooseType(stored abi.Field, isDeclared bool) {
	have, want := familyOf(stored.Type), familyOf(c.field.Type)
	isVague := have == familyText || stored.Type == abi.TypeAny || stored.Type == abi.TypeNil
	if have == want || want == familyNone || !isDeclared && !isVague {
		c.field = stored
		return
	}
	c.field.Optional = true
	c.cast = vector.NewCast(stored, c.field)
}

func indexOf(fields []abi.Field, name string) int {
	index, err := convert.FindName(convert.Names(fields), name)
	if err != nil { // two columns fold to the name, and neither is it
		return -1
	}
	return index
}

// Columns returns the columns that must be read for an input: those that it declares, and then the
// others that it tests. These are optional, and have the types of the values that they are compared with.
func Columns(in abi.Input) []abi.Field {
	columns := slices.Clone(in.Columns)
	for _, tested := range testedColumns(in.Where) {
		at := indexOf(columns, tested.Name)
		if at < 0 {
			columns = append(columns, tested)
		} else if columns[at].Type == abi.TypeNil {
			tested.Name = columns[at].Name
			columns[at] = tested
		}
	}
	return columns
}

func testedColumns(where []abi.Condition) (columns []abi.Field) {
	var visit func([]abi.Condition)
	visit = func(conditions []abi.Condition) {
		for _, c := range conditions {
			visit(c.Of)
			if c.Op == abi.OpAnd || c.Op == abi.OpOr || c.Op == abi.OpNot {
				continue
			}
			at := slices.IndexFunc(columns, func(f abi.Field) bool { return f.Name == c.Column })
			if at < 0 {
				at = len(columns)
				columns = append(columns, abi.Field{Name: c.Column, Type: abi.TypeAny, Optional: true})
			}
			for _, value := range c.Values {
				widenFor(&columns[at], value)
			}
		}
	}
	visit(where)
	return columns
}

func (f *Filter) compile(c abi.Condition, isNegated bool) (*node, error) {
	switch c.Op {
	case abi.OpNot:
		if len(c.Of) != 1 {
			return nil, errors.New(`the condition "not" takes one condition`)
		}
		return f.compile(c.Of[0], !isNegated)
	case abi.OpAnd, abi.OpOr:
		n := &node{isAny: (c.Op == abi.OpOr) != isNegated}
		for _, inner := range c.Of {
			child, err := f.compile(inner, isNegated)
			if err != nil {
				return nil, err
			}
			n.children = append(n.children, child)
		}
		return n, nil
	}
	at := slices.IndexFunc(f.columns, func(tested *column) bool { return tested.name == c.Column })
	t, err := newTest(f.columns[at], c, isNegated)
	if err != nil {
		return nil, fmt.Errorf("the condition on column %q: %w", c.Column, err)
	}
	return &node{test: t}, nil
}

// Tested returns the indexes of the stored columns that are tested. It has -1 for one that is not stored.
func (f *Filter) Tested() (indexes []int) {
	for _, c := range f.columns {
		indexes = append(indexes, c.index)
	}
	return indexes
}
