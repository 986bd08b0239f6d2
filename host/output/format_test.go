package output

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
	formats "wasmr/host/format"
	"wasmr/host/format/seqfile"
	"wasmr/host/format/table"
	"wasmr/internal/codec"
)

var (
	wordCount = abi.Output{Key: field("word", abi.TypeString), Value: field("count", abi.TypeInt)}
	nested    = abi.Output{
		Key: field("", abi.TypeTuple, field("z", abi.TypeString), field("", abi.TypeInt)),
		Value: field("", abi.TypeTuple,
			field("Z", abi.TypeBytes),
			field("at", abi.TypeTuple, field("x", abi.TypeFloat), field("y", abi.TypeBool)),
			field("tags", abi.TypeList, field("", abi.TypeString))),
	}
	nestedRecord = batch(tuple{"a", 1}, tuple{"hi", tuple{0.5, true}, tuple{"p", "q"}})
	price        = abi.Field{Name: "price", Type: abi.TypeDecimal, Scale: 2}
	typed        = abi.Output{
		Key: field("day", abi.TypeDate),
		Value: field("", abi.TypeTuple, field("at", abi.TypeTimestamp), price, field("ratio", abi.TypeFloat),
			field("prices", abi.TypeMap, field("", abi.TypeDate), price)),
	}
	typedRecord = batch(1, tuple{1_500_000, -1230, math.NaN(), map[int]any{2: 5}})
	taggedDate  = msgpack.RawMessage{0xd7, abi.ExtDate, 0, 0, 0, 0, 0, 0, 0, 1}
	longWord    = strings.Repeat("w", 80)
	extension   = msgpack.RawMessage{0xd4, 1, 0}
)

func as(format string, out abi.Output) abi.Output {
	out.Format = format
	return out
}

