package logical

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"wasmr/abi"
)

var (
	date    = abi.Field{Type: abi.TypeDate}
	instant = abi.Field{Type: abi.TypeTimestamp}
	local   = abi.Field{Type: abi.TypeTimestamp, Local: true}
	nanos   = abi.Field{Type: abi.TypeTimestamp, Unit: abi.Nanoseconds}
	clock   = abi.Field{Type: abi.TypeTime}
	price   = abi.Field{Type: abi.TypeDecimal, Scale: 2}
	wide    = abi.Field{Type: abi.TypeDecimal, Scale: 4, Precision: 38}
)

func laidOut(f abi.Field, layout string) abi.Field {
	f.Layout = layout
	return f
}

// reprint parses text, and returns the value's own text or the error's.
func reprint(f abi.Field, text string) string {
	p, err := NewParser(f)
	if err != nil {
		return err.Error()
	}
	value, err := p.Append(nil, []byte(text))
	if err != nil {
		return err.Error()
	}
	printed, _, _ := AppendText(nil, &f, value, 0)
	return string(printed)
}

func TestSpellings(t *testing.T) {
	for _, c := range []struct {
		field       abi.Field
		want, texts string
	}{
		{date, "2024-03-25", "2024-03-25|2024/3/25|2024.03.25|20240325|25 Mar 2024|25-MAR-2024|25/03/2024|3/25/2024|25.03.2024|" +
			"March 25, 2024|Mar. 25th 2024|Monday, 25 March 2024|2024-Mar-25|2024-03-25 00:00:00|2024-03-25T00:00:00.000Z"},
		{date, "2024-04-04", "04/04/2024"},
		{instant, "2024-09-25T14:05:09+00:00", "2024-09-25T14:05:09Z|2024-09-25 14:05:09|2024-09-25 16:05:09+02|2024-09-25T09:35:09.000-04:30|" +
			"20240925T140509Z|20240925140509|Wed, 25 Sep 2024 14:05:09 GMT|25/Sep/2024:07:05:09 -0700|Wed Sep 25 14:05:09 UTC 2024|Wed Sep 25 14:05:09 2024|" +
			"9/25/2024 2:05:09 PM|Sept 25, 2024, 2:05:09\u202fpm|2024-09-25 14:05:09 +0000 UTC|Wed Sep 25 2024 15:05:09 GMT+0100"},
		{local, "2024-03-25T00:05:00.250", "2024-03-25 00:05:00,25|2024-03-25 12:05:00.2500000000 AM"},
		{clock, "14:05:00", "14:05|2:05 pm|140500"},
		{laidOut(date, "%d/%m/%Y"), "2024-04-03", "03/04/2024|3/4/2024"},
		{laidOut(date, "%D"), "1969-03-04", "03/04/69"},
		{laidOut(date, "%y%j"), "2068-12-31", "68366"},
		{laidOut(instant, "%d/%b/%Y:%H:%M:%S %z"), "2000-10-10T20:55:36+00:00", "10/Oct/2000:13:55:36 -0700"},
		{laidOut(instant, "%s%.f"), "1969-12-31T23:59:58.750+00:00", "-1.25"},
		{laidOut(local, "%p %I.%M, %B %e %Y"), "2024-05-06T12:30:00", "PM 12.30, May  6 2024"},
		{price, "-0.50", "-.5|-0.500000000000000000000000000000000000000000000|-5e-1"},
		{abi.Field{Type: abi.TypeUint}, "18446744073709551615", "18446744073709551615|+18446744073709551615.0"},
		{abi.Field{Type: abi.TypeFloat, Bits: 32}, "0.1", "0.1"},
		{abi.Field{Type: abi.TypeUUID}, "00112233-4455-6677-8899-aabbccddeeff", "00112233-4455-6677-8899-AABBCCDDEEFF|00112233445566778899aabbccddeeff"},
	} {
		for text := range strings.SplitSeq(c.texts, "|") {
			got := reprint(c.field, text)
			if got != c.want {
				t.Errorf("%s %q: got %s, want %s", Name(c.field), text, got, c.want)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		field       abi.Field
		want, texts string
	}{
		{date, "%d/%m/%Y or %m/%d/%Y", "03/04/2024|3/4/2024 00:00"},
		{date, "two digits", "25/03/24|25-Mar-24"},
		{date, "in the calendar", "2023-02-29|2024-13-01|25/25/2024|0000-00-00"},
		{date, "known spelling", "|2024|2024-03|1711324800|2024-03/25|2024-03-251|March 2024|2024-03-25x|45376"},
		{date, "has a time of day", "2024-03-25 00:00:01"},
		{date, "day of the week", "Tue 25 Mar 2024"},
		{instant, "unit ns", "2024-03-25 00:00:00.0000001"},
		{instant, "names its time zone", "2024-03-25 00:00:00 CST"},
		{instant, "known spelling", "2024-03-25 00:00:00 GMT+1"},
		{instant, "on the clock", "2024-03-25 24:00:00|2024-03-25 23:59:60|2024-03-25 13:00 PM"},
		{nanos, "out of range", "2263-01-01"},
		{local, "with a time zone", "2024-03-25 00:00:00Z"},
		{laidOut(instant, "%s"), "does not match", "1711324800000"},
		{laidOut(date, "%Y-%M-%d"), "%M is the minute", ""},
		{laidOut(date, "2006-01-02"), "as for strptime", ""},
		{price, "more decimal places", "1.005|1e-3"},
		{price, "out of range", "92233720368547758.08|1e400"},
		{price, "not a number", "|-|.|1,5|1e|1.2.3"},
		{wide, "too many digits", "1e34"},
		{abi.Field{Type: abi.TypeInt, Bits: 8}, "out of range", "128|-129"},
		{abi.Field{Type: abi.TypeUint}, "out of range", "-1|18446744073709551616"},
	} {
		for text := range strings.SplitSeq(c.texts, "|") {
			got := reprint(c.field, text)
			if !strings.Contains(got, c.want) {
				t.Errorf("%s %q: got %s, want an error with %q", Name(c.field), text, got, c.want)
			}
		}
	}
}

func TestTemplatesAgreeWithTheScanner(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for _, c := range []struct {
		field abi.Field
		text  string
	}{
		{date, "2024-02-29"}, {instant, "2024-03-25T14:05:09.25Z"}, {local, "2024-03-25 11:05:09 pm"},
		{laidOut(instant, "%d/%b/%Y:%H:%M:%S %z"), "10/Oct/2000:13:55:36 -0700"},
		{laidOut(instant, "%Y%m%d %I:%M %p"), "20240325 11:05 PM"},
		{laidOut(date, "%Y %b %d"), "2024 May 17"},
	} {
		fast, _ := NewParser(c.field)
		plain := &Parser{field: c.field, layout: fast.layout}
		if fast.templates[0].size == 0 {
			t.Fatalf("%+v has no template", c.field)
		}
		for range 20000 {
			text := []byte(c.text)
			for range r.IntN(3) {
				at := r.IntN(len(text))
				text[at] = []byte{byte(r.Uint32()), ' ', byte('0' + r.IntN(10)), text[at] ^ 0x20}[r.IntN(4)]
			}
			text = text[:len(text)-r.IntN(2)*r.IntN(8)]
			got, gotErr := fast.Int64(text)
			want, wantErr := plain.Int64(text)
			if got != want || (gotErr == nil) != (wantErr == nil) {
				t.Fatalf("%q: got %d, %v; want %d, %v", text, got, gotErr, want, wantErr)
			}
		}
	}
}

func randomInt128(r *rand.Rand) abi.Int128 {
	shift := r.IntN(64)
	if r.IntN(2) == 0 {
		return abi.Widen(int64(r.Uint64()) >> shift)
	}
	return abi.Int128{High: int64(r.Uint64()) >> shift, Low: r.Uint64()}
}

func toBig(v abi.Int128) *big.Int {
	n := big.NewInt(v.High)
	return n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(v.Low))
}

func TestArithmeticAgreesWithBigInt(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		a, b := randomInt128(r), randomInt128(r)
		x, y := toBig(a), toBig(b)
		check := func(name string, want *big.Int, op func(a, b abi.Int128) (abi.Int128, bool)) {
			got, fits := op(a, b)
			if fits != (want.BitLen() <= 127) || fits && toBig(got).Cmp(want) != 0 {
				t.Fatalf("%v %s %v: got %v, %v", x, name, y, toBig(got), fits)
			}
		}
		check("+", new(big.Int).Add(x, y), Add)
		check("-", new(big.Int).Sub(x, y), Sub)
		check("*", new(big.Int).Mul(x, y), Mul)

		aScale, bScale := r.IntN(39), r.IntN(39)
		text := AppendDecimal(nil, a, aScale)
		p, _ := new(big.Rat).SetString(string(text))
		q, _ := new(big.Rat).SetString(string(AppendDecimal(nil, b, bScale)))
		nearest, _ := p.Float64()
		back, err := ParseDecimal(text, aScale)
		if err != nil || back != a || CompareDecimals(a, aScale, b, bScale) != p.Cmp(q) || DecimalToFloat(a, aScale) != nearest {
			t.Fatalf("%s and %v: read back as %v, %v", text, q, toBig(back), err)
		}
		if Digits(a) != len(strings.TrimLeft(x.String(), "-0")) {
			t.Fatalf("%v has %d digits", x, Digits(a))
		}
	}
}

