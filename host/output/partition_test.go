package output

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"

	"wasmr/abi"
	"wasmr/host/format/meta"
)

var sales = abi.Output{
	Format: "csv",
	Key:    field("", abi.TypeTuple, field("city", abi.TypeString), field("day", abi.TypeDate)),
	Value:  field("", abi.TypeTuple, field("", abi.TypeInt), field("", abi.TypeInt)),
}

func partitioned(out abi.Output, columns ...string) Spec {
	out.PartitionBy = columns
	return Spec{Main: out}
}

func TestPartitionsAreNamedAsSparkNamesThem(t *testing.T) {
	dir := t.TempDir()
	p := NewParts(dir, "part-r-00000", partitioned(sales, "DAY", "city"), true)
	want := map[string]string{}
	for city, name := range map[any]string{
		"São Paulo": "São Paulo", "a/b=c%\n\xff": "a%2Fb%3Dc%25%0A%FF", "..": "..", "": "",
		nil: nullPartition, nullPartition: "%5F" + nullPartition[1:], "Null": "%4Eull",
	} {
		write(t, p, "", tuple{city, 1}, tuple{1, 2}, tuple{"other", nil}, tuple{3, 4}, tuple{city, 1}, tuple{5, 6})
		want["day=1970-01-02/city="+name+"/part-r-00000.csv"] = "value_1,value_2\n1,2\n5,6\n"
	}
	want["day="+nullPartition+"/city=other/part-r-00000.csv"] = "value_1,value_2\n" + strings.Repeat("3,4\n", 7)
	wantFiles(t, p, want)
}

func TestColumnsKeepTheirNamesAndSides(t *testing.T) {
	for format, want := range map[string]string{
		"jsonl":   `{"city":"a","day":"1970-01-02","value_2":3}` + "\n",
		"text":    "a\t1970-01-02\t3\n",
		"msgpack": "\x92\x92\xa1a\xc7\x08\x72\x00\x00\x00\x00\x00\x00\x00\x01\x92\x02\x03",
	} {
		got, err := writePart(t, partitioned(as(format, sales), "value_1"), batch(tuple{"a", 1}, tuple{2, 3}))
		if err != nil || string(got) != want {
			t.Errorf("%s: got %q, %v; want %q", format, got, err, want)
		}
	}
}

func TestPartitionRefusals(t *testing.T) {
	wantError(t, partitioned(sales, "town").Check(), "it has: city, day, value_1, value_2")
	wantError(t, partitioned(sales, "city", "City").Check(), "twice")
	wantError(t, partitioned(wordCount, "word", "count").Check(), "every column")
	wantError(t, partitioned(nested, "tags").Check(), "list<string>")
	_, err := writePart(t, partitioned(wordCount, "word"), batch(strings.Repeat("/", 90), 1))
	wantError(t, err, "more than 255 bytes")
}

func TestManyPartitionsNeedFewDescriptors(t *testing.T) {
	if !underLimit(t, syscall.RLIMIT_NOFILE, 64) {
		return
	}
	p := NewParts(t.TempDir(), "part-r-00000", partitioned(wordCount, "count"), true)
	want := map[string]string{}
	for round := range 4 {
		var values []any
		for n := range 3000 {
			word := fmt.Sprint(round, strings.Repeat("x", 500))
			values = append(values, word, n)
			want[fmt.Sprintf("count=%d/part-r-00000", n)] += word + "\n"
		}
		write(t, p, "", values...)
		if p.buffer.held > bufferMemory {
			t.Fatalf("%d bytes wait in memory", p.buffer.held)
		}
	}
	wantFiles(t, p, want)
}

func TestSchemasCoverEveryPartThatNeedsOne(t *testing.T) {
	spec := partitioned(sales, "day")
	spec.Named = []abi.Output{{Name: "log"}, {Name: "words", Format: "jsonl", Key: wordCount.Key, Value: wordCount.Value}}
	schemas, err := spec.Schemas([]string{"day=1/part", "day=2/part", "late/day=1/part", "log/part", "words/a=b/part", "_rejects/part"})
	must(t, err)
	if got := slices.Sorted(maps.Keys(schemas)); !slices.Equal(got, []string{"_SCHEMA", "late/_SCHEMA", "words/a=b/_SCHEMA"}) {
		t.Fatalf("the schemas are %q", got)
	}
	root, err := meta.Parse(schemas["_SCHEMA"].Bytes())
	must(t, err)
	if len(root.Columns) != 3 || root.PartitionBy[0].Type != abi.TypeDate || !root.Covers("part-r-00000.csv.gz") || root.Covers("mine.csv") {
		t.Errorf("the schema is %s", root.Bytes())
	}

	_, err = root.Merge(schemas["late/_SCHEMA"])
	must(t, err)
	_, err = root.Merge(schemas["words/a=b/_SCHEMA"])
	wantError(t, err, "the table is csv, and this job writes jsonl")
	spec.Main.Value = wordCount.Value
	changed, _ := spec.Schemas(nil)
	_, err = root.Merge(changed["_SCHEMA"])
	wantError(t, err, "this job writes (city string, count int)")

	for text, want := range map[string]string{
		`{"wasmr_output": 3, "columns": 1}`:                  "version 3",
		`{"wasmr_output": 2, "columns": [{"type": "moon"}]}`: "later wasmr",
		`{"wasmr_output": 2, "col`:                           "damaged",
		"id INT":                                             meta.ErrForeign.Error(),
	} {
		_, err = meta.Parse([]byte(text))
		wantError(t, err, want)
	}
}
