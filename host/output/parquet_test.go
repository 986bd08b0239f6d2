package output

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"wasmr/abi"
)

var everyLeaf = abi.Output{Format: "parquet", Key: field("s", abi.TypeString), Value: field("", abi.TypeTuple,
	field("i", abi.TypeInt), field("f", abi.TypeFloat), field("b", abi.TypeBool), field("l", abi.TypeList, field("", abi.TypeInt)))}

func TestParquetPagesAndRowGroups(t *testing.T) {
	type row struct {
		S *string  `parquet:"s"`
		I *int64   `parquet:"i"`
		F *float64 `parquet:"f"`
		B *bool    `parquet:"b"`
		L []int64  `parquet:"l,list,optional"`
	}
	want := make([]row, 50_000)
	var records []byte
	for n := range want {
		r := &want[n]
		if n%7 != 0 {
			r.S, r.B = new(fmt.Sprint(n, strings.Repeat("é", n%400))), new(n%3 == 0)
		}
		if n%11 != 0 {
			r.I, r.F, r.L = new(int64(n-99)), new(float64(n)/4), []int64{int64(n), 1, 2}[:1+n%3]
		}
		records = append(records, batch(r.S, tuple{r.I, r.F, r.B, r.L})...)
	}
	data, err := writePart(t, Spec{Main: everyLeaf}, records)
	must(t, err)
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	must(t, err)
	if groups := file.RowGroups(); len(groups) != 2 {
		t.Errorf("%d row groups", len(groups))
	}
	got := make([]row, len(want)+1)
	n, err := parquet.NewGenericReader[row](file).Read(got)
	if n != len(want) || err != nil && err != io.EOF {
		t.Fatalf("%d rows, %v", n, err)
	}
	for i := range want {
		if len(got[i].L) == 0 {
			got[i].L = nil
		}
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("row %d is %+v, want %+v", i, got[i], want[i])
		}
	}
}

// Readers pass over row groups by their statistics, so wrong ones would lose rows.
func TestParquetStatistics(t *testing.T) {
	for want, records := range map[string][]byte{
		"prefixed:a..prefixed:é/1 -3..7/1 -2.5..1.5/1 false..true/1 2..9/2": batch("prefixed:b", tuple{1, -1.0, true, tuple{4, 9}},
			nil, nil, "prefixed:é", tuple{-3, 1.5, false, tuple{}}, "prefixed:a", tuple{7, -2.5, true, tuple{2}}),
		"..a/0 /2 /0 /2 /2": batch("a", tuple{nil, 1.0, nil, nil}, "", tuple{nil, math.NaN(), nil, nil}),
		"/0 /1 /1 /1 /1":    batch(strings.Repeat("x", longestBound+1), nil),
	} {
		data, err := writePart(t, Spec{Main: everyLeaf}, records)
		must(t, err)
		file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
		must(t, err)
		var got []string
		for _, chunk := range file.RowGroups()[0].ColumnChunks() {
			c, bounds := chunk.(*parquet.FileColumnChunk), ""
			if least, greatest, ok := c.Bounds(); ok {
				bounds = least.String() + ".." + greatest.String()
			}
			got = append(got, fmt.Sprint(bounds, "/", c.NullCount()))
		}
		if got := strings.Join(got, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
