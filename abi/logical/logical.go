// Package logical defines the types of abi.Field: which fields are valid, what each is called, and how
// its values are parsed from text, printed, and converted between the declared and the tagged form.
//
// Nothing here rounds. A value that its field cannot hold exactly is an error. Errors about a value
// read as the rest of a sentence, such as "is out of range", so that the caller can put the value first.
//
// Guests link this package. So it imports only abi and the standard library, and not fmt, which would
// make every plugin larger and slower to compile.
package logical

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"wasmr/abi"
)

// Errors about a value.
var (
	ErrNotNumber = errors.New("is not a number")
	ErrFraction  = errors.New("is not a whole number")
	ErrRange     = errors.New("is out of range")
)

// traits say which of a Field's settings a type takes.
type traits struct {
	bits   []int // the widths that it may have, besides 0
	fields int   // how many inner fields it takes, or anyNumber
	unit   bool
	layout bool
}

const anyNumber = -1

func traitsOf(t abi.Type) (_ traits, known bool) {
	switch t {
	case abi.TypeInt, abi.TypeUint:
		return traits{bits: []int{8, 16, 32, 64}}, true
	case abi.TypeFloat:
		return traits{bits: []int{16, 32, 64}}, true
	case abi.TypeDecimal:
		return traits{}, true
	case abi.TypeDate:
		return traits{layout: true}, true
	case abi.TypeTimestamp, abi.TypeTime:
		return traits{layout: true, unit: true}, true
	case abi.TypeTuple:
		return traits{fields: anyNumber}, true
	case abi.TypeList:
		return traits{fields: 1}, true
	case abi.TypeMap:
		return traits{fields: 2}, true
	case "", abi.TypeAny, abi.TypeInferred, abi.TypeRow, abi.TypeNil, abi.TypeBool,
		abi.TypeString, abi.TypeBytes, abi.TypeUUID, abi.TypeJSON:
		return traits{}, true
	}
	return traits{}, false
}

// IsCounted reports whether t is a date, timestamp, time or decimal: a type that travels as a plain
// integer where it is declared, and as a tagged value where it is not.
func IsCounted(t abi.Type) bool {
	return t == abi.TypeDecimal || t == abi.TypeDate || t == abi.TypeTimestamp || t == abi.TypeTime
}

// IsOpen reports whether values of type t describe themselves.
func IsOpen(t abi.Type) bool { return t == "" || t == abi.TypeAny || t == abi.TypeInferred }

// Contains reports whether f or any field inside it has a type that passes the test.
func Contains(f *abi.Field, test func(abi.Type) bool) bool {
	for i := range f.Fields {
		if Contains(&f.Fields[i], test) {
			return true
		}
	}
	return test(f.Type)
}

// HasNames reports whether f is a tuple whose fields all have names, as a struct's do.
func HasNames(f *abi.Field) bool {
	unnamed := func(inner abi.Field) bool { return inner.Name == "" }
	return f.Type == abi.TypeTuple && len(f.Fields) > 0 && !slices.ContainsFunc(f.Fields, unnamed)
}

// Inner returns the field of the nth value inside a tuple, list or map. A map's keys and values
// alternate. Where f does not say, it is a field of any type, or is inferred if f is.
func Inner(f *abi.Field, n int) *abi.Field {
	switch f.Type {
	case abi.TypeInferred:
		return f
	case abi.TypeList:
		n = 0
	case abi.TypeMap:
		n %= 2
	}
	if n < len(f.Fields) {
		return &f.Fields[n]
	}
	return &anyField
}

var anyField = abi.Field{Type: abi.TypeAny}

// Check reports what is wrong with a field or with one inside it.
func Check(f abi.Field) error {
	err := checkSettings(&f)
	for i := 0; err == nil && i < len(f.Fields); i++ {
		err = Check(f.Fields[i])
	}
	if err != nil && f.Name != "" {
		return errors.New(f.Name + ": " + err.Error())
	}
	return err
}