func TestTimestampsAgreeWithTimeAndSortAsText(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	steps := []time.Duration{1, time.Microsecond, time.Millisecond, time.Second, time.Hour}
	for range 20000 {
		at := time.Unix(r.Int64N(9998*365*secondsPerDay)-1969*365*secondsPerDay, r.Int64N(1e9)).Truncate(steps[r.IntN(5)])
		later := at.Add(steps[r.IntN(5)])
		text := AppendTimestamp(nil, at.Unix(), int64(at.Nanosecond()), false)
		back, err := time.Parse(time.RFC3339, string(text))
		if err != nil || !back.Equal(at) {
			t.Fatalf("%v prints as %s", at, text)
		}
		next := AppendTimestamp(nil, later.Unix(), int64(later.Nanosecond()), false)
		if bytes.Compare(text, next) >= 0 {
			t.Fatalf("%s does not sort before %s", text, next)
		}
	}
}

func TestEveryValueSurvivesTextAndTagging(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for _, f := range []abi.Field{date, instant, local, nanos, clock, price, wide} {
		p, _ := NewParser(f)
		outer := abi.Field{Type: abi.TypeMap, Fields: []abi.Field{f, {Type: abi.TypeList, Fields: []abi.Field{f}}}}
		values := []abi.Int128{abi.Widen(math.MinInt64), abi.Widen(math.MaxInt64)}
		for range 3000 {
			values = append(values, randomInt128(r))
		}
		for _, v := range values {
			if CheckRange(&f, v) != nil {
				continue
			}
			text := AppendCount(nil, &f, v)
			back, err := p.Int128(text)
			if err != nil || back != v || !bytes.Equal(text, TaggedOf(&f, v).AppendText(nil)) {
				t.Fatalf("%s %s: read back as %v, %v", Name(f), text, back, err)
			}
			declared := abi.AppendInt128(abi.AppendArray(abi.AppendInt128(abi.AppendMap(nil, 1), v), 1), v)
			tagged, _, _ := Tag(nil, &outer, declared, 0)
			untagged, _, err := Untag(nil, &outer, tagged, 0)
			if err != nil || bytes.Equal(tagged, declared) || !bytes.Equal(untagged, declared) {
				t.Fatalf("%s %s: %x became %x and %x, %v", Name(f), text, declared, tagged, untagged, err)
			}
		}
	}
}

