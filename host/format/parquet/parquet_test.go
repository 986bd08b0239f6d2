package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/bitpack"
	library "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding"

	"wasmr/abi"
	"wasmr/host/format"
	ft "wasmr/host/format/internal/formattest"
)

func input(columns ...abi.Field) abi.Input {
	return abi.Input{Format: abi.FormatParquet, Columns: columns}
}

func libraryFile[T any](t *testing.T, rows []T, options ...library.WriterOption) []byte {
	var file bytes.Buffer
	ft.Must(t, library.Write(&file, rows, options...))
	return file.Bytes()
}

// Each kind of flat column, in each encoding, lies beside a list whose pages end at other rows.
func TestEncodings(t *testing.T) {
	numbers := []encoding.Encoding{&library.Plain, &library.RLEDictionary, &library.ByteStreamSplit, &library.DeltaBinaryPacked}
	texts := []encoding.Encoding{&library.Plain, &library.RLEDictionary, &library.DeltaByteArray, &library.DeltaLengthByteArray}
	integer, float := abi.Field{Type: abi.TypeInt}, abi.Field{Type: abi.TypeFloat}
	decimal := func(scale int) abi.Field { return abi.Field{Type: abi.TypeDecimal, Scale: scale} }
	for _, c := range []struct {
		leaf      library.Node
		read      abi.Field
		encodings []encoding.Encoding
		value     func(n int) (stored, read any)
	}{
		{library.Leaf(library.BooleanType), abi.Field{Type: abi.TypeBool}, []encoding.Encoding{&library.Plain, &library.RLE}, func(n int) (any, any) { return n%3 == 0, n%3 == 0 }},
		{library.Int(32), integer, numbers, func(n int) (any, any) { return int32(n - 99), n - 99 }},
		{library.Decimal(2, 18, library.Int64Type), decimal(3), numbers, func(n int) (any, any) { return int64(n) << 30, n << 30 * 10 }},
		{library.Decimal(2, 9, library.Int32Type), float, numbers[:2], func(n int) (any, any) { return int32(n - 99), float64(n-99) / 100 }},
		{library.Decimal(1, 9, library.Int32Type), abi.Field{Type: abi.TypeString}, numbers[:2], func(n int) (any, any) { return int32(-10*n - 5), fmt.Sprint("-", n, ".5") }},
		{library.Int(64), integer, numbers, func(n int) (any, any) { return int64(n-99) << 55, (n - 99) << 55 }},
		{library.Int(64), decimal(1), numbers[:1], func(n int) (any, any) { return int64(n), n * 10 }},
		{library.Uint(32), integer, numbers[:2], func(n int) (any, any) { return uint32(n) + 1<<31, n + 1<<31 }},
		{library.Timestamp(library.Millisecond), integer, numbers[:2], func(n int) (any, any) { return int64(n), n * 1000 }},
		{library.Leaf(library.Int96Type), integer, numbers[:2], func(n int) (any, any) { return deprecated.Int96{uint32(1000 * n), 0, 2440588}, n }},
		{library.Leaf(library.FloatType), float, numbers[:3], func(n int) (any, any) { return float32(n) + 0.5, float64(n) + 0.5 }},
		{library.Leaf(library.DoubleType), float, numbers[:3], func(n int) (any, any) { return float64(n) + 0.5, float64(n) + 0.5 }},
		{library.String(), abi.Field{Type: abi.TypeString}, texts, func(n int) (any, any) { return strings.Repeat("ab", n%40), strings.Repeat("ab", n%40) }},
		{library.Leaf(library.FixedLenByteArrayType(2)), abi.Field{Type: abi.TypeBytes}, texts[:3], func(n int) (any, any) {
			s := fmt.Sprintf("%02d", n%100)
			return [2]byte([]byte(s)), s
		}},
	} {
		for i, enc := range c.encodings {
			t.Run(fmt.Sprint(c.leaf.Type(), "/", enc), func(t *testing.T) {
				r := rand.New(rand.NewPCG(1, uint64(i)))
				var file bytes.Buffer
				leaf := library.Encoded(c.leaf, enc)
				w := library.NewWriter(&file, library.NewSchema("t", library.Group{"a": leaf, "b": library.Optional(leaf), "c": library.Repeated(library.Int(32))}),
					library.MaxRowsPerRowGroup(2500), library.PageBufferSize(5000), library.DataPageVersion(1+i%2), library.DictionaryMaxBytes(1500))
				var lenient, strict []string
				for row := range 3000 {
					storedA, a := c.value(r.IntN(400))
					storedB, b := c.value(r.IntN(400))
					second, required := library.ValueOf(storedB).Level(0, 1, 1), ft.Show(ft.Pack([]any{b}))
					if row > 1200 && r.IntN(4) == 0 || row >= 2500 {
						second, b, required = library.NullValue().Level(0, 0, 1), nil, `bad: column "b": is null, and is not optional`
					}
					_, err := w.WriteRows([]library.Row{{library.ValueOf(storedA).Level(0, 0, 0), second, library.ValueOf(int32(row)).Level(0, 1, 2)}})
					ft.Must(t, err)
					lenient, strict = append(lenient, ft.Show(ft.Pack([]any{b, []int{row}, a}))), append(strict, required)
				}
				ft.Must(t, w.Close())
				a, b, optional := c.read, c.read, c.read
				a.Name, b.Name, optional.Name, optional.Optional = "a", "b", "b", true
				for _, o := range []ft.Options{{Cells: true}, {SplitSize: 1, BufferSize: 300}, {Memory: 1}} {
					got, err := ft.Read(file.Bytes(), input(optional, abi.Field{Name: "c"}, a), o)
					ft.Must(t, err)
					ft.Equal(t, got.Rows, lenient)
					got, err = ft.Read(file.Bytes(), input(b), o)
					ft.Must(t, err)
					ft.Equal(t, got.Rows, strict)
					for row, position := range got.Positions {
						if position != int64(row) {
							t.Fatalf("row %d is at %d", row, position)
						}
					}
				}
			})
		}
	}
}

