package parquet

import (
	"encoding/binary"
	"errors"
	"math"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format/vector"
)

// INT96 is the timestamp of Spark, Hive and Impala. It has nanoseconds over a wider range than an
// int64 of them holds, and does not say whether it is an instant. So it is read as whatever is asked for.

const int96Width = 12

var (
	errFinerThanMicroseconds = errors.New("a timestamp has nanoseconds: declare the column with the unit ns")
	errBeyondNanoseconds     = errors.New("a timestamp is outside the years 1678 to 2261: declare the column in microseconds")
)

// int96As returns the type of an INT96 column that is read for the declared field.
func int96As(declared abi.Field) leafType {
	const width = int96Width
	if declared.Type != abi.TypeTimestamp && declared.Type != abi.TypeInt {
		return leafType{field: abi.Field{Type: abi.TypeAny}, width: width, decode: eachValue(vector.Values, appendInstant)}
	}
	field := abi.Field{Type: abi.TypeTimestamp, Local: declared.Local}
	if declared.Unit == abi.Nanoseconds {
		field.Unit = abi.Nanoseconds
	}
	return leafType{field: field, width: width, decode: func(b *entryBuffer, data []byte, _ int) error {
		ticks := b.fixed(vector.Ints, len(data)/width)
		for i := range ticks {
			micros, nanos := readInt96(data[i*width:])
			switch {
			case field.Unit == abi.Microseconds && nanos != 0:
				return errFinerThanMicroseconds
			case field.Unit == abi.Microseconds:
				ticks[i] = uint64(micros)
			case micros >= math.MaxInt64/1000 || micros <= math.MinInt64/1000:
				return errBeyondNanoseconds
			default:
				ticks[i] = uint64(micros*1000 + nanos)
			}
		}
		return nil
	}}
}

// readInt96 reads nanoseconds of the day, and then a Julian day. Spark lets its microseconds wrap
// round when it writes years past 287,000, and the same wrapping here gives them back.
func readInt96(value []byte) (micros, nanos int64) {
	const (
		julian1970   = 2440588
		microsPerDay = 24 * 60 * 60 * 1e6
	)
	ofDay, day := int64(binary.LittleEndian.Uint64(value)), int64(int32(binary.LittleEndian.Uint32(value[8:])))
	return (day-julian1970)*microsPerDay + ofDay/1000, ofDay % 1000
}

func appendInstant(dst, value []byte) ([]byte, error) {
	micros, nanos := readInt96(value)
	seconds, nanos := micros/1e6, micros%1e6*1000+nanos
	if nanos < 0 {
		seconds, nanos = seconds-1, nanos+1e9
	}
	return logical.Tagged{Ext: abi.ExtInstant, N: abi.Widen(seconds), Nanos: nanos}.Append(dst), nil
}
