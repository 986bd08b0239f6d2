package format_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format"
	_ "wasmr/host/format/avro"
	ft "wasmr/host/format/internal/formattest"
	_ "wasmr/host/format/parquet"
)

// bothHold has the types that come back from Parquet and from Avro as they went in.
var bothHold = []abi.Field{
	{Type: abi.TypeBool}, {Type: abi.TypeInt}, {Type: abi.TypeInt, Bits: 32}, {Type: abi.TypeFloat}, {Type: abi.TypeFloat, Bits: 32},
	{Type: abi.TypeString}, {Type: abi.TypeBytes}, {Type: abi.TypeUUID}, {Type: abi.TypeDate},
	{Type: abi.TypeDecimal, Precision: 5, Scale: 2}, {Type: abi.TypeDecimal, Precision: 18}, {Type: abi.TypeDecimal, Precision: 38, Scale: 10},
	{Type: abi.TypeTime}, {Type: abi.TypeTime, Unit: abi.Milliseconds},
	{Type: abi.TypeTimestamp}, {Type: abi.TypeTimestamp, Unit: abi.Nanoseconds, Local: true}, {Type: abi.TypeTimestamp, Unit: abi.Milliseconds},
}

var parquetHolds = []abi.Field{
	{Type: abi.TypeInt, Bits: 8}, {Type: abi.TypeInt, Bits: 16}, {Type: abi.TypeUint}, {Type: abi.TypeUint, Bits: 32}, {Type: abi.TypeUint, Bits: 8},
	{Type: abi.TypeFloat, Bits: 16}, {Type: abi.TypeJSON}, {Type: abi.TypeTime, Unit: abi.Nanoseconds},
}

