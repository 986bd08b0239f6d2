package filter

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format/vector"
)

// key is a value or a literal in a form that compares. Text is in text, and all else in number.
type key struct {
	number abi.Int128
	text   []byte
	// isAbove marks a literal that lies between number and the column's next value, as 1.5 does for an int.
	isAbove bool
}

func compare(a, b key) int {
	if order := logical.Compare(a.number, b.number); order != 0 {
		return order
	}
	return cmp.Or(bytes.Compare(a.text, b.text), int(bit(a.isAbove))-int(bit(b.isAbove)))
}

func floatKey(v float64) key {
	if math.IsNaN(v) {
		return key{number: abi.Widen(math.MaxInt64)}
	}
	magnitude := int64(math.Float64bits(math.Abs(v)))
	if v < 0 {
		magnitude = -magnitude
	}
	return key{number: abi.Widen(magnitude)}
}

func keyOf(entries *vector.Entries, i uint32) (k key, isNull bool) {
	switch entries.Kind {
	case vector.Ints, vector.Bools:
		return key{number: abi.Widen(int64(entries.Fixed[i]))}, false
	case vector.Uints:
		return key{number: abi.Int128{Low: entries.Fixed[i]}}, false
	case vector.Floats:
		return floatKey(math.Float64frombits(entries.Fixed[i])), false
	case vector.Strings:
		return key{text: entries.Bytes(i)}, false
	}
	value := entries.Bytes(i)
	head, body := abi.ReadHead(value, 0)
	switch head.Kind {
	case abi.KindInt, abi.KindBool:
		k.number = abi.Widen(int64(head.N))
	case abi.KindFloat:
		k = floatKey(math.Float64frombits(head.N))
	case abi.KindString:
		k.text = value[body:]
	default:
		k.number, _ = abi.ReadInt128(value, 0)
	}
	return k, head.Kind == abi.KindNil
}

// family is a set of types whose values can be compared with each other.
type family uint8

const (
	familyNone family = iota
	familyText
	familyBool
	familyNumber
	familyMoment
	familyTimeOfDay
)

func familyOf(t abi.Type) family {
	switch t {
	case abi.TypeString, abi.TypeBytes, abi.TypeUUID, abi.TypeJSON:
		return familyText
	case abi.TypeBool:
		return familyBool
	case abi.TypeInt, abi.TypeUint, abi.TypeDecimal, abi.TypeFloat:
		return familyNumber
	case abi.TypeDate, abi.TypeTimestamp:
		return familyMoment
	case abi.TypeTime:
		return familyTimeOfDay
	}
	return familyNone
}

// typeOfLiteral returns a type that text can be read as, to be compared with the literal.
func typeOfLiteral(value abi.Value) abi.Field {
	if tagged, end := logical.ReadTagged(value, 0); end != abi.Invalid {
		switch tagged.Ext {
		case abi.ExtDecimal:
			if logical.Digits(tagged.N) > digitsInFloat {
				return decimalAround(tagged)
			}
			return abi.Field{Type: abi.TypeFloat}
		case abi.ExtDate: // the column may have times of day as well
			return abi.Field{Type: abi.TypeTimestamp}
		}
		return tagged.Field()
	}
	const exactInFloat = 1 << 53
	switch head, _ := abi.ReadHead(value, 0); {
	case head.Kind == abi.KindString:
		return abi.Field{Type: abi.TypeString}
	case head.Kind == abi.KindBool:
		return abi.Field{Type: abi.TypeBool}
	case head.Kind == abi.KindFloat, head.Kind == abi.KindInt && -exactInFloat < int64(head.N) && int64(head.N) < exactInFloat:
		return abi.Field{Type: abi.TypeFloat}
	case head.Kind == abi.KindInt, head.Kind == abi.KindUint, head.Kind == abi.KindExt:
		return abi.Field{Type: abi.TypeDecimal, Precision: abi.MaxPrecision}
	}
	return abi.Field{Type: abi.TypeAny}
}

// digitsInFloat is how many digits two decimals may have, and still be two floats.
const digitsInFloat = 15

// decimalAround returns a type that holds a literal exactly. The column's other values may be longer on
// either side of the point, so the digits that the literal leaves spare are shared between the two.
func decimalAround(literal logical.Tagged) abi.Field {
	spare := max(abi.MaxPrecision-max(logical.Digits(literal.N), literal.Scale), 0)
	return abi.Field{Type: abi.TypeDecimal, Precision: abi.MaxPrecision, Scale: literal.Scale + spare/2}
}

