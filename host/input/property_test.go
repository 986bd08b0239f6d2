package input

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"wasmr/abi"
	"wasmr/host/format/convert"
	"wasmr/host/format/seqfile"
	"wasmr/internal/codec"
	"wasmr/internal/storage"
)

// item is one row of a sample, which every format can hold.
type item struct {
	Name  string  `json:"name" parquet:"name"`
	Count int64   `json:"count" parquet:"count"`
	Level float64 `json:"level" parquet:"level"`
}

var itemColumns = columns("level:float name:string count:int")

func (it item) record() string { return fmt.Sprintf("[%vf '%s' %d]", it.Level, it.Name, it.Count) }

func randomItems(rng *rand.Rand, count int, alphabet []rune) []item {
	items := make([]item, count)
	for i := range items {
		name := []rune{'n'}
		for range rng.IntN(1 << rng.IntN(10)) {
			name = append(name, alphabet[rng.IntN(len(alphabet))])
		}
		level := float64(rng.Int64()>>rng.IntN(64)-rng.Int64N(1000)) / convert.FloatPowers[rng.IntN(9)]
		items[i] = item{string(name), int64(rng.Uint64()) >> rng.IntN(64), level}
	}
	return items
}

func plainItems(count int) []item {
	return randomItems(rand.New(rand.NewPCG(1, 1)), count, []rune("abc"))
}

func sequenceFile(count int, codecName string) string {
	return writeSequenceFile(plainItems(count), seqfile.Options{Codec: codecName})
}

func writeSequenceFile(items []item, opts seqfile.Options) string {
	var out bytes.Buffer
	w := must(seqfile.NewWriter(&out, opts))
	for _, it := range items {
		must(0, w.Append(abi.AppendString(nil, it.Name), abi.AppendInt(nil, it.Count)))
	}
	must(0, w.Close())
	return out.String()
}

func parquetFile(count int, perGroup int64) string {
	return writeParquet(plainItems(count), parquet.MaxRowsPerRowGroup(perGroup))
}

func writeParquet[T any](rows []T, options ...parquet.WriterOption) string {
	var out bytes.Buffer
	must(0, parquet.Write(&out, rows, options...))
	return out.String()
}

// sample makes a file of random items in a format, and says what its records are.
func sample(rng *rand.Rand, format string, count int) (in abi.Input, file string, want []string) {
	in.Format = format
	alphabet := []rune("abcdefgh é\t")
	if !slices.Contains([]string{"lines", "keyvalue", "rows"}, format) && rng.IntN(3) > 0 {
		alphabet = []rune("abcdefghijklmnopqrstuvwxyz é\t\n\",\\")
	}
	items := randomItems(rng, count, alphabet)
	ending := []string{"\n", "\r\n", "\r", "|", "<>", "##"}[rng.IntN(6)]
	if ending[0] > ' ' && slices.Contains(lineFormats, format) {
		in.Delimiter = ending
	}
	var out bytes.Buffer
	table := csv.NewWriter(&out)
	if format == "csv" {
		must(0, table.Write([]string{"name", "count", "level"}))
	}
	for _, it := range items {
		record, level := it.record(), strconv.FormatFloat(it.Level, 'f', -1, 64)
		switch format {
		case "lines":
			out.WriteString(it.Name + ending)
			record = "'" + it.Name + "'"
		case "keyvalue":
			fmt.Fprintf(&out, "%d\t%s%s", it.Count, it.Name, ending)
			record = fmt.Sprintf("['%d' '%s']", it.Count, it.Name)
		case "rows":
			in.Columns, in.Separator = itemColumns, ";"
			fmt.Fprintf(&out, "%s;%s;%d%s", level, it.Name, it.Count, ending)
		case "csv":
			in.Columns = itemColumns
			must(0, table.Write([]string{it.Name, fmt.Sprint(it.Count), level}))
		case "jsonl":
			in.Columns = itemColumns
			out.WriteString(string(must(json.Marshal(it))) + ending)
		case "fixed":
			in.Length, record = 21, fmt.Sprintf("'%21d'", it.Count)
			out.WriteString(record[1:22])
		case "msgpack", "sequencefile":
			out.Write(abi.AppendInt(abi.AppendString([]byte{abi.PairByte}, it.Name), it.Count))
			record = fmt.Sprintf("['%s' %d]", it.Name, it.Count)
		}
		want = append(want, record)
	}
	switch table.Flush(); format {
	case "sequencefile":
		return in, writeSequenceFile(items, seqfile.Options{Codec: []string{"", codec.Snappy}[rng.IntN(2)], EachRecord: rng.IntN(2) == 0}), want
	case "parquet":
		in.Columns = itemColumns
		return in, writeParquet(items, parquet.MaxRowsPerRowGroup(1+rng.Int64N(int64(count))), parquet.PageBufferSize(4<<10), parquet.Compression(&parquet.Snappy)), want
	}
	return in, out.String(), want
}

var splittable = []string{"lines", "keyvalue", "rows", "csv", "jsonl", "fixed", "msgpack", "sequencefile", "parquet"}

