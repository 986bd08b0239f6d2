package parquet

import (
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format/table"
	"wasmr/host/format/typed"
)

func groupElement(name string, repetition meta.FieldRepetitionType, children int) meta.SchemaElement {
	return meta.SchemaElement{Name: name, RepetitionType: thrift.New(repetition), NumChildren: thrift.New(int32(children))}
}

// appendMembers appends the schema elements of a group's fields.
func appendMembers(elements []meta.SchemaElement, fields []abi.Field) []meta.SchemaElement {
	fields = slices.Clone(fields)
	table.MakeNamesUnique(fields)
	for _, f := range fields {
		elements = appendElements(elements, f.Name, f, repetitionOf(f))
	}
	return elements
}

func repetitionOf(f abi.Field) meta.FieldRepetitionType {
	if f.Optional || f.Type == abi.TypeNil || logical.IsOpen(f.Type) {
		return meta.Optional
	}
	return meta.Required
}

func appendElements(elements []meta.SchemaElement, name string, f abi.Field, repetition meta.FieldRepetitionType) []meta.SchemaElement {
	if !typed.IsGroup(&f) {
		e := leafElement(f)
		e.Name, e.RepetitionType = name, thrift.New(repetition)
		return append(elements, e)
	}
	if f.Type == abi.TypeTuple {
		return appendMembers(append(elements, groupElement(name, repetition, len(f.Fields))), f.Fields)
	}
	outer := groupElement(name, repetition, 1)
	if f.Type == abi.TypeList {
		annotate(&outer, new(meta.ListType), deprecated.List)
		elements = append(elements, outer, groupElement("list", meta.Repeated, 1))
		return appendElements(elements, "element", f.Fields[0], repetitionOf(f.Fields[0]))
	}
	annotate(&outer, new(meta.MapType), deprecated.Map)
	elements = append(elements, outer, groupElement("key_value", meta.Repeated, 2))
	elements = appendElements(elements, "key", f.Fields[0], meta.Required)
	return appendElements(elements, "value", f.Fields[1], repetitionOf(f.Fields[1]))
}

// annotate gives an element its logical type, and the older annotation that older readers know.
func annotate(e *meta.SchemaElement, annotation meta.LogicalTypeValue, old deprecated.ConvertedType) {
	e.LogicalType.Value, e.ConvertedType = annotation, thrift.New(old)
}

func leafElement(f abi.Field) (e meta.SchemaElement) {
	physical, width := meta.Int64, 0
	switch f.Type {
	case abi.TypeBool:
		physical = meta.Boolean
	case abi.TypeInt, abi.TypeUint:
		physical = annotateInteger(&e, f)
	case abi.TypeFloat:
		switch f.Bits {
		case 16:
			width, e.LogicalType.Value = 2, new(meta.Float16Type)
		case 32:
			physical = meta.Float
		default:
			physical = meta.Double
		}
	case abi.TypeDecimal:
		precision, scale := int32(max(logical.Precision(&f), f.Scale)), int32(f.Scale)
		annotate(&e, &meta.DecimalType{Precision: precision, Scale: scale}, deprecated.Decimal)
		e.Precision, e.Scale = thrift.New(precision), thrift.New(scale)
		if precision <= 9 {
			physical = meta.Int32
		} else if precision > maxNarrowDigits {
			width = 16
		}
	case abi.TypeDate:
		physical = meta.Int32
		annotate(&e, new(meta.DateType), deprecated.Date)
	case abi.TypeTime:
		e.LogicalType.Value = &meta.TimeType{Unit: storedUnit(f.Unit)}
		if f.Unit == abi.Milliseconds {
			physical = meta.Int32
		}
	case abi.TypeTimestamp:
		e.LogicalType.Value = &meta.TimestampType{IsAdjustedToUTC: !f.Local, Unit: storedUnit(f.Unit)}
		if !f.Local && f.Unit == abi.Milliseconds {
			e.ConvertedType.Set(deprecated.TimestampMillis)
		} else if !f.Local && f.Unit == abi.Microseconds {
			e.ConvertedType.Set(deprecated.TimestampMicros)
		}
	case abi.TypeUUID:
		width, e.LogicalType.Value = 16, new(meta.UUIDType)
	case abi.TypeNil:
		physical, e.LogicalType.Value = meta.Int32, new(meta.NullType)
	case abi.TypeBytes:
		physical = meta.ByteArray
	case abi.TypeJSON:
		physical = meta.ByteArray
		annotate(&e, new(meta.JsonType), deprecated.Json)
	default:
		physical = meta.ByteArray
		annotate(&e, new(meta.StringType), deprecated.UTF8)
	}
	if width > 0 {
		physical, e.TypeLength = meta.FixedLenByteArray, thrift.New(int32(width))
	}
	e.Type.Set(physical)
	return e
}

func annotateInteger(e *meta.SchemaElement, f abi.Field) meta.Type {
	size, old := f.Bits, deprecated.Uint8
	if size == 0 {
		size = 64
	}
	if f.Type == abi.TypeInt {
		old = deprecated.Int8
	}
	if f.Type == abi.TypeUint || size < 32 { // the others are just their physical types
		old += deprecated.ConvertedType(bits.TrailingZeros(uint(size / 8)))
		annotate(e, &meta.IntType{BitWidth: int8(size), IsSigned: f.Type == abi.TypeInt}, old)
	}
	if size <= 32 {
		return meta.Int32
	}
	return meta.Int64
}
