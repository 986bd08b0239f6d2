package codec

import (
	"slices"

	"wasmr/abi"
)

// Schema describes the type for a manifest.
func (t *Type) Schema() abi.Field {
	if t.kind == kindOptional {
		f := t.fields[0].Schema()
		f.Name, f.Optional = t.Name, true
		return f
	}
	f := t.declared
	f.Name = t.Name
	if t.input != nil {
		f.Input = *t.input
	}
	fields := t.fields
	if f.Type == abi.TypeList {
		fields = fields[:1] // an array has one for each element
	}
	for _, field := range fields {
		f.Fields = append(f.Fields, field.Schema())
	}
	return f
}

// Fields returns the fields of a struct or the elements of an array, and nothing for other types.
func (t *Type) Fields() []*Type {
	if t.kind != kindTuple {
		return nil
	}
	return t.fields
}

// Clone returns a copy that shares nothing which may change.
func (t *Type) Clone() *Type {
	c := *t
	c.slab, c.fields = slab{}, nil
	for _, f := range t.fields {
		c.fields = append(c.fields, f.Clone())
	}
	return &c
}

// SetField makes a struct's field, or what that points to, a copy of part, which has the same Go type.
// The field gains what a stage knows beyond that type, such as the input of a row.
func (t *Type) SetField(i int, part *Type) {
	field := t.fields[i]
	if !field.Same(part) {
		field = field.fields[0]
	}
	name, offset := field.Name, field.offset
	*field = *part.Clone()
	field.Name, field.offset = name, offset
}

// SetOptional says whether a list may be nil, which Go cannot tell from empty.
func (t *Type) SetOptional(optional bool) { t.declared.Optional = optional }

// Describe names the type, or one of its fields, in a message.
func (t *Type) Describe(part *Type) string {
	if part.Name == "" {
		return t.goType.String()
	}
	return "field " + part.Name + " of " + t.goType.String()
}

// WidenPart declares the widest number of its kind for the type, or for one of its fields, as a sum needs.
func (t *Type) WidenPart(part *Type) {
	if t.declared.Type == abi.TypeList { // all the elements of an array have one type
		part = t
	}
	part.walk(func(t *Type) {
		t.declared.Bits = 0
		if t.declared.Precision != 0 {
			t.declared.Precision = 0
			if t.kind == kindDecimal {
				t.declared.Precision = abi.MaxPrecision
			}
		}
	})
}

func (t *Type) walk(visit func(*Type)) {
	visit(t)
	for _, f := range t.fields {
		f.walk(visit)
	}
}

// Same reports whether both describe one Go type.
func (t *Type) Same(other *Type) bool { return t.goType == other.goType }

// IsString reports whether the type is a Go string.
func (t *Type) IsString() bool { return t.kind == kindString }

// IsInt64 reports whether the type is a signed integer of 64 bits.
func (t *Type) IsInt64() bool { return t.kind == kindInt && t.size == 8 }

// IsNil reports whether the type has no value but nil.
func (t *Type) IsNil() bool { return t.kind == kindNil }

// HasPointers reports whether a value may refer to other memory.
func (t *Type) HasPointers() bool {
	return t.has(kindString, kindBytes, kindAny, kindList, kindOptional, kindMap, kindTimestamp, kindRow)
}

// HasFloats reports whether a value may hold a float.
func (t *Type) HasFloats() bool { return t.has(kindFloat, kindAny, kindRow) }

// HasUnscaledDecimal reports whether it holds a decimal whose scale no tag gives.
func (t *Type) HasUnscaledDecimal() (found bool) {
	t.walk(func(t *Type) { found = found || t.declared.Type == abi.TypeInferred })
	return found
}

// Canonical reports whether values that are one key always have one encoding.
func (t *Type) Canonical() bool { return !t.HasFloats() && !t.HasUnscaledDecimal() }

func (t *Type) has(kinds ...kind) (found bool) {
	t.walk(func(t *Type) { found = found || slices.Contains(kinds, t.kind) })
	return found
}
