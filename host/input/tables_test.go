package input

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"wasmr/abi"
	"wasmr/abi/logical"
	"wasmr/host/format/meta"
	"wasmr/internal/storage"
)

// table writes files, given as a name and a content in turn, and lists their directory.
func table(t *testing.T, namesAndContents ...string) []storage.File {
	dir := t.TempDir()
	for i := 0; i < len(namesAndContents); i += 2 {
		writeFile(t, filepath.Join(dir, namesAndContents[i]), namesAndContents[i+1])
	}
	return must(List(t.Context(), []string{dir}))
}

func TestPartitions(t *testing.T) {
	for name, content := range map[string]string{"csv": "v\n1\n2\n", "jsonl": `{"v":1}` + "\n" + `{"v":2}`} {
		files := table(t,
			"_src=a%2Fb%/year=2024/f", content, "_src=a%2Fb%/year=2024/f._COPYING_", "junk", "_src=a%2Fb%/_temporary/f", "junk",
			"_src="+hiveNull+"/year=2023/deeper/f", content)
		in := named(name, "_src:string? year:int v:int")
		for _, size := range []int64{0, 1} {
			got := texts(must(read(t, in, PlanOptions{SplitSize: size}, 64, files...)))
			if want := "[nil 2023 1] [nil 2023 2] ['a/b%' 2024 1] ['a/b%' 2024 2]"; got != want {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		}
		in = named(name, "v:int")
		in.Where = []abi.Condition{
			{Op: abi.OpEq, Column: "year", Values: []abi.Value{abi.AppendInt(nil, 2024)}},
			{Op: abi.OpGreater, Column: "v", Values: []abi.Value{abi.AppendInt(nil, 1)}},
		}
		splits := must(plan(t, in, PlanOptions{}, files...))
		if len(splits) != 1 || len(splits[0].Pieces) != 1 || texts(must(readSplit(t, in, splits[0], 64))) != "[2]" {
			t.Errorf("%s: the condition leaves %+v", name, splits)
		}
		if kept := must(Prune(in, files)); len(kept) != 1 || !strings.Contains(kept[0].Path, "2024") {
			t.Errorf("%s: Prune keeps %v", name, kept)
		}
	}
}

func TestPartitionsOfLines(t *testing.T) {
	files := table(t, "day=1/f", "a 1\n", "day=2/f", "b 2\n")
	hits := abi.Input{Format: "pattern", Pattern: `(?P<n>\d)`, Columns: columns("day:int n:int")}
	for want, in := range map[string]abi.Input{"'b 2'": lines, "[2 2]": hits} {
		in.Where = []abi.Condition{{Op: abi.OpEq, Column: "day", Values: []abi.Value{abi.AppendInt(nil, 2)}}}
		if got := texts(must(read(t, in, PlanOptions{}, 64, files...))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func describe(fields []abi.Field) string {
	var names []string
	for _, f := range fields {
		names = append(names, f.Name+":"+logical.Name(f))
	}
	return strings.Join(names, " ")
}

func TestColumns(t *testing.T) {
	for _, c := range []struct {
		format        string
		files         []string
		columns, rows string
	}{
		{"csv", []string{"n=1/a", "Title\n;id;zip;x;at\n0;1;007;1,5;2024-03-09\n1;2;12;2,5;\n", "n=2/b", "id,x,ok\n3,4,true\n"},
			"column1:int id:int zip:string x:float at:date ok:bool n:int", "[0 1 '007' 1.5f 19791 nil 1] [1 2 '12' 2.5f nil nil 1] [nil 3 nil 4f nil true 2]"},
		{"csv", []string{"a", "name\n\"Smith, J\"\nLee\n"}, "name:string", "['Smith, J'] ['Lee']"},
		{"csv", []string{"a", "Report,,\nk,v,\na,1,\nb,2,x\n"}, "k:string v:int column3:string", "['a' 1 nil] ['b' 2 'x']"},
		{"rows", []string{"a", "a\t1\t\n"}, "column1:string column2:int column3:string", "['a' 1 nil]"},
		{"tsv", []string{"a", "a\tb\n"}, "a:string b:string", ""},
		{"jsonl", []string{"a", `{"a":1,"l":[{"x":null}],"m":1}` + "\n" + `{"a":0.5,"l":[{"x":"s"}],"m":"t","z":null}`},
			"a:float l:list<tuple<x string?>?> m:any z:any", "[1f [[nil]] 1 nil] [0.5f [['s']] 't' nil]"},
		{"parquet", []string{"day=2024-03-09/a", parquetFile(0, 1)}, "name:string count:int level:float day:date", ""},
	} {
		files, in := table(t, c.files...), abi.Input{Format: c.format}
		in.Columns = must(Columns(t.Context(), in, files, PlanOptions{}))
		got := texts(must(read(t, in, PlanOptions{Inferred: true}, 1<<10, files...)))
		if describe(in.Columns) != c.columns || got != c.rows {
			t.Errorf("%q: got the columns %s and the rows %s", c.files, describe(in.Columns), got)
		}
	}
}

// What inferred columns would change or drop, past their sample, is refused.
func TestInferredColumnsLoseNothing(t *testing.T) {
	for in, file := range map[string]string{"csv": "n\n" + strings.Repeat("12\n", 20) + "007\n", "jsonl": `{"n":1}` + "\n" + `{"n":1,"m":2}`} {
		got := must(read(t, named(in, "n:int?"), PlanOptions{Inferred: true}, 1<<10, writeFile(t, "in", file)))
		if last := got[len(got)-1].text; !matches(last, "bad: *declare the input's columns") {
			t.Errorf("%s: got %s", in, last)
		}
	}
	_, err := read(t, named("csv", "n:int?"), PlanOptions{Inferred: true}, 1<<10, writeFile(t, "in", "n,m\n1,2\n"))
	wantFileError(t, err, `"m"`, "declare")
}

func TestMissing(t *testing.T) {
	for name, contents := range map[string][2]string{"csv": {"k\n1\n", "k,new\n1,2\n"}, "jsonl": {`{"k":1}`, `{"k":1,"new":2}`}} {
		files := table(t, "p=1/a", contents[0], "p=1/b", contents[1])
		in := named(name, "k:int new:int? p:int? typo:int?")
		in.Where = []abi.Condition{{Op: abi.OpIsNull, Column: "tested"}}
		if got := fmt.Sprint(Missing(t.Context(), in, files, PlanOptions{})); !matches(got, `[no *"typo", so * no *"tested", so *`) || strings.Count(got, ", so ") != 2 {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestOwnOutput(t *testing.T) {
	csv := meta.Schema{Version: meta.Version, Format: "csv", Dialect: &meta.Dialect{Separator: ",", Quote: `"`, Header: true, Guard: meta.GuardApostrophe}, Columns: columns("k:string? v:date?")}
	jsonl := meta.Schema{Version: meta.Version, Format: "jsonl", Columns: columns("k:bytes v:date")}
	files := table(t,
		"a/"+meta.FileName, string(csv.Bytes()), "a/p=1/part-r-00000.csv", "k,v\n'=1,1970-01-02\n,\n# x,\n\xff,\n",
		"a/stranger.csv", "v;k\n1.1.1970;'=1\n",
		"b/"+meta.FileName, string(jsonl.Bytes()), "b/part-m-00000.jsonl", `{"k":"aGk=","v":"1970-01-03"}`)
	in := named("csv", "k:string? v:date?")
	in.Columns[1].Layout = "%d.%m.%Y"
	for _, size := range []int64{0, 1} {
		got := texts(must(read(t, in, PlanOptions{SplitSize: size}, 1<<10, files...)))
		if want := "['=1' 1] [nil nil] ['# x' nil] ['\xff' nil] [''=1' 0] ['hi' 2]"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	csv.Columns = columns("point_x:int? point_y:date?")
	files = table(t, meta.FileName, string(csv.Bytes()), "part-r-00000.csv", "point_x,point_y\n1,1970-01-03\n,\n")
	in.Columns = []abi.Field{{Name: "point", Type: "tuple", Optional: true, Fields: columns("x:int y:date")}}
	got := texts(must(read(t, in, PlanOptions{}, 1<<10, files...)))
	if warnings := Missing(t.Context(), in, files, PlanOptions{}); got != "[[1 2]] [nil]" || warnings != nil {
		t.Errorf("a spread tuple gives %s and %q", got, warnings)
	}
	_, err := plan(t, in, PlanOptions{}, table(t, meta.FileName, `{"wasmr_output":99}`, "part-r-00000.csv", "")...)
	wantError(t, err, meta.FileName, "upgrade")
}

func TestOtherTableFormatsAreRefused(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir+"/_delta_log/0.json", "{}")
	writeFile(t, dir+"/part-0.parquet", "x")
	_, err := List(t.Context(), []string{dir})
	wantError(t, err, "Delta Lake", "glob")
	if files := must(List(t.Context(), []string{dir + "/**/*.parquet"})); len(files) != 1 {
		t.Errorf("the glob gives %v", files)
	}
}

func TestNarrow(t *testing.T) {
	in, f := named("parquet", "count:int"), writeFile(t, "in", parquetFile(20_000, 5000))
	split := must(plan(t, in, PlanOptions{SplitSize: 1 << 30}, f))[0]
	want := must(readSplit(t, in, split, 1<<16))
	Narrow(t.Context(), in, &split.Pieces[0])
	var needed int64
	for _, r := range split.Pieces[0].Needs {
		needed += r.Length
	}
	split.Pieces[0] = moved(t, split.Pieces[0], "copy")
	if got := must(readSplit(t, in, split, 1<<16)); needed == 0 || needed > f.Size/4 || !slices.Equal(got, want) {
		t.Errorf("one column needs %d of %d bytes, and gives %d of %d records", needed, f.Size, len(got), len(want))
	}
}
