package codec

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"unsafe"
	"weak"

	"wasmr/abi"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// readAll decodes a batch through a Reader. It leaves a zero value for each bad record, and counts them.
func readAll[T any](batch []byte) (all []T, failures []error) {
	slots := make([]T, 7)
	r := NewReader(unsafe.Pointer(&slots[0]), unsafe.Sizeof(slots[0]), must(For[T]()))
	for r.Reset(append(make([]byte, 0, len(batch)+ReadSlack), batch...)); !r.Done(); {
		n, err := r.Read(0, len(slots))
		if err != nil {
			failures, slots[n-1] = append(failures, err), *new(T)
		}
		all = append(all, slots[:n]...)
	}
	return all, failures
}

func writeAll[K, V any](keys []K, values []V) (batches []byte) {
	var pair struct {
		key   K
		value V
	}
	w := new(Writer)
	w.Init(Part{Type: must(For[K]())}, Part{must(For[V]()), unsafe.Offsetof(pair.value)}, func(b []byte) { batches = append(batches, b...) })
	for i := range keys {
		pair.key, pair.value = keys[i], values[i]
		word, isString := any(pair.key).(string)
		if count, isInt := any(pair.value).(int64); !isString || !isInt || !w.WriteShort(word, uint64(count)) {
			w.Write(unsafe.Pointer(&pair))
		}
	}
	w.Flush()
	return batches
}

// checkVector compares encodings, so that NaN equals NaN and -0 differs from 0.
func checkVector[T any](t *testing.T, want T, forms []string) {
	t.Helper()
	shortest := func(v T) string { return hex.EncodeToString(must(For[T]()).Append(nil, unsafe.Pointer(&v))) }
	if got := shortest(want); got != forms[0] {
		t.Errorf("%T %v is written as %.40s, want %.40s", want, want, got, forms[0])
	}
	written := writeAll([]T{want}, []struct{}{{}})
	for _, form := range append(forms, hex.EncodeToString(written[:len(written)-1])) {
		got, failures := readAll[T](must(hex.DecodeString(form)))
		if len(got) != 1 || failures != nil || shortest(got[0]) != forms[0] {
			t.Errorf("%.40s is read as %T %v, %v; want %v", form, want, got, failures, want)
		}
	}
}

func TestVectors(t *testing.T) {
	var file struct {
		Values []struct {
			Type, Value, Msgpack string
			OtherForms           []string `json:"other_forms"`
		}
	}
	if err := json.Unmarshal(must(os.ReadFile("../../../../abi/testdata/vectors.json")), &file); err != nil || file.Values == nil {
		t.Fatal("no vectors: ", err)
	}
	for _, v := range file.Values {
		forms := append([]string{v.Msgpack}, v.OtherForms...)
		switch v.Type {
		case "nil":
			checkVector(t, struct{}{}, forms)
		case "bool":
			checkVector(t, v.Value == "true", forms)
		case "int", "uint":
			if n, err := strconv.ParseInt(v.Value, 10, 64); err == nil {
				checkVector(t, n, forms)
			}
			if v.Value[0] != '-' {
				checkVector(t, must(strconv.ParseUint(v.Value, 10, 64)), forms)
			}
		case "float":
			f := must(strconv.ParseFloat(v.Value, 64))
			if math.IsNaN(f) {
				f = math.Float64frombits(must(strconv.ParseUint(v.Msgpack[2:], 16, 64)))
			}
			checkVector(t, f, forms)
		case "string":
			checkVector(t, string(must(hex.DecodeString(v.Value))), forms)
			checkVector(t, must(hex.DecodeString(v.Value)), forms)
		case "tuple":
			fields, _ := readAll[[]abi.Value](must(hex.DecodeString(v.Msgpack)))
			if strconv.Itoa(len(fields[0])) != v.Value {
				t.Errorf("%.40s has %d fields, want %s", v.Msgpack, len(fields[0]), v.Value)
			}
			checkVector(t, fields[0], forms)
		default:
			t.Errorf("no check for a vector of type %s", v.Type)
		}
	}
}

