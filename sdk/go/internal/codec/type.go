// Package codec moves Go values to and from MessagePack. It reflects on each type once; records use
// only the resulting tables.
//
// There are two paths. Type handles every value, by recursion, and words the errors. Reader and Writer first try
// a flat program, which makes few calls and touches little memory, since those are what the sandbox makes costly.
package codec

import (
	"errors"
	"reflect"
	"strconv"
	"strings"

	"wasmr/abi"
)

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
)

// Type is the layout of a Go type, with what its tag says if it is a struct's field.
type Type struct {
	Name  string // of the field, as a column
	Desc  bool
	Group bool

	kind    kind
	size    uintptr
	offset  uintptr // within the enclosing tuple
	decimal bool
	scale   int
	fields  []*Type // of a tuple; for a list or an optional, the element
	goType  reflect.Type
	slab    slab // of a list or an optional: where its elements come from
}

// For returns the layout of T.
func For[T any]() (*Type, error) { return layout(reflect.TypeFor[T](), 0) }

func layout(g reflect.Type, depth int) (*Type, error) {
	if depth >= abi.MaxDepth {
		return nil, errors.New("type " + g.String() + " contains itself, or is nested too deeply")
	}
	t := &Type{size: g.Size(), goType: g}
	switch k := g.Kind(); {
	case g == reflect.TypeFor[abi.Value]():
		t.kind = kindAny
	case k == reflect.Bool:
		t.kind = kindBool
	case k >= reflect.Int && k <= reflect.Int64:
		t.kind = kindInt
	case k >= reflect.Uint && k <= reflect.Uint64:
		t.kind = kindUint
	case k == reflect.Float32 || k == reflect.Float64:
		t.kind = kindFloat
	case k == reflect.String:
		t.kind = kindString
	case k == reflect.Slice && g.Elem().Kind() == reflect.Uint8:
		t.kind = kindBytes
	case k == reflect.Array && g.Elem().Kind() == reflect.Uint8:
		t.kind = kindByteArray
	case k == reflect.Slice || k == reflect.Pointer:
		elem, err := layout(g.Elem(), depth+1)
		if t.kind, t.fields = kindList, []*Type{elem}; k == reflect.Pointer {
			t.kind = kindOptional
		}
		return t, err
	case k == reflect.Array:
		elem, err := layout(g.Elem(), depth+1)
		for i := 0; i < g.Len() && err == nil; i++ {
			field := *elem
			field.offset = uintptr(i) * elem.size
			t.kind, t.fields = kindTuple, append(t.fields, &field)
		}
		return t, err
	case k == reflect.Struct:
		return t, t.addFields(depth)
	default:
		return nil, errors.New("a record cannot hold a " + g.String() +
			"; use strings, numbers, bools, structs, arrays, slices and pointers")
	}
	return t, nil
}

func (t *Type) addFields(depth int) error {
	for i := range t.goType.NumField() {
		g := t.goType.Field(i)
		field, err := &Type{}, error(nil)
		switch {
		case g.Name == "_":
		case g.PkgPath != "" && !g.Anonymous:
			// Types such as time.Time keep private state that would not survive the trip.
			err = errors.New("it is not exported")
		default:
			if field, err = layout(g.Type, depth+1); err == nil {
				field.Name = snakeCase(g.Name)
				err = field.applyTag(g.Tag.Get("mr"))
			}
		}
		if err != nil {
			return errors.New("field " + g.Name + " of " + t.goType.String() + ": " + err.Error())
		}
		field.offset = g.Offset
		t.kind, t.fields = kindTuple, append(t.fields, field)
	}
	return nil
}

func (t *Type) applyTag(tag string) error {
	for tag != "" {
		var item string
		item, tag, _ = strings.Cut(tag, ",")
		switch word, value, _ := strings.Cut(item, "="); {
		case item == "desc":
			t.Desc = true
		case item == "group":
			t.Group = true
		case word == "name" && value != "":
			t.Name = value
		case word == "scale":
			number := t
			for number.kind == kindOptional || number.kind == kindList {
				number = number.fields[0]
			}
			scale, err := strconv.Atoi(value)
			if err != nil || scale < 0 || scale > 18 || number.kind != kindInt && number.kind != kindUint {
				return errors.New("scale takes 0 to 18, on an integer")
			}
			number.decimal, number.scale = true, scale
		default:
			return errors.New(`unknown tag "` + item + `"; use name=NAME, scale=N, desc or group`)
		}
	}
	return nil
}

// snakeCase turns UserID into user_id, and HTTPCode into http_code.
func snakeCase(name string) string {
	upper := func(i int) bool { return name[i] >= 'A' && name[i] <= 'Z' }
	lower := func(i int) bool { return i < len(name) && name[i] >= 'a' && name[i] <= 'z' }
	var out []byte
	for i, c := range []byte(name) {
		if upper(i) {
			if i > 0 && name[i-1] != '_' && (!upper(i-1) || lower(i+1) && name[i+1:] != "s") {
				out = append(out, '_')
			}
			c += 'a' - 'A'
		}
		out = append(out, c)
	}
	return string(out)
}

// Fields returns the fields of a struct or the elements of an array, and nothing for other types.
func (t *Type) Fields() []*Type {
	if t.kind != kindTuple {
		return nil
	}
	return t.fields
}

// Same reports whether both describe one Go type.
func (t *Type) Same(other *Type) bool { return t.goType == other.goType }

// IsString reports whether the type is a Go string.
func (t *Type) IsString() bool { return t.kind == kindString }

// IsInt64 reports whether the type is a signed integer of 64 bits.
func (t *Type) IsInt64() bool { return t.kind == kindInt && t.size == 8 }

// HasPointers reports whether a value may refer to other memory.
func (t *Type) HasPointers() bool {
	return t.has(1<<kindString | 1<<kindBytes | 1<<kindAny | 1<<kindList | 1<<kindOptional)
}

// Canonical reports whether values that are one key always have one encoding.
func (t *Type) Canonical() bool { return !t.has(1<<kindFloat | 1<<kindAny) }

func (t *Type) has(kinds uint) bool {
	for _, f := range t.fields {
		if f.has(kinds) {
			return true
		}
	}
	return kinds>>t.kind&1 != 0
}

var schemaTypes = [...]abi.Type{
	kindNil: abi.TypeNil, kindBool: abi.TypeBool, kindInt: abi.TypeInt, kindUint: abi.TypeInt,
	kindFloat: abi.TypeFloat, kindString: abi.TypeString, kindBytes: abi.TypeBytes, kindByteArray: abi.TypeBytes,
	kindAny: abi.TypeAny, kindTuple: abi.TypeTuple, kindList: abi.TypeList,
}

// Schema describes the type for a manifest. Only an input has decimals.
func (t *Type) Schema(input bool) abi.Field {
	if t.kind == kindOptional {
		f := t.fields[0].Schema(input)
		f.Name, f.Optional = t.Name, true
		return f
	}
	f := abi.Field{Name: t.Name, Type: schemaTypes[t.kind]}
	if t.decimal && input {
		f.Type, f.Scale = abi.TypeDecimal, t.scale
	}
	fields := t.fields
	if t.kind == kindTuple && t.goType.Kind() == reflect.Array {
		f.Type, fields = abi.TypeList, fields[:1]
	}
	for _, field := range fields {
		f.Fields = append(f.Fields, field.Schema(input))
	}
	return f
}