func TestDamagedPagesWithNoChecksum(t *testing.T) {
	type row struct {
		Name  *string `parquet:"name,dict,snappy"`
		Text  string  `parquet:"text,delta"`
		Count int32   `parquet:"count,delta"`
		List  []int64 `parquet:"list,list"`
	}
	file := libraryFile(t, []row{{new("a"), "abc", 1, []int64{1, 2}}, {}, {new("b"), "abd", -9, []int64{3}}}, library.MaxRowsPerRowGroup(2))
	l, err := layoutOf(input(), ft.Source(file))
	ft.Must(t, err)
	last := l.Groups[1].Chunks[3]
	for at := int64(len(magic)); at <= last.Offset; {
		var header pageHeader
		s := section{src: bytes.NewReader(file), offset: at, end: int64(len(file))}
		ft.Must(t, s.readStruct(&header))
		const checksumID = 4
		if w := (walker{data: file[at:]}); w.seek(checksumID) {
			for i := 0; i == 0 || w.data[i-1] != 0; i++ {
				w.data[i] &= 0x80 // which leaves a zero of the same length
			}
		}
		at = s.offset + int64(header.StoredSize)
	}
	got, err := ft.Read(file, input(), ft.Options{})
	if err != nil || len(got.Rows) != 3 {
		t.Fatal(got.Rows, err)
	}
	ft.Damage(t, file, abi.FormatParquet, 3)
}

