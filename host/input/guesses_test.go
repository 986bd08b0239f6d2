package input

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"wasmr/abi"
)

var (
	twoStrings  = named("csv", "k:string v:string")
	tabbed      = named("tsv", "k:string v:string")
	twoOptional = named("csv", "k:string? v:int?")
)

// outcome gives a file's records, with the reason for each bad one, or else why the file is refused.
func outcome(t *testing.T, in abi.Input, options Options, file string) string {
	t.Helper()
	in, err := options.Apply(in)
	check(t, err)
	opts, f := PlanOptions{Reading: options, SpoolDir: t.TempDir()}, writeFile(t, "in", file)
	_, err = read(t, in, opts, 1<<16, f)
	if refusal, ok := errors.AsType[*FileError](err); ok {
		return "refused: " + refusal.Err.Error()
	}
	return texts(readEveryWay(t, in, opts, f))
}

// matches reports whether got is want, where each * in want stands for any text.
func matches(got, want string) bool {
	first, rest, hasStar := strings.Cut(want, "*")
	got, ok := strings.CutPrefix(got, first)
	if !ok || !hasStar {
		return ok && got == ""
	}
	for i := range len(got) + 1 {
		if matches(got[i:], rest) {
			return true
		}
	}
	return false
}

func TestGuesses(t *testing.T) {
	const strays = "k\tv\na\t\"open\nb\ttwo\nc\tpipe 3\"\n"
	for _, c := range []struct {
		name       string
		in         abi.Input
		options    Options
		file, want string
	}{
		{"one typo", named("csv", "v:float"), Options{}, "k,v\na,1.567\nb,\"1,85\"\n", "bad: *--decimal-mark* [1.85f]"},
		{"one typo, settled", named("csv", "v:float"), Options{DecimalMark: "."}, "k,v\na,1.567\nb,\"1,85\"\n", "[1.567f] bad: *"},

		{"stray quotes", tabbed, Options{}, strays, "refused: *offset 4*--quote none*"},
		{"no quotes", tabbed, Options{Quote: "none"}, strays, `['a' '"open'] ['b' 'two'] ['c' 'pipe 3"']`},
		{"true quotes", tabbed, Options{Quote: `"`}, strays, "['a' 'open\nb\ttwo\nc\tpipe 3']"},
		{"stray quotes in CSV", twoStrings, Options{}, strings.ReplaceAll(strays, "\t", ","), "refused: *--quote none*"},
		{"an address", twoStrings, Options{}, "k,v\na,\"1 Main St\nTown, IL\"\n", "['a' '1 Main St\nTown, IL']"},
		{"quotes seen at work", twoStrings, Options{}, "k,v\n\"x,\",y\na,\"b\nc,d\ne,f\"\n", "['x,' 'y'] ['a' 'b\nc,d\ne,f']"},
		{"lines in a TSV value", tabbed, Options{}, "k\tv\na\t\"b\nc\"\n", "['a' 'b\nc']"},
		{"quotes that end badly", twoStrings, Options{}, "k,v\na,\"x\nb,y\nc,\"z\" z\n", "refused: *3 lines*--quote none*"},
		{"bare and whole quotes", tabbed, Options{}, "k\tv\na\t5\" nail\nb\t\"Hi\"\n", "['a' '5\" nail'] bad: *--quote none*"},
		{"apostrophes", twoStrings, Options{}, "'k','v'\n'a,b','c'\n", `refused: *--quote "'"*`},
		{"apostrophes, settled", twoStrings, Options{Quote: "'"}, "'k','v'\n'a,''b','c\"'\n", `['a,'b' 'c"']`},
		{"quoted rows", rows(" ", "a:string b:int"), Options{Quote: `"`}, "\"x y\" 1\n", "['x y' 1]"},

		{"backslashes", twoStrings, Options{}, `k,v` + "\n" + `a,"say \"hi\" now"`, `bad: *--escape '\'`},
		{"a last backslash", twoStrings, Options{}, `k,v` + "\n" + `a,"5\""` + "\n", `refused: *--escape '\'*`},
		{"a path", twoStrings, Options{}, `k,v` + "\n" + `a,"C:\dir\"`, `['a' 'C:\dir\']`},
		{"escapes", twoStrings, Options{Escape: `\`}, `k,v` + "\n" + `a\,b,"\"x\\\"` + "\n" + `"` + "\n" + `C:\new,""`, `['a,b' '"x\"` + "\n" + `'] ['C:\new' '']`},
		{"an escaped separator", twoStrings, Options{}, "k,v\na\\,b,c\n", "bad: *--escape*"},
		{"a database's dump", rows("\t", "a:string? b:string?"), Options{Escape: `\`}, `a\tb\\n\n` + "\t" + `\N` + "\n\tx\\\ny\n", "['a\tb\\n\n' nil] ['' 'x\ny']"},

		{"a comment", twoOptional, Options{}, "k,v\na,1\n#note\n", "['a' 1] bad: *--comment='#'*"},
		{"a comment as wide as a row", twoStrings, Options{}, "k,v\n# well, no\n#tag,x\n", "bad: *--comment* ['#tag' 'x']"},
		{"comments", twoOptional, Options{Comment: "#"}, "#a,b\nk,v\n# \"odd, one\na,1\n\"#x\n#y\",2\n#", "['a' 1] ['#x\n#y' 2]"},
		{"no comments", twoOptional, Options{Comment: "none"}, "k,v\n# note\n", "['# note' nil]"},
		{"comments in lines", lines, Options{Comment: "//"}, "//a\nb//\r\n//\r\nc", "'b//' 'c'"},
		{"a comment in JSON", named("jsonl", "k:int"), Options{}, "# note\n", "bad: *--comment*"},
		{"a footer", twoOptional, Options{}, "k,v\na,1\n(1 row)\n", "['a' 1] bad: *1 field*"},
		{"a row that ends early", named("csv", "a:int b:int? c:int?"), Options{}, "a,b,c\n1,2\n", "[1 2 nil]"},

		{"a row of nulls", twoOptional, Options{}, "k,v\n,\n\na,1\n", "[nil nil] ['a' 1]"},
		{"one column of nulls", named("csv", "v:int?"), Options{}, "v\n1\n\n2\n", "[1] [nil] [2]"},
		{"empty strings", twoStrings, Options{}, "k,v\n\"\",\"\"\n,\n", "['' '']"},
		{"a spreadsheet's empty row", people, Options{}, "name,age\n\"\",\"\"\n", ""},

		{"a header in rows", rows(",", "k:string v:string"), Options{}, "k,v\na,b\n", "refused: *--skip-rows 1*--no-header*"},
		{"no header in rows", rows(",", "k:string v:string"), Options{NoHeader: true}, "k,v\n", "['k' 'v']"},
		{"a header over numbers", rows(",", "k:string v:int"), Options{}, "name,count\na,1\n", "bad: *--skip-rows 1 ['a' 1]"},
		{"a second title", rows(",", "k:string v:int"), Options{SkipRows: 1}, "x\nSales\n", "bad: *--skip-rows 2"},
		{"a bad first row", rows(",", "k:string v:int"), Options{}, "a,1.5\n", "bad: *whole number"},
		{"a null in the first line", named("jsonl", "v:int"), Options{}, `{"v":null}`, "bad: *not optional"},
		{"another separator", rows("\t", "k:string v:int?"), Options{}, "a,1\nb,2\n", `refused: *--separator*`},
		{"a name that is another column's", named("csv", "a_b:int ab:int?"), Options{}, "a_b\n1\n", "[1 nil]"},

		{"a member like another", named("jsonl", "v:int?"), Options{}, `{"__v":3}`, "[nil]"},
		{"members that differ in case", named("jsonl", "v:int?"), Options{}, `{"V":3}` + "\n" + `{"v":5,"V":0}`, "[nil] [5]"},
		{"half a character", named("jsonl", "a:string? b:json?"), Options{}, `{"b":"\ud83d","c":"\ud83d"}` + "\n" + `{"a":"\ud83d"}`, `[nil '"\ud83d"'] bad: *surrogate*`},

		{"bytes outside the charset", lines, Options{Encoding: "shift_jis"}, "ok\n\x81\n", "refused: *not shift_jis*"},
		{"encrypted Parquet", lines, Options{}, "PARE\x2e\x00\x00\x00\x91\x07", "refused: *encrypted Parquet*"},
		{"lzma with no suffix", lines, Options{}, "\x5d\x00\x00\x80\x00\xff\xff", "refused: *.lzma*"},
		{"unknown compression", lines, Options{}, compress("gzip", fmt.Sprint(plainItems(200)))[40:], "refused: *looks compressed*"},
	} {
		if got := outcome(t, c.in, c.options, c.file); !matches(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

// Past the sample, a like name can no longer be told from the column's own.
func TestLikeMembersLateInAFile(t *testing.T) {
	file := strings.Repeat(`{"V":3}`+"\n", 3000) + `{"v":5,"V":0}`
	got := must(read(t, named("jsonl", "v:int?"), PlanOptions{}, 1<<16, writeFile(t, "in", file)))
	if last := got[len(got)-1].text; !matches(last, `bad: *both "v" and "V"*`) {
		t.Errorf("got %s", last)
	}
}

func TestNotes(t *testing.T) {
	f := writeFile(t, "in", "Staff\n\nName;Pay rate\n#x\nAl;1,5\n;\nName;Pay rate\nBo;2,5\n")
	in := named("csv", "name:string pay_rate:float")
	for _, size := range []int64{0, 1} {
		var notes Notes
		for _, split := range must(plan(t, in, PlanOptions{Reading: Options{Comment: "#"}, SplitSize: size}, f)) {
			r := NewReader(in, split.Pieces)
			for err := error(nil); err != io.EOF; {
				_, _, err = r.Fill(make([]byte, 16))
			}
			notes.Add(r.Notes())
			check(t, r.Close())
		}
		want := []string{
			`guessed that column "pay_rate" is the header's "Pay rate", first in ` + f.Path,
			`guessed that fields end at ";" (--separator), first in ` + f.Path,
			`guessed that the decimal mark is "," (--decimal-mark), first in ` + f.Path,
			"passed over blank rows: 1", "passed over comments: 1", "passed over repeated headers: 1", "passed over rows above the data: 2",
		}
		if !slices.Equal(notes.Lines(), want) {
			t.Errorf("got %q", notes.Lines())
		}
	}
}

func TestTypes(t *testing.T) {
	wide := abi.Field{Name: "n", Type: "decimal", Precision: 38, Scale: 2}
	day := abi.Field{Name: "d", Type: "date", Layout: "%d/%m/%Y"}
	prices := abi.Field{Name: "m", Type: "map", Fields: []abi.Field{{Type: "date"}, wide}}
	tags := abi.Field{Name: "l", Type: "list", Fields: []abi.Field{{Type: "string"}}}
	hits := abi.Input{Format: "pattern", Pattern: `^(?P<d>\S+) (?:(?P<n>\d+)|-) (?P<rest>.*)`, Columns: append(columns("n:int? rest:string"), day)}
	for _, c := range []struct {
		in         abi.Input
		file, want string
	}{
		{named("csv", "d:date at:timestamp t:time u:uint"), "d,at,t,u\n1970-01-03,1970-01-01 01:00:01+01,00:00:02,18446744073709551615\n03/04/2024,,,\n",
			"[2 1000000 2000000 18446744073709551615] bad: *layout %d/%m/%Y or %m/%d/%Y"},
		{named("csv", "u:uint"), "u\n" + strings.Repeat("1\n", 9) + "-1\n1\n", "*[1] bad: *out of range [1]"},
		{abi.Input{Format: "csv", Columns: []abi.Field{{Name: "n", Type: "decimal", Precision: 3, Scale: 1}}}, "n\n" + strings.Repeat("-99.9\n", 9) + "100\n1\n", "*[-999] bad: *too many digits* [10]"},
		{named("csv", "id:uuid"), "id\n123E4567E89B12D3A456426614174000\n", "['123e4567-e89b-12d3-a456-426614174000']"},
		{abi.Input{Format: "csv", Columns: []abi.Field{wide, day, tags}}, "n,d,l\n184467440737095516.16,03/01/1970,\"[\"\"a\"\"]\"\n", "[<010000000000000000> 2 ['a']]"},
		{abi.Input{Format: "jsonl", Columns: []abi.Field{prices, tags}}, `{"m":{"1970-01-02":12345678901234567.89},"l":[ "a" , 1 ]}` + "\n{}\n" + `{"l":null}`,
			"[{1 1234567890123456789} ['a' '1']] [{} []] [{} []]"},
		{hits, "03/01/1970 12 a b\n\n04/01/1970 - \nother\n", "[12 'a b' 2] [nil '' 3] bad: the line does not match the pattern"},
	} {
		if got := outcome(t, c.in, Options{}, c.file); !matches(got, c.want) {
			t.Errorf("%q: got %q, want %q", c.file, got, c.want)
		}
	}
	hits.Columns = columns("other:int")
	if got := outcome(t, hits, Options{}, "a\n"); !matches(got, "refused: *no group (?P<other>*") {
		t.Errorf("got %s", got)
	}
}