func TestPrinting(t *testing.T) {
	text, csv, jsonl := abi.Output{}, abi.Output{Format: "csv"}, abi.Output{Format: "jsonl"}
	for _, c := range []struct {
		out     abi.Output
		records []byte
		want    string
	}{
		{text, batch("a", 1, "b", -2), "a\t1\nb\t-2\n"},
		{text, batch("a", nil, nil, "b", nil, nil, "c", ""), "a\nb\n\nc\t\n"},
		{text, batch("a\tb\xff", nil, "k", "v\tw"), "a\tb\xff\nk\tv\tw\n"},
		{text, batch(tuple{"a", nil, 1}, tuple{tuple{}, tuple{true, false}}), "a\t\t1\t\ttrue\tfalse\n"},
		{text, batch(1.0, tuple{0.1, float32(0.1), 1e21, 1e-7, math.NaN(), math.Inf(-1)}), "1.0\t0.1\t0.1\t1e+21\t1e-07\tNaN\t-Infinity\n"},
		{text, batch(uint64(math.MaxUint64), math.MinInt64), "18446744073709551615\t-9223372036854775808\n"},
		{text, batch(map[string]any{"a": "x\ty\n", "b": tuple{nil}}, 1), `{"a":"x\ty\n","b":[null]}` + "\t1\n"},

		{as("csv", wordCount), batch("a", 1, `x,"y"`, -2, "", nil, "l\n2", 3), "word,count\na,1\n\"x,\"\"y\"\"\",-2\n\"\",\n\"l\n2\",3\n"},
		{csv, batch("=1+1", "+1", "-A1", "@a", " =x", "\t=x", "-1.5", "a;=b"),
			"key,value\n\"'=1+1\",+1\n\"'-A1\",@a\n\"' =x\",\"'\t=x\"\n-1.5,\"a;=b\"\n"},
		{abi.Output{Format: "csv", Key: field("=k", ""), Value: field("", abi.TypeNil)}, batch(nil, nil), "\"'=k\"\n\n"},
		{as("csv", nested), nestedRecord, "z,key_2,Z_2,at_x,at_y,tags\na,1,hi,0.5,true,\"[\"\"p\"\",\"\"q\"\"]\"\n"},
		{as("csv", nested), batch(nil, nil), "z,key_2,Z_2,at_x,at_y,tags\n,,,,,\n"},

		{as("jsonl", wordCount), batch("é\"\\\x01", 1), `{"word":"é\"\\\u0001","count":1}` + "\n"},
		{as("jsonl", nested), nestedRecord, `{"z":"a","key_2":1,"Z_2":"aGk=","at":{"x":0.5,"y":true},"tags":["p","q"]}` + "\n"},
		{jsonl, batch(tuple{1, 2}, nil), `{"key":[1,2],"value":null}` + "\n"},
		{jsonl, batch(map[int]any{1: 2.0}, nil), `{"1":2.0}` + "\n"},

		{wordCount, batch(nil, 9, "a", nil, longWord, 1), "\t9\na\t\n" + longWord + "\t1\n"},
		{nested, batch(nil, tuple{"b", nil, tuple{"c"}}), "\t\tb\t\t\tc\n"},
		{abi.Output{Key: field("", abi.TypeNil), Value: field("", abi.TypeString)}, batch(nil, "a", nil, nil), "a\n\n"},
		{abi.Output{Key: field("", abi.TypeInferred), Value: field("", abi.TypeInferred)}, batch(nil, 9, "a", nil), "\t9\na\n"},
		{abi.Output{Format: "csv", Key: field("n", abi.TypeInt), Value: field("", abi.TypeNil)}, batch(nil, nil), "n\n\"\"\n"},

		{typed, typedRecord, "1970-01-02\t1970-01-01T00:00:01.500+00:00\t-12.30\tNaN\t{\"1970-01-03\":0.05}\n"},
		{as("csv", typed), typedRecord, "day,at,price,ratio,prices\n1970-01-02,1970-01-01T00:00:01.500+00:00,-12.30,NaN,\"{\"\"1970-01-03\"\":0.05}\"\n"},
		{as("jsonl", typed), typedRecord,
			`{"day":"1970-01-02","at":"1970-01-01T00:00:01.500+00:00","price":-12.30,"ratio":"NaN","prices":{"1970-01-03":0.05}}` + "\n"},
		{abi.Output{Key: field("", abi.TypeInferred)}, batch(map[string]any{"b": tuple{[]byte{0xff}}}, nil), `{"b":["/w=="]}` + "\n"},
		{text, batch(taggedDate, nil), "1970-01-02\n"},
		{jsonl, batch(taggedDate, nil), `{"key":"1970-01-02","value":null}` + "\n"},

		{abi.Output{Format: "msgpack"}, batch("a\n", extension), string(batch(tuple{"a\n", extension}))},
	} {
		var got bytes.Buffer
		p, err := NewPrinter(&got, c.out)
		must(t, err)
		if _, err := p.Write(c.records); err != nil || got.String() != c.want {
			t.Errorf("got %q, %v; want %q", got.String(), err, c.want)
		}
	}
}

func TestDisplayPrintsWhatOutputRefuses(t *testing.T) {
	records := batch("a\n\xff", tuple{math.Inf(1), extension}, "plain", "last\tfield")
	for format, want := range map[string]string{
		"text":  `"a\n\udcff"` + "\tInfinity\t" + `{"extension":1,"hex":"00"}` + "\nplain\tlast\tfield\n",
		"jsonl": `{"key":"a\n\udcff","value":["Infinity",{"extension":1,"hex":"00"}]}` + "\n" + `{"key":"plain","value":"last\tfield"}` + "\n",
	} {
		var got bytes.Buffer
		p, err := NewDisplay(&got, abi.Output{Format: format}, false)
		must(t, err)
		if _, err := p.Write(records); err != nil || got.String() != want {
			t.Errorf("got %q, %v; want %q", got.String(), err, want)
		}
	}
}

func TestSequenceFilesHoldDatesAsText(t *testing.T) {
	data, err := writePart(t, Spec{Main: abi.Output{Format: "sequencefile", Key: typed.Key, Value: price}}, batch(1, 150))
	if err != nil || !bytes.HasSuffix(data, []byte("\x0a1970-01-02\x041.50")) {
		t.Errorf("got %q, %v", data, err)
	}
}

