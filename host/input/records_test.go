package input

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"wasmr/abi"
	"wasmr/host/format/text/window"
	"wasmr/internal/codec"
)

var (
	lines  = abi.Input{Format: abi.FormatLines}
	people = abi.Input{Format: abi.FormatCSV, Columns: columns("name:string age:int")}
)

func delimited(d string) abi.Input { return abi.Input{Format: abi.FormatLines, Delimiter: d} }

func rows(separator, spec string) abi.Input {
	return abi.Input{Format: abi.FormatRows, Separator: separator, Columns: columns(spec)}
}

func named(format, spec string) abi.Input { return abi.Input{Format: format, Columns: columns(spec)} }

func utf16(text string, mark unicode.BOMPolicy) string {
	return must(unicode.UTF16(unicode.LittleEndian, mark).NewEncoder().String(text))
}

var recordCases = []struct {
	name       string
	in         abi.Input
	file, want string
}{
	{"endings", lines, "a\r\nb\rc\n\n\r\rd", "'a' 'b' 'c' '' '' '' 'd'"},
	{"empty", lines, "", ""},
	{"only a mark", lines, "\ufeff", ""},
	{"mark", lines, "\ufeffk\nk\n", "'k' 'k'"},
	{"not UTF-8", lines, "caf\xe9\n", "'caf\xe9'"},
	{"UTF-16", lines, utf16("é\r\nb\r\n", unicode.UseBOM), "'é' 'b'"},
	{"long delimiter", delimited("<>"), "p<>q<>r", "'p' 'q' 'r'"},
	{"partial match", delimited("aab"), "xaaaby", "'xa' 'y'"},
	{"self-overlap", delimited("\n\n"), "a\n\n\nb\n\nc", "'a' '\nb' 'c'"},
	{"byte delimiter", delimited("\r"), "a\r\nb\rc\r", "'a' '\nb' 'c'"},
	{"zero delimiter", delimited("\x00"), "a\x00b\x00c\x00", "'a' 'b' 'c'"},
	{"key and value", abi.Input{Format: abi.FormatKeyValue}, "k\tv\tw\nonly\n", "['k' 'v\tw'] ['only' '']"},
	{"fixed", abi.Input{Format: abi.FormatFixed, Length: 3}, "ab\ncdefgh", "'ab\n' 'cde' 'fgh'"},
	{"whole", abi.Input{Format: abi.FormatWhole}, "a\nb\n", "'a\nb\n'"},
	{"whole and empty", abi.Input{Format: abi.FormatWhole}, "", "''"},
	{"raw", abi.Input{Format: abi.FormatRaw}, "\ufeffa\n", "'\ufeffa\n' ''"},
	{"msgpack", abi.Input{Format: abi.FormatMsgpack}, "\x92\xa1k\x01\x92\xa2\n\n\xc0\x07", "['k' 1] ['\n\n' nil] 7"},

	{"decimals", rows(";", "s:string t:d1"), "a;1.5\nb;-22.3\r\nc;4\nd;.5\ne;+1.50\nf; 1e2 \n\ng;-0.0\n", "['a' 15] ['b' -223] ['c' 40] ['d' 5] ['e' 15] ['f' 1000] ['g' 0]"},
	{"integers", rows("\t", "n:int"), "9223372036854775807\n-9223372036854775808\n007\n12.0\n", "[9223372036854775807] [-9223372036854775808] [7] [12]"},
	{"floats", rows(",", "x:float"), "0.1\n-0\n1e-3\n5.\nNaN\n12345678\n", "[0.1f] [-0f] [0.001f] [5f] [NaNf] [1.2345678e+07f]"},
	{"optional", rows(",", "a:string? b:int? c:bool?"), ",1,TRUE\nx,NULL,no\ny\n", "[nil 1 true] ['x' nil false] ['y' nil nil]"},
	{"blanks", rows(" ", "a:string b:int"), "a 1\n  b \t 2 \n", "['a' 1] ['b' 2]"},
	{"the rest passed over", rows("::", "a:string _:nil"), "a::b::c\nd\n", "['a' nil] ['d' nil]"},
	{"rows have no quoting", rows(",", "a:string b:string"), "\"a,b\"\n", "['\"a' 'b\"']"},

	{"csv", people, "age,x,name\n1,,Al\n2,\"q\r\n\"\"\",\"B,\"\"o\"\"\nb\"\r\n3,5\",C\"y", "['Al' 1] ['B,\"o\"\nb' 2] ['C\"y' 3]"},
	{"semicolons", people, "\ufeffName; AGE \r\nAl, Jr;1\r\n", "['Al, Jr' 1]"},
	{"Excel's hint", people, "sep=^\nname^age\nAl^1\n", "['Al' 1]"},
	{"title and empty rows", people, "\"Staff, 2024\",\n,\n\nname,age\n,\nAl,1\n \n", "['Al' 1]"},
	{"padding", people, "age, name\n1, Al\n2, \"B,\no\" \n", "['Al' 1] ['B,\no' 2]"},
	{"UTF-16 with tabs", people, utf16("name\tage\r\nZoë\t1\r\n", unicode.UseBOM), "['Zoë' 1]"},
	{"joined files", people, "\ufeffname,age\nAl,1\n\ufeffname,age\nBo,2\nname,age\n", "['Al' 1] ['Bo' 2]"},
	{"decimal comma", named("csv", "x:float n:int"), "x;n\n1,234;1.000\n-0,5;1 234 567\n1.234,5;−2\n0,1;0\n", "[1.234f 1000] [-0.5f 1234567] [1234.5f -2] [0.1f 0]"},
	{"thousands", named("csv", "x:d3 n:int"), "x,n\n1.234,\"1,000\"\n0.5,\"2,000,000\"\n1.5,2\n", "[1234 1000] [500 2000000] [1500 2]"},
	{"header only", people, "name,age", ""},
	{"no header at all", people, "\n", ""},
	{"by position", abi.Input{Format: abi.FormatTSV, NoHeader: true, Columns: people.Columns}, "\"A\tl\"\t1\n", "['A\tl' 1]"},
	{"missing and empty", named("csv", "a:string? b:string? first_name:string"), "a,First Name\n,x\n\"\",y\n", "[nil nil 'x'] ['' nil 'y']"},

	{"jsonl", named("jsonl", "a:string n:d2 o:any?"), `{"n":1.5,"z":[{"a":1}],"a":"\u00e9\ud83d\ude00\n"}` + "\n \n" + `{"A":12,"n":"3","o":{"k":[null]}}`,
		"['é😀\n' 150 nil] ['12' 300 {'k' [nil]}]"},
	{"exact name wins", named("jsonl", "id:int"), `{"ID":1,"id":2}` + "\n" + `{"id":3,"ID":4}`, "[2] [3]"},
	{"whole values", named("jsonl", ""), "[1,-2.5,true,\"x\"]\n18446744073709551615\n{}", "[1 -2.5f true 'x'] 18446744073709551615 {}"},
	{"nested", abi.Input{Format: "jsonl", Columns: []abi.Field{{Name: "p", Type: "list", Fields: []abi.Field{{Type: "tuple", Fields: columns("x:float y:d1?")}}}}},
		`{"p":[{"y":0.3,"x":1},[2]]}`, "[[[1f 3] [2f nil]]]"},
}

