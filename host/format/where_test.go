package format_test

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format"
	"wasmr/host/format/convert"
	ft "wasmr/host/format/internal/formattest"
)

// sampleColumns each rise, or nearly, so that statistics can prune. In the model, every value is a float.
var sampleColumns = []abi.Field{
	{Name: "id", Type: abi.TypeInt},
	{Name: "price", Type: abi.TypeDecimal, Precision: 20, Scale: 2, Optional: true},
	{Name: "share", Type: abi.TypeFloat, Optional: true},
	{Name: "name", Type: abi.TypeString, Optional: true},
	{Name: "day", Type: abi.TypeDate},
}

const (
	sampleRows = 45_000 // three pages
	null       = -1e9
)

func modelValue(column, row int) float64 {
	switch column {
	case 1:
		if row < 20_000 || row%7 == 0 {
			return null
		}
		return float64(row%1000) / 4
	case 2:
		if row == 44_000 {
			return math.NaN()
		}
		return float64(row/100) - 100
	case 3:
		if row%11 == 0 && row > 30_000 {
			return null
		}
	}
	return float64(row / []int{1, 1, 1, 5000, 20_000}[column])
}

// asStored returns a model's value as its column has it travel.
func asStored(column int, v float64) any {
	switch {
	case v == null:
		return nil
	case column == 1:
		return int64(v * 100)
	case column == 2:
		return v
	case column == 3:
		return fmt.Sprintf("n%05.1f", v)
	}
	return int64(v)
}

// asLiteral returns a model's value as a condition has it, in one of the forms that mean the same.
func asLiteral(r *rand.Rand, column int, v float64) abi.Value {
	switch {
	case v == null || column == 3:
		return ft.Pack(asStored(column, v))
	case column == 4 && v == math.Floor(v):
		return logical.Tagged{Ext: abi.ExtDate, N: abi.Widen(int64(v))}.Append(nil)
	case column == 4:
		return logical.Tagged{Ext: abi.ExtInstant, N: abi.Widen(int64(v * 86400))}.Append(nil)
	case r.IntN(2) == 0 && !math.IsNaN(v):
		return logical.Tagged{Ext: abi.ExtDecimal, N: abi.Widen(int64(v * 1000)), Scale: 3}.Append(nil)
	}
	return ft.Pack(v)
}

// truth is 0 for false, 1 for unknown and 2 for true, so that "and" is the least and "or" the greatest.
type truth int

func truthOf(b bool) truth {
	if b {
		return 2
	}
	return 0
}

func modelCompare(op abi.Op, v, literal float64) truth {
	if v == null || literal == null {
		return 1
	}
	order := -cmp.Compare(-v, -literal) // which makes NaN the greatest
	return truthOf(order < 0 && strings.ContainsAny(string(op), "<!") || order > 0 && strings.ContainsAny(string(op), ">!") ||
		order == 0 && strings.Contains(string(op), "=") && op != abi.OpNotEq)
}

func randomCondition(r *rand.Rand, depth int) (abi.Condition, func(row int) truth) {
	if depth > 0 && r.IntN(2) == 0 {
		a, modelA := randomCondition(r, depth-1)
		b, modelB := randomCondition(r, depth-1)
		switch r.IntN(3) {
		case 0:
			return abi.Condition{Op: abi.OpNot, Of: []abi.Condition{a}}, func(row int) truth { return 2 - modelA(row) }
		case 1:
			return abi.Condition{Op: abi.OpOr, Of: []abi.Condition{a, b}}, func(row int) truth { return max(modelA(row), modelB(row)) }
		}
		return abi.Condition{Op: abi.OpAnd, Of: []abi.Condition{a, b}}, func(row int) truth { return min(modelA(row), modelB(row)) }
	}
	column := r.IntN(len(sampleColumns))
	c := abi.Condition{Column: sampleColumns[column].Name}
	c.Op = pick(r, abi.OpEq, abi.OpNotEq, abi.OpLess, abi.OpLessEq, abi.OpGreater, abi.OpGreaterEq, abi.OpIn, abi.OpIsNull)
	if c.Op == abi.OpIsNull {
		return c, func(row int) truth { return truthOf(modelValue(column, row) == null) }
	}
	count, op := 1, c.Op
	if c.Op == abi.OpIn {
		count, op = r.IntN(4), abi.OpEq
	}
	var literals []float64
	for range count {
		v := modelValue(column, pick(r, 0, 19_999, 20_000, 44_000, sampleRows-1, r.IntN(sampleRows)))
		if v != null {
			v += pick(r, 0, 0, 0, 0.5)
		}
		literals, c.Values = append(literals, v), append(c.Values, asLiteral(r, column, v))
	}
	return c, func(row int) (result truth) {
		for _, literal := range literals {
			result = max(result, modelCompare(op, modelValue(column, row), literal))
		}
		return result
	}
}

