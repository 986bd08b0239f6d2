package message

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
)

// fill gives every field a value of its own, so that one added to the ABI and forgotten here shows.
func fill(v reflect.Value, next *int, depth int) {
	*next++
	switch {
	case v.Type() == reflect.TypeFor[abi.Value]():
		v.SetBytes(abi.AppendInt(nil, int64(*next)))
	case v.CanInt():
		v.SetInt(int64(*next))
	case v.CanUint():
		v.SetUint(1<<63 + uint64(*next))
	case v.CanFloat():
		v.SetFloat(float64(*next) / 8)
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.String:
		v.SetString(fmt.Sprint("s", *next))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), next, depth)
	case v.Type() == reflect.TypeFor[map[string][]abi.Field]():
		var fields []abi.Field
		fill(reflect.ValueOf(&fields).Elem(), next, depth)
		v.Set(reflect.ValueOf(map[string][]abi.Field{"input": fields}))
	case v.Kind() == reflect.Map:
		v.Set(reflect.ValueOf(map[string]abi.Value{"a": {1}, "b": {0xa1, 'x'}}))
	case v.Kind() == reflect.Slice && depth < 4:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(0), next, depth+1)
		fill(v.Index(1), next, depth+1)
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(field, next, depth)
		}
	}
}

func TestReportIsWhatTheHostReads(t *testing.T) {
	var want, got abi.Report
	fill(reflect.ValueOf(&want).Elem(), new(int), 0)
	if err := msgpack.Unmarshal(AppendReport(nil, &want), &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%v\n got %+v %+v\nwant %+v %+v", err, got, got.Manifest, want, want.Manifest)
	}
}

func TestTaskIsWhatTheHostWrote(t *testing.T) {
	full := abi.Task{}
	fill(reflect.ValueOf(&full).Elem(), new(int), 0)
	for _, want := range []abi.Task{full, {Params: map[string]abi.Value{}}} {
		b, err := msgpack.Marshal(want)
		if got := ReadTask(b); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%v\n got %+v\nwant %+v", err, got, want)
		}
	}
}