func TestRecords(t *testing.T) {
	for _, c := range recordCases {
		t.Run(c.name, func(t *testing.T) {
			opts := PlanOptions{SpoolDir: t.TempDir()}
			plain := readEveryWay(t, c.in, opts, writeFile(t, "in", c.file))
			if got := texts(plain); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if packed := readEveryWay(t, c.in, opts, writeFile(t, "in.GZ", compress(codec.Gzip, c.file))); !slices.Equal(packed, plain) {
				t.Errorf("compressed, it gives %+v and not %+v", packed, plain)
			}
		})
	}
}

func TestOffsets(t *testing.T) {
	for file, want := range map[string][]record{
		"a\r\nb\r\nc":  {{"'a'", 0}, {"'b'", 3}, {"'c'", 6}},
		"\ufeffk\nk\n": {{"'k'", 3}, {"'k'", 5}},
	} {
		if got := readEveryWay(t, lines, PlanOptions{}, writeFile(t, "in", file)); !slices.Equal(got, want) {
			t.Errorf("%q: got %+v", file, got)
		}
	}
}

func TestBadRecords(t *testing.T) {
	for _, c := range []struct {
		in                      abi.Input
		head, good, bad, reason string
	}{
		{rows(";", "s:string t:d1"), "", "a;1.0", "a;1.25", "more decimal places"},
		{rows(";", "s:string t:d1"), "", "a;1.0", "a;1,5", "--decimal-mark"},
		{rows(";", "s:string n:int"), "", "a;1", "a;1.000", "--decimal-mark"},
		{rows(";", "s:string n:int"), "", "a;1", `a;"1"`, "--quote"},
		{named("csv", "x:float"), "x;y\n", "1;", "1.234;", "--decimal-mark"},
		{named("csv", "x:float"), "x;y\n", "1;", "1,234;", "--decimal-mark"},
		{rows(";", "s:string t:d1"), "", "a;1.0", "a,1.0", "--separator"},
		{rows(";", "s:string t:d1"), "", "a;1.0", "a;1;2", "3 fields"},
		{rows(";", "s:string n:int"), "", "a;1", "a;1.5", "whole number"},
		{rows(";", "s:string n:int"), "", "a;1", "a;9223372036854775808", "out of range"},
		{rows(";", "s:string n:int"), "", "a;1", "a;", "empty"},
		{rows(";", "s:string n:int"), "", "a;1", "a;-", "not a number"},
		{rows(";", "s:string x:float"), "", "a;1", "a;1.2.3", "not a number"},
		{rows(";", "s:string x:float"), "", "a;1", "a;.", "not a number"},
		{people, "name,age\n", "a,1", `a,"1,234"`, "thousands"},
		{people, "name,age\n", "a,1", "a,b,1", "must be quoted"},
		{people, "name,age\n", "a,1", `"a"b,1`, "closing quote"},
		{people, "name,age\n", "a,1", "Zo\xeb,1", "--encoding"},
		{named("csv", "a:string b:string"), "a,b\n", "x,y", "a,b", "header"},
		{named("jsonl", "n:int"), "", `{"n":1}`, `{"n":1,}`, "invalid JSON at byte 8"},
		{named("jsonl", "n:int"), "", `{"n":1}`, `{"n":1}{"n":1}`, "invalid JSON"},
		{named("jsonl", "n:int"), "", `{"n":1}`, `[{"n":1}]`, "jq -c"},
		{named("jsonl", "n:int"), "", `{"n":1}`, `{`, "does not end"},
		{named("jsonl", "n:int"), "", `{"n":1}`, `{"m":1}`, "missing"},
		{named("jsonl", "n:int"), "", `{"n":1}`, `{"n":null}`, "null"},
		{named("jsonl", "n:int"), "", `{"n":1}`, `{"n":1,"n":2}`, "twice"},
		{named("jsonl", ""), "", `1`, `123456789012345678901`, "64 bits"},
		{named("jsonl", ""), "", `1`, strings.Repeat("[", 33) + strings.Repeat("]", 33), "nested"},
	} {
		file := c.head + c.good + "\n" + c.bad + "\n" + c.good + "\n"
		got := readEveryWay(t, c.in, PlanOptions{}, writeFile(t, "in", file))
		if len(got) != 3 || got[0].text != got[2].text || !strings.HasPrefix(got[1].text, "bad: ") ||
			!strings.Contains(got[1].text, c.reason) || got[1].offset != int64(len(c.head+c.good)+1) {
			t.Errorf("%q: got %+v, want %q between two good records", c.bad, got, c.reason)
		}
	}
}

