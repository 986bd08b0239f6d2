package e2e

import (
	"bytes"
	"fmt"
	goformat "go/format"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"wasmr/abi"
	"wasmr/host/format"
	_ "wasmr/host/format/avro"
	_ "wasmr/host/format/parquet"
	"wasmr/host/report/counter"
)

// writeTable writes rows as the format that the file's suffix names.
func (u *user) writeTable(name string, columns []abi.Field, rows ...[]any) string {
	writer, err := format.FindWriter(name[strings.LastIndex(name, ".")+1:])
	u.must(err)
	encoder, err := writer.New(abi.Output{Key: abi.Field{Type: abi.TypeTuple, Fields: columns}, Value: abi.Field{Type: abi.TypeNil}}, format.WriteOptions{})
	u.must(err)
	var records, file bytes.Buffer
	for _, row := range rows {
		u.must(msgpack.NewEncoder(&records).EncodeMulti(row, nil))
	}
	encoded, _, err := encoder.Encode(nil, records.Bytes())
	u.must(err)
	w, err := encoder.Wrap(&file)
	u.must(err)
	_, err = w.Write(encoded)
	u.must(err)
	u.must(w.Close())
	return u.write(name, file.String())
}

var (
	everyType = []abi.Field{
		{Name: "Unit Price", Type: abi.TypeDecimal, Precision: 19, Scale: 2},
		{Name: "type", Type: abi.TypeString, Optional: true},
		{Name: "raw", Type: abi.TypeBytes},
		{Name: "share", Type: abi.TypeFloat},
		{Name: "date", Type: abi.TypeDate},
		{Name: "paidAt", Type: abi.TypeTimestamp, Unit: abi.Milliseconds, Local: true, Optional: true},
		{Name: "tags", Type: abi.TypeMap, Fields: []abi.Field{{Type: abi.TypeString}, {Type: abi.TypeInt, Bits: 16}}},
		{Name: "visits", Type: abi.TypeList, Fields: []abi.Field{{Type: abi.TypeTuple, Fields: []abi.Field{{Name: "at", Type: abi.TypeTime}}}}},
	}
	everyValue = []any{1234567890123456789, "=1+1", []byte{0xff, 0}, math.NaN(), 19791, 1500, map[string]int{"a": -1}, []any{[]any{1_000_000}}}
)

func TestCatPrintsTablesExactly(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.writeTable("table/year=2024/a.parquet", everyType, everyValue)
	want := `{"Unit Price":12345678901234567.89,"type":"=1+1","raw":"/wA=","share":"NaN","date":"2024-03-09","paidAt":"1970-01-01T00:00:01.500",` +
		`"tags":{"a":-1},"visits":[{"at":"00:00:01"}],"year":2024}` + "\n"
	same(t, u.run("cat", "--format", "jsonl", "table").ok().stdout, want)
	same(t, u.run("cat", "table").ok().stdout,
		"12345678901234567.89\t=1+1\t\xff\x00\tNaN\t2024-03-09\t1970-01-01T00:00:01.500\t{\"a\":-1}\t[{\"at\":\"00:00:01\"}]\t2024\n")
	u.run("submit", goPlugin(t, "tables"), "table", "-o", "copy", "--partition-by", "year").ok()
	same(t, u.run("cat", "--format", "jsonl", "copy").ok().stdout, want)

	// Files of one table may differ in their columns.
	u.writeTable("grown/a.avro", everyType[1:2], []any{"=x"})
	u.writeTable("grown/b.avro", []abi.Field{everyType[4], everyType[1]}, []any{1, nil})
	guarded := u.run("cat", "--format", "csv", "grown").exits(0, "--raw-cells")
	same(t, guarded.stdout, "type,date\n\"'=x\",\n,1970-01-02\n")
	same(t, u.run("cat", "--format", "csv", "--raw-cells", "grown/a.avro", "grown/a.avro").ok().stdout, "type\n=x\n=x\n")
	same(t, u.pipe(u.read("grown/b.avro"), "cat", "-").ok().stdout, "1970-01-02\t\n")

	u.write("text/k=1/a.csv", "v\n007\n")
	u.write("text/k=2/a.csv", "v\nx\n")
	same(t, u.run("cat", "text").ok().stdout, "v,k\n007,1\nx,2\n")
}

func TestCatKeepsRecordsOfFilesApart(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("csv/a.csv", "v")
	u.write("csv/b.csv", "v\n1")
	u.write("csv/c.csv", "v\n2\n")
	same(t, u.run("cat", "csv").ok().stdout, "v\n1\n2\n")
	u.write("a.jsonl", `{"v":3}`)
	u.writeTable("a.avro", everyType[1:2], []any{"x"})
	same(t, u.run("cat", "a.jsonl", "a.jsonl", "a.avro").ok().stdout, "{\"v\":3}\n{\"v\":3}\nx\n")
}

func TestCatKeepsTheOrderOfSplits(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	var want strings.Builder
	for file := range 12 { // each is too large to share a split with many others
		rows := make([][]any, 3000)
		for i := range rows {
			text := fmt.Sprintf("%d-%d-%x", file, i, bytes.Repeat([]byte{byte(i), byte(file)}, 5))
			rows[i] = []any{text}
			want.WriteString(text + "\n")
		}
		u.writeTable(fmt.Sprintf("table/%02d.parquet", file), everyType[1:2], rows...)
	}
	same(t, u.run("cat", "table").ok().stdout, want.String())
}

