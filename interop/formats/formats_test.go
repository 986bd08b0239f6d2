//go:build interop

// Package formats_test trades SequenceFiles with Hadoop, and Parquet and CSV with DuckDB.
package formats_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
	"wasmr/host/format/seqfile"
	"wasmr/host/format/table"
	"wasmr/host/input"
	"wasmr/host/output"
	"wasmr/internal/expect"
	"wasmr/interop/servers"
)

type tuple = []any

func field(name string, t abi.Type, fields ...abi.Field) abi.Field {
	return abi.Field{Name: name, Type: t, Fields: fields, Optional: true}
}

func batch(t *testing.T, values ...any) []byte {
	var b bytes.Buffer
	expect.NoError(t, msgpack.NewEncoder(&b).EncodeMulti(values...))
	return b.Bytes()
}

func write(t *testing.T, path string, out abi.Output, codec string, records []byte) string {
	t.Helper()
	parts := output.NewParts(filepath.Dir(path), filepath.Base(path), output.Spec{Main: out, Codec: codec}, true)
	_, err := parts.Write("", records)
	expect.NoError(t, err)
	files, err := parts.Close()
	expect.NoError(t, err)
	named := filepath.Join(filepath.Dir(path), files[0].Name)
	expect.NoError(t, os.Rename(filepath.Join(filepath.Dir(path), files[0].Staged()), named))
	return named
}

// read plans a file in small splits, and returns its records as text.
func read(t *testing.T, path string, in abi.Input) (text string, splits int) {
	t.Helper()
	files, err := input.List(t.Context(), []string{path})
	expect.NoError(t, err)
	var lines []byte
	buf := make([]byte, 1<<20)
	expect.NoError(t, input.Plan(t.Context(), in, files, input.PlanOptions{SplitSize: 64 << 10}, func(split input.Split) error {
		splits++
		r := input.NewReader(in, split.Pieces)
		for n, _, err := r.Fill(buf); err != io.EOF; n, _, err = r.Fill(buf) {
			expect.NoError(t, err)
			for i := 0; i < n; i = abi.Skip(buf, i) {
				lines = append(table.AppendText(lines, buf[i:]), '\n')
			}
		}
		return r.Close()
	}))
	return string(lines), splits
}

func wantText(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %d bytes, %.300q; want %d, %.300q", what, len(got), got, len(want), want)
	}
}

// squares returns the records that SequenceFiles.java writes.
func squares(n int) (records []byte, text string) {
	var lines strings.Builder
	for i := range int64(n) {
		records = abi.AppendInt(abi.AppendString(records, fmt.Sprint("key é ", i)), i*i-100)
		fmt.Fprintf(&lines, "key é %d\t%d\n", i, i*i-100)
	}
	return records, lines.String()
}

var keyAndCount = abi.Output{Key: field("key", abi.TypeString), Value: field("count", abi.TypeInt)}

func as(format string, out abi.Output) abi.Output {
	out.Format = format
	return out
}

func TestSequenceFiles(t *testing.T) {
	const n = 60_000 // several blocks
	ours, theirs := t.TempDir(), t.TempDir()
	records, text := squares(n)
	few, fewText := squares(n / 100)
	want := map[string]string{}
	add := func(name string, out abi.Output, codec string, records []byte, text string) {
		want[write(t, filepath.Join(ours, name), as("sequencefile", out), codec, records)] = text
	}
	add("plain", keyAndCount, "", records, text)
	add("empty", keyAndCount, "gzip", nil, "")
	add("bytes", abi.Output{Key: field("", abi.TypeBytes), Value: field("", abi.TypeNil)}, "", batch(t, "\x00\xff", nil), "00 ff\t(null)\n")
	add("untyped", abi.Output{}, "", batch(t, true, 0.5), "true\t0.5\n")
	add("tuples", abi.Output{}, "", batch(t, tuple{"a", 1}, tuple{2.5}), "a\t1\t2.5\n")
	for _, codec := range []string{"deflate", "gzip", "bzip2", "snappy", "lz4"} { // Hadoop reads zstd only with native code
		add("block-"+codec, keyAndCount, codec, records, text)
		path := filepath.Join(ours, "record-"+codec)
		want[path] = fewText
		writeEachRecord(t, path, codec, few)
	}
	servers.Run(t, servers.Java(t, "SequenceFiles", ours, theirs, fmt.Sprint(n)))

	for path, text := range want {
		got, err := os.ReadFile(path + ".txt")
		expect.NoError(t, err)
		wantText(t, "Hadoop reading "+filepath.Base(path), string(got), text)
	}
	paths, err := filepath.Glob(filepath.Join(theirs, "[A-Z]*"))
	if err != nil || len(paths) != 11 {
		t.Fatalf("Hadoop wrote %q, %v", paths, err)
	}
	for _, path := range paths {
		got, splits := read(t, path, abi.Input{Format: "sequencefile"})
		if name := filepath.Base(path); strings.HasPrefix(name, "RECORD") {
			wantText(t, name, got, fewText)
		} else if wantText(t, name, got, text); splits < 2 {
			t.Errorf("%s was not split", name)
		}
	}
}