func TestRefusedFiles(t *testing.T) {
	for _, c := range []struct {
		in                abi.Input
		name, file, cause string
	}{
		{lines, "log", compress(codec.Gzip, "a\n"), ".gz"},
		{lines, "log", compress(codec.Zstd, "a\n"), ".zst"},
		{lines, "log", compress(codec.Bzip2, "a\n"), ".bz2"},
		{lines, "twice.gz", compress(codec.Gzip, compress(codec.Gzip, "a\n")), "gzip data"},
		{lines, "plain.gz", "some plain text\n", "invalid header"},
		{lines, "empty.gz", "", "cut short"},
		{lines, "part", sequenceFile(10, ""), "--input-format sequencefile"},
		{people, "part", parquetFile(10, 5), "--input-format parquet"},
		{lines, "part.msgpack", "\x01\x02", "--input-format msgpack"},
		{lines, "part", "\x92\xa1k\x01", "--input-format msgpack"},
		{lines, "wide", utf16("hello\n", unicode.IgnoreBOM), "--encoding utf-16le"},
		{people, "in", "Al,1\nBo,2\n", "--no-header"},
		{people, "in", "Al,1\n\nname,age\nzoe,2\n", "could be data: move it, or give --skip-rows 2"},
		{people, "in", "name;years\nAl;1\n", `no column "age" (`},
		{people, "in", "name,age,age\nAl,1,2\n", "both named"},
		{people, "in", "name,age\n\"Al,1\nBo,2\n", "offset 9 opens a quote"},
		{abi.Input{Format: "fixed", Length: 2}, "in", "abc", "whole record"},
		{abi.Input{Format: "msgpack"}, "in", "\x92\x01\x02\x92\x01", "truncated"},
		{abi.Input{Format: "msgpack"}, "in", "key\t1\n", "this is text"},
		{abi.Input{Format: "parquet"}, "in", "name,age\nAl,1\n", "not a Parquet file"},
		{named("parquet", "nope:int"), "in", parquetFile(10, 5), `no column "nope"`},
		{abi.Input{Format: "sequencefile"}, "in", "name,age\n", "not a SequenceFile"},
	} {
		for _, size := range []int64{1, 0} {
			_, err := read(t, c.in, PlanOptions{SplitSize: size, SpoolDir: t.TempDir()}, 1<<10, writeFile(t, c.name, c.file))
			wantFileError(t, err, c.name, c.cause)
		}
	}
}