type generator struct {
	*rand.Rand
	scalars  []abi.Field
	distinct int // how many values a column draws from
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (g generator) fields(count, depth int) (fields []abi.Field) {
	for i := range count {
		f := g.field(depth)
		f.Name = fmt.Sprint("c", i)
		fields = append(fields, f)
	}
	return fields
}

func (g generator) field(depth int) abi.Field {
	f := pick(g.Rand, g.scalars...)
	switch shape := g.IntN(9); {
	case depth == 0:
	case shape == 0:
		f = abi.Field{Type: abi.TypeTuple, Fields: g.fields(1+g.IntN(3), depth-1)}
	case shape == 1:
		f = abi.Field{Type: abi.TypeList, Fields: []abi.Field{g.field(depth - 1)}}
	case shape == 2:
		f = abi.Field{Type: abi.TypeMap, Fields: []abi.Field{{Type: pick(g.Rand, abi.TypeString, abi.TypeDate)}, g.field(depth - 1)}}
	}
	f.Optional = g.IntN(2) == 0
	return f
}

func (g generator) appendValue(dst []byte, f abi.Field) []byte {
	if f.Optional && g.IntN(4) == 0 {
		return append(dst, abi.NilByte)
	}
	repeats := pick(g.Rand, 0, 1, 1, 2, 3)
	switch f.Type {
	case abi.TypeTuple:
		dst, repeats = abi.AppendArray(dst, len(f.Fields)), 1
	case abi.TypeList:
		if len(f.Fields[0].Fields) == 0 && g.IntN(20) == 0 {
			repeats = 17
		}
		dst = abi.AppendArray(dst, repeats)
	case abi.TypeMap:
		dst = abi.AppendMap(dst, repeats)
	default:
		return appendScalar(dst, f, rand.New(rand.NewPCG(1, uint64(g.IntN(g.distinct)))))
	}
	for range repeats {
		for _, inner := range f.Fields {
			dst = g.appendValue(dst, inner)
		}
	}
	return dst
}

func appendScalar(dst []byte, f abi.Field, r *rand.Rand) []byte {
	switch f.Type {
	case abi.TypeBool:
		return abi.AppendBool(dst, r.IntN(2) == 0)
	case abi.TypeFloat:
		v := pick(r, math.NaN(), math.Inf(-1), math.Copysign(0, -1), 0x1p-24, 65504, float64(r.IntN(2000))/8, -float64(r.IntN(2000)))
		if f.Bits > 0 && math.IsNaN(v) { // which has other bits when it has been narrow
			v = 0
		}
		return abi.AppendFloat(dst, v)
	case abi.TypeString, abi.TypeJSON:
		return abi.AppendString(dst, strings.Repeat(fmt.Sprint("é", r.Uint32()), pick(r, 0, 1, 1, 1, 2, 30)))
	case abi.TypeBytes:
		return abi.AppendString(dst, fmt.Sprint("\xff\x00", r.Uint32()))
	case abi.TypeUUID:
		return abi.AppendString(dst, logical.AppendUUID(nil, [16]byte{0: byte(r.Uint32()), 15: byte(r.Uint32())}))
	case abi.TypeDate:
		return abi.AppendInt(dst, int64(int32(r.Uint32())))
	}
	for {
		v := abi.Widen(int64(r.Uint64()) >> r.IntN(64))
		if r.IntN(30) == 0 {
			v = pick(r, abi.Widen(math.MinInt64), abi.Int128{Low: math.MaxUint64}, abi.Int128{High: int64(r.Uint64()) >> 8, Low: r.Uint64()})
		}
		if logical.CheckRange(&f, v) == nil {
			return abi.AppendInt128(dst, v)
		}
	}
}

func (g generator) rows(columns []abi.Field, count int) (rows []abi.Value) {
	for range count {
		rows = append(rows, g.appendValue(nil, abi.Field{Type: abi.TypeTuple, Fields: columns}))
	}
	return rows
}

func TestFilesReadBackWithTheirSchemas(t *testing.T) {
	for seed := range uint64(40) {
		g := generator{Rand: rand.New(rand.NewPCG(seed, 0)), scalars: bothHold}
		name, codec := abi.FormatAvro, pick(g.Rand, "", "none", "deflate", "zstd")
		if seed%4 != 0 {
			name, codec, g.scalars = abi.FormatParquet, pick(g.Rand, "", "none", "gzip", "zstd", "lz4"), slices.Concat(bothHold, parquetHolds)
		}
		t.Run(fmt.Sprint(seed, "-", name), func(t *testing.T) {
			g.distinct = pick(g.Rand, 1, 7, 300, 1<<30)
			columns := g.fields(1+g.IntN(10), 3)
			rows := g.rows(columns, pick(g.Rand, 0, 1, 50, 700, 5000))
			file, err := ft.Write(name, codec, columns, rows)
			ft.Must(t, err)
			again, _ := ft.Write(name, codec, columns, rows)
			if !bytes.Equal(file, again) {
				t.Error("the same rows gave other bytes")
			}
			reader, _ := format.FindReader(name)
			schema, err := reader.Schema(abi.Input{}, ft.Source(file))
			ft.Must(t, err)
			if !reflect.DeepEqual(schema, columns) {
				t.Fatalf("the schema is\n%+v, want\n%+v", schema, columns)
			}
			for _, o := range []ft.Options{{BufferSize: 100}, {Cells: true, SplitSize: 1}, {Cells: true, Memory: 1, BufferSize: 3000}} {
				got, err := ft.Read(file, abi.Input{Format: name, Columns: columns}, o)
				ft.Must(t, err)
				ft.Equal(t, got.Rows, ft.ShowAll(rows))
			}
		})
	}
}

func TestValuesThatAFileCannotHoldAreRefused(t *testing.T) {
	for _, c := range []struct {
		field abi.Field
		value any
		want  string
	}{
		{abi.Field{Type: abi.TypeInt}, nil, "not optional"},
		{abi.Field{Type: abi.TypeList, Fields: []abi.Field{{Type: abi.TypeInt}}}, []any{1, nil}, "not optional"},
		{abi.Field{Type: abi.TypeInt}, uint64(1 << 63), "out of range"},
		{abi.Field{Type: abi.TypeInt, Bits: 8}, 128, "out of range"},
		{abi.Field{Type: abi.TypeUint}, -1, "out of range"},
		{abi.Field{Type: abi.TypeDate}, 1 << 31, "out of range"},
		{abi.Field{Type: abi.TypeDecimal, Precision: 4, Scale: 2}, 10000, "100.00"},
		{abi.Field{Type: abi.TypeFloat, Bits: 32}, 1e39, "out of range"},
		{abi.Field{Type: abi.TypeFloat}, "1", "declares float"},
		{abi.Field{Type: abi.TypeString}, "\xff", "UTF-8"},
		{abi.Field{Type: abi.TypeMap, Fields: []abi.Field{{Type: abi.TypeInt}, {Type: abi.TypeInt}}}, []any{1, 2}, "does not have the fields"},
	} {
		c.field.Name = "x"
		for _, name := range []string{abi.FormatParquet, abi.FormatAvro} {
			_, err := ft.Write(name, "", []abi.Field{c.field}, []abi.Value{ft.Pack([]any{c.value})})
			if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), `column "x"`) {
				t.Errorf("%s, %v as %s: got %v, want %q", name, c.value, logical.Name(c.field), err, c.want)
			}
		}
	}
}

