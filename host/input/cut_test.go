package input

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"wasmr/abi"
	"wasmr/internal/codec"
	"wasmr/internal/storage"
)

// splitTexts prints each split's records, with " | " between splits.
func splitTexts(t *testing.T, in abi.Input, opts PlanOptions, files ...storage.File) string {
	var all []string
	for _, s := range must(plan(t, in, opts, files...)) {
		all = append(all, texts(must(readSplit(t, in, s, 64))))
	}
	return strings.Join(all, " | ")
}

func TestSplits(t *testing.T) {
	a, b, five := writeFile(t, "a", "a\n"), writeFile(t, "b", "b\n"), writeFile(t, "five", "1\n2\n3\n4\n5\n")
	packed := writeFile(t, "five.gz", compress(codec.Gzip, "1\n2\n3\n4\n5"))
	for _, c := range []struct {
		in    abi.Input
		size  int64
		files []storage.File
		want  string
	}{
		{abi.Input{Format: "lines", Lines: 2}, 0, []storage.File{five, a}, "'1' '2' | '3' '4' | '5' | 'a'"},
		{abi.Input{Format: "lines", Lines: 2}, 0, []storage.File{packed}, "'1' '2' | '3' '4' | '5'"},
		{lines, 6, []storage.File{a, b, five, a, a, b, b}, "'a' 'b' | '1' '2' '3' | '4' '5' | 'a' 'a' 'b' | 'b'"},
		{lines, 6, []storage.File{packed}, "'1' '2' '3' | '4' '5'"},
		{abi.Input{Format: "lines", Unsplit: true}, 6, []storage.File{a, b, five}, "'a' | 'b' | '1' '2' '3' '4' '5'"},
		{abi.Input{Format: "range", First: -1, Last: 3}, 2 * integerSize, nil, "-1 0 | 1 2 | 3"},
		{abi.Input{Format: "range", First: 1, Last: 0}, 0, nil, ""},
		{abi.Input{Format: "range", First: math.MaxInt32 - 1, Last: math.MaxInt32 + 1}, 0, nil, "2147483646 2147483647 2147483648"},
		{abi.Input{Format: "range", First: math.MaxInt64 - 1, Last: math.MaxInt64}, 1, nil, "9223372036854775806 | 9223372036854775807"},
	} {
		if got := splitTexts(t, c.in, PlanOptions{SplitSize: c.size, SpoolDir: t.TempDir()}, c.files...); got != c.want {
			t.Errorf("%+v: got %s, want %s", c.in, got, c.want)
		}
	}
	if got := splitTexts(t, lines, PlanOptions{SplitSize: 2}, packed); strings.Contains(got, "|") {
		t.Errorf("with no spool, a compressed file was cut: %s", got)
	}
}

func TestCutsDoNotDependOnTheCores(t *testing.T) {
	r, in := rand.New(rand.NewPCG(1, 2)), abi.Input{Format: "csv", Columns: columns("a:string b:string")}
	cells := []string{"plain", `"quoted"`, "\"two\nlines\"", "\"\n\"\"x\"\",\r\n\"", `5"`}
	for round := range 60 {
		text, kinds := "a,b\n", 2+round%4
		for range r.IntN(300) {
			text += cells[r.IntN(kinds)] + "," + cells[r.IntN(kinds)] + []string{"\n", "\r\n"}[round%2]
		}
		if round%20 == 0 {
			text += `long,"` + strings.Repeat("a line\n", 200_000) + "\"\nlast,row\n"
		}
		f, size := writeFile(t, "in.csv", text+[]string{"", "x,y", `x,"open`}[round%3]), 1+r.Int64N(200)
		want, wantErr := plan(t, in, PlanOptions{SplitSize: size}, f)
		got, err := plan(t, in, PlanOptions{SplitSize: size, Cores: 4 + r.IntN(20)}, f)
		if !reflect.DeepEqual(got, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Fatalf("%q has %d splits: %v; want %d: %v", text, len(got), err, len(want), wantErr)
		}
	}
}

func TestSmallFilesAreSharedOutBesideASideFile(t *testing.T) {
	var files []storage.File
	for i := range 1000 {
		files = append(files, storage.File{Path: fmt.Sprintf("/logs/%04d", i), Size: 100_000, Version: "1"})
	}
	if n := len(splitIDs(t, PlanOptions{MinSplit: 128 * mib}, files...)); n < 3 || n > 8 {
		t.Errorf("beside 16 MiB there are %d splits", n)
	}
	if n := len(splitIDs(t, PlanOptions{MinSplit: 8192 * mib}, files...)); n != 1 {
		t.Errorf("beside 1 GiB there are %d splits", n)
	}
}

