package codec

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"wasmr/abi"
)

// InputColumns returns the columns that the host found for an input that reads rows.
var InputColumns func(input string) []abi.Field

// Row is a tuple of all the columns of an input, still encoded.
type Row struct {
	encoded []byte
	table   *Table
}

// Table is what the rows of one input share.
type Table struct {
	input   string
	columns []abi.Field
	getters map[string]getter // by column: the last type that it was read as
}

type getter struct {
	index int
	as    *Type
}

// RowInputs returns the names of the inputs whose rows the type holds. A name may yet change.
func (t *Type) RowInputs() (inputs []*string) {
	t.walk(func(t *Type) {
		if t.input != nil && !slices.Contains(inputs, t.input) {
			inputs = append(inputs, t.input)
		}
	})
	return inputs
}

// BindRows gives each row that names no input the only one of inputs.
func (t *Type) BindRows(inputs ...*string) (err error) {
	t.walk(func(t *Type) {
		switch {
		case t.kind != kindRow || t.input != nil:
		case len(inputs) == 1:
			t.input = inputs[0]
		default:
			err = errors.New("cannot tell which input's columns a Row has; put it in a field tagged `mr:\"input=NAME\"`")
		}
	})
	return err
}

func (t *Type) rowTable() *Table {
	if t.table == nil {
		t.table = &Table{input: *t.input, columns: InputColumns(*t.input), getters: map[string]getter{}}
	}
	return t.table
}

func (t *Type) appendRow(b []byte, row *Row) []byte {
	if row.table == nil || t.input == nil || row.table.input != *t.input {
		Refuse(errors.New("the Row is empty, or is not from the input whose columns were declared for it"))
		return append(b, abi.NilByte)
	}
	return append(b, row.encoded...)
}

// Columns describes the row.
func (r Row) Columns() []abi.Field {
	if r.table == nil {
		return nil
	}
	return r.table.columns
}

// Get stores a column in p, which points to a value of type g. It reports false, and stores nothing, for a null.
func (r Row) Get(column string, g reflect.Type, p unsafe.Pointer) (bool, error) {
	if r.table == nil {
		return false, errors.New("the Row is empty")
	}
	get := r.table.getters[column]
	if get.as == nil || get.as.goType != g {
		var err error
		if get, err = r.table.newGetter(column, g); err != nil {
			return false, err
		}
		r.table.getters[column] = get
	}
	_, i := abi.ReadHead(r.encoded, 0)
	for range get.index {
		i = abi.Skip(r.encoded, i)
	}
	if r.encoded[i] == abi.NilByte {
		return false, nil
	}
	_, err := get.as.Decode(r.encoded, i, p)
	return true, err
}

func (t *Table) newGetter(column string, g reflect.Type) (getter, error) {
	var names []string
	for i, f := range t.columns {
		if f.Name != column {
			names = append(names, f.Name)
			continue
		}
		as, err := layout(g, 0)
		if err == nil && !as.adopt(f) {
			err = errors.New("it is of type " + string(f.Type) + ", which cannot be read as " + g.String())
		}
		return getter{i, as}, err
	}
	return getter{}, errors.New("input " + t.input + " has no such column, only " + strings.Join(names, ", "))
}

// adopt takes units and scales from a column, and reports whether the type can hold its values with their meaning.
func (t *Type) adopt(column abi.Field) bool {
	is, want := column.Type, t.declared.Type
	isInt := is == abi.TypeInt || is == abi.TypeUint
	switch {
	case t.kind == kindOptional:
		return t.fields[0].adopt(column)
	case t.kind == kindAny || t.kind == kindNil || is == "" || is == abi.TypeAny || is == abi.TypeInferred || is == abi.TypeNil:
		return true
	case t.kind == kindDecimal:
		t.declared = column
		return is == abi.TypeDecimal || isInt
	case want == abi.TypeDecimal:
		return is == want && column.Scale == t.declared.Scale
	case want == abi.TypeInt || want == abi.TypeUint:
		return isInt
	case want == abi.TypeFloat:
		return is == want || isInt
	case t.kind == kindString || want == abi.TypeBytes:
		return is == abi.TypeString || is == abi.TypeBytes || is == abi.TypeUUID || is == abi.TypeJSON
	case is != want || want != abi.TypeList && len(t.fields) != len(column.Fields):
		return false
	}
	t.declared.Unit = column.Unit
	for i, f := range t.fields {
		part := column.Fields[min(i, len(column.Fields)-1)]
		misnamed := want == abi.TypeTuple && f.Name != "" && !strings.EqualFold(f.Name, snakeCase(part.Name))
		if misnamed || !f.adopt(part) {
			return false
		}
	}
	return true
}
