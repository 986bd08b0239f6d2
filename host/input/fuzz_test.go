package input

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"wasmr/abi"
	"wasmr/internal/codec"
	"wasmr/internal/storage"
)

// fuzzFormat checks that any file either fails by name or reads alike, uncut in a large buffer,
// where the bulk loops run, and cut in a small one, where they cannot.
func fuzzFormat(f *testing.F, seeds []string, inputs ...abi.Input) {
	for _, c := range recordCases {
		if c.in.Format == inputs[0].Format {
			seeds = append(seeds, c.file)
		}
	}
	if slices.Contains(splittable, inputs[0].Format) {
		_, file, _ := sample(rand.New(rand.NewPCG(3, 0)), inputs[0].Format, 4)
		seeds = append(seeds, file)
	}
	for _, seed := range seeds {
		for i := range inputs {
			f.Add([]byte(seed), uint8(i), uint8(3))
		}
	}
	path := f.TempDir() + "/in"
	f.Fuzz(func(t *testing.T, data []byte, which, cut uint8) {
		in, file := inputs[int(which)%len(inputs)], writeFile(t, path, string(data))
		whole, wholeErr := read(t, in, PlanOptions{}, 1<<16, file)
		pieces, piecesErr := read(t, in, PlanOptions{SplitSize: 1 + int64(cut)}, 16, file)
		for _, err := range []error{wholeErr, piecesErr} {
			if _, named := errors.AsType[*FileError](err); err != nil && !named {
				t.Fatalf("%v is not a FileError", err)
			}
		}
		// Damage to a container may lie in what only one way of reading looks at.
		container := in.Format == abi.FormatParquet || in.Format == abi.FormatSequenceFile
		if (wholeErr == nil) != (piecesErr == nil) && !container || wholeErr == nil && piecesErr == nil && !slices.Equal(whole, pieces) {
			t.Fatalf("uncut: %+v, %v\ncut: %+v, %v", whole, wholeErr, pieces, piecesErr)
		}
	})
}

func FuzzLines(f *testing.F) {
	fuzzFormat(f, nil, lines, delimited("\r"), delimited("<>"), delimited("aba"))
}

func FuzzKeyValue(f *testing.F) {
	fuzzFormat(f, nil, abi.Input{Format: "keyvalue"}, abi.Input{Format: "keyvalue", Separator: "=>", Delimiter: ";"})
}

func FuzzRows(f *testing.F) {
	fuzzFormat(f, []string{"1;-2.50;3.25\n12345678901;0.01;-.5\n1234567890123456;123456.78;1234.56789\n"},
		rows(";", "s:string t:d1"), rows(";", "a:int b:d2 c:float"), rows(" ", "a:string? b:nil c:bool? d:nil"),
		rows(",", "x:float"), rows(",", "x:d9"), rows("0", "a:string? b:int?"), rows(",", "a:string b:nil"))
}

func FuzzCSV(f *testing.F) {
	fuzzFormat(f, nil, people, named("csv", "name:string? level:float? x:nil"), named("tsv", "name:bytes"),
		abi.Input{Format: "csv", NoHeader: true, Columns: columns("a:string? b:string? c:nil")},
		abi.Input{Format: "csv", NoHeader: true, Separator: " ", Columns: columns("a:string b:int")},
		abi.Input{Format: "csv", NoHeader: true, Separator: "::", Columns: columns("a:string b:string")})
}

func FuzzJSONLines(f *testing.F) {
	nested := abi.Field{Name: "p", Type: "list", Fields: []abi.Field{{Type: "tuple", Fields: columns("x:float y:d1?")}}}
	fuzzFormat(f, nil, named("jsonl", ""), named("jsonl", "a:string? n:d2? o:any?"), abi.Input{Format: "jsonl", Columns: []abi.Field{nested}})
}

func FuzzFixed(f *testing.F) { fuzzFormat(f, nil, abi.Input{Format: "fixed", Length: 3}) }
func FuzzWhole(f *testing.F) {
	fuzzFormat(f, nil, abi.Input{Format: "whole"}, abi.Input{Format: "raw"})
}
func FuzzMsgpack(f *testing.F) { fuzzFormat(f, nil, abi.Input{Format: "msgpack"}) }

func FuzzSequenceFile(f *testing.F) {
	fuzzFormat(f, []string{sequenceFile(3, ""), sequenceFile(3, codec.LZ4)}, abi.Input{Format: "sequencefile"})
}

func FuzzParquet(f *testing.F) {
	fuzzFormat(f, []string{parquetFile(3, 2)}, named("parquet", ""), named("parquet", "count:int"))
}

// FuzzColumns checks that inferring columns, and reading with them, ends without a panic.
func FuzzColumns(f *testing.F) {
	for _, c := range recordCases {
		f.Add([]byte(c.file))
	}
	path := f.TempDir() + "/in"
	f.Fuzz(func(t *testing.T, data []byte) {
		file := writeFile(t, path, string(data))
		for _, name := range []string{"csv", "rows", "jsonl"} {
			in := abi.Input{Format: name}
			in.Columns, _ = Columns(t.Context(), in, []storage.File{file}, PlanOptions{})
			_, _ = read(t, in, PlanOptions{Inferred: true}, 1<<12, file)
		}
	})
}