// widenFor gives an undeclared column a type that suits one more literal.
func widenFor(column *abi.Field, value abi.Value) {
	t := typeOfLiteral(value)
	if column.Type == abi.TypeAny || t.Type == abi.TypeDecimal && t.Scale >= column.Scale || t.Unit == abi.Nanoseconds {
		t.Name, t.Optional = column.Name, true
		*column = t
	}
}

// literalFor returns a literal, which is not nil, as a key among the values of a column.
func literalFor(column *abi.Field, value abi.Value) (key, error) {
	head, body := abi.ReadHead(value, 0)
	want := familyOf(column.Type)
	switch {
	case head.Kind == abi.KindString && want == familyText && column.Type != abi.TypeUUID:
		return key{text: value[body:]}, nil
	case head.Kind == abi.KindString && want != familyNone:
		return parseLiteral(column, value[body:])
	case want == familyNone || want != familyOf(typeOfLiteral(value).Type):
		text, _, _ := logical.AppendText(nil, new(abi.Field), value, 0)
		return key{}, fmt.Errorf("its type is %s, which cannot be compared with %q", logical.Name(*column), text)
	case want == familyBool:
		return key{number: abi.Int128{Low: head.N}}, nil
	}
	exact := exactValue(value)
	if exact == nil && head.Kind != abi.KindFloat {
		return key{}, abi.ErrMalformed
	}
	float := math.Float64frombits(head.N)
	switch {
	case column.Type == abi.TypeFloat && head.Kind != abi.KindFloat:
		float, _ = exact.Float64()
		return floatKey(float), nil
	case column.Type == abi.TypeFloat:
		return floatKey(float), nil
	case exact == nil:
		return beyond(!(float < 0)), nil
	}
	return floorKey(exact.Mul(exact, perWhole(column))), nil
}

func parseLiteral(column *abi.Field, text []byte) (key, error) {
	plain := *column
	plain.Layout = "" // which is how the files spell it
	parser, err := logical.NewParser(plain)
	if err != nil {
		return key{}, err
	}
	value, err := parser.Append(nil, text)
	if err != nil {
		return key{}, fmt.Errorf("its type is %s, and %q %w", logical.Name(*column), text, err)
	}
	k, _ := keyOf(vector.Constant(value).Entries, 0)
	return k, nil
}

const secondsPerDay = 24 * 60 * 60

// exactValue returns a number, or the seconds of a date or time. It returns nil for NaN and the infinities.
func exactValue(value abi.Value) *big.Rat {
	if head, _ := abi.ReadHead(value, 0); head.Kind == abi.KindFloat {
		// Whoever writes 0.07 means that, and not the binary fraction that is nearest to it.
		exact, _ := new(big.Rat).SetString(strconv.FormatFloat(math.Float64frombits(head.N), 'g', -1, 64))
		return exact
	}
	tagged, end := logical.ReadTagged(value, 0)
	if end == abi.Invalid {
		if tagged.N, end = abi.ReadInt128(value, 0); end == abi.Invalid {
			return nil
		}
	}
	exact, _ := new(big.Rat).SetString(string(logical.AppendDecimal(nil, tagged.N, tagged.Scale)))
	if tagged.Ext == abi.ExtDate {
		exact.Mul(exact, big.NewRat(secondsPerDay, 1))
	}
	return exact.Add(exact, big.NewRat(tagged.Nanos, 1e9))
}

// perWhole returns how many of a column's steps make one, or one second.
func perWhole(column *abi.Field) *big.Rat {
	switch column.Type {
	case abi.TypeDate:
		return big.NewRat(1, secondsPerDay)
	case abi.TypeTimestamp, abi.TypeTime:
		return big.NewRat(column.Unit.PerSecond(), 1)
	}
	return new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(column.Scale)), nil))
}

func floorKey(exact *big.Rat) key {
	floor := new(big.Int).Div(exact.Num(), exact.Denom())
	if floor.BitLen() > 127 {
		return beyond(floor.Sign() > 0)
	}
	low := new(big.Int).And(floor, new(big.Int).SetUint64(math.MaxUint64))
	return key{number: abi.Int128{High: floor.Rsh(floor, 64).Int64(), Low: low.Uint64()}, isAbove: !exact.IsInt()}
}

// beyond returns a key above or below every value.
func beyond(isAbove bool) key {
	if isAbove {
		return key{number: abi.Int128{High: math.MaxInt64, Low: math.MaxUint64}}
	}
	return key{number: abi.Int128{High: math.MinInt64}}
}