func writeEachRecord(t *testing.T, path, codec string, records []byte) {
	var file bytes.Buffer
	w, err := seqfile.NewWriter(&file, seqfile.Options{Codec: codec, EachRecord: true})
	expect.NoError(t, err)
	for len(records) > 0 {
		middle := abi.Skip(records, 0)
		end := abi.Skip(records, middle)
		expect.NoError(t, w.Append(records[:middle], records[middle:end]))
		records = records[end:]
	}
	expect.NoError(t, w.Close())
	expect.NoError(t, os.WriteFile(path, file.Bytes(), 0o666))
}

func TestDuckDBReadsOurFiles(t *testing.T) {
	dir := t.TempDir()
	records, text := squares(20_000)
	for format, reader := range map[string]string{"parquet": "read_parquet", "csv": "read_csv", "jsonl": "read_json"} {
		for _, codec := range []string{"", "none", "gzip", "zstd", "lz4"} {
			if codec != "lz4" || format == "parquet" {
				path := write(t, filepath.Join(dir, format+"-"+codec), as(format, keyAndCount), codec, records)
				wantText(t, path, servers.DuckDB(t, fmt.Sprintf("select key, count from %s('%s')", reader, path)), text)
			}
		}
	}

	records, _ = squares(900_000)
	path := write(t, filepath.Join(dir, "large"), as("parquet", keyAndCount), "", records)
	wantText(t, "row groups", servers.DuckDB(t, fmt.Sprintf(`select count(*), max(count) from read_parquet('%[1]s') where key >= 'key é 0';
		select max(row_group_id) from parquet_metadata('%[1]s')`, path)), "900000\t809998199901\n1\n")
	path = write(t, filepath.Join(dir, "empty"), as("parquet", keyAndCount), "", nil)
	wantText(t, "empty", servers.DuckDB(t, fmt.Sprintf("select count(key) from read_parquet('%s')", path)), "0\n")
}

func TestDuckDBReadsOurNestedParquet(t *testing.T) {
	out := abi.Output{Format: "parquet", Key: field("", abi.TypeTuple, field("z z", abi.TypeString), field("", abi.TypeBytes)),
		Value: field("", abi.TypeTuple,
			field("at", abi.TypeTuple, field("y", abi.TypeFloat), field("x", abi.TypeBool)),
			field("visits", abi.TypeList, field("", abi.TypeTuple, field("n", abi.TypeInt), field("pages", abi.TypeList, field("", abi.TypeString)))),
			field("free", abi.TypeAny))}
	path := write(t, filepath.Join(t.TempDir(), "nested"), out, "", batch(t,
		tuple{"a", "\xff"}, tuple{tuple{0.5, true}, tuple{tuple{1, tuple{"p", nil}}, nil, tuple{2, tuple{}}, tuple{nil, tuple{"q"}}}, map[string]any{"k": 1}},
		nil, nil,
		tuple{"", nil}, tuple{tuple{nil, false}, tuple{}, 7}))
	got := servers.DuckDB(t, fmt.Sprintf(`create view v as from read_parquet('%s'); select column_name, column_type from (describe v); from v`, path))
	wantText(t, "nested", got, strings.ReplaceAll(`z z|VARCHAR
key_2|BLOB
at|STRUCT(y DOUBLE, x BOOLEAN)
visits|STRUCT(n BIGINT, pages VARCHAR[])[]
free|VARCHAR
a|\xFF|{'y': 0.5, 'x': true}|[{'n': 1, 'pages': [p, NULL]}, NULL, {'n': 2, 'pages': []}, {'n': NULL, 'pages': [q]}]|{"k":1}
NULL|NULL|NULL|NULL|NULL
|NULL|{'y': NULL, 'x': false}|[]|7
`, "|", "\t"))
}

func TestWeReadDuckDBsParquet(t *testing.T) {
	const rows = `select i as id, 'name ' || i % 100 as name, (i / 100)::decimal(12, 2) as price, i / 4 as share,
		i % 2 = 0 as even, nullif(i % 3, 0)::int as rare from range(30000) t(i)`
	in := abi.Input{Format: "parquet", Columns: []abi.Field{
		field("name", abi.TypeString), field("id", abi.TypeInt), {Name: "price", Type: abi.TypeDecimal, Scale: 2},
		field("share", abi.TypeFloat), field("even", abi.TypeBool), {Name: "rare", Type: abi.TypeInt, Optional: true},
	}}
	want := servers.DuckDB(t, "select name, id, (price * 100)::bigint, share, even, coalesce(rare::text, '') from ("+rows+")")
	for _, options := range []string{
		"compression uncompressed", "compression snappy", "compression gzip", "compression zstd", "compression lz4", "parquet_version v2",
	} {
		path := filepath.Join(t.TempDir(), "rows.parquet")
		servers.DuckDB(t, fmt.Sprintf("copy (%s) to '%s' (row_group_size 8192, %s)", rows, path, options))
		got, splits := read(t, path, in)
		if wantText(t, options, got, want); splits < 2 {
			t.Errorf("with %s, the file was not split", options)
		}
	}
}