func TestPlanOptions(t *testing.T) {
	opts := PlanOptions{Reading: Options{Encoding: "windows-1252", SkipRows: 2}, SpoolDir: t.TempDir()}
	got := readEveryWay(t, rows(";", "s:string n:int"), opts, writeFile(t, "in", "title\r\ns;n\r\nZo\xeb;1\r\n\x80;2\r\n"))
	if want := "['Zoë' 1] ['€' 2]"; texts(got) != want {
		t.Errorf("got %s, want %s", texts(got), want)
	}
	got = readEveryWay(t, rows(";", "x:d3"), PlanOptions{Reading: Options{DecimalMark: ","}}, writeFile(t, "in", strings.Repeat("1,234\n1.234\n", 3)+"1.5\n"))
	if want := strings.Repeat("[1234] [1234000] ", 3) + "bad: "; !strings.HasPrefix(texts(got), want) {
		t.Errorf("got %s, want %s", texts(got), want)
	}
	// In this encoding the text starts as a pair does in MessagePack.
	got = readEveryWay(t, lines, PlanOptions{Reading: Options{Encoding: "shift_jis"}, SpoolDir: t.TempDir()}, writeFile(t, "in", "\x92\x8d\x95\xb6\n"))
	if want := "'注文'"; texts(got) != want {
		t.Errorf("got %s, want %s", texts(got), want)
	}
	_, err := Options{Encoding: "klingon"}.Apply(lines)
	wantError(t, err, "klingon")
}

func TestCompressedMembers(t *testing.T) {
	var numbers strings.Builder
	for i := range 50_000 {
		fmt.Fprintln(&numbers, i+1)
	}
	for _, name := range allCodecs {
		opts, file := PlanOptions{SpoolDir: t.TempDir(), SplitSize: 10}, "in"+codec.Suffix(name)
		for _, second := range []string{"b\n", "\nb\n"} {
			got, err := read(t, lines, opts, 64, writeFile(t, file, compress(name, "a\r")+compress(name, second)))
			if err != nil || texts(got) != "'a' 'b'" {
				t.Errorf("%s: got %+v, %v", name, got, err)
			}
		}
		packed := compress(name, numbers.String())
		opts.SplitSize = 20_000
		if got, err := read(t, lines, opts, 1<<16, writeFile(t, file, packed)); err != nil || len(got) != 50_000 {
			t.Errorf("%s: got %d records, %v", name, len(got), err)
		}
		for _, opts := range []PlanOptions{opts, {}} {
			_, err := read(t, lines, opts, 1<<16, writeFile(t, file, packed[:len(packed)-2]))
			wantFileError(t, err, file, "cut short")
		}
	}
}

var allCodecs = []string{codec.Gzip, codec.Zstd, codec.Bzip2, codec.LZ4, codec.Snappy, codec.Deflate}

