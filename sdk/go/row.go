package mr

import (
	"reflect"
	"time"
	"unsafe"

	"wasmr/abi"
	"wasmr/sdk/go/internal/codec"
)

// Row is a record of whatever columns its input has, as in Parquet[Row](). It keeps them all, with their
// types, when it is emitted. Where a job has rows of several inputs, a tag such as `mr:"input=orders"`
// says whose they are.
//
// A getter returns false for a null. It fails the job if the column is missing or has another type.
type Row struct{ row codec.Row }

// Column is the name and type of a column.
type Column = abi.Field

// Columns describes the row. Do not change the result.
func (r Row) Columns() []Column { return r.row.Columns() }

// Get returns a column as any type that can hold it, such as a slice, a map or a struct.
func Get[T any](r Row, column string) (value T, ok bool) {
	ok, err := r.row.Get(column, reflect.TypeFor[T](), unsafe.Pointer(&value))
	if err != nil {
		fail("column " + column + ": " + err.Error())
	}
	return value, ok
}

// IsNull reports whether a column is null.
func (r Row) IsNull(column string) bool {
	_, ok := Get[None](r, column)
	return !ok
}

// String returns a column of text or bytes.
func (r Row) String(column string) (string, bool) { return Get[string](r, column) }

// Int returns a column of integers.
func (r Row) Int(column string) (int64, bool) { return Get[int64](r, column) }

// Float returns a column of floats or integers.
func (r Row) Float(column string) (float64, bool) { return Get[float64](r, column) }

// Bool returns a column of bools.
func (r Row) Bool(column string) (value, ok bool) { return Get[bool](r, column) }

// Decimal returns a column of decimals or integers.
func (r Row) Decimal(column string) (Decimal, bool) { return Get[Decimal](r, column) }

// Date returns a column of dates.
func (r Row) Date(column string) (Date, bool) { return Get[Date](r, column) }

// Time returns a column of timestamps.
func (r Row) Time(column string) (time.Time, bool) { return Get[time.Time](r, column) }

// TimeOfDay returns a column of times of day.
func (r Row) TimeOfDay(column string) (TimeOfDay, bool) { return Get[TimeOfDay](r, column) }
