package mr_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	mr "wasmr/sdk/go"
	"wasmr/sdk/go/mrtest"
)

type typed struct {
	ID    uint64
	Day   mr.Date
	Paid  *time.Time
	Seen  time.Time    `mr:"local,unit=ns"`
	Opens mr.TimeOfDay `mr:"unit=ms"`
	Total mr.Decimal   `mr:"precision=38,scale=4"`
	Cents int32        `mr:"scale=2"`
	Ratio float32
	Tags  map[string]int16
}

func decimalOf(text string) mr.Decimal {
	d, err := mr.ParseDecimal(text)
	if err != nil {
		panic(err)
	}
	return d
}

func typedRecords() []typed {
	paid := time.Date(1969, 12, 31, 23, 59, 59, 999_999_000, time.UTC)
	return []typed{
		{1, mr.DateOf(1, 1, 1), nil, time.Unix(0, -1).UTC(), 0, decimalOf("-0.5000"), -5, 0.1, map[string]int16{}},
		{
			math.MaxUint64, mr.DateOf(2024, 2, 29), &paid, time.Unix(1e9, 1).UTC(), mr.TimeOfDayOf(23, 59, 59, 25e7),
			decimalOf(strings.Repeat("9", 34) + ".9999"), 1250, -2, map[string]int16{"b": 2, "aa": -1},
		},
	}
}

func expect(t *testing.T, result *mrtest.Result, lines ...string) {
	t.Helper()
	if got, want := strings.ReplaceAll(result.Sorted(), "\t", " "), strings.Join(lines, "\n")+"\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestTypesCrossAShuffleAsKeysAndValues(t *testing.T) {
	records := typedRecords()
	result := mrtest.Run(t, func() {
		pairs := mr.KeyBy(mr.Parquet[typed](), func(r typed) typed { return r })
		mr.Run(mr.Reduce(pairs.Reducers(1), func(g *mr.Group[typed, typed], out *mr.Out[typed, typed]) error {
			for key, value := range g.All() {
				out.Emit(key, value)
			}
			return nil
		}), mr.AsMsgpack())
	}, mrtest.Records(records...))
	want := []mr.KV[typed, typed]{{Key: records[0], Val: records[0]}, {Key: records[1], Val: records[1]}}
	if got := mrtest.Pairs[typed, typed](result.Output); !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}

// With a condition, records are stored as Parquet. Once batches have grown, they come as cells.
func TestTypesComeFromParquet(t *testing.T) {
	const copies = 1000
	result := mrtest.Run(t, func() {
		mr.Run(mr.Map(mr.Parquet[typed]().Where(mr.NotNull("id")), func(r typed, out *mr.Out[typed, mr.None]) error {
			out.Emit(r, mr.None{})
			return nil
		}))
	}, mrtest.Records(slices.Repeat(typedRecords(), copies)...))
	expect(t, result, slices.Sorted(slices.Values(slices.Repeat([]string{
		"1 0001-01-01  1969-12-31T23:59:59.999999999 00:00:00 -0.5000 -0.05 0.1 {}",
		"18446744073709551615 2024-02-29 1969-12-31T23:59:59.999999+00:00 2001-09-09T01:46:40.000000001 23:59:59.250 " +
			strings.Repeat("9", 34) + `.9999 12.50 -2.0 {"aa":-1,"b":2}`,
	}, copies)))...)
}

func TestEachTypeCanBeCompared(t *testing.T) {
	r := typedRecords()[1]
	for _, c := range []mr.Condition{
		mr.Eq("id", r.ID), mr.Greater("day", r.Day-1), mr.Eq("paid", *r.Paid), mr.GreaterEq("seen", mr.WallClock(r.Seen)),
		mr.NotEq("opens", mr.TimeOfDay(0)), mr.Eq("total", r.Total), mr.In("cents", mr.DecimalOf(125, 1)), mr.Less("ratio", 0.0),
		mr.Or(mr.Between("cents", 12, 13), mr.Not(mr.LessEq("id", 1))),
	} {
		result := mrtest.Run(t, func() { mr.Run(mr.Keys(mr.Parquet[struct{ Day mr.Date }]().Where(c))) }, mrtest.Records(typedRecords()...))
		if got := result.Text(); got != "2024-02-29\n" {
			t.Errorf("%v keeps %q", c, got)
		}
	}
}

