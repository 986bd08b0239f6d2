package mr

import (
	"reflect"
	"time"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/sdk/go/internal/codec"
)

// Condition is a test of a row, for [Input.Where]. It names columns as the files do, and they need not be
// fields of the record. As in SQL, a comparison with a null is neither true nor false.
//
// A value is a string, a number, a bool, a [Date], a [TimeOfDay], a [Decimal], a time.Time or a [WallClock].
// It is the column's own value, whatever scale a field reads it at: 12.50 is not 1250.
type Condition struct{ spec abi.Condition }

// WallClock is a time to compare with a column of local timestamps. Its zone is dropped.
type WallClock time.Time

// Where keeps the rows that meet all the conditions. The host tests them, and skips the directories,
// row groups and pages that cannot hold such a row.
func (in *Input[T]) Where(conditions ...Condition) *Input[T] {
	in.spec.Where = append(in.spec.Where, specsOf(conditions)...)
	return in
}

// Eq is true where a column equals a value.
func Eq(column string, value any) Condition { return compare(abi.OpEq, column, value) }

// NotEq is true where a column differs from a value, and is not null.
func NotEq(column string, value any) Condition { return compare(abi.OpNotEq, column, value) }

// Less is true where column < value.
func Less(column string, value any) Condition { return compare(abi.OpLess, column, value) }

// LessEq is true where column <= value.
func LessEq(column string, value any) Condition { return compare(abi.OpLessEq, column, value) }

// Greater is true where column > value.
func Greater(column string, value any) Condition { return compare(abi.OpGreater, column, value) }

// GreaterEq is true where column >= value.
func GreaterEq(column string, value any) Condition { return compare(abi.OpGreaterEq, column, value) }

// Between is true where least <= column <= greatest.
func Between(column string, least, greatest any) Condition {
	return And(GreaterEq(column, least), LessEq(column, greatest))
}

// In is true where a column equals one of the values.
func In[T any](column string, values ...T) Condition {
	c := compare(abi.OpIn, column)
	for _, value := range values {
		c.spec.Values = append(c.spec.Values, literal(column, value))
	}
	return c
}

// IsNull is true where a column is null.
func IsNull(column string) Condition { return compare(abi.OpIsNull, column) }

// NotNull is true where a column has a value.
func NotNull(column string) Condition { return Not(IsNull(column)) }

// And is true where all the conditions are.
func And(conditions ...Condition) Condition { return connect(abi.OpAnd, conditions...) }

// Or is true where any of the conditions is.
func Or(conditions ...Condition) Condition { return connect(abi.OpOr, conditions...) }

// Not is true where the condition is false.
func Not(condition Condition) Condition { return connect(abi.OpNot, condition) }

func connect(op abi.Op, conditions ...Condition) Condition {
	return Condition{abi.Condition{Op: op, Of: specsOf(conditions)}}
}

func specsOf(conditions []Condition) (specs []abi.Condition) {
	for _, c := range conditions {
		specs = append(specs, c.spec)
	}
	return specs
}

func compare(op abi.Op, column string, values ...any) Condition {
	c := abi.Condition{Op: op, Column: column}
	for _, value := range values {
		c.Values = append(c.Values, literal(column, value))
	}
	return Condition{c}
}

func literal(column string, value any) abi.Value {
	switch v := value.(type) {
	case Date:
		return logical.Tagged{Ext: abi.ExtDate, N: abi.Widen(int64(v))}.Append(nil)
	case TimeOfDay:
		return codec.TaggedTimeOfDay(int64(v)).Append(nil)
	case time.Time:
		return codec.TaggedTimestamp(v, false).Append(nil)
	case WallClock:
		return codec.TaggedTimestamp(time.Time(v), true).Append(nil)
	case Decimal:
		return v.n.Tagged().Append(nil)
	case []byte:
		return abi.AppendString(nil, v)
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return abi.AppendInt(nil, v.Int())
	case v.CanUint():
		return abi.AppendUint(nil, v.Uint())
	case v.CanFloat():
		return abi.AppendFloat(nil, v.Float())
	case v.Kind() == reflect.Bool:
		return abi.AppendBool(nil, v.Bool())
	case v.Kind() == reflect.String:
		return abi.AppendString(nil, v.String())
	}
	fail("compare column " + column + " with a string, a number, a bool, a date, a time or a decimal; for nulls, use IsNull")
	return nil
}
