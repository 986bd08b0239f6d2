package avro

import (
	"fmt"
	"slices"

	"github.com/twmb/avro"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format/table"
	"wasmr/host/format/typed"
)

// namer makes the schema for some fields, and gives each record in it a name of its own.
type namer struct{ records int }

func (m *namer) record(fields []abi.Field) (avro.SchemaNode, error) {
	m.records++
	s := avro.SchemaNode{Type: "record", Name: fmt.Sprint("record", m.records)}
	fields = slices.Clone(fields)
	table.MakeNamesUnique(fields)
	for _, f := range fields {
		inner, err := m.nullable(f)
		if err != nil {
			return s, fmt.Errorf("column %q: %w", f.Name, err)
		}
		s.Fields = append(s.Fields, avro.SchemaField{Name: f.Name, Type: inner, HasDefault: inner.Type == "union"})
	}
	return s, nil
}

// isUnion reports whether a field is stored as a union of null and its type, in that order.
func isUnion(f *abi.Field) bool {
	return f.Type != abi.TypeNil && (f.Optional || logical.IsOpen(f.Type))
}

func (m *namer) nullable(f abi.Field) (avro.SchemaNode, error) {
	s, err := m.present(f)
	if isUnion(&f) {
		s = avro.SchemaNode{Type: "union", Branches: []avro.SchemaNode{{Type: "null"}, s}}
	}
	return s, err
}

func (m *namer) present(f abi.Field) (avro.SchemaNode, error) {
	switch {
	case !typed.IsGroup(&f):
		return scalarSchema(f)
	case f.Type == abi.TypeTuple:
		return m.record(f.Fields)
	case f.Type == abi.TypeList:
		s, err := m.nullable(f.Fields[0])
		return avro.SchemaNode{Type: "array", Items: &s}, err
	case f.Fields[0].Type == abi.TypeString && !f.Fields[0].Optional:
		s, err := m.nullable(f.Fields[1])
		return avro.SchemaNode{Type: "map", Values: &s}, err
	}
	// Avro's own maps have only strings for keys. An array of pairs is stored in just the same bytes.
	pair := slices.Clone(f.Fields)
	pair[0].Name, pair[1].Name = "key", "value"
	s, err := m.record(pair)
	return avro.SchemaNode{Type: "array", LogicalType: "map", Items: &s}, err
}

// isDecimal reports whether a field is stored as a decimal, as an integer is that a long may not hold.
func isDecimal(f *abi.Field) bool {
	return f.Type == abi.TypeDecimal || f.Type == abi.TypeUint && (f.Bits == 0 || f.Bits == 64)
}

func isFloat32(f *abi.Field) bool { return f.Bits == 32 || f.Bits == 16 }

func scalarSchema(f abi.Field) (avro.SchemaNode, error) {
	const uint64Digits = 20
	name := "string"
	switch f.Type {
	case abi.TypeDecimal:
		return avro.SchemaNode{Type: "bytes", LogicalType: "decimal", Precision: max(logical.Precision(&f), f.Scale), Scale: f.Scale}, nil
	case abi.TypeDate, abi.TypeTime, abi.TypeTimestamp:
		for _, c := range clockTypes {
			if c.typ == f.Type && c.unit == f.Unit && c.isLocal == f.Local {
				return avro.SchemaNode{Type: c.base, LogicalType: c.name}, nil
			}
		}
		return avro.SchemaNode{}, fmt.Errorf("an Avro file cannot hold the type %s", logical.Name(f))
	case abi.TypeUUID:
		return avro.SchemaNode{Type: "string", LogicalType: "uuid"}, nil
	case abi.TypeInt, abi.TypeUint:
		if isDecimal(&f) {
			return avro.SchemaNode{Type: "bytes", LogicalType: "decimal", Precision: uint64Digits}, nil
		}
		name = "long"
		if f.Bits == 8 || f.Bits == 16 || f.Bits == 32 && f.Type == abi.TypeInt {
			name = "int"
		}
	case abi.TypeFloat:
		name = "double"
		if isFloat32(&f) {
			name = "float"
		}
	case abi.TypeBool:
		name = "boolean"
	case abi.TypeBytes:
		name = "bytes"
	case abi.TypeNil:
		name = "null"
	}
	return avro.SchemaNode{Type: name}, nil
}