func TestValuesThatWouldBreakAFormatAreRefused(t *testing.T) {
	deep := msgpack.RawMessage(append(bytes.Repeat([]byte{0x91}, 40), 1))
	long := strings.Repeat("x", 5000)
	for _, c := range []struct {
		out     abi.Output
		records []byte
		want    string
	}{
		{abi.Output{}, batch("fine", 1, "a\nb", nil), `"a\nb": it holds a line break`},
		{abi.Output{}, batch("a", long+"\r"), "--format csv"},
		{abi.Output{}, batch("a\tb", 1), "holds a tab"},
		{abi.Output{}, batch(tuple{"a\tb", nil}, nil), "holds a tab"},
		{abi.Output{}, batch("a", extension), "--format msgpack"},
		{as("csv", nested), batch(tuple{"a"}, nil), "fields that the plugin declares"},
		{abi.Output{Format: "csv", Value: field("", abi.TypeNil)}, batch("a", 1), "fields that the plugin declares"},
		{as("jsonl", wordCount), batch("\xff", 1), "not UTF-8"},
		{abi.Output{Format: "jsonl"}, batch("a", math.NaN()), "NaN"},
		{abi.Output{Format: "jsonl"}, batch("a", deep), "too deep"},
		{abi.Output{Format: "msgpack"}, batch("a", deep), "too deep"},
		{as("parquet", wordCount), batch("a", "b"), "declares int"},
		{as("parquet", wordCount), batch("a", uint64(math.MaxUint64)), "is out of range"},
		{as("parquet", wordCount), batch("\xff", 1), "not UTF-8"},
		{as("sequencefile", wordCount), batch("a", "b"), "LongWritable"},
		{abi.Output{Format: "sequencefile"}, batch(tuple{"a\tb", 1}, nil), "holds a tab"},
	} {
		_, err := writePart(t, Spec{Main: c.out}, c.records)
		wantError(t, err, c.want)
		if _, ok := errors.AsType[*table.RecordError](err); !ok || len(err.Error()) > 500 {
			t.Errorf("%T is not a short RecordError: %v", err, err)
		}
	}
}

func TestTruncatedBatchesAreRefused(t *testing.T) {
	records := batch(tuple{strings.Repeat("k", 40), 70000}, tuple{"short", 300, map[string]any{"a": 1.5}, strings.Repeat("v", 40)})
	for _, name := range formats.Writable() {
		f, err := newEncoder(abi.Output{Format: name}, formats.WriteOptions{})
		must(t, err)
		for cut := 1; cut < len(records); cut++ {
			_, _, err := f.Encode(make([]byte, 0, 1000), records[:cut:cut])
			wantError(t, err, "malformed")
		}
	}
}

func TestDigitsAgreeWithStrconv(t *testing.T) {
	var records, want []byte
	for v := int64(0); v < 1e8; v += 1 + v/10000 {
		records = abi.AppendInt(abi.AppendInt(records, v), 1e8-v)
		want = fmt.Appendf(want, "%d\t%d\n", v, 1e8-v)
	}
	if got, _, err := encodeText(make([]byte, 0, len(want)), records); err != nil || !bytes.Equal(got, want) {
		t.Errorf("the text differs (error: %v)", err)
	}
}

// randomCounts returns records one by one, and as text.
func randomCounts(random *rand.Rand, n int) (records [][]byte, text string) {
	var lines strings.Builder
	for range n {
		word := strings.Repeat(string(rune('a'+random.IntN(26))), random.IntN(1<<random.IntN(10)))
		count := int64(random.Uint64()) >> random.IntN(64)
		records = append(records, abi.AppendInt(abi.AppendString(nil, word), count))
		fmt.Fprintf(&lines, "%s\t%d\n", word, count)
	}
	return records, lines.String()
}

func rebatch(random *rand.Rand, records [][]byte, most int) (batches [][]byte) {
	for len(records) > 0 {
		n := min(1+random.IntN(most), len(records))
		batches, records = append(batches, slices.Concat(records[:n]...)), records[n:]
	}
	return batches
}