// Whatever takes several bytes to recognise is put across the end of the first read, at every shift.
func TestReadBoundary(t *testing.T) {
	for _, c := range []struct {
		in               abi.Input
		head, tail, want string
	}{
		{lines, "", "\r\nb\r\rc", "'b' '' 'c'"},
		{delimited("<=>"), "", "<=<=>b<=>", "'b'"},
		{named("csv", "a:string"), "a\n\"", "\"\"\n\"\r\n\"b\"", "['b']"},
	} {
		for shift := range len(c.tail) + 1 {
			f := writeFile(t, "in", c.head+strings.Repeat("x", window.Size-len(c.head)-shift)+c.tail)
			for _, size := range []int64{0, 1} {
				got, err := read(t, c.in, PlanOptions{SplitSize: size}, 1<<18, f)
				if check(t, err); texts(got[1:]) != c.want {
					t.Errorf("%q at %d: got %+v", c.tail, shift, got[1:])
				}
			}
		}
	}
}

func TestRecordLimit(t *testing.T) {
	for _, size := range []int{70_000, abi.MaxRecord, abi.MaxRecord + 1, abi.MaxRecord + 1<<20} {
		f := writeFile(t, "in", "a\n"+strings.Repeat("x", size)+"\r\nb\n")
		got, err := read(t, lines, PlanOptions{SplitSize: 1 << 30}, 1<<16, f)
		if err != nil || len(got) != 3 || got[1].offset != 2 || got[2] != (record{"'b'", int64(size) + 4}) {
			t.Fatalf("a line of %d: got %d records, %v", size, len(got), err)
		}
		if size > abi.MaxRecord && !strings.Contains(got[1].text, "limit of 64 MiB") || size <= abi.MaxRecord && len(got[1].text) != size+2 {
			t.Errorf("a line of %d: got %.80s", size, got[1].text)
		}
		if got, err := read(t, abi.Input{Format: "whole"}, PlanOptions{}, 1<<16, f); err != nil || len(got) != 1 || (size >= abi.MaxRecord) != (got[0].text[0] == 'b') {
			t.Errorf("a file of %d: got %d records, %v", size, len(got), err)
		}
	}
}

func TestChangedFile(t *testing.T) {
	f := writeFile(t, "in", strings.Repeat("line\n", 100))
	pieces := must(plan(t, lines, PlanOptions{}, f))[0].Pieces
	r, buf := NewReader(lines, pieces), make([]byte, 300)
	_, _, err := r.Fill(buf)
	check(t, err)
	check(t, os.Truncate(f.Path, 7))
	for err == nil {
		_, _, err = r.Fill(buf)
	}
	wantFileError(t, err, f.Path, "changed")
	check(t, r.Close())
	_, err = readSplit(t, lines, Split{Pieces: pieces}, 64)
	wantFileError(t, err, "changed")
}

func TestBatchHoldsOnlyThisInput(t *testing.T) {
	must(read(t, lines, PlanOptions{}, 1<<16, writeFile(t, "earlier", strings.Repeat("SECRET\n", 30_000))))
	for _, in := range []abi.Input{lines, rows(",", "a:string")} {
		r, buf := NewReader(in, must(plan(t, in, PlanOptions{}, writeFile(t, "in", "a\nb\nc\n")))[0].Pieces), make([]byte, 1<<12)
		if _, _, err := r.Fill(buf); err != nil || strings.Contains(string(buf), "SECRET") {
			t.Errorf("got %q, %v", buf[:200], err)
		}
		check(t, r.Close())
	}
}

func TestPositionAndText(t *testing.T) {
	a, b := writeFile(t, "a", "name,age\nAl, 1\n"), writeFile(t, "b.zst", compress(codec.Zstd, "age;name\n2;Bo\n3;\"C\ny\"\n"))
	r := NewReader(people, must(plan(t, people, PlanOptions{}, a, b))[0].Pieces)
	_, _, err := r.Fill(make([]byte, 1<<10))
	check(t, err)
	for i, want := range []string{a.Path + " 9 Al, 1", b.Path + " 9 2;Bo", b.Path + " 14 3;\"C\ny\""} {
		name, offset := r.Position(i)
		if got := fmt.Sprintf("%s %d %s", name, offset, r.Text(i)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	check(t, r.Close())
}
