package parquet

import (
	"github.com/parquet-go/parquet-go/deprecated"
	meta "github.com/parquet-go/parquet-go/format"

	"wasmr/abi"
)

// Types that a schema may show, and that cannot be read.
const (
	typeVariant abi.Type = "variant"
	typeInvalid abi.Type = "invalid" // an annotation that does not fit its physical type
)

// maxNarrowDigits is the precision of the widest decimal that an int64 always holds.
const maxNarrowDigits = 18

// leafType is what the values of one stored column mean, and how they become entries.
type leafType struct {
	field  abi.Field
	width  int // bytes in a plain value, or 0 if each gives its own length
	decode entryDecoder
	// ordered says that statistics are in the order that conditions use.
	ordered bool
}

func typeOf(e *meta.SchemaElement) leafType {
	t := physicalType(e)
	physical := e.Type.V
	isInteger := physical == meta.Int32 || physical == meta.Int64
	isBytes := physical == meta.ByteArray || physical == meta.FixedLenByteArray
	fits := true
	switch a := annotationOf(e).(type) {
	case *meta.StringType, *meta.EnumType:
		t.field.Type, fits = abi.TypeString, isBytes
	case *meta.JsonType:
		t.field.Type, fits = abi.TypeJSON, isBytes
	case *meta.UUIDType:
		t.field.Type, t.decode, fits = abi.TypeUUID, decodeUUIDs, isBytes && t.width == 16
	case *meta.Float16Type:
		t.field, t.decode, fits = abi.Field{Type: abi.TypeFloat, Bits: 16}, decodeFloat16s, isBytes && t.width == 2
	case *meta.NullType:
		t.field, t.decode, t.ordered = abi.Field{Type: abi.TypeNil}, decodeNils, false
	case *meta.DateType:
		t.field, fits = abi.Field{Type: abi.TypeDate}, isInteger
	case *meta.TimeType:
		t.field, fits = abi.Field{Type: abi.TypeTime, Unit: unitOf(a.Unit)}, isInteger && a.Unit.Value != nil
	case *meta.TimestampType:
		t.field = abi.Field{Type: abi.TypeTimestamp, Unit: unitOf(a.Unit), Local: !a.IsAdjustedToUTC}
		fits = physical == meta.Int64 && a.Unit.Value != nil
	case *meta.IntType:
		t.setInteger(a, physical)
		fits = isInteger
	case *meta.DecimalType:
		t.setDecimal(int(a.Precision), int(a.Scale), isBytes)
		fits = (isInteger || isBytes) && a.Scale >= 0 && a.Scale <= a.Precision && a.Precision > 0 && a.Precision <= maxDigits
	case nil:
		if e.ConvertedType.Valid && e.ConvertedType.V == deprecated.Interval {
			t.field, t.decode, t.ordered, fits = intervalField, decodeIntervals, false, t.width == 12
		}
	default: // geometries and BSON, which are bytes with no useful order
		t.ordered = false
	}
	if !fits {
		t.field = abi.Field{Type: typeInvalid}
	}
	return t
}

var intervalField = abi.Field{Type: abi.TypeTuple, Fields: []abi.Field{
	{Name: "months", Type: abi.TypeInt}, {Name: "days", Type: abi.TypeInt}, {Name: "milliseconds", Type: abi.TypeInt},
}}

func physicalType(e *meta.SchemaElement) leafType {
	switch e.Type.V {
	case meta.Boolean: // whose bits a page spreads over bytes when it is loaded
		return leafType{abi.Field{Type: abi.TypeBool}, 1, decodeBools, true}
	case meta.Int32:
		return leafType{abi.Field{Type: abi.TypeInt, Bits: 32}, 4, decodeInt32s, true}
	case meta.Int64:
		return leafType{abi.Field{Type: abi.TypeInt}, 8, decodeInt64s, true}
	case meta.Int96:
		return int96As(abi.Field{Type: abi.TypeTimestamp})
	case meta.Float:
		return leafType{abi.Field{Type: abi.TypeFloat, Bits: 32}, 4, decodeFloat32s, true}
	case meta.Double:
		return leafType{abi.Field{Type: abi.TypeFloat}, 8, decodeFloat64s, true}
	case meta.ByteArray:
		return leafType{abi.Field{Type: abi.TypeBytes}, 0, decodeStrings, true}
	case meta.FixedLenByteArray:
		if width := int(e.TypeLength.V); width > 0 && width <= abi.MaxRecord {
			return leafType{abi.Field{Type: abi.TypeBytes}, width, decodeStrings, true}
		}
	}
	return leafType{field: abi.Field{Type: typeInvalid}}
}

func (t *leafType) setInteger(a *meta.IntType, physical meta.Type) {
	t.field = abi.Field{Type: abi.TypeInt}
	if physical == meta.Int32 {
		t.field.Bits = 32
		if a.BitWidth == 8 || a.BitWidth == 16 {
			t.field.Bits = int(a.BitWidth)
		}
	}
	switch {
	case a.IsSigned:
	case physical == meta.Int32:
		t.field.Type, t.decode = abi.TypeUint, decodeUint32s
	default:
		t.field.Type, t.decode = abi.TypeUint, decodeUint64s
	}
}

// maxDigits bounds the precision of the decimals that are too wide for the type, and are read as text.
const maxDigits = 1000

func (t *leafType) setDecimal(precision, scale int, isBytes bool) {
	t.field = abi.Field{Type: abi.TypeDecimal, Precision: precision, Scale: scale}
	switch {
	case !isBytes:
	case precision <= maxNarrowDigits:
		t.decode = decodeNarrowDecimals
	case precision <= abi.MaxPrecision:
		t.decode = decodeWideDecimals
	default:
		t.field, t.decode, t.ordered = abi.Field{Type: abi.TypeString}, decimalsAsText(scale), false
	}
}

func unitOf(u meta.TimeUnit) abi.Unit {
	switch u.Value.(type) {
	case *meta.MilliSeconds:
		return abi.Milliseconds
	case *meta.NanoSeconds:
		return abi.Nanoseconds
	}
	return abi.Microseconds
}