func checkSettings(f *abi.Field) error {
	t, known := traitsOf(f.Type)
	subject := "the type " + string(cmp.Or(f.Type, abi.TypeAny))
	switch {
	case !known:
		return errors.New("there is no type " + strconv.Quote(string(f.Type)))
	case t.fields != anyNumber && len(f.Fields) != 0 && len(f.Fields) != t.fields:
		return errors.New(subject + " takes " + strconv.Itoa(t.fields) + " inner fields, not " + strconv.Itoa(len(f.Fields)))
	case f.Bits != 0 && !slices.Contains(t.bits, f.Bits):
		return errors.New(subject + " cannot have " + strconv.Itoa(f.Bits) + " bits")
	case f.Type != abi.TypeDecimal && (f.Scale != 0 || f.Precision != 0):
		return errors.New(subject + " has no scale or precision")
	case f.Precision < 0 || f.Precision > abi.MaxPrecision:
		return errors.New("a decimal's precision is from 1 to " + strconv.Itoa(abi.MaxPrecision) + ", not " + strconv.Itoa(f.Precision))
	case f.Scale < 0 || f.Scale > Precision(f):
		return errors.New("this decimal's scale may be from 0 to " + strconv.Itoa(Precision(f)) + ", not " + strconv.Itoa(f.Scale))
	case f.Unit != abi.Microseconds && !t.unit:
		return errors.New(subject + " has no unit")
	case f.Unit != abi.Microseconds && f.Unit != abi.Milliseconds && f.Unit != abi.Nanoseconds:
		return errors.New("there is no unit " + strconv.Quote(string(f.Unit)) + "; use ms or ns, or none for microseconds")
	case f.Local && f.Type != abi.TypeTimestamp:
		return errors.New(subject + " cannot be local")
	case f.Layout != "" && !t.layout:
		return errors.New(subject + " has no layout")
	case f.Layout != "":
		_, err := compileLayout(f)
		return err
	}
	return nil
}

// Precision returns the digits that a file must allow a decimal field. Where the field does not
// say, that is 19, which holds any int64.
func Precision(f *abi.Field) int { return cmp.Or(f.Precision, 19) }

// Name returns a field's type as messages and schemas show it, such as "decimal(12,2)" or
// "list<int32?>". A question mark follows an inner type that is optional.
func Name(f abi.Field) string {
	name := string(cmp.Or(f.Type, abi.TypeAny))
	var details []string
	switch {
	case f.Bits != 0 && f.Bits != 64:
		return name + strconv.Itoa(f.Bits)
	case f.Type == abi.TypeDecimal:
		details = []string{strconv.Itoa(Precision(&f)), strconv.Itoa(f.Scale)}
	case len(f.Fields) > 0:
		for _, inner := range f.Fields {
			details = append(details, innerName(inner, f.Type == abi.TypeTuple))
		}
		return name + "<" + strings.Join(details, ", ") + ">"
	}
	if f.Unit != abi.Microseconds {
		details = append(details, string(f.Unit))
	}
	if f.Local {
		details = append(details, "local")
	}
	if len(details) == 0 {
		return name
	}
	return name + "(" + strings.Join(details, ",") + ")"
}

func innerName(f abi.Field, named bool) string {
	name := Name(f)
	if named && f.Name != "" {
		name = f.Name + " " + name
	}
	if f.Optional {
		name += "?"
	}
	return name
}

// CheckRange reports whether an int, uint, decimal, date, timestamp or time field can hold v.
// A date has the 32 bits that files give it, and a time may be 24:00:00.
func CheckRange(f *abi.Field, v abi.Int128) error {
	small, fits := v.Int64()
	unused := 64 - cmp.Or(f.Bits, 64)
	switch {
	case f.Type == abi.TypeDecimal && f.Precision > 0:
		if Digits(v) > f.Precision {
			return errors.New("has too many digits for " + Name(*f))
		}
		return nil
	case f.Type == abi.TypeUint:
		fits = v.High == 0 && v.Low<<unused>>unused == v.Low
	case f.Type == abi.TypeDate:
		fits = fits && small == int64(int32(small))
	case f.Type == abi.TypeTime:
		fits = fits && small >= 0 && small <= secondsPerDay*f.Unit.PerSecond()
	default:
		fits = fits && small<<unused>>unused == small
	}
	if !fits {
		return ErrRange
	}
	return nil
}