// fill sets v at random, favouring the sizes at which an encoding changes.
func fill(rng *rand.Rand, v reflect.Value) {
	number := uint64(1)<<rng.IntN(65) + uint64(rng.IntN(3)) - 1
	if rng.IntN(2) == 0 {
		number = -number
	}
	switch {
	case v.CanInt():
		v.SetInt(int64(number))
	case v.CanUint():
		v.SetUint(number)
	case v.CanFloat():
		v.SetFloat(rng.NormFloat64())
	case v.Kind() == reflect.Bool:
		v.SetBool(rng.IntN(2) == 0)
	case v.Kind() == reflect.String:
		size := []int{rng.IntN(18), rng.IntN(18), rng.IntN(40), rng.IntN(300), rng.IntN(1200)}[rng.IntN(5)]
		if rng.IntN(500) == 0 {
			size = rng.IntN(2 * BatchSize)
		}
		v.SetString(strings.Repeat(string([]byte{byte(rng.Int()), 'a', 0}), size)[:size])
	case v.Kind() == reflect.Pointer && rng.IntN(2) == 0:
		v.Set(reflect.New(v.Type().Elem()))
		fill(rng, v.Elem())
	case v.Kind() == reflect.Slice || v.Kind() == reflect.Array:
		if n := rng.IntN(20); v.Kind() == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), n, n))
		}
		for i := range v.Len() {
			fill(rng, v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			if field.CanSet() {
				fill(rng, field)
			}
		}
	}
}

// roundTrip writes random pairs, marks them as a reduce batch, and reads them back.
func roundTrip[K, V any](t *testing.T) {
	t.Helper()
	rng := rand.New(rand.NewPCG(1, 2))
	keys, values := make([]K, 5000), make([]V, 5000)
	for i := range keys {
		fill(rng, reflect.ValueOf(&keys[i]).Elem())
		fill(rng, reflect.ValueOf(&values[i]).Elem())
	}
	var batch []byte
	written := writeAll(keys, values)
	for i, at := 0, 0; at < len(written); i++ {
		mark, valueAt := byte(rng.IntN(3)), abi.Skip(written, at)
		if i == 0 {
			mark = abi.NewGroup
		} else if mark == abi.SameKey {
			at, keys[i] = valueAt, keys[i-1]
		}
		end := abi.Skip(written, valueAt)
		batch, at = append(append(batch, mark), written[at:end]...), end
	}

	type slot struct {
		Header
		key K
		val V
	}
	slots, size := make([]slot, 9), unsafe.Sizeof(slot{})
	r := NewGroupReader(unsafe.Pointer(&slots[0]), size,
		Part{must(For[K]()), unsafe.Offsetof(slots[0].key)}, Part{must(For[V]()), unsafe.Offsetof(slots[0].val)})
	i := 0
	for r.Reset(append(make([]byte, 0, len(batch)+ReadSlack), batch...)); !r.Done(); slots[0].key = keys[i-1] {
		for _, s := range slots[1:must(r.Read(1, len(slots)))] {
			if key := slots[uintptr(s.KeyAt)/size].key; !reflect.DeepEqual(key, keys[i]) || !reflect.DeepEqual(s.val, values[i]) {
				t.Fatalf("record %d is %.200v %.200v, want %.200v %.200v", i, any(key), any(s.val), any(keys[i]), any(values[i]))
			}
			i++
		}
	}
	if i != len(keys) {
		t.Fatalf("read %d records of %d", i, len(keys))
	}
}

type narrow struct {
	A int8
	B uint8
	C bool
	D int16
	E uint16
	S string
	F int32
	G uint32
	H uint64
	I float64
}

type deep struct {
	A struct {
		B struct{ C struct{ D string } }
	}
	_ int
	E struct{}
	F int
	_ string
}

type varied struct {
	A *int32
	B []narrow
	C []byte
	D [5]byte
	E float32
	F *deep
}

func TestRoundTrip(t *testing.T) {
	roundTrip[string, int64](t)
	roundTrip[string, int8](t)
	roundTrip[int64, string](t)
	roundTrip[uint8, bool](t)
	roundTrip[string, struct{}](t)
	roundTrip[struct{}, float64](t)
	roundTrip[[2]string, [3]int16](t)
	roundTrip[[20]bool, [2][2]float64](t)
	roundTrip[narrow, deep](t)
	roundTrip[deep, varied](t)
	roundTrip[[]string, [][]*int16](t)
	roundTrip[*struct{ A *[]byte }, []struct{}](t)
	roundTrip[[70]int8, *[300]int64](t)
}

// The general path gives the same answers, so only this test would see the flat one go unused.
func TestCommonRecordsTakeTheFlatPath(t *testing.T) {
	type row struct {
		Name, Long string
		N          int64
		Small      int16
		OK         bool
		F          float64
		_          string
		Tags       []string
		Next       *int64
	}
	want := row{Name: "a", Long: strings.Repeat("b", 200), N: -1 << 40, Small: 300, OK: true, F: 0.5, Tags: []string{"x", "y"}}
	batch := bytes.Repeat(must(For[row]()).Append(nil, unsafe.Pointer(&want)), 3)
	slots := make([]row, 4)
	r := NewReader(unsafe.Pointer(&slots[0]), unsafe.Sizeof(want), must(For[row]()))
	r.Reset(append(make([]byte, 0, len(batch)+ReadSlack), batch...))
	if readFlat[no, yes](r, 0, 4*r.stride, 0); !r.Done() || !reflect.DeepEqual(slots[2], want) {
		t.Fatalf("stopped at byte %d of %d, with %v", r.pos, len(batch), slots[2])
	}
}

