package infer

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format/table"
)

type (
	tuple  []any
	list   []any
	object []any // keys and values in turn
)

func decimal(n int64, scale int) logical.Tagged {
	return logical.Tagged{Ext: abi.ExtDecimal, N: abi.Widen(n), Scale: scale}
}

func encode(b []byte, values ...any) []byte {
	for _, v := range values {
		switch v := v.(type) {
		case tuple:
			b = encode(abi.AppendArray(b, len(v)), v...)
		case list:
			b = encode(append(b, listByte, 0, 0, 0, byte(len(v))), v...)
		case object:
			b = encode(abi.AppendMap(b, len(v)/2), v...)
		case logical.Tagged:
			b = v.Append(b)
		default:
			plain, _ := msgpack.Marshal(v)
			b = append(b, plain...)
		}
	}
	return b
}

func shapeOf(values ...any) *Shape {
	var s Shape
	for _, v := range values {
		s.Observe(encode(nil, v), 0)
	}
	return &s
}

func TestFieldsAndConversion(t *testing.T) {
	noon := logical.Tagged{Ext: abi.ExtInstant, N: abi.Widen(43200), Nanos: 1}
	for _, c := range []struct {
		values     []any
		name, json string
	}{
		{[]any{1, 2.5, nil}, "float", "1.0 2.5 null"},
		{[]any{1, decimal(25, 1), decimal(-1, 3)}, "decimal(38,3)", "1.000 2.500 -0.001"},
		{[]any{1, uint64(math.MaxUint64)}, "uint", "1 18446744073709551615"},
		{[]any{-1, uint64(math.MaxUint64)}, "decimal(38,0)", "-1 18446744073709551615"},
		{[]any{[]byte("hi")}, "bytes", `"aGk="`},
		{[]any{"a", 1}, "any", `"a" 1`},
		{[]any{noon}, "timestamp(ns)", `"1970-01-01T12:00:00.000000001+00:00"`},
		{[]any{tuple{1, "a"}, tuple{0.5, nil}}, "tuple<float, string?>", `[1.0,"a"] [0.5,null]`},
		{[]any{tuple{1}, tuple{1, 0.5}}, "list<float>", "[1.0] [1.0,0.5]"},
		{[]any{list{1, 2}}, "list<int>", "[1,2]"},
		{[]any{object{"z", 1, "b", 2}, object{"z", 1, "m", "x", "b", 0.5}}, "tuple<z int, m string?, b float>", `{"z":1,"m":null,"b":2.0} {"z":1,"m":"x","b":0.5}`},
		{[]any{tuple{object{"a", 1}, object{"a", 1, "b", "x"}}}, "tuple<map<string, int>, tuple<a int, b string>>", `[{"a":1},{"a":1,"b":"x"}]`},
		{[]any{object{1, 2}}, "map<int, int>", `{"1":2}`},
		{[]any{0.5, 1<<53 + 1}, "float", "0.5 its column also holds floats, and no float is exactly 9007199254740993; emit one kind of number"},
	} {
		f := shapeOf(c.values...).Field()
		var texts []string
		for _, v := range c.values {
			converted, _, err := Convert(nil, &f, encode(nil, v), 0)
			text, _, _ := table.Printer{}.AppendJSON(nil, &f, converted, 0)
			if err != nil {
				text = []byte(err.Error())
			}
			texts = append(texts, string(text))
		}
		if logical.Name(f) != c.name || strings.Join(texts, " ") != c.json {
			t.Errorf("%v: got %s %s, want %s %s", c.values, logical.Name(f), texts, c.name, c.json)
		}
	}
}

func randomValue(r *rand.Rand, depth int) any {
	kind := r.IntN(9)
	if depth > 2 || kind < 3 {
		return []any{nil, 1, -1, 0.5, "a", decimal(1, r.IntN(4))}[r.IntN(6)]
	}
	var values []any
	for n, name := range r.Perm(20)[:1+r.IntN(3)] {
		if kind >= 6 {
			values = append(values, fmt.Sprint(name))
		}
		if kind < 6 && n == 2 && r.IntN(9) > 0 {
			break
		}
		values = append(values, randomValue(r, depth+1))
	}
	if kind >= 6 {
		return object(values)
	}
	return tuple(values)
}

func TestShapesMergeInAnyOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		values := make([]any, 1+r.IntN(1<<r.IntN(8)))
		for n := range values {
			values[n] = randomValue(r, 0)
		}
		want := shapeOf(values...)
		r.Shuffle(len(values), func(a, b int) { values[a], values[b] = values[b], values[a] })
		got := &Shape{}
		for rest := values; len(rest) > 0; {
			n := r.IntN(len(rest) + 1)
			sent, _ := msgpack.Marshal(shapeOf(rest[:n]...))
			var received Shape
			err := msgpack.Unmarshal(sent, &received)
			if err != nil {
				t.Fatal(err)
			}
			got.Merge(&received)
			rest = rest[n:]
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("%v: merged to %+v, want %+v", values, got, want)
		}
	}
}

func TestRestore(t *testing.T) {
	s := shapeOf(tuple{0.5, decimal(1, 2), []byte("b"), list{1}, 7})
	got, _ := s.Restore(nil, encode(nil, tuple{2, 0.25, "x", tuple{3}, 8}), 0)
	want := encode(abi.AppendArray(nil, 5), 2.0, decimal(25, 2), msgpack.RawMessage("\xc6\x00\x00\x00\x01x"), list{3}, 8)
	if !bytes.Equal(got, want) || !s.Restores() || shapeOf(tuple{"a", 1}).Restores() {
		t.Errorf("got %x, want %x", got, want)
	}
	for _, c := range []struct {
		seen []any
		want any
	}{{[]any{7, 2.5}, 7}, {[]any{7, 2.0}, 7.0}} {
		got, _ = shapeOf(c.seen...).Restore(nil, encode(nil, 7), 0)
		if !bytes.Equal(got, encode(nil, c.want)) {
			t.Errorf("among %v, 7 becomes %x", c.seen, got)
		}
	}
	inexact := encode(nil, tuple{1<<53 + 1, 0.1})
	got, _ = s.Restore(nil, inexact, 0)
	if !bytes.Equal(got, inexact) {
		t.Errorf("%x was rounded to %x", inexact, got)
	}
}

func TestOutput(t *testing.T) {
	inferred := abi.Field{Type: abi.TypeInferred}
	priced := abi.Field{Type: abi.TypeTuple, Fields: []abi.Field{{Name: "day", Type: abi.TypeDate}, {Name: "price", Type: abi.TypeInferred}}}
	for _, c := range []struct {
		out        abi.Output
		key, value any
		want       string
	}{
		{abi.Output{Key: inferred, Value: inferred}, "a", nil, `key "a"`},
		{abi.Output{Key: inferred, Value: inferred}, tuple{"a", nil}, 1, `key_1 "a" key_2 null value 1`},
		{abi.Output{Key: inferred, Value: inferred, Columns: []string{"k", "v"}}, "a", nil, `k "a" v null`},
		{abi.Output{Key: inferred, Value: inferred, Columns: []string{"k", "x", "y"}}, "a", object{"p", 1, "q", 2}, `k "a" x 1 y 2`},
		{abi.Output{Key: inferred, Value: inferred, Columns: []string{"k"}}, "a", 1, "the job names 1 columns (k), and its records have 2"},
		{abi.Output{Key: inferred, Value: inferred, Format: "parquet"}, "a", list{1, "b"}, "the column value holds values of several kinds"},
		{abi.Output{Key: priced, Value: abi.Field{Type: abi.TypeNil}}, tuple{1, decimal(150, 2)}, nil, `day "1970-01-02" price 1.50`},
	} {
		keys, values := shapeOf(c.key), shapeOf(c.value)
		var got []byte
		out, err := Output(c.out, keys, values)
		if err == nil {
			records, _, _ := Converter(c.out, keys, values)(nil, encode(nil, c.key, c.value))
			rows := table.New(out, false)
			got, _, err = rows.EachRow(func(dst, b []byte) ([]byte, error) {
				for n, column := range rows.Columns {
					dst, _, _ = rows.Printer.AppendJSON(append(dst, " "+column.Name+" "...), &column, b, rows.Cells[n].Start)
				}
				return dst[1:], nil
			})(nil, records)
		}
		if string(got) != c.want && (err == nil || !strings.HasPrefix(err.Error(), c.want)) {
			t.Errorf("got %s, %v; want %s", got, err, c.want)
		}
	}
}