func TestRowsKeepTheirColumns(t *testing.T) {
	records := typedRecords()
	result := mrtest.Run(t, func() {
		byTotal := mr.KeyBy(mr.Parquet[mr.Row](), func(r mr.Row) mr.Decimal {
			total, _ := r.Decimal("total")
			return total
		})
		mr.Run(mr.Reduce(byTotal, func(g *mr.Group[mr.Decimal, mr.Row], out *mr.Out[mr.Row, int16]) error {
			for r := range g.Values() {
				tags, _ := mr.Get[map[string]int16](r, "tags")
				if seen, _ := r.Time("seen"); seen.Equal(records[1].Seen) && !r.IsNull("paid") {
					out.Emit(r, tags["b"])
				}
			}
			return nil
		}), mr.AsParquet())
	}, mrtest.Records(records...))
	if got, want := mrtest.Pairs[typed, int16](result.Output), []mr.KV[typed, int16]{{Key: records[1], Val: 2}}; !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}

func TestLayoutsAndPartitions(t *testing.T) {
	type visit struct {
		Port string
		Day  mr.Date `mr:"layout=%b %d, %Y,name=when"`
	}
	result := mrtest.Run(t, func() { mr.Run(mr.Keys(mr.TSV[visit]()), mr.AsCSV(), mr.PartitionBy("port")) },
		mrtest.File("port=Uig/a.tsv", "when\nMar 04, 2024\n"))
	expect(t, result, "Uig 2024-03-04")
}

func emitOne[V any](value V) func() {
	return func() {
		mr.Run(mr.Map(mr.Range(1, 1), func(_ int64, out *mr.Out[mr.None, V]) error {
			out.Emit(mr.None{}, value)
			return nil
		}))
	}
}

func readColumn[T any](column string) func() {
	return func() {
		mr.Run(mr.KeyBy(mr.Parquet[mr.Row](), func(r mr.Row) bool {
			_, ok := mr.Get[T](r, column)
			return ok
		}))
	}
}

func TestNothingIsRoundedOrRetyped(t *testing.T) {
	type price struct {
		Price mr.Decimal `mr:"precision=4,scale=2"`
	}
	type nanos struct {
		At time.Time `mr:"unit=ns"`
	}
	for says, main := range map[string]func(){
		"00:00:00.000000001+00:00": emitOne(time.Unix(0, 1)),
		"field at: 0001-01-01":     emitOne(nanos{}),
		"field price: 1.005":       emitOne(price{decimalOf("1.005")}),
		"field price: 100":         emitOne(price{decimalOf("100")}),
		"round it first":           emitOne(mr.TimeOfDayOf(25, 0, 0, 0)),
		"needs a tag":              func() { mr.Run(mr.Keys(mr.CSV[struct{ Price mr.Decimal }]())) },
	} {
		if _, err := mrtest.Try(main); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
	for says, main := range map[string]func(){
		"cannot be read as int64":   readColumn[int64]("cents"),
		"cannot be read as float64": readColumn[float64]("day"),
		"no such column, only id":   readColumn[string]("name"),
	} {
		if _, err := mrtest.Try(main, mrtest.Records(typedRecords()...)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

// The cursor names the record that is blamed if a partitioner or a fold fails.
func TestTheCursorIsAtEachRecordThatKeyByEmits(t *testing.T) {
	type row struct{ ID int64 }
	const rows, width = 500, 4
	var text strings.Builder
	for id := range rows {
		fmt.Fprintf(&text, "%03d\n", id)
	}
	seen := 0
	mrtest.Run(t, func() {
		mr.Run(mr.Sort(mr.KeyBy(mr.Rows[row](" "), func(r row) int64 { return r.ID }).Partition(func(id int64, _ row, _ int) int {
			seen++
			if _, offset := mr.Position(); offset != width*id {
				t.Errorf("row %d is at the offset %d", id, offset)
			}
			return 0
		})))
	}, mrtest.Text(text.String()))
	if seen < rows {
		t.Errorf("%d rows were partitioned", seen)
	}
}