// moved copies only what a piece says that it needs to another file, as a cluster does.
func moved(t *testing.T, p Piece, path string) Piece {
	const shift = 7
	data, copied := must(os.ReadFile(p.File.Path))[p.Offset:][:p.Length], make([]byte, shift+p.Length)
	if p.Needs == nil {
		copy(copied[shift:], data)
	}
	for _, need := range p.Needs {
		copy(copied[shift+need.Offset:], data[need.Offset:][:need.Length])
	}
	p.File, p.Offset = storage.File{Path: writeFile(t, path, string(copied)).Path}, shift
	return p
}

func TestRecordsDoNotDependOnCuts(t *testing.T) {
	for _, format := range splittable {
		t.Run(format, func(t *testing.T) {
			dir, mostSplits := t.TempDir(), 0
			for seed := range uint64(12) {
				rng := rand.New(rand.NewPCG(seed, 0))
				in, content, want := sample(rng, format, 1+rng.IntN(6000))
				name := dir + "/in"
				if seed%3 == 0 && format != "parquet" && format != "sequencefile" {
					name, content = name+".lz4", compress(codec.LZ4, content)
				}
				f := writeFile(t, name, content)
				uncut, err := read(t, in, PlanOptions{}, 1<<17, f)
				if err != nil || texts(uncut) != strings.Join(want, " ") {
					t.Fatalf("seed %d: got %d records for %d, or other ones: %v", seed, len(uncut), len(want), err)
				}
				var got []record
				splits := must(plan(t, in, PlanOptions{SplitSize: 1 + f.Size/int64(2+rng.IntN(20)), SpoolDir: dir}, f))
				for _, s := range splits {
					s.Pieces[0] = moved(t, s.Pieces[0], dir+"/copy")
					got = append(got, must(readSplit(t, in, s, 1+rng.IntN(1<<rng.IntN(17))))...)
				}
				if !slices.Equal(got, uncut) {
					t.Fatalf("seed %d: %d splits give other records or offsets than one", seed, len(splits))
				}
				mostSplits = max(mostSplits, len(splits))
			}
			if mostSplits < 3 {
				t.Errorf("no file was cut into more than %d splits", mostSplits)
			}
		})
	}
}

// Rows are made of awkward scraps. A buffer too small for the bulk loops gives the reference.
func TestBulkLoopsMatchEncode(t *testing.T) {
	scraps := strings.Split(`0|7|42|-|.|.5|1.25|# |\|-3.5|12345678|999999999999999|e3|1.234|"1,5"| |	|"|""|"a"|"1"|"x,y"|"a""b"|"q`+"\n"+`r"|é|`+"\xff|\r|a|b|"+strings.Repeat("long ", 9), "|")
	types := strings.Fields("string string string? nil int? d2 d2? d9 float float? bool? bytes uint")
	path, good := t.TempDir()+"/in", 0
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 4))
		in := abi.Input{Format: []string{"rows", "csv", "csv", "keyvalue"}[rng.IntN(4)], Separator: []string{",", ";", " ", "\t"}[rng.IntN(4)]}
		var names []string
		for i := range 1 + rng.IntN(3) {
			names = append(names, string(rune('a'+i)))
			in.Columns = append(in.Columns, columns(names[i]+":"+types[rng.IntN(len(types))])...)
		}
		var file strings.Builder
		if in.NoHeader = rng.IntN(3) == 0; in.Format == "csv" && !in.NoHeader {
			names = append(names, "z")[:len(names)+rng.IntN(2)]
			rng.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
			file.WriteString(strings.Join(names, in.Separator) + "\n")
		}
		for range rng.IntN(800) {
			fields := make([]string, max(0, len(names)+rng.IntN(9)/8-rng.IntN(9)/8))
			for i := range fields {
				for range rng.IntN(12)/11 + min(1, rng.IntN(12)) {
					fields[i] += scraps[rng.IntN(1+rng.IntN(len(scraps)))]
				}
			}
			file.WriteString(strings.Join(fields, in.Separator) + []string{"\n", "\r\n"}[rng.IntN(2)])
		}
		f := writeFile(t, path, file.String())
		var opts PlanOptions
		if in.Format != "keyvalue" {
			opts.Reading = []Options{{}, {}, {Quote: `"`}, {Quote: "none", Comment: "none"}, {Escape: `\`}, {Comment: "#"}, {Quote: "a"}}[rng.IntN(7)]
		}
		want, wantErr := read(t, in, opts, 16, f)
		got, err := read(t, in, opts, 1<<(9+rng.IntN(6)), f)
		for i := range min(len(got), len(want)) {
			if got[i] != want[i] {
				t.Fatalf("seed %d, %+v: got %+v, want %+v, in %.60q", seed, in, got[i], want[i], file.String()[want[i].offset:])
			}
			if got[i].text[0] == '[' {
				good++
			}
		}
		opts.SplitSize = 1 + rng.Int64N(3000)
		if cut, cutErr := read(t, in, opts, 1<<12, f); (cutErr == nil) != (err == nil) || err == nil && !slices.Equal(cut, got) {
			t.Fatalf("seed %d: cut every %d bytes, it gives other records: %v", seed, opts.SplitSize, cutErr)
		}
		if len(got) != len(want) || (err == nil) != (wantErr == nil) {
			t.Fatalf("seed %d: got %d records and %v, want %d and %v", seed, len(got), err, len(want), wantErr)
		}
	}
	if good < 10_000 {
		t.Errorf("only %d rows were good", good)
	}
}