// readBack turns a file of word counts into text, with readers that share no code with the writers.
func readBack(t *testing.T, format, compression string, data []byte) string {
	if compression != "" && format != "parquet" && format != "sequencefile" {
		r, err := codec.NewReader(compression, bytes.NewReader(data))
		must(t, err)
		data, err = io.ReadAll(r)
		must(t, err)
	}
	type row struct {
		Word  string `parquet:"word,optional"`
		Count int64  `parquet:"count,optional"`
	}
	var rows []row
	var err error
	switch format {
	case "text":
		return string(data)
	case "csv":
		lines, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
		must(t, err)
		for _, line := range lines[1:] {
			count, _ := strconv.ParseInt(line[1], 10, 64)
			rows = append(rows, row{line[0], count})
		}
	case "jsonl":
		for line := range bytes.Lines(data) {
			rows = append(rows, row{})
			must(t, json.Unmarshal(line, &rows[len(rows)-1]))
		}
	case "parquet":
		rows, err = parquet.Read[row](bytes.NewReader(data), int64(len(data)))
		must(t, err)
	case "sequencefile":
		r, err := seqfile.NewReader(bytes.NewReader(data))
		must(t, err)
		data = nil
		for next, err := r.Next(data); err != io.EOF; next, err = r.Next(data) {
			must(t, err)
			data = next
		}
		fallthrough
	case "msgpack":
		for r := bytes.NewReader(data); r.Len() > 0; {
			rows = append(rows, row{})
			must(t, msgpack.NewDecoder(r).Decode(&rows[len(rows)-1]))
		}
	}
	var text strings.Builder
	for _, r := range rows {
		fmt.Fprintf(&text, "%s\t%d\n", r.Word, r.Count)
	}
	return text.String()
}

func TestFilesReadBackAndDoNotDependOnBatches(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	records, text := randomCounts(random, 8000)
	for _, format := range []string{"text", "csv", "jsonl", "msgpack", "sequencefile", "parquet"} {
		for _, compression := range []string{"", "gzip", "zstd", "snappy", "lz4", "deflate", "bzip2"} {
			spec := Spec{Main: as(format, wordCount), Codec: compression}
			if err := spec.Check(); err != nil {
				wantError(t, err, "cannot be compressed with")
				continue
			}
			if compression == "bzip2" && format != "csv" {
				continue // it is slow
			}
			t.Run(format+"/"+compression, func(t *testing.T) {
				one, err := writePart(t, spec, rebatch(random, records, 10)...)
				must(t, err)
				other, err := writePart(t, spec, rebatch(random, records, 5000)...)
				must(t, err)
				if !bytes.Equal(one, other) {
					t.Error("the bytes depend on the batches")
				}
				if readBack(t, format, compression, one) != text {
					t.Error("the records differ")
				}
				empty, err := writePart(t, spec)
				must(t, err)
				if got := readBack(t, format, compression, empty); got != "" {
					t.Errorf("an empty part holds %q", got)
				}
			})
		}
	}
}

func TestLargeDurableFiles(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	records, text := randomCounts(random, 150_000)
	for _, most := range []int{100, 10_000, 150_000} {
		got, err := writePart(t, Spec{Durable: true}, rebatch(random, records, most)...)
		must(t, err)
		if string(got) != text {
			t.Errorf("the text differs with batches of up to %d records", most)
		}
	}
}

