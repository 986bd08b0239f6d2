package input

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"wasmr/abi"
	"wasmr/host/format/seqfile"
	"wasmr/internal/codec"
	"wasmr/internal/storage"
)

func drain(b *testing.B, in abi.Input, files []storage.File) (records int) {
	buf := make([]byte, 128<<10)
	check(b, Plan(b.Context(), in, files, PlanOptions{}, func(s Split) error {
		r := NewReader(in, s.Pieces)
		for {
			_, count, err := r.Fill(buf)
			if records += count; err == io.EOF {
				return r.Close()
			} else if err != nil {
				return err
			}
		}
	}))
	return records
}

func BenchmarkRead(b *testing.B) {
	const count = 200_000
	rng := rand.New(rand.NewPCG(1, 2))
	items := make([]item, count)
	for i := range items {
		items[i] = item{strings.Repeat("station", 3)[rng.IntN(7):][:3+rng.IntN(11)], 1_700_000_000 + rng.Int64N(1e8), float64(rng.IntN(1999)-999) / 10}
	}
	each := func(format string) func() string {
		return func() string {
			var out bytes.Buffer
			for _, it := range items {
				fmt.Fprintf(&out, format, it.Name, it.Count, it.Level, strings.Repeat("word ", rng.IntN(14)))
			}
			return out.String()
		}
	}
	table := func(format string) func() string {
		return func() string { return "name,count,level\n" + each(format)() }
	}
	jsonl := each(`{"name":"%s","count":%d,"level":%.1f,"note":"%s"}` + "\n")
	hits := abi.Input{Format: "pattern", Columns: columns("at:timestamp status:string bytes:int")}
	hits.Pattern, hits.Columns[0].Layout = `^\S+ \S+ \S+ \[(?P<at>[^\]]+)\] "[^"]*" (?P<status>\d+) (?P<bytes>\d+) `, "%d/%b/%Y:%H:%M:%S %z"
	logs := func() string {
		var out bytes.Buffer
		for _, it := range items {
			at := time.Unix(it.Count, 0).Format("02/Jan/2006:15:04:05 -0700")
			fmt.Fprintf(&out, "192.0.2.%d - - [%s] \"GET /%s/%[3]s?id=%d HTTP/1.1\" 200 %d \"-\" \"Mozilla/5.0\"\n", rng.IntN(256), at, it.Name, it.Count, rng.IntN(50_000))
		}
		return out.String()
	}
	orders := abi.Input{Format: "jsonl", Columns: columns("kind:string items:list")}
	orders.Columns[1].Fields = []abi.Field{{Type: "tuple", Fields: columns("sku:string count:int cents:int")}}
	purchases := abi.Input{Format: "jsonl", Columns: orders.Columns[1:]}
	purchases.Where = []abi.Condition{{Op: abi.OpEq, Column: "kind", Values: []abi.Value{abi.AppendString(nil, "buy")}}}
	nested := func(suffix string) func() string {
		return func() string {
			var out bytes.Buffer
			for i, it := range items {
				fmt.Fprintf(&out, `{"id":%d,"kind":"buy","user":{"name":"%s","age":%d},"items":[`, i, it.Name, rng.IntN(90))
				for n := range 1 + rng.IntN(5) {
					fmt.Fprintf(&out, `%s{"sku":"%s","count":%d,"cents":%d}`, ","[:min(n, 1)], items[rng.IntN(count)].Name+suffix, 1+n, rng.IntN(20_000))
				}
				fmt.Fprintf(&out, `],"note":"%s %[1]s"}`+"\n", it.Name)
			}
			return out.String()
		}
	}
	for _, c := range []struct {
		name    string
		in      abi.Input
		content func() string
	}{
		{"lines", lines, each("%[4]s\n")},
		{"lines-100", lines, each("%99[1]s\n")},
		{"lines-delimiter", delimited("<>"), each("%[4]s<>")},
		{"lines.gz", lines, func() string { return compress(codec.Gzip, each("%[2]d %[4]s\n")()) }},
		{"keyvalue", abi.Input{Format: "keyvalue"}, each("%[1]s\t%[4]s\n")},
		{"rows-decimal", rows(";", "s:string t:d1"), each("%[1]s;%.1[3]f\n")},
		{"rows-float", rows(";", "s:string t:float"), each("%[1]s;%.1[3]f\n")},
		{"rows-three", rows("\t", "s:string t:int u:nil"), each("%[1]s\t%[2]d\t%[1]s\n")},
		{"csv", abi.Input{Format: "csv", Columns: itemColumns}, table("%[1]s,%[2]d,%.1[3]f\n")},
		{"csv-quoted", abi.Input{Format: "csv", Columns: itemColumns}, table("\"%[1]s\",%[2]d,%.1[3]f\r\n")},
		{"jsonl", abi.Input{Format: "jsonl", Columns: itemColumns}, jsonl},
		{"jsonl-whole", abi.Input{Format: "jsonl"}, jsonl},
		{"jsonl-nested", orders, nested("")},
		{"jsonl-where", purchases, nested("")},
		{"jsonl-nested-long", orders, nested("-0123-4567-89ab-0123456789ab")},
		{"pattern", hits, logs},
		{"csv-dates", named("csv", "name:string count:date level:float"), table("%[1]s,2024-03-09,%.1[3]f\n")},
		{"fixed", abi.Input{Format: "fixed", Length: 100}, each("%100[1]s")},
		{"whole", abi.Input{Format: "whole"}, func() string { return strings.Repeat("x", 100_000) }},
		{"raw", abi.Input{Format: "raw"}, each("%100[1]s")},
		{"range", abi.Input{Format: "range", First: 1, Last: count}, func() string { return "" }},
		{"msgpack", abi.Input{Format: "msgpack"}, each("\x92\xaf%15[1]s\x01")},
		{"sequencefile", abi.Input{Format: "sequencefile"}, func() string { return writeSequenceFile(items, seqfile.Options{}) }},
		{"sequencefile-block", abi.Input{Format: "sequencefile"}, func() string { return writeSequenceFile(items, seqfile.Options{Codec: codec.Snappy}) }},
		{"parquet", abi.Input{Format: "parquet", Columns: itemColumns}, func() string { return writeParquet(items, parquet.Compression(&parquet.Snappy)) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			f, records := writeFile(b, c.name, c.content()), 0
			b.SetBytes(f.Size)
			start := cpuTime()
			for b.Loop() {
				records += drain(b, c.in, []storage.File{f})
			}
			b.ReportMetric(float64(cpuTime()-start)/float64(records), "cpu-ns/record")
		})
	}
}

// BenchmarkCut times the scan for the cuts of a CSV file whose fields are all quoted.
func BenchmarkCut(b *testing.B) {
	f := writeFile(b, "in.csv", "name,count,level\n"+strings.Repeat(`"a name","123","4.5"`+"\n", 3_000_000))
	for _, cores := range []int{1, 4, 16} {
		b.Run(fmt.Sprint(cores, "-cores"), func(b *testing.B) {
			b.SetBytes(f.Size)
			for b.Loop() {
				check(b, Plan(b.Context(), abi.Input{Format: "csv", Columns: itemColumns}, []storage.File{f}, PlanOptions{Cores: cores}, func(Split) error { return nil }))
			}
		})
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