func TestSchemaGivesTypesThatReadTheTable(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.writeTable("table/year=2024/a.parquet", everyType, everyValue)
	declaration := func(language string) string {
		columns, source, _ := strings.Cut(u.run("schema", "--lang", language, "table").ok().stdout, "\n\n")
		if lines := strings.Split(columns, "\n"); len(lines) != 10 || strings.Join(strings.Fields(lines[1]), " ") != "Unit Price decimal(19,2) no" {
			t.Errorf("the columns are\n%s", columns)
		}
		return source
	}

	if formatted, err := goformat.Source([]byte(declaration("go"))); err != nil || string(formatted) != declaration("go") {
		t.Errorf("gofmt gives %s, %v", formatted, err)
	}
	source := u.write("job.go", "package main\nimport (\n\"time\"\nmr \"wasmr/sdk/go\"\n)\n"+declaration("go")+"func main() { mr.Run(mr.Keys(mr.Parquet[Record]()), mr.AsParquet()) }\n")
	u.must(inRepo([]string{"GOOS=wasip1", "GOARCH=wasm"}, "go", "build", "-o", u.path("job.wasm"), u.path(source)))
	u.run("submit", "job.wasm", "table", "-o", "copy").ok()
	for _, command := range []string{"schema", "cat"} {
		same(t, u.run(command, "copy").ok().stdout, u.run(command, "table").ok().stdout)
	}

	u.write("job.py", declaration("python")+"\nmr.run(mr.parquet(Record).map(lambda r: [(r.unit_price, (r.date, r.paid_at, r.visits[0].at, r.year))]))\n")
	same(t, u.run("submit", "job.py", "table").ok().stdout, "12345678901234567.89\t2024-03-09\t1970-01-01T00:00:01.500\t00:00:01\t2024\n")

	if rust := declaration("rust"); !strings.Contains(rust, "    #[mr(name = \"paidAt\")]\n    paid_at: Option<mr::LocalTimestamp<mr::Millis>>,\n") {
		t.Errorf("the Rust is\n%s", rust)
	}

	u.write("orders.csv", "id;\x1b[2Jday\n1;2024-03-09\n")
	if got := u.run("schema", "orders.csv").ok().stdout; strings.Contains(got, "\x1b") || !strings.Contains(got, "mr.Date") {
		t.Errorf("got %q", got)
	}
	u.run("schema", u.write("notes", "a\n")).refused("--input-format")
}

func TestWhereSkipsPartitionsRowGroupsAndPages(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	columns := []abi.Field{{Name: "day", Type: abi.TypeDate}, {Name: "name", Type: abi.TypeString}, {Name: "price", Type: abi.TypeDecimal, Precision: 9, Scale: 1}}
	var rows [][]any
	for i := range 50_000 { // three pages, of which the last has the day 4
		rows = append(rows, []any{i / 10_000, []string{"a", "b"}[i%2], i % 2 * 5})
	}
	u.writeTable("table/region=east/late.parquet", columns, rows...)
	u.writeTable("table/region=east/early.parquet", columns, rows[:100]...)
	u.write("table/region=west/unread.parquet", "not Parquet")
	r := u.run("submit", goPlugin(t, "tables"), "table", "-p", "mode=sum", "--report", "report.json").ok()
	same(t, r.stdout, "a\t0\nb\t250000\n")
	// The first two pages of all three columns, and every row before the day 4.
	io := u.report("report.json").Counters[counter.GroupIO]
	same(t, fmt.Sprint(io["ROW_GROUPS_SKIPPED"], io["PAGES_SKIPPED"], io["ROWS_SKIPPED"]), "1 6 40100")
}

// countingWriter counts the bytes of responses.
type countingWriter struct {
	http.ResponseWriter
	sent *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.sent.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

func TestOnlyWantedColumnsAreFetched(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	columns := []abi.Field{{Name: "day", Type: abi.TypeDate}, {Name: "noise", Type: abi.TypeBytes}, {Name: "name", Type: abi.TypeString}, {Name: "price", Type: abi.TypeInt}}
	noise := rand.NewChaCha8([32]byte{})
	rows := make([][]any, 1000)
	for i := range rows {
		unwanted := make([]byte, 10<<10)
		_, _ = noise.Read(unwanted) // it never fails
		rows[i] = []any{9, unwanted, "a", 1}
	}
	file := u.read(u.writeTable("sales.parquet", columns, rows...))
	var sent atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"1"`)
		http.ServeContent(countingWriter{w, &sent}, r, "", time.Time{}, strings.NewReader(file))
	}))
	defer server.Close()
	same(t, u.run("submit", goPlugin(t, "tables"), server.URL+"/region=east/sales.parquet", "-p", "mode=sum").ok().stdout, "a\t100000\n")
	if sent.Load() > int64(len(file)/10) {
		t.Errorf("%d of %d bytes were sent", sent.Load(), len(file))
	}
}
