package parquetpack

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"wasmr/abi"
)

// A converter appends a value that is not null as MessagePack.
type converter func(dst []byte, v *parquet.Value) []byte

const (
	secondsADay = 24 * 60 * 60
	julian1970  = 2440588
	maxScale    = 100
)

func converterFor(t parquet.Type, c Column) (converter, error) {
	integer := func(v *parquet.Value) int64 { return v.Int64() }
	if t.Kind() == parquet.Int32 {
		integer = func(v *parquet.Value) int64 { return int64(v.Int32()) }
	}
	var logical format.LogicalTypeValue
	if l := t.LogicalType(); l != nil {
		logical = l.Value
	}
	switch l := logical.(type) {
	case *format.DecimalType:
		if l.Scale < 0 || l.Scale > maxScale {
			return nil, errCorrupt
		}
		return decimal(t.Kind(), integer, int(l.Scale), c.Exact), nil
	case *format.IntType:
		if !l.IsSigned && t.Kind() == parquet.Int32 {
			integer = func(v *parquet.Value) int64 { return int64(v.Uint32()) }
		} else if !l.IsSigned {
			return func(dst []byte, v *parquet.Value) []byte { return abi.AppendUint(dst, v.Uint64()) }, nil
		}
	case *format.DateType:
		if !c.Ticks {
			return instant(time.DateOnly, false, func(v *parquet.Value) time.Time { return time.Unix(integer(v)*secondsADay, 0) }), nil
		}
	case *format.TimeType:
		return instant("15:04:05.999999999", c.Ticks, counted(integer, l.Unit)), nil
	case *format.TimestampType:
		layout := "2006-01-02T15:04:05.999999999"
		if l.IsAdjustedToUTC {
			layout = time.RFC3339Nano
		}
		return instant(layout, c.Ticks, counted(integer, l.Unit)), nil
	case *format.UUIDType:
		return func(dst []byte, v *parquet.Value) []byte {
			b := v.ByteArray()
			return fmt.Appendf(abi.AppendStringHead(dst, 36), "%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16])
		}, nil
	case *format.NullType:
		return func(dst []byte, _ *parquet.Value) []byte { return append(dst, abi.NilByte) }, nil
	}
	switch t.Kind() {
	case parquet.Boolean:
		return func(dst []byte, v *parquet.Value) []byte { return abi.AppendBool(dst, v.Boolean()) }, nil
	case parquet.Int32, parquet.Int64:
		return func(dst []byte, v *parquet.Value) []byte { return abi.AppendInt(dst, integer(v)) }, nil
	case parquet.Int96: // Spark's and Hive's timestamps: nanoseconds of the day, then the Julian day
		return instant(time.RFC3339Nano, c.Ticks, func(v *parquet.Value) time.Time {
			words := v.Int96()
			return time.Unix((int64(words[2])-julian1970)*secondsADay, int64(words[1])<<32|int64(words[0]))
		}), nil
	case parquet.Float:
		return func(dst []byte, v *parquet.Value) []byte { return abi.AppendFloat(dst, float64(v.Float())) }, nil
	case parquet.Double:
		return func(dst []byte, v *parquet.Value) []byte { return abi.AppendFloat(dst, v.Double()) }, nil
	}
	return func(dst []byte, v *parquet.Value) []byte { return abi.AppendString(dst, v.ByteArray()) }, nil
}

// isStoredAs reports whether values of the type are already what the caller will make of them.
func (c Column) isStoredAs(t parquet.Type) bool {
	scale := 0
	if logical := t.LogicalType(); logical != nil {
		switch l := logical.Value.(type) {
		case nil, *format.StringType:
		case *format.DecimalType:
			if scale = int(l.Scale); c.Kind != abi.KindInt {
				return false
			}
		case *format.IntType:
			if !l.IsSigned {
				return false
			}
		default:
			return false
		}
	}
	switch t.Kind() {
	case parquet.Int32, parquet.Int64:
		return c.Kind == abi.KindInt && c.Scale == scale
	case parquet.Double:
		return c.Kind == abi.KindFloat
	}
	return t.Kind() == parquet.ByteArray && c.Kind == abi.KindString
}

// counted reads a count of units since 1970.
func counted(integer func(*parquet.Value) int64, unit format.TimeUnit) func(*parquet.Value) time.Time {
	nanoseconds := int64(1)
	if unit.Value != nil {
		nanoseconds = unit.Value.Duration().Nanoseconds()
	}
	perSecond := int64(time.Second) / nanoseconds
	return func(v *parquet.Value) time.Time {
		n := integer(v)
		return time.Unix(n/perSecond, n%perSecond*nanoseconds)
	}
}

func instant(layout string, ticks bool, read func(*parquet.Value) time.Time) converter {
	var text []byte
	return func(dst []byte, v *parquet.Value) []byte {
		if ticks {
			return abi.AppendInt(dst, read(v).UnixMicro())
		}
		text = read(v).UTC().AppendFormat(text[:0], layout)
		return abi.AppendString(dst, text)
	}
}

func decimal(kind parquet.Kind, integer func(*parquet.Value) int64, scale int, exact bool) converter {
	var text []byte
	var wide, modulus big.Int
	return func(dst []byte, v *parquet.Value) []byte {
		if kind == parquet.Int32 || kind == parquet.Int64 {
			text = strconv.AppendInt(text[:0], integer(v), 10)
		} else {
			b := v.ByteArray() // big-endian two's complement
			if wide.SetBytes(b); len(b) > 0 && b[0] >= 0x80 {
				wide.Sub(&wide, modulus.Lsh(modulus.SetInt64(1), uint(8*len(b))))
			}
			text = wide.Append(text[:0], 10)
		}
		if scale > 0 {
			first := 0
			if text[0] == '-' {
				first++
			}
			for len(text)-first <= scale {
				text = slices.Insert(text, first, '0')
			}
			text = slices.Insert(text, len(text)-scale, '.')
		}
		if exact {
			return abi.AppendString(dst, text)
		}
		if scale == 0 {
			if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
				return abi.AppendInt(dst, n)
			}
		}
		f, _ := strconv.ParseFloat(string(text), 64) // too large gives an infinity
		return abi.AppendFloat(dst, f)
	}
}
