package input

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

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
			for b.Loop() {
				records += drain(b, c.in, []storage.File{f})
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(records), "ns/record")
		})
	}
}