func TestCheck(t *testing.T) {
	good := abi.Field{Type: abi.TypeTuple, Fields: []abi.Field{{Name: "n", Type: abi.TypeInt, Bits: 32, Optional: true}, wide, local}}
	if Check(good) != nil || Name(good) != "tuple<n int32?, decimal(38,4), timestamp(local)>" {
		t.Errorf("%s: %v", Name(good), Check(good))
	}
	for _, bad := range []abi.Field{
		{Type: "money"}, {Type: abi.TypeInt, Bits: 7}, {Type: abi.TypeInt, Scale: 1}, {Type: abi.TypeDate, Unit: "ms"},
		{Type: abi.TypeDecimal, Precision: 39}, {Type: abi.TypeDecimal, Precision: 2, Scale: 3}, {Type: abi.TypeTime, Unit: "s"},
		{Type: abi.TypeMap, Fields: []abi.Field{date}}, {Type: abi.TypeList, Fields: []abi.Field{laidOut(date, "%Q")}},
	} {
		if Check(bad) == nil {
			t.Errorf("%+v passes", bad)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for text, f := range map[string]abi.Field{
		"2024-03-25": date, "2024-03-25T14:05:09.250Z": instant, "12345.67": price,
		"10/Oct/2000:13:55:36 -0700": laidOut(instant, "%d/%b/%Y:%H:%M:%S %z"),
	} {
		p, _ := NewParser(f)
		raw := []byte(text)
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				_, _ = p.Int64(raw)
			}
		})
	}
}

func BenchmarkPrint(b *testing.B) {
	for _, c := range []struct {
		field abi.Field
		value []byte
	}{
		{date, abi.AppendInt(nil, 19807)},
		{instant, abi.AppendInt(nil, 1711375509250000)},
		{price, abi.AppendInt(nil, 1234567)},
		{abi.Field{Type: abi.TypeInt}, abi.AppendInt(nil, 123456789012)},
		{abi.Field{Type: abi.TypeFloat}, abi.AppendFloat(nil, 12345.67)},
	} {
		text := make([]byte, 0, 64)
		b.Run(Name(c.field), func(b *testing.B) {
			for b.Loop() {
				_, _, _ = AppendText(text, &c.field, c.value, 0)
			}
		})
	}
}