func TestAppendTextTakesAnyBytes(t *testing.T) {
	for value, want := range map[string]string{
		string(batch(tuple{"a\n", 1})): ">a\n\t1", "\xc0": ">nil", "": "><no text form>", "\xdd\xff\xff\xff\xff": "><no text form>",
	} {
		if got := string(table.AppendText([]byte(">"), []byte(value))); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzWrite(f *testing.F) {
	f.Add("", nestedRecord)
	f.Add("", typedRecord)
	f.Add("", batch(taggedDate, tuple{taggedDate}))
	f.Add("a/b", batch("=a\t", 1.5, map[string]any{"k": tuple{nil, -1}}, strings.Repeat("x", 40)))
	f.Add("../x", batch("a", 1, "b", 70000, strings.Repeat("x", 33), extension))
	f.Fuzz(func(t *testing.T, path string, records []byte) {
		if pathProblem(path) == "" && (!fs.ValidPath(path) || strings.HasPrefix(path, "_")) {
			t.Fatalf("the path %q is allowed", path)
		}
		table.AppendText(nil, records)
		// The fast path needs spare room on both sides, so only the padded records take it.
		padding := strings.Repeat("x", 300)
		if plain, err := encodeEach(records); err == nil {
			fast, _, err := encodeText(make([]byte, 0, 4096), append(slices.Clone(records), batch(padding, nil)...))
			if err != nil || string(fast) != plain+padding+"\n" {
				t.Fatalf("got %q, %v; want %q", fast, err, plain)
			}
		}
		for _, name := range formats.Writable() {
			for _, out := range []abi.Output{{}, nested, typed} {
				format, err := newEncoder(as(name, out), formats.WriteOptions{Codec: formats.NoCodec})
				must(t, err)
				encoded, n, err := format.Encode(make([]byte, 0, 256), records)
				if err == nil && format.Wrap != nil {
					w, _ := format.Wrap(io.Discard)
					if _, err = w.Write(encoded); err == nil {
						must(t, w.Close())
					}
				}
				if _, refused := errors.AsType[*table.RecordError](err); !refused {
					must(t, err)
					checkFramed(t, name, encoded, n)
				}
			}
		}
	})
}

func encodeText(dst, records []byte) ([]byte, int, error) {
	encoder, _ := newEncoder(abi.Output{}, formats.WriteOptions{})
	return encoder.Encode(dst, records)
}

func encodeEach(records []byte) (string, error) {
	text, _, err := table.EachRecord(func(dst, key, value []byte) ([]byte, error) {
		line, _, err := encodeText(nil, slices.Concat(key, value))
		return append(dst, line...), err
	})(nil, records)
	return string(text), err
}

func checkFramed(t *testing.T, format string, encoded []byte, records int) {
	got := 0
	switch format {
	case "text", "jsonl":
		for line := range bytes.Lines(encoded) {
			if got++; bytes.Contains(line, []byte("\r")) || format == "jsonl" && !json.Valid(line) {
				t.Fatalf("%s has the line %q", format, line)
			}
		}
	case "csv":
		rows, err := csv.NewReader(bytes.NewReader(encoded)).ReadAll()
		must(t, err)
		got = len(rows)
	default:
		return
	}
	if got != records {
		t.Fatalf("%d records gave %d in %s: %q", records, got, format, encoded)
	}
}

func BenchmarkWrite(b *testing.B) {
	const n = 2000
	random := rand.New(rand.NewPCG(5, 6))
	var lines, joined []byte
	for range n {
		lines = append(lines, batch(fmt.Sprintf("%099d", random.Int64()), nil)...)
		joined = append(joined, batch(fmt.Sprint("name", random.IntN(1e6)), tuple{fmt.Sprint("o", random.IntN(1e7)), random.IntN(1e5)})...)
	}
	for _, shape := range []struct {
		name    string
		out     abi.Output
		records []byte
	}{
		{"lines", abi.Output{Key: field("", abi.TypeString), Value: field("", abi.TypeNil)}, lines},
		{"join", abi.Output{Key: field("", abi.TypeString), Value: field("", abi.TypeTuple, field("", abi.TypeString), field("", abi.TypeInt))}, joined},
	} {
		for _, name := range formats.Writable() {
			b.Run(name+"/"+shape.name, func(b *testing.B) {
				format, err := newEncoder(as(name, shape.out), formats.WriteOptions{})
				must(b, err)
				w := io.Discard
				if format.Wrap != nil {
					w, err = format.Wrap(w)
					must(b, err)
				}
				var buf []byte
				b.SetBytes(int64(len(shape.records)))
				b.ReportAllocs()
				for b.Loop() {
					if buf, _, err = format.Encode(buf[:0], shape.records); err == nil {
						_, err = w.Write(buf)
					}
					must(b, err)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/record")
			})
		}
	}
}

// BenchmarkPart writes 100 MB of lines, without the final sync.
func BenchmarkPart(b *testing.B) {
	records := bytes.Repeat(batch(strings.Repeat("x", 99), nil), 1000)
	for _, durable := range []bool{false, true} {
		b.Run(fmt.Sprint("durable=", durable), func(b *testing.B) {
			b.SetBytes(100e6)
			for b.Loop() {
				parts := NewParts(b.TempDir(), "part-r-00000", Spec{Durable: durable}, true)
				for range 1000 {
					_, err := parts.Write("", records)
					must(b, err)
				}
				parts.Abort()
			}
		})
	}
}