func sampleTable() (rows []abi.Value) {
	for row := range sampleRows {
		values := make([]any, len(sampleColumns))
		for column := range values {
			values[column] = asStored(column, modelValue(column, row))
		}
		rows = append(rows, ft.Pack(values))
	}
	return rows
}

// A format of rows, whose files are the rows of sampleColumns. It types them as a reader of text would.
const rowFormat = "test-rows"

func init() {
	format.RegisterReader(rowFormat, format.Reader{Rows: func(in abi.Input, src *format.Source) (format.Decoder, error) {
		data, err := io.ReadAll(src.Stream)
		columns, at := convert.NewAll(in.Columns), 0
		return format.DecodeFunc(func(b *format.Buffer) error {
			for ; at < len(data); at = abi.Skip(data, at) {
				record := abi.AppendArray(b.Tail(), len(columns))
				for i := range columns {
					value, index := at+1, slices.Index(convert.Names(sampleColumns), columns[i].Name)
					for range index {
						value = abi.Skip(data, value)
					}
					tagged, _, _ := logical.Tag(nil, &sampleColumns[max(index, 0)], data, value)
					record, _ = columns[i].AppendValue(record, tagged)
				}
				if err := b.Commit(record, int64(at)); err != nil {
					return err
				}
			}
			return io.EOF
		}), err
	}})
}

func sampleFiles(t *testing.T) map[string][]byte {
	rows := sampleTable()
	files := map[string][]byte{rowFormat: slices.Concat(rows...)}
	for _, name := range []string{abi.FormatParquet, abi.FormatAvro} {
		file, err := ft.Write(name, "", sampleColumns, rows)
		ft.Must(t, err)
		files[name] = file
	}
	return files
}

func TestConditionsAgreeWithAModel(t *testing.T) {
	files := sampleFiles(t)
	var skippedPages int64
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 1))
		name := pick(r, abi.FormatParquet, abi.FormatParquet, abi.FormatParquet, abi.FormatParquet, abi.FormatAvro, rowFormat)
		condition, model := randomCondition(r, 2)
		var want []string
		for row := range sampleRows {
			if model(row) == 2 {
				want = append(want, fmt.Sprint("[", row, "]"))
			}
		}
		o := ft.Options{Cells: r.IntN(2) == 0, Memory: pick[int64](r, 0, 0, 100<<10)}
		if name != rowFormat {
			o.SplitSize = pick[int64](r, 0, 1)
		}
		got, err := ft.Read(files[name], abi.Input{Format: name, Columns: sampleColumns[:1], Where: []abi.Condition{condition}}, o)
		if err != nil || !slices.Equal(got.Rows, want) || got.Skipped.Rows != int64(sampleRows-len(want)) {
			t.Fatalf("seed %d, %s, %+v: got %d rows, %+v and %v; want %d", seed, name, condition, len(got.Rows), got.Skipped, err, len(want))
		}
		skippedPages += got.Skipped.Pages
	}
	if skippedPages == 0 {
		t.Error("no page was ever skipped")
	}
}

func where(column string, op abi.Op, value any) abi.Condition {
	return abi.Condition{Op: op, Column: column, Values: []abi.Value{ft.Pack(value)}}
}

