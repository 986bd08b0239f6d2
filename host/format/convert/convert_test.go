package convert

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"wasmr/abi"
	"wasmr/abi/logical"
)

// result prints a scalar's declared value, or an error.
func result(value []byte, err error) string {
	if err != nil {
		return err.Error()
	}
	h, body := abi.ReadHead(value, 0)
	switch h.Kind {
	case abi.KindNil:
		return "nil"
	case abi.KindFloat:
		return fmt.Sprint(math.Float64frombits(h.N))
	case abi.KindString:
		return string(value[body:])
	}
	v, _ := abi.ReadInt128(value, 0)
	return string(logical.AppendDecimal(nil, v, 0))
}

var (
	integer = abi.Field{Type: abi.TypeInt}
	float   = abi.Field{Type: abi.TypeFloat}
)

func TestText(t *testing.T) {
	for _, c := range []struct {
		field abi.Field
		cases string // text=result, with _ for a space
	}{
		{integer, "1e+06=1000000 1.23457e+06=1234570 1.234e+06=1234000 1.0E10=10000000000 0E-10=0 3.000000=3 +7=7 0x1F=31 1.5=is_not_a_whole 1_000=1000 1.000=could_be"},
		{float, "-nan=NaN +nan=NaN -nan(ind)=NaN NaN=NaN inf=+Inf -Infinity=-Inf 1e-05=1e-05 1.0E-5=1e-05 0x1.8p+1=3 5.=5 1e999=is_out nano=is_not 1,5=could_be"},
		{abi.Field{Type: abi.TypeUint}, "18446744073709551615=18446744073709551615 18446744073709551616=is_out -1=is_out -0=0"},
		{abi.Field{Type: abi.TypeInt, Bits: 8}, "127=127 -128=-128 128=is_out"},
		{abi.Field{Type: abi.TypeDecimal, Precision: 4, Scale: 2}, "99.99=9999 -1=-100 100=has_too_many 0.001=has_more"},
		{abi.Field{Type: abi.TypeDecimal, Precision: 38, Scale: 20}, "123456789012345678.5=12345678901234567850000000000000000000"},
		{abi.Field{Type: abi.TypeDate, Optional: true}, "1970-01-02=1 2_Jan_1970=1 =nil NaT=nil 03/04/2024=could_have"},
		{abi.Field{Type: abi.TypeDate, Layout: "%d/%m/%Y"}, "03/01/1970=2"},
		{abi.Field{Type: abi.TypeTimestamp}, "1970-01-01T01:00:01+01:00=1000000"},
	} {
		for item := range strings.FieldsSeq(c.cases) {
			text, want, _ := strings.Cut(strings.ReplaceAll(item, "_", " "), "=")
			column := New(c.field)
			column.Notation = Notation{Localized: true}
			got := result(column.AppendText(nil, []byte(text), false))
			if got != want && (!strings.Contains(want, " ") || !strings.HasPrefix(got, want)) {
				t.Errorf("%q as %s: got %s, want %s", text, logical.Name(c.field), got, want)
			}
		}
	}
}

func TestNotation(t *testing.T) {
	for _, c := range []struct {
		numbers    string
		semicolons bool
		want       string // with ? for a refusal
	}{
		{"1.567 1,85 1.924", false, "? 1.85 ?"},
		{"1.567 1,85 1.924", true, "? 1.85 ?"},
		{"1,567 1.85 1,924", true, "? 1.85 ?"},
		{"1,567 1,85 1,924", false, "? 1.85 ?"},
		{"1,567 1,85 1,924", true, "1.567 1.85 1.924"},
		{"1.567 1,85 1.5", false, "1.567 ? 1.5"},
		{"1.567 1,85 1.234,5", true, "1567 1.85 1234.5"},
		{"1,567 1.85 1,234.5", false, "1567 1.85 1234.5"},
		{"1.567 2", true, "? 2"},
	} {
		var evidence Evidence
		for number := range strings.FieldsSeq(c.numbers) {
			evidence.Add([]byte(number))
		}
		column := New(float)
		column.Notation = evidence.Notation(c.semicolons)
		var got []string
		for number := range strings.FieldsSeq(c.numbers) {
			value := result(column.AppendText(nil, []byte(number), false))
			if strings.Contains(value, "--decimal-mark") {
				value = "?"
			}
			got = append(got, value)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestValue(t *testing.T) {
	price := logical.Tagged{Ext: abi.ExtDecimal, N: abi.Widen(1250), Scale: 2}.Append(nil)
	day := logical.Tagged{Ext: abi.ExtDate, N: abi.Widen(1)}.Append(nil)
	for _, c := range []struct {
		field abi.Field
		value []byte
		want  string
	}{
		{abi.Field{Type: abi.TypeDecimal, Scale: 1}, price, "125"},
		{integer, price, "12.50 is not a whole number"},
		{integer, day, "1"},
		{float, price, "12.5"},
		{integer, abi.AppendFloat(nil, 1<<62), "4611686018427387904"},
		{integer, abi.AppendFloat(nil, math.MinInt64), "-9223372036854775808"},
		{abi.Field{Type: abi.TypeUint}, abi.AppendFloat(nil, 1<<63), "9223372036854775808"},
		{abi.Field{Type: abi.TypeDecimal, Precision: 38, Scale: 1}, abi.AppendFloat(nil, 1<<70), "11805916207174113034240"},
		{abi.Field{Type: abi.TypeDecimal, Scale: 2}, abi.AppendFloat(nil, 0.07), "7"},
		{abi.Field{Type: abi.TypeString}, abi.AppendFloat(nil, 5), "5"},
		{abi.Field{Type: abi.TypeString}, day, "1970-01-02"},
		{abi.Field{Type: abi.TypeTimestamp, Unit: abi.Milliseconds}, day, "86400000"},
		{abi.Field{Type: abi.TypeUint}, abi.AppendInt(nil, -1), `"-1" is out of range`},
		{abi.Field{Type: abi.TypeString}, abi.AppendInt128(nil, abi.Int128{High: 1}), "18446744073709551616"},
	} {
		if got := result(New(c.field).AppendValue(nil, c.value)); got != c.want {
			t.Errorf("% x as %s: got %s, want %s", c.value, logical.Name(c.field), got, c.want)
		}
	}
	counts := abi.Field{Type: abi.TypeMap, Fields: []abi.Field{{Type: abi.TypeString}, {Type: abi.TypeDecimal, Scale: 1}}}
	got, err := New(counts).AppendValue(nil, []byte("\x81\x07\x02"))
	if want := "\x81\xa17\xd2\x00\x00\x00\x14"; err != nil || string(got) != want {
		t.Errorf("got % x, %v", got, err)
	}
}

func TestFoldName(t *testing.T) {
	for name, same := range map[string]bool{"User ID": true, "userId": true, " user-id ": true, "_user_id": false, "user_id_": false} {
		if (FoldName(name) == FoldName("user_id")) != same {
			t.Errorf("%q folds to %q", name, FoldName(name))
		}
	}
}