// Damage anywhere must not crash, take much memory, or change the number of rows unnoticed.
func TestDamage(t *testing.T) {
	columns := []abi.Field{
		{Name: "name", Type: abi.TypeString, Optional: true},
		{Name: "list", Type: abi.TypeList, Fields: []abi.Field{{Type: abi.TypeDecimal, Precision: 30}}},
	}
	var rows []abi.Value
	for i := range 12 {
		rows = append(rows, ft.Pack([]any{[]any{"a", nil, "b"}[i%3], []int{1, 2}[:i%3]}))
	}
	for _, name := range []string{abi.FormatParquet, abi.FormatAvro} {
		file, err := ft.Write(name, "", columns, rows)
		ft.Must(t, err)
		ft.Damage(t, file, name, len(rows))
	}
}

func TestMergeSchemas(t *testing.T) {
	f := func(name string, typ abi.Type, bits int) abi.Field {
		return abi.Field{Name: name, Type: typ, Bits: bits}
	}
	a := []abi.Field{f("id", abi.TypeInt, 32), f("gone", abi.TypeBool, 0), f("empty", abi.TypeNil, 0), {Name: "price", Type: abi.TypeDecimal, Precision: 9, Scale: 2}}
	b := []abi.Field{f("ID", abi.TypeInt, 0), f("price", abi.TypeInt, 32), f("empty", abi.TypeDate, 0), f("new", abi.TypeString, 0)}
	merged, err := format.MergeSchemas(a, b)
	ft.Must(t, err)
	var got []string
	for _, column := range merged {
		got = append(got, fmt.Sprint(column.Name, " ", logical.Name(column), " ", column.Optional))
	}
	ft.Equal(t, got, []string{"id " + logical.Name(b[0]) + " false", "gone bool true", "empty date true", "price decimal(12,2) false", "new string true"})

	_, err = format.MergeSchemas(a, []abi.Field{f("id", abi.TypeString, 0)})
	if err == nil || !strings.Contains(err.Error(), `column "id": it is int32 in one file and string in another`) {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for seed := range uint64(4) {
		g := generator{Rand: rand.New(rand.NewPCG(seed, 0)), scalars: bothHold, distinct: 3}
		columns := g.fields(3, 2)
		for _, name := range []string{abi.FormatParquet, abi.FormatAvro} {
			file, err := ft.Write(name, "none", columns, g.rows(columns, 20))
			ft.Must(f, err)
			f.Add(file, name == abi.FormatAvro)
		}
	}
	f.Fuzz(func(t *testing.T, file []byte, isAvro bool) {
		in := abi.Input{Format: abi.FormatParquet}
		if isAvro {
			in.Format = abi.FormatAvro
		}
		whole, err := ft.Read(file, in, ft.Options{})
		lean, leanErr := ft.Read(file, in, ft.Options{Memory: 1})
		if err == nil && leanErr == nil {
			ft.Equal(t, lean.Rows, whole.Rows)
		}
	})
}
