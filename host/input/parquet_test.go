package input

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding"
)

// Each kind of flat column, in each encoding, lies beside a list whose pages end at other rows.
func TestParquetEncodings(t *testing.T) {
	numbers := []encoding.Encoding{&parquet.Plain, &parquet.RLEDictionary, &parquet.ByteStreamSplit, &parquet.DeltaBinaryPacked}
	texts := []encoding.Encoding{&parquet.Plain, &parquet.RLEDictionary, &parquet.DeltaByteArray, &parquet.DeltaLengthByteArray}
	for _, c := range []struct {
		leaf      parquet.Node
		read      string
		encodings []encoding.Encoding
		value     func(n int) (stored any, printed string)
	}{
		{parquet.Leaf(parquet.BooleanType), "bool", []encoding.Encoding{&parquet.Plain, &parquet.RLE}, func(n int) (any, string) { return n%3 == 0, fmt.Sprint(n%3 == 0) }},
		{parquet.Int(32), "int", numbers, func(n int) (any, string) { return int32(n - 99), fmt.Sprint(n - 99) }},
		{parquet.Decimal(2, 18, parquet.Int64Type), "d3", numbers, func(n int) (any, string) { return int64(n) << 30, fmt.Sprint(n << 30 * 10) }},
		{parquet.Decimal(2, 9, parquet.Int32Type), "d2", numbers, func(n int) (any, string) { return int32(n - 99), fmt.Sprint(n - 99) }},
		{parquet.Int(64), "int", numbers, func(n int) (any, string) { return int64(n-99) << 40, fmt.Sprint((n - 99) << 40) }},
		{parquet.Int(64), "d1", numbers[:1], func(n int) (any, string) { return int64(n), fmt.Sprint(n * 10) }},
		{parquet.Uint(32), "int", numbers[:2], func(n int) (any, string) { return uint32(n) + 1<<31, fmt.Sprint(n + 1<<31) }},
		{parquet.Leaf(parquet.Int96Type), "int", numbers[:2], func(n int) (any, string) { return deprecated.Int96{uint32(1000 * n), 0, 2440588}, fmt.Sprint(n) }},
		{parquet.Leaf(parquet.FloatType), "float", numbers[:3], func(n int) (any, string) { return float32(n) + 0.5, fmt.Sprint(n, ".5f") }},
		{parquet.Leaf(parquet.DoubleType), "float", numbers[:3], func(n int) (any, string) { return float64(n) + 0.5, fmt.Sprint(n, ".5f") }},
		{parquet.String(), "string", texts, func(n int) (any, string) { s := strings.Repeat("ab", n%40); return s, "'" + s + "'" }},
		{parquet.Leaf(parquet.FixedLenByteArrayType(2)), "bytes", texts[:3], func(n int) (any, string) {
			s := fmt.Sprintf("%02d", n%100)
			return [2]byte([]byte(s)), "'" + s + "'"
		}},
	} {
		for i, enc := range c.encodings {
			t.Run(fmt.Sprint(c.leaf.Type(), "/", enc), func(t *testing.T) {
				const count = 3000
				rng := rand.New(rand.NewPCG(1, uint64(i)))
				var file bytes.Buffer
				leaf := parquet.Encoded(c.leaf, enc)
				w := parquet.NewWriter(&file, parquet.NewSchema("t", parquet.Group{"a": leaf, "b": parquet.Optional(leaf), "c": parquet.Repeated(parquet.Int(32))}),
					parquet.MaxRowsPerRowGroup(2500), parquet.PageBufferSize(5000), parquet.DataPageVersion(1+i%2), parquet.DictionaryMaxBytes(1500))
				var lenient, strict []record
				for row := range int64(count) {
					a, textA := c.value(rng.IntN(400))
					b, textB := c.value(rng.IntN(400))
					second, required := parquet.ValueOf(b).Level(0, 1, 1), "["+textB+"]"
					if row > 1200 && rng.IntN(4) == 0 || row >= 2500 {
						second, textB, required = parquet.NullValue().Level(0, 0, 1), "nil", `bad: column "b": is null, and is not optional`
					}
					must(w.WriteRows([]parquet.Row{{parquet.ValueOf(a).Level(0, 0, 0), second, parquet.ValueOf(int32(row)).Level(0, 1, 2)}}))
					lenient = append(lenient, record{fmt.Sprintf("[%s [%d] %s]", textB, row, textA), row})
					strict = append(strict, record{required, row})
				}
				check(t, w.Close())
				f := writeFile(t, "in", file.String())
				for spec, want := range map[string][]record{"b:" + c.read + "? c:any a:" + c.read: lenient, "b:" + c.read: strict} {
					for splitSize, room := range map[int64]int{0: 1 << 16, 1: 300} {
						got := must(read(t, named("parquet", spec), PlanOptions{SplitSize: splitSize}, room, f))
						if len(got) != count {
							t.Fatalf("%s: %d rows", spec, len(got))
						}
						for row := range got {
							if got[row] != want[row] {
								t.Fatalf("%s: got %v, want %v", spec, got[row], want[row])
							}
						}
					}
				}
			})
		}
	}
}

func TestParquetRejectsKeepTheirDecimals(t *testing.T) {
	type row struct {
		Price int32   `parquet:"price,decimal(2:9)"`
		Note  *string `parquet:"note"`
	}
	in := named("parquet", "price:d2 note:string")
	r := NewReader(in, must(plan(t, in, PlanOptions{}, writeFile(t, "in", writeParquet([]row{{Price: -1234}}))))[0].Pieces)
	defer func() { check(t, r.Close()) }()
	_, _, err := r.Fill(make([]byte, 1<<10))
	if bad, ok := errors.AsType[*BadRecordError](err); !ok || string(bad.Text) != "\x92\xa6-12.34\xc0" {
		t.Errorf("got %#v", err)
	}
}