func TestConditionsThatCannotBeTestedAreRefused(t *testing.T) {
	file := sampleFiles(t)[abi.FormatParquet]
	for want, condition := range map[string]abi.Condition{
		`column "day": its type is date, which cannot be compared with "5"`: where("day", abi.OpEq, 5),
		`its type is date, and "soon"`:                                      where("day", abi.OpEq, "soon"),
		`unknown operator "like"`:                                           where("name", "like", "a%"),
	} {
		_, err := ft.Read(file, abi.Input{Format: abi.FormatParquet, Columns: sampleColumns[:1], Where: []abi.Condition{condition}}, ft.Options{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}

	// Text that is compared with a number must be one, and its row must not vanish if it is not.
	in := abi.Input{Format: abi.FormatParquet, Columns: sampleColumns[:1], Where: []abi.Condition{where("id", abi.OpLess, 1), where("name", abi.OpLess, 5)}}
	got, err := ft.Read(file, in, ft.Options{})
	ft.Must(t, err)
	if len(got.Rows) != 1 || !strings.HasPrefix(got.Rows[0], `bad: column "name": "n000.0" is not a number`) {
		t.Errorf("got %.1q", got.Rows)
	}
}

func TestAConditionMayDropTheNullsOfAColumnThatIsNotOptional(t *testing.T) {
	price := sampleColumns[1]
	price.Optional = false
	for name, file := range sampleFiles(t) {
		in := abi.Input{Format: name, Columns: []abi.Field{price}, Where: []abi.Condition{where("price", abi.OpEq, "249.75"), where("id", abi.OpLess, 22_000)}}
		got, err := ft.Read(file, in, ft.Options{})
		ft.Must(t, err)
		ft.Equal(t, got.Rows, []string{"[24975]", "[24975]"})

		in.Where = []abi.Condition{{Op: abi.OpOr, Of: []abi.Condition{where("id", abi.OpEq, 7), where("price", abi.OpLess, 0)}}}
		got, err = ft.Read(file, in, ft.Options{})
		ft.Must(t, err)
		ft.Equal(t, got.Rows, []string{`bad: column "price": is null, and is not optional`})
	}
}

func TestPartitionColumns(t *testing.T) {
	o := ft.Options{Partition: []format.PartitionValue{{Column: "year", Text: "2024"}, {Column: "region", Null: true}, {Column: "name", Text: "a/b"}}}
	year, region := abi.Field{Name: "Year", Type: abi.TypeInt}, abi.Field{Name: "region", Type: abi.TypeString, Optional: true}
	for name, file := range sampleFiles(t) {
		in := abi.Input{Format: name, Columns: []abi.Field{region, sampleColumns[0], year, sampleColumns[3]}}
		in.Where = []abi.Condition{{Op: abi.OpOr, Of: []abi.Condition{where("year", abi.OpLess, 2000), where("id", abi.OpEq, 3)}}}
		got, err := ft.Read(file, in, o)
		ft.Must(t, err)
		ft.Equal(t, got.Rows, []string{`[nil 3 2024 "a/b"]`})

		got, err = ft.Read(file, abi.Input{Format: name, Columns: []abi.Field{year}}, o)
		ft.Must(t, err)
		ft.Equal(t, got.Rows, slices.Repeat([]string{"[2024]"}, sampleRows))
	}

	for want, conditions := range map[bool][]abi.Condition{
		true:  {where("year", abi.OpGreater, 999), where("id", abi.OpEq, 3), {Op: abi.OpIsNull, Column: "region"}},
		false: {where("year", abi.OpLess, 2024), where("region", abi.OpNotEq, "x"), where("name", abi.OpEq, "a")},
	} {
		for _, condition := range conditions {
			for _, others := range [][]abi.Condition{nil, {where("other", abi.OpEq, 1)}} {
				got, err := format.MayMatch(abi.Input{Columns: sampleColumns[:1], Where: append(others, condition)}, o.Partition)
				if got != want || err != nil {
					t.Errorf("%+v: got %v, %v", condition, got, err)
				}
			}
		}
	}
}