func TestListsDoNotShareRoom(t *testing.T) {
	lists, _ := readAll[[]int64]([]byte{0x91, 1, 0x90, 0x91, 2})
	_, _ = append(lists[0], 8), append(lists[1], 9)
	if lists[2][0] != 2 {
		t.Errorf("appending to one list changed the next to %v", lists[2])
	}
}

func TestOptionalsDoNotHoldOldBatches(t *testing.T) {
	var slot *string
	r := NewReader(unsafe.Pointer(&slot), unsafe.Sizeof(slot), must(For[*string]()))
	var batches []weak.Pointer[byte]
	for range 5 {
		batch := abi.AppendString(make([]byte, 0, 1000), "rare")
		r.Reset(batch)
		must(r.Read(0, 1))
		batches = append(batches, weak.Make(&batch[0]))
	}
	if runtime.GC(); batches[0].Value() != nil || *slot != "rare" {
		t.Errorf("the first batch is still held, or the last string is %q", *slot)
	}
	runtime.KeepAlive(r)
}

func refuses[T any](t *testing.T, bad []byte, says string) {
	t.Helper()
	var zero T
	good := must(For[T]()).Append(nil, unsafe.Pointer(&zero))
	got, failures := readAll[T](bytes.Join([][]byte{good, bad, good}, nil))
	if len(got) != 3 || len(failures) != 1 || !strings.Contains(failures[0].Error(), says) {
		t.Errorf("% x as %T: %d records, %v; want 3, and %q", bad, zero, len(got), failures, says)
	}
}

func TestValuesThatDoNotFitAreRefused(t *testing.T) {
	refuses[int8](t, abi.AppendInt(nil, 128), "128 does not fit int8")
	refuses[int8](t, abi.AppendInt(nil, -129), "-129 does not fit int8")
	refuses[int32](t, abi.AppendInt(nil, 1<<31), "does not fit int32")
	refuses[uint32](t, abi.AppendInt(nil, 1<<32), "does not fit uint32")
	refuses[uint64](t, abi.AppendInt(nil, -1), "-1 does not fit uint64")
	refuses[uint64](t, abi.AppendInt(nil, -1<<40), "does not fit uint64")
	refuses[int64](t, abi.AppendUint(nil, 1<<63), "9223372036854775808 does not fit int64")
	refuses[int64](t, abi.AppendFloat(nil, 1), "float does not fit")
	refuses[int64](t, []byte{abi.NilByte}, "nil does not fit")
	refuses[float32](t, abi.AppendFloat(nil, 1e300), "does not fit float32")
	refuses[bool](t, abi.AppendInt(nil, 1), "does not fit bool")
	refuses[string](t, abi.AppendInt(nil, -20), "does not fit string")
	refuses[[]int8](t, []byte{0x92, 1, 0xcc, 200}, "200 does not fit int8")
	refuses[[]int8](t, []byte{5}, "5 does not fit []int8")
	refuses[*bool](t, []byte{5}, "5 does not fit bool")
	refuses[[2]byte](t, abi.AppendString(nil, "abc"), "string of length 3")
	refuses[struct{ A, B int }](t, []byte{0x93, 1, 2, 3}, "array of length 3")
	refuses[struct{ A, UserID int }](t, []byte{0x92, 1, 0xa1, 'x'}, "field user_id: string")
}

func refusedType[T any](t *testing.T, says string) {
	t.Helper()
	if _, err := For[T](); err == nil || !strings.Contains(err.Error(), says) {
		t.Errorf("%v: got %.200v, want %q", reflect.TypeFor[T](), err, says)
	}
}

func TestUnusableTypesAreRefused(t *testing.T) {
	type tree struct{ Left, Right *tree }
	refusedType[tree](t, "contains itself")
	refusedType[chan int](t, "cannot hold a chan")
	refusedType[strings.Builder](t, "not exported")
	refusedType[struct {
		A int `mr:"descending"`
	}](t, "unknown tag")
	refusedType[struct {
		A float64 `mr:"scale=2"`
	}](t, "for an integer")
}

func TestColumnNames(t *testing.T) {
	for name, want := range map[string]string{
		"Name": "name", "UserID": "user_id", "HTTPCode": "http_code", "URLs": "urls", "Top10": "top10", "A_B": "a_b",
	} {
		if got := snakeCase(name); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}
