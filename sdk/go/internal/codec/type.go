// Package codec moves Go values to and from MessagePack and cell batches. It reflects on each type
// once; records use only the resulting tables.
//
// There are two paths. Type handles every value, by recursion, and words the errors. Reader and Writer first try
// a flat program, which makes few calls and touches little memory, since those are what the sandbox makes costly.
package codec

import (
	"errors"
	"reflect"
	"time"

	"wasmr/abi"
)

// kind is how a value lies in memory.
type kind uint8

const (
	kindNil kind = iota
	kindBool
	kindInt
	kindUint
	kindFloat
	kindString
	kindBytes
	kindByteArray
	kindAny
	kindTuple
	kindList
	kindOptional
	kindMap
	kindTimestamp // a time.Time
	kindTimeOfDay // an int64 of nanoseconds
	kindDecimal   // a decimal.Number
	kindRow       // a Row
)

// Type is the layout of a Go type, with what its tag says if it is a struct's field.
type Type struct {
	Name  string // of the field, as a column
	Desc  bool
	Group bool

	kind     kind
	size     uintptr
	offset   uintptr   // within the enclosing tuple
	declared abi.Field // what the host is told, apart from the name and the fields
	fields   []*Type   // of a tuple; the element of a list or an optional; the key and value of a map
	goType   reflect.Type

	slab  slab    // of a list or an optional: where its elements come from
	input *string // of a row: the name of the input whose columns it has
	table *Table  // of a row: those columns, once they are needed
}

// Special names the types of package mr that have a meaning beyond their layout.
var Special struct{ Date, TimeOfDay, Decimal, Row reflect.Type }

// For returns the layout of T. Each call makes a new one.
func For[T any]() (*Type, error) { return layout(reflect.TypeFor[T](), 0) }

func layout(g reflect.Type, depth int) (*Type, error) {
	if depth >= abi.MaxDepth {
		return nil, errors.New("type " + g.String() + " contains itself, or is nested too deeply")
	}
	t := &Type{size: g.Size(), goType: g}
	if t.setLeaf() {
		return t, nil
	}
	switch g.Kind() {
	case reflect.Pointer:
		t.kind = kindOptional
		return t, t.addParts(depth, g.Elem())
	case reflect.Slice:
		t.is(kindList, abi.TypeList)
		return t, t.addParts(depth, g.Elem())
	case reflect.Map:
		t.is(kindMap, abi.TypeMap)
		return t, t.addParts(depth, g.Key(), g.Elem())
	case reflect.Array:
		return t, t.addElements(depth)
	case reflect.Struct:
		return t, t.addFields(depth)
	}
	return nil, errors.New("a record cannot hold a " + g.String() +
		"; use strings, numbers, bools, times, structs, arrays, slices, maps and pointers")
}

func (t *Type) is(k kind, declared abi.Type) { t.kind, t.declared.Type = k, declared }

// setLeaf reports whether the type holds no other types.
func (t *Type) setLeaf() bool {
	g := t.goType
	switch k := g.Kind(); {
	case g == reflect.TypeFor[abi.Value]():
		t.is(kindAny, abi.TypeAny)
	case g == reflect.TypeFor[time.Time]():
		t.is(kindTimestamp, abi.TypeTimestamp)
	case g == Special.Date:
		t.is(kindInt, abi.TypeDate)
	case g == Special.TimeOfDay:
		t.is(kindTimeOfDay, abi.TypeTime)
	case g == Special.Decimal:
		t.is(kindDecimal, abi.TypeInferred) // until a tag gives its scale
	case g == Special.Row:
		t.is(kindRow, abi.TypeRow)
	case k == reflect.Bool:
		t.is(kindBool, abi.TypeBool)
	case k >= reflect.Int && k <= reflect.Int64:
		t.isNumber(kindInt, abi.TypeInt)
	case k >= reflect.Uint && k <= reflect.Uint64:
		t.isNumber(kindUint, abi.TypeUint)
	case k == reflect.Float32 || k == reflect.Float64:
		t.isNumber(kindFloat, abi.TypeFloat)
	case k == reflect.String:
		t.is(kindString, abi.TypeString)
	case k == reflect.Slice && g.Elem().Kind() == reflect.Uint8:
		t.is(kindBytes, abi.TypeBytes)
	case k == reflect.Array && g.Elem().Kind() == reflect.Uint8:
		t.is(kindByteArray, abi.TypeBytes)
	case k == reflect.Struct && g.NumField() == 0, k == reflect.Array && g.Len() == 0:
		t.is(kindNil, abi.TypeNil)
	default:
		return false
	}
	return true
}

func (t *Type) isNumber(k kind, declared abi.Type) {
	t.is(k, declared)
	if t.size < 8 {
		t.declared.Bits = 8 * int(t.size)
	}
}

func (t *Type) addParts(depth int, parts ...reflect.Type) error {
	for _, g := range parts {
		part, err := layout(g, depth+1)
		if err != nil {
			return err
		}
		t.fields = append(t.fields, part)
	}
	return nil
}

// addElements lays an array out as a tuple. The host is told that it is a list.
func (t *Type) addElements(depth int) error {
	t.is(kindTuple, abi.TypeList)
	elem, err := layout(t.goType.Elem(), depth+1)
	if err != nil {
		return err
	}
	for i := range t.goType.Len() {
		field := *elem
		field.offset = uintptr(i) * elem.size
		t.fields = append(t.fields, &field)
	}
	return nil
}

func (t *Type) addFields(depth int) error {
	t.is(kindTuple, abi.TypeTuple)
	for i := range t.goType.NumField() {
		g := t.goType.Field(i)
		field, err := layoutField(g, depth+1)
		if err != nil {
			return errors.New("field " + g.Name + " of " + t.goType.String() + ": " + err.Error())
		}
		field.offset = g.Offset
		t.fields = append(t.fields, field)
	}
	return nil
}

func layoutField(g reflect.StructField, depth int) (*Type, error) {
	if g.Name == "_" {
		return &Type{declared: abi.Field{Type: abi.TypeNil}}, nil
	}
	if g.PkgPath != "" && !g.Anonymous {
		// Private state would not survive the trip.
		return nil, errors.New("it is not exported")
	}
	field, err := layout(g.Type, depth)
	if err != nil {
		return nil, err
	}
	field.Name = snakeCase(g.Name)
	return field, field.applyTag(g.Tag.Get("mr"))
}