func TestPlanReturnsYieldsError(t *testing.T) {
	stop := errors.New("stop")
	for _, size := range []int64{1, 0} {
		files := []storage.File{writeFile(t, "in", "a\nb\n")}
		if err := Plan(t.Context(), lines, files, PlanOptions{SplitSize: size}, func(Split) error { return stop }); err != stop {
			t.Errorf("got %v", err)
		}
	}
}

func TestApplyOptions(t *testing.T) {
	got, err := Options{Format: "csv"}.Apply(rows(";", "name:string age:int"))
	if err != nil || got.Format != "csv" || got.Separator != "" {
		t.Errorf("got %+v, %v", got, err)
	}
	got, err = Options{Separator: "|", NoHeader: true}.Apply(people)
	if err != nil || got.Separator != "|" || !got.NoHeader {
		t.Errorf("got %+v, %v", got, err)
	}
	_, err = Options{Format: "csv"}.Apply(lines)
	wantError(t, err, "gives columns", "reads strings")
	_, err = Options{Delimiter: ";"}.Apply(people)
	wantError(t, err, "--separator")
	_, err = Options{Format: "xml"}.Apply(lines)
	wantError(t, err, "unknown input format")
}

func TestList(t *testing.T) {
	dir := t.TempDir()
	for name := range strings.FieldsSeq("b.txt a.txt c.csv _in.txt [x].log sub/d.txt sub/.e.txt sub/deep/f.txt _tmp/g.txt only/_h done/_SUCCESS") {
		writeFile(t, filepath.Join(dir, name), "x")
	}
	writeFile(t, filepath.Join(dir, ".list"), "\ufeffb.txt\r\n\r\nsub/deep\r\n")
	writeFile(t, filepath.Join(dir, ".wide"), "\xff\xfes\x00u\x00b\x00\r\x00\n\x00")
	t.Chdir(dir)
	for pattern, want := range map[string]string{
		".":                "[x].log a.txt b.txt c.csv sub/d.txt sub/deep/f.txt",
		"*.txt":            "a.txt b.txt",
		"**/*.txt":         "a.txt b.txt sub/d.txt sub/deep/f.txt",
		"*.{csv,log}":      "[x].log c.csv",
		"{a.txt,sub/d*}":   "a.txt sub/d.txt sub/deep/f.txt",
		"s?b/*":            "sub/d.txt sub/deep/f.txt",
		dir + "/*/*/*.txt": "sub/deep/f.txt",
		"[x].log":          "[x].log",
		"_tmp":             "_tmp/g.txt",
		"done":             "",
		"@.wide":           "sub/d.txt sub/deep/f.txt",
		"@.list":           "b.txt sub/deep/f.txt",
	} {
		files, err := List(t.Context(), []string{pattern})
		var names []string
		for _, f := range files {
			names = append(names, strings.TrimPrefix(f.Path, dir+"/"))
		}
		if got := strings.Join(names, " "); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", pattern, got, err, want)
		}
	}
	for pattern, want := range map[string]string{
		"_in.txt": hiddenRule, "_i*": hiddenRule, "only": hiddenRule, "nope": "does not exist", "*.nope": "matches no files", "nope/*": "matches no files", "[a": "pattern",
	} {
		_, err := List(t.Context(), []string{"a.txt", pattern})
		wantError(t, err, pattern, want)
	}
}

func TestPipes(t *testing.T) {
	dir := t.TempDir()
	pipe := filepath.Join(dir, "pipe")
	check(t, syscall.Mkfifo(pipe, 0o600))
	go func() { must(0, os.WriteFile(pipe, []byte("a\n"), 0o600)) }()
	files := append(must(Spool(t.Context(), must(List(t.Context(), []string{pipe})), dir)), must(SpoolStdin(t.Context(), strings.NewReader("b\n"), dir)))
	split := must(plan(t, lines, PlanOptions{}, files...))[0]
	got := []string{split.Pieces[0].Name, split.Pieces[1].Name, texts(must(readSplit(t, lines, split, 64)))}
	if want := []string{pipe[max(0, len(pipe)-70):], "stdin", "'a' 'b'"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDescriptorOfAFileIsCopied(t *testing.T) {
	open := must(os.Open(writeFile(t, "in", "a\n").Path))
	files := must(Spool(t.Context(), must(List(t.Context(), []string{fmt.Sprint("/dev/fd/", open.Fd())})), t.TempDir()))
	split := must(plan(t, lines, PlanOptions{}, files...))[0]
	check(t, open.Close())
	if got := texts(must(readSplit(t, lines, split, 64))); got != "'a'" {
		t.Errorf("got %s", got)
	}
}

func BenchmarkSmallFiles(b *testing.B) {
	const count = 5000
	dir := b.TempDir()
	for i := range count {
		writeFile(b, fmt.Sprintf("%s/%d", dir, i), strings.Repeat("a line of thirty-two bytes here\n", 32))
	}
	for b.Loop() {
		drain(b, lines, must(List(b.Context(), []string{dir})))
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/count, "ns/file")
}
