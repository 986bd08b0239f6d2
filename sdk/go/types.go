package mr

import (
	"reflect"

	"wasmr/abi"
	"wasmr/sdk/go/internal/codec"
	"wasmr/sdk/go/internal/hostcall"
)

// None is the key or value of a record that has only the other.
type None struct{}

// Any is one MessagePack value of any type, still encoded.
type Any = abi.Value

// KV is a key and a value, as a stage or a file of pairs gives them to a mapper.
type KV[K, V any] struct {
	Key K
	Val V
}

func init() {
	codec.Special.Date = reflect.TypeFor[Date]()
	codec.Special.TimeOfDay = reflect.TypeFor[TimeOfDay]()
	codec.Special.Decimal = reflect.TypeFor[Decimal]()
	codec.Special.Row = reflect.TypeFor[Row]()
	codec.Refuse = refuse
	codec.InputColumns = func(input string) []abi.Field { return current().task.Columns[input] }
}

func refuse(err error) {
	if hostcall.Instance == nil { // a test is encoding its input
		panic(err)
	}
	reportBad(err)
}

func typeOf[T any]() *codec.Type {
	t, err := codec.For[T]()
	must(err)
	return t
}

// pairType is the types of a key and a value.
type pairType struct{ key, value *codec.Type }

// pairTypeOf describes the pairs that are made from records of some types. A Row among the pairs
// has the columns of the one among the records.
func pairTypeOf[K, V any](records ...*codec.Type) pairType {
	p := pairType{typeOf[K](), typeOf[V]()}
	var inputs []*string
	for _, t := range records {
		inputs = appendMissing(inputs, t.RowInputs()...)
	}
	p.bindRows(inputs)
	return p
}

func (p pairType) bindRows(inputs []*string) {
	must(p.key.BindRows(inputs...))
	must(p.value.BindRows(inputs...))
}

func (p pairType) rowInputs() []*string { return append(p.key.RowInputs(), p.value.RowInputs()...) }

// recordOf describes pairs as the records of a later mapper.
//
//nolint:unused // the origin methods call it, and the linter cannot see that they implement Source
func recordOf[K, V any](p pairType) *codec.Type {
	t := typeOf[KV[K, V]]()
	t.SetField(0, p.key)
	t.SetField(1, p.value)
	return t
}

func must(err error) {
	if err != nil {
		fail(err.Error())
	}
}
