//go:build wasip1

// Awkward makes rows of awkward values from a seed, or reads them. It gives the rows themselves, or
// with -p describe=true a line for each that tells any two values apart.
package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"time"

	mr "wasmr/sdk/go"
)

type wide struct {
	Text     *string
	Plain    string
	Bytes    *[]byte
	Int      *int64
	Small    int8
	Unsigned uint64
	Float    *float64
	Narrow   float32
	Flag     *bool
	Day      *mr.Date
	At       *time.Time
	Wall     time.Time `mr:"local,unit=ns"`
	Clock    mr.TimeOfDay
	Price    *mr.Decimal `mr:"precision=38,scale=4"`
	List     *[]*string
	Floats   []float64
	Tags     map[string]*string
	ByDay    map[mr.Date][]byte
	Inner    *inner
	Point    *point
}

// point has a field that is never null, so CSV spreads it over columns, as it cannot inner.
type point struct {
	X    int64
	Name *string
	Blob []byte
}

type inner struct {
	Name *string
	Day  *mr.Date
}

type (
	loneText   struct{ Text *string }
	loneNumber struct{ Int *int64 }
)

var pieces = []string{
	"", "", "a", " ", "\t", "\n", "\r", "\r\n", ",", ";", "|", `"`, `""`, "'", `\`, `\"`, `\N`, "#", "\x00", "\ufeff", "é", "\u2028", "😀",
	"=", "+", "-", "@", "SUM(A1)", "A1", "cmd|x", "15550100", "NULL", "null", "NA", "NaN", "true", "007", "1,5", "1e3", "[]", "{", "2024-01-02",
}

func pick[T any](r *rand.Rand, values ...T) T { return values[r.IntN(len(values))] }

func maybe[T any](r *rand.Rand, v T) *T { return pick(r, nil, &v, &v) }

func text(r *rand.Rand) (s string) {
	for range r.IntN(4) {
		s += pick(r, pieces...)
	}
	return s
}

func integer(r *rand.Rand) int64 {
	return pick(r, 0, -1, math.MinInt64, math.MaxInt64, 1<<53+1, int64(r.Uint64())>>r.IntN(64))
}

func float(r *rand.Rand) float64 {
	return pick(r, 0, math.Copysign(0, -1), 1, 0.1, 1.234, 1e21, 5e-324, math.MaxFloat64, math.NaN(), math.Inf(1), math.Inf(-1), r.NormFloat64())
}

func day(r *rand.Rand) mr.Date {
	return pick(r, 0, -1, mr.DateOf(1, 1, 1), mr.DateOf(9999, 12, 31), mr.DateOf(-44, 3, 15), mr.Date(r.IntN(30000)))
}

func makeWide(r *rand.Rand) wide {
	price, err := mr.ParseDecimal(pick(r, "0.0000", "-0.0001", "1.2340", strings.Repeat("9", 34)+".9999", "-"+strings.Repeat("9", 34)+".9999"))
	mr.Check(err)
	micros := r.Int64N(1<<53) - 1<<52
	return wide{
		Text: maybe(r, text(r)), Plain: text(r), Bytes: maybe(r, []byte(text(r)+pick(r, "", "\xff", "\xfe\xff"))),
		Int: maybe(r, integer(r)), Small: int8(integer(r)), Unsigned: uint64(integer(r)),
		Float: maybe(r, float(r)), Narrow: float32(float(r)), Flag: maybe(r, r.IntN(2) == 0),
		Day: maybe(r, day(r)), At: maybe(r, time.UnixMicro(pick(r, micros, micros/1e6*1e6))), Wall: time.Unix(0, integer(r)).UTC(),
		Clock: mr.TimeOfDay(r.Int64N(86400e6) * 1e3), Price: maybe(r, price),
		List:   maybe(r, []*string{maybe(r, text(r)), maybe(r, text(r))}[:r.IntN(3)]),
		Floats: []float64{float(r), float(r)}[:r.IntN(3)],
		Tags:   pick(r, nil, map[string]*string{text(r): maybe(r, text(r)), text(r): nil}),
		ByDay:  pick(r, nil, map[mr.Date][]byte{day(r): []byte(text(r) + "\xff")}),
		Inner:  maybe(r, inner{maybe(r, text(r)), maybe(r, day(r))}),
		Point:  maybe(r, point{integer(r), maybe(r, text(r)), []byte(text(r))}),
	}
}

func describe(v reflect.Value) string {
	switch known := v.Interface().(type) {
	case time.Time:
		return fmt.Sprint(known.Unix(), "+", known.Nanosecond())
	case mr.Decimal:
		return known.String()
	case string, []byte:
		return fmt.Sprintf("%+q", known)
	}
	var parts []string
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			return "null"
		}
		return describe(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			parts = append(parts, describe(v.Field(i)))
		}
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, describe(v.Index(i)))
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			parts = append(parts, describe(key)+":"+describe(value))
		}
		slices.Sort(parts)
	default:
		return fmt.Sprintf("%#v", v)
	}
	return "(" + strings.Join(parts, " ") + ")"
}

func give[T, R any](from mr.Source[T], row func(T) R) {
	if mr.Param("describe", false, "give a line for each row") {
		mr.Run(mr.Map(from, func(record T, out *mr.Out[string, mr.None]) error {
			out.Emit(describe(reflect.ValueOf(row(record))), mr.None{})
			return nil
		}))
		return
	}
	mr.Run(mr.Map(from, func(record T, out *mr.Out[R, mr.None]) error {
		out.Emit(row(record), mr.None{})
		return nil
	}))
}

func run[R any](makeRow func(*rand.Rand) R) {
	same := func(row R) R { return row }
	switch mr.Param("from", "seed", "seed, or the format to read") {
	case "seed":
		give(mr.Range(1, 1500), func(n int64) R { return makeRow(rand.New(rand.NewPCG(uint64(n), 1))) })
	case "csv":
		give(mr.CSV[R](), same)
	case "jsonl":
		give(mr.JSONL[R](), same)
	case "parquet":
		give(mr.Parquet[R](), same)
	case "msgpack":
		give(mr.Msgpack[mr.KV[R, mr.None]](), func(pair mr.KV[R, mr.None]) R { return pair.Key })
	}
}

func main() {
	switch mr.Param("row", "wide", "wide, text or number") {
	case "wide":
		run(makeWide)
	case "text":
		run(func(r *rand.Rand) loneText { return loneText{maybe(r, text(r))} })
	case "number":
		run(func(r *rand.Rand) loneNumber { return loneNumber{maybe(r, integer(r))} })
	}
}