// DuckDB writes the deltas of a 32-bit column in 33 bits.
func TestDeltasWiderThanTheirType(t *testing.T) {
	want := []int32{math.MinInt32, math.MaxInt32, math.MinInt32, 1623253200}
	const least = math.MinInt32 - math.MaxInt32
	deltas := make([]uint64, 32)
	for i := range want[1:] {
		deltas[i] = uint64(int64(want[i+1]) - int64(want[i]) - least)
	}
	page := binary.AppendVarint([]byte{0x80, 1, 4, byte(len(want))}, int64(want[0]))
	page = append(binary.AppendVarint(page, least), 33, 33, 33, 33)
	packed := resize(nil, 33*4)
	bitpack.Pack(packed, deltas, 33)
	var got []int32
	_, err := readDeltas(slices.Grow(append(page, packed...), padding), len(want), func(values []uint64) {
		for _, v := range values {
			got = append(got, int32(v))
		}
	})
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestEveryFloat16(t *testing.T) {
	for bits, want := range map[uint16]float64{0x3c00: 1, 0x3231: 0.1934814453125, 0xfbff: -65504, 1: 0x1p-24, 0x7c00: math.Inf(1)} {
		if got := fromFloat16(bits); got != want {
			t.Errorf("%#x is %v, want %v", bits, got, want)
		}
	}
	for bits := range 1 << 16 {
		if v := fromFloat16(uint16(bits)); !math.IsNaN(v) && toFloat16(v) != uint16(bits) {
			t.Fatalf("%#x comes back as %#x", bits, toFloat16(v))
		}
	}
}

func TestInt96IsExactOrRefused(t *testing.T) {
	type row struct {
		At deprecated.Int96 `parquet:"at"`
	}
	file := libraryFile(t, []row{{deprecated.Int96{1500, 0, 2440587}}})
	schema, err := schemaOf(abi.Input{}, ft.Source(file))
	if err != nil || schema[0].Unit != abi.Nanoseconds {
		t.Fatal(schema, err)
	}
	for want, column := range map[string]abi.Field{"[-86399999998500]": schema[0], `["1969-12-31T00:00:00.000001500+00:00"]`: {Name: "at", Type: abi.TypeString}} {
		got, err := ft.Read(file, input(column), ft.Options{})
		ft.Must(t, err)
		ft.Equal(t, got.Rows, []string{want})
	}
	if _, err := ft.Read(file, input(abi.Field{Name: "at", Type: abi.TypeTimestamp}), ft.Options{}); err == nil || !strings.Contains(err.Error(), "unit ns") {
		t.Errorf("got %v", err)
	}
}

func TestABadRowIsReadable(t *testing.T) {
	type row struct {
		Price int32   `parquet:"price,decimal(2:9)"`
		Day   int32   `parquet:"day,date"`
		Tags  []int32 `parquet:"tags,list"`
	}
	in := input(abi.Field{Name: "price", Type: abi.TypeDecimal, Scale: 1}, abi.Field{Name: "day", Type: abi.TypeDate}, abi.Field{Name: "tags"})
	got, err := ft.Read(libraryFile(t, []row{{Price: 50}, {-1234, 1, []int32{7, 8}}}), in, ft.Options{})
	ft.Must(t, err)
	if got.Rows[0] != "[5 0 []]" || !strings.HasPrefix(got.Rows[1], `bad: column "price": -12.34 `) || got.BadTexts[0] != "-12.34\t1970-01-02\t[7, 8]" {
		t.Errorf("got %q and %q", got.Rows, got.BadTexts)
	}
}

func TestFilesThatCannotBeReadAreNamed(t *testing.T) {
	type row struct{ N int }
	file := libraryFile(t, []row{{1}})
	key := []byte("0123456789abcdef")
	for _, c := range []struct {
		file []byte
		want string
	}{
		{file[:len(file)-1], "cut short"},
		{[]byte("a,b\n1,2\n3,4\n5,6\n"), "not a Parquet file"},
		{nil, "not a Parquet file"},
		{libraryFile(t, []row{{1}}, library.WithEncryption(&library.EncryptionConfig{FooterKey: key, EncryptedFooter: true})), "is encrypted"},
		{libraryFile(t, []row{{1}}, library.WithEncryption(&library.EncryptionConfig{FooterKey: key})), "is encrypted"},
	} {
		if _, err := ft.Read(c.file, input(), ft.Options{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestOnlyWantedColumnsAndRowGroupsAreRead(t *testing.T) {
	type row struct {
		ID   int64  `parquet:"id"`
		Text string `parquet:"text,plain"`
	}
	rows := make([]row, 10_000)
	for i := range rows {
		rows[i] = row{int64(i), strings.Repeat("x", 100)}
	}
	file := libraryFile(t, rows, library.MaxRowsPerRowGroup(1000), library.PageBufferSize(1000))
	in := input(abi.Field{Name: "id", Type: abi.TypeInt})
	in.Where = []abi.Condition{{Op: abi.OpIn, Column: "id", Values: []abi.Value{ft.Pack(1500), ft.Pack(7999)}}}
	got, err := ft.Read(file, in, ft.Options{SplitSize: 1})
	ft.Must(t, err)
	ft.Equal(t, got.Rows, []string{"[1500]", "[7999]"})
	if got.Skipped.RowGroups != 8 || got.Skipped.Rows != 9998 || got.Skipped.Pages < 10 || got.BytesNeeded > 2*9000 || got.Positions[1] != 7999 {
		t.Errorf("got %+v", got)
	}
}

func TestWideFilesStayWithinMemory(t *testing.T) {
	const width, height, memory = 300, 3000, 2 << 20 // 7 MB of pages
	var columns []abi.Field
	for i := range width {
		columns = append(columns, abi.Field{Name: fmt.Sprint("c", i), Type: abi.TypeInt})
	}
	rows := make([]abi.Value, height)
	for row := range rows {
		rows[row] = abi.AppendArray(nil, width)
		for i := range width {
			rows[row] = abi.AppendInt(rows[row], int64(row*i+row))
		}
	}
	file, err := ft.Write(abi.FormatParquet, "", columns, rows)
	ft.Must(t, err)
	liveBytes := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // which empties pools
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	held := map[int64]int64{}
	for _, budget := range []int64{memory, 0} {
		src, b, before := ft.Source(file), format.Buffer{Data: make([]byte, 64<<10)}, liveBytes()
		src.Memory = budget
		decoder, err := format.Open(input(columns...), src)
		ft.Must(t, err)
		if err := decoder.Decode(&b); err != format.ErrFull {
			t.Fatal(err)
		}
		held[budget] = liveBytes() - before
		runtime.KeepAlive(decoder)
	}
	if held[memory] > 2*memory || held[0] < 3*memory {
		t.Errorf("by their budgets, readers hold %v bytes", held)
	}
	runtime.KeepAlive(rows)
}

var everyLeaf = []abi.Field{
	{Name: "s", Type: abi.TypeString, Optional: true}, {Name: "i", Type: abi.TypeInt, Optional: true}, {Name: "f", Type: abi.TypeFloat, Optional: true},
	{Name: "b", Type: abi.TypeBool, Optional: true}, {Name: "l", Type: abi.TypeList, Optional: true, Fields: []abi.Field{{Type: abi.TypeUint}}},
}

func TestTheLibraryReadsOurPagesAndRowGroups(t *testing.T) {
	type row struct {
		S *string  `parquet:"s"`
		I *int64   `parquet:"i"`
		F *float64 `parquet:"f"`
		B *bool    `parquet:"b"`
		L []uint64 `parquet:"l,list,optional"`
	}
	want := make([]row, 50_000)
	var rows []abi.Value
	for n := range want {
		r := &want[n]
		if n%7 != 0 { // its dictionary serves some pages, and then overflows
			r.S, r.B = new(fmt.Sprint(n/3, strings.Repeat("é", n/3%400))), new(n%3 == 0)
		}
		if n%11 != 0 {
			r.I, r.F, r.L = new(int64(n-99)), new(float64(n%50)/4), []uint64{uint64(n), 1, 2}[:1+n%3]
		}
		rows = append(rows, ft.Pack([]any{r.S, r.I, r.F, r.B, r.L}))
	}
	data, err := ft.Write(abi.FormatParquet, "", everyLeaf, rows)
	ft.Must(t, err)
	file, err := library.OpenFile(bytes.NewReader(data), int64(len(data)))
	ft.Must(t, err)
	var encodings []string
	for _, chunk := range file.Metadata().RowGroups[0].Columns[:3] {
		var kinds []string
		for _, count := range chunk.MetaData.EncodingStats {
			kinds = append(kinds, count.Encoding.String())
		}
		encodings = append(encodings, strings.Join(kinds, " "))
	}
	ft.Equal(t, encodings, []string{"PLAIN RLE_DICTIONARY PLAIN", "PLAIN", "PLAIN RLE_DICTIONARY"})
	if groups := file.RowGroups(); len(groups) != 2 {
		t.Errorf("%d row groups", len(groups))
	}
	reader, got := library.NewGenericReader[row](file), make([]row, len(want))
	for _, first := range []int{0, 25_000} { // it seeks by the page index
		ft.Must(t, reader.SeekToRow(int64(first)))
		n, err := reader.Read(got)
		if n != len(want)-first || err != nil && err != io.EOF {
			t.Fatalf("%d rows, %v", n, err)
		}
		for i := range n {
			if len(got[i].L) == 0 {
				got[i].L = nil
			}
			if !reflect.DeepEqual(got[i], want[first+i]) {
				t.Fatalf("row %d is %+v, want %+v", first+i, got[i], want[first+i])
			}
		}
	}
	ours, err := ft.Read(data, input(everyLeaf...), ft.Options{Cells: true, SplitSize: 1})
	ft.Must(t, err)
	ft.Equal(t, ours.Rows, ft.ShowAll(rows))
	if ours.ColumnBatches == 0 {
		t.Error("there was no cell batch")
	}
}

// Readers pass over row groups by their statistics, so wrong ones would lose rows.
func TestStatistics(t *testing.T) {
	for want, rows := range map[string][][]any{
		"p:a..p:é/1 -3..7/1 -2.5..1.5/1 false..true/1 2..-1/2": {
			{"p:b", 1, -1.0, true, []uint64{4, math.MaxUint64}}, {nil, nil, nil, nil, nil}, {"p:é", -3, 1.5, false, []int{}}, {"p:a", 7, -2.5, true, []int{2}},
		},
		"..a/0 /2 /0 /2 /2":   {{"a", nil, 1.0, nil, nil}, {"", nil, math.NaN(), nil, nil}},
		"/0 /1 -0..0/0 /1 /1": {{strings.Repeat("x", longestBound+1), nil, 0.0, nil, nil}},
	} {
		var packed []abi.Value
		for _, row := range rows {
			packed = append(packed, ft.Pack(row))
		}
		data, err := ft.Write(abi.FormatParquet, "", everyLeaf, packed)
		ft.Must(t, err)
		file, err := library.OpenFile(bytes.NewReader(data), int64(len(data)))
		ft.Must(t, err)
		var got []string
		for _, chunk := range file.RowGroups()[0].ColumnChunks() {
			c, bounds := chunk.(*library.FileColumnChunk), ""
			if least, greatest, ok := c.Bounds(); ok {
				bounds = least.String() + ".." + greatest.String()
			}
			got = append(got, fmt.Sprint(bounds, "/", c.NullCount()))
		}
		ft.Equal(t, []string{strings.Join(got, " ")}, []string{want})
	}
}
