package csv

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"wasmr/abi"
	"wasmr/host/format/internal/formattest"
)

func digits(r *rand.Rand, most int) string {
	return fmt.Sprintf("%020d", r.Uint64())[20-r.IntN(most+1):]
}

func sign(r *rand.Rand) string { return "-"[r.IntN(2):] }

// cellColumns are types, each with its usual text.
var cellColumns = []struct {
	abi.Field
	usual func(r *rand.Rand) string
}{
	{abi.Field{Type: abi.TypeString}, func(r *rand.Rand) string { return "n" + digits(r, 20) }},
	{abi.Field{Type: abi.TypeBytes}, func(r *rand.Rand) string { return "é" + digits(r, 2) }},
	{abi.Field{Type: abi.TypeNil}, func(r *rand.Rand) string { return digits(r, 5) }},
	{abi.Field{Type: abi.TypeInt}, func(r *rand.Rand) string { return sign(r) + "1" + digits(r, 14) }},
	{abi.Field{Type: abi.TypeInt, Bits: 8}, func(r *rand.Rand) string { return fmt.Sprint(r.IntN(255) - 127) }},
	{abi.Field{Type: abi.TypeUint}, func(r *rand.Rand) string { return "9" + digits(r, 15) }},
	{abi.Field{Type: abi.TypeDecimal, Scale: 2}, func(r *rand.Rand) string { return sign(r) + digits(r, 9) + []string{"7", ".5", ".25"}[r.IntN(3)] }},
	{abi.Field{Type: abi.TypeDecimal, Scale: 9, Precision: 15}, func(r *rand.Rand) string { return digits(r, 6) + ".1" + digits(r, 8) }},
	{abi.Field{Type: abi.TypeFloat}, func(r *rand.Rand) string { return sign(r) + digits(r, 6) + ".0" + digits(r, 6) }},
}

func oddCell(r *rand.Rand) string {
	if r.IntN(2) == 0 {
		text := make([]byte, r.IntN(19))
		for i := range text {
			text[i] = "0123456789990011--..+e/:"[r.IntN(24)]
		}
		return string(text)
	}
	odd := []string{"", "-", ".", "-0", "5.", "NA", "128", "-128", `"12"`, `""`, `"a,b"`, `"a""b"`, "\"a\nb\"", " 1", "# 1", "\xff", "1,2", "\r", "\ufeff1",
		"c0", "9999999999999999", "4503599627370497", "1234567.1", "18446744073709551615"}
	return odd[r.IntN(len(odd))]
}

func TestCellsMatchRecords(t *testing.T) {
	batches := 0
	for seed := range uint64(160) {
		r := rand.New(rand.NewPCG(seed, 1))
		in, ending := abi.Input{Format: []string{abi.FormatCSV, abi.FormatRows}[seed%2], Separator: ","}, []string{"\n", "\r\n"}[r.IntN(2)]
		var usual []func(*rand.Rand) string
		var names []string
		for i := range 1 + r.IntN(4) {
			c := cellColumns[r.IntN(len(cellColumns))]
			c.Name, c.Optional = fmt.Sprint("c", i), r.IntN(2) == 0
			in.Columns, usual, names = append(in.Columns, c.Field), append(usual, c.usual), append(names, c.Name)
		}
		header, oddOneIn := strings.Join(names, ",")+ending, 200<<r.IntN(6)
		var file strings.Builder
		for row := 0; file.Len() < 150_000>>(seed%4); row++ {
			if row == 0 && in.Format == abi.FormatCSV || r.IntN(4*oddOneIn) == 0 {
				file.WriteString(header)
			}
			for i, cell := range usual {
				if row > 200 && r.IntN(oddOneIn) == 0 {
					cell = oddCell
				}
				file.WriteString(cell(r) + []string{ending, ","}[min(len(usual)-1-i, 1)])
			}
		}
		options := formattest.Options{BufferSize: 10_000 + r.IntN(30_000)}
		want, wantErr := formattest.Read([]byte(file.String()), in, options)
		options.Cells = true
		got, err := formattest.Read([]byte(file.String()), in, options)
		formattest.Equal(t, got.Rows, want.Rows)
		if !slices.Equal(got.Positions, want.Positions) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Fatalf("seed %d: the positions differ, or %v is not %v", seed, err, wantErr)
		}
		batches += got.ColumnBatches
	}
	if hasAVX2 && batches < 500 {
		t.Errorf("only %d batches had cells", batches)
	}
}
