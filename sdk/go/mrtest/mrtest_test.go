package mrtest_test

import (
	"bytes"
	"compress/gzip"
	"os"
	"strings"
	"testing"

	mr "wasmr/sdk/go"
	"wasmr/sdk/go/mrtest"
)

func copyLines() { mr.Run(mr.Keys(mr.Lines())) }

func fails(t *testing.T, says string, main func(), options ...mrtest.Option) {
	t.Helper()
	if _, err := mrtest.Try(main, options...); err == nil || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v, want %q", err, says)
	}
}

func TestSaysHowToNameWasmr(t *testing.T) {
	t.Setenv("WASMR", "")
	t.Setenv("PATH", t.TempDir())
	fails(t, "set WASMR", copyLines, mrtest.Text("a"))
}

func TestReadsAsTheEngineDoes(t *testing.T) {
	type row struct {
		Name string
		Age  *int64
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte("\ufeffname;age\r\nann;\r\nbo;7\r\n"))
	_ = w.Close()
	result := mrtest.Run(t, func() { mr.Run(mr.Keys(mr.CSV[row]())) }, mrtest.File("people.csv.gz", packed.String()))
	if got, want := result.Text(), "ann\t\nbo\t7\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFailsWhereTheDeclaredFormatWould(t *testing.T) {
	copyFiles := func(options ...mr.Option) func() {
		return func() { mr.Run(mr.Keys(mr.WholeFiles()), options...) }
	}
	fails(t, "line break", copyFiles(), mrtest.Text("a\nb"))
	mrtest.Run(t, copyFiles(mr.AsCSV()), mrtest.Text("a\nb"))
}

func TestPathsAreTheTestsOwn(t *testing.T) {
	for _, path := range []string{"a", "/var/log/a", "../../a", "day=1/a"} {
		result := mrtest.Run(t, func() {
			mr.Run(mr.KeyBy(mr.Lines(), func(string) string {
				file, _ := mr.Position()
				return file
			}))
		}, mrtest.File(path, "x"))
		if got := result.Text(); got != path+"\tx\n" {
			t.Errorf("%s: got %q", path, got)
		}
	}
}

func TestDataMustNameItsInput(t *testing.T) {
	two := func() { mr.Run(mr.Union(mr.Keys(mr.Lines().Named("a")), mr.Keys(mr.Lines().Named("b")))) }
	fails(t, "which one the data is for: a, b", two, mrtest.Text("x"))
	fails(t, "no file for input b", two, mrtest.Text("x").As("a"))
	fails(t, `no input or side file "c"`, two, mrtest.Text("x").As("c"))
}

func TestPanicIsLeftAloneAndLeavesNoFiles(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	defer func() {
		if r := recover(); r != "mine" {
			t.Errorf("recovered %v", r)
		}
		if left, _ := os.ReadDir(temporary); len(left) > 0 {
			t.Errorf("%v was left", left)
		}
	}()
	mrtest.Run(t, func() { mr.Run(mr.KeyBy(mr.Lines(), func(string) int { panic("mine") })) }, mrtest.Text("a"))
}

func TestCombinerRunsWhileAMapperWaits(t *testing.T) {
	const records = 800
	running, nested := 0, false
	result := mrtest.Run(t, func() {
		running++
		nested = nested || running > 1
		defer func() { running-- }()
		emitted := mr.NewCounter("test", "emitted")
		type value struct {
			Count   float64
			Padding string
		}
		padding := strings.Repeat("x", 64<<10) // enough in all to fill the host's table
		pairs := mr.Map(mr.Range(1, records), func(_ int64, out *mr.Out[mr.None, value]) error {
			emitted.Add(1)
			out.Emit(mr.None{}, value{1, padding})
			return nil
		})
		mr.Run(mr.Fold(pairs, func(a, b value) value { return value{Count: a.Count + b.Count} }))
	}, mrtest.Splits(1))
	if got := result.Text(); !nested || got != "800.0\t\n" || result.Counter("test", "emitted") != records {
		t.Errorf("got %q and %d emits; nested: %v", got, result.Counter("test", "emitted"), nested)
	}
}
