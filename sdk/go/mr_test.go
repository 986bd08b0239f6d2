package mr_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	mr "wasmr/sdk/go"
	"wasmr/sdk/go/mrtest"
)

func TestWordsSplitsAtExactlyFiveBytes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	// The text spans pages, and its pieces have words both shorter and longer than a block.
	text := make([]byte, 1<<17)
	for i := range text {
		if text[i] = byte(rng.Int()); rng.IntN(1+i>>10%8*20) == 0 {
			text[i] = " \t\n\f\r\v\x00\x85\xa0\x89"[rng.IntN(10)]
		}
	}
	whole := string(text)
	for range 30_000 {
		piece := whole[rng.IntN(len(whole)-300):][:rng.IntN(300)]
		want := strings.FieldsFunc(piece, func(r rune) bool { return strings.ContainsRune(" \t\n\f\r", r) })
		if got := slices.Collect(mr.Words(piece)); !slices.Equal(got, want) {
			t.Fatalf("%q\ngives %q\nwant  %q", piece, got, want)
		}
	}
}

// affine composes in an order that matters, and a lost or repeated value changes it too.
type affine struct{ Times, Plus uint32 }

func compose(a, b affine) affine { return affine{a.Times * b.Times, a.Plus*b.Times + b.Plus} }

func checkFold[K comparable](t *testing.T, records int64, keyOf func(int64) K) {
	t.Helper()
	valueOf := func(n int64) affine { return affine{uint32(2*n + 3), uint32(n)} }
	want := map[K]affine{}
	for n := range records {
		if total, ok := want[keyOf(n)]; ok {
			want[keyOf(n)] = compose(total, valueOf(n))
		} else {
			want[keyOf(n)] = valueOf(n)
		}
	}
	result := mrtest.Run(t, func() {
		mr.Run(mr.Fold(mr.Map(mr.Range(0, records-1), func(n int64, out *mr.Out[K, affine]) error {
			out.Emit(keyOf(n), valueOf(n))
			return nil
		}), compose))
	}, mrtest.Splits(1), mrtest.Memory(4<<20))
	got := map[K]affine{}
	for _, p := range mrtest.Pairs[K, affine](result.Output) {
		got[p.Key] = p.Val
	}
	if !maps.Equal(got, want) || len(got) != strings.Count(result.Text(), "\n") {
		t.Errorf("%T keys: the %d totals differ from the %d expected", keyOf(0), len(got), len(want))
	}
}

func TestFoldInsideTheMapper(t *testing.T) {
	// Keys of zero bytes differ only in length. Some are too long for the table.
	checkFold(t, 5000, func(n int64) string { return strings.Repeat("\x00", int(n%40)) })
	checkFold(t, 5000, func(n int64) string { return fmt.Sprintf("%0*d", n%11*110, n%97) })
	checkFold(t, 5000, func(n int64) int64 { return n%300 - 150 })
	checkFold(t, 5000, func(n int64) mr.KV[string, int64] { return mr.KV[string, int64]{Key: "a dozen bytes", Val: n % 200} })
	// The table grows, fills and is flushed; in the second case it is then given up.
	checkFold(t, 30_000, func(n int64) string { return fmt.Sprint(n / 3 % 7000) })
	checkFold(t, 30_000, func(n int64) string { return fmt.Sprint(n % 7000) })
}

func TestGroupsOfEverySize(t *testing.T) {
	type key struct {
		Size int64 `mr:"group"`
		Step string
	}
	result := mrtest.Run(t, func() {
		pairs := mr.Map(mr.Range(1, 280), func(size int64, out *mr.Out[key, int64]) error {
			for i := range size {
				out.Emit(key{size, fmt.Sprint(i / 140)}, i)
			}
			return nil
		})
		mr.Run(mr.Reduce(pairs, func(g *mr.Group[key, int64], out *mr.Out[int64, int64]) error {
			var n int64
			for k, v := range g.All() {
				if v != n || k != (key{g.Key().Size, fmt.Sprint(n / 140)}) || g.Key().Step != "0" {
					return fmt.Errorf("record %d is %v %d", n, k, v)
				}
				if n++; k.Size%7 == 0 {
					break
				}
			}
			out.Emit(g.Key().Size, n)
			return nil
		}))
	}, mrtest.Reducers(1))
	groups := mrtest.Pairs[int64, int64](result.Output)
	for i, g := range groups {
		if size := int64(i + 1); g.Key != size || size%7 != 0 && g.Val != size {
			t.Fatalf("group %d is %v", size, g)
		}
	}
	if len(groups) != 280 {
		t.Fatalf("got %d groups, want 280", len(groups))
	}
}

// Nothing but speed would show that a new compiler, or a change here, has put calls back into Emit.
func TestEmitIsInlined(t *testing.T) {
	for _, example := range []string{"wordcount", "stats"} {
		path := filepath.Join(t.TempDir(), "job.wasm")
		build := exec.Command("go", "build", "-trimpath", "-o", path, "wasmr/examples/go/"+example)
		build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		module, _ := os.ReadFile(path)
		// The linker keeps only functions that are called, and names them like this.
		if !bytes.Contains(module, []byte("wasmr_sdk_go.Run")) {
			t.Fatal("the module does not name its functions as expected")
		}
		for _, name := range []string{"go.inline", "go.shortWords", "codec.inline", "codec.Load", "codec.Store", "codec.Overhang"} {
			if bytes.Contains(module, []byte("_"+name)) {
				t.Errorf("%s calls %s", example, name)
			}
		}
	}
}

func TestRecordsLargerThanABatch(t *testing.T) {
	text := "a\n" + strings.Repeat("b", 1<<20) + "\nc\n"
	result := mrtest.Run(t, func() {
		mr.Run(mr.Reduce(words(), func(g *mr.Group[string, int64], out *mr.Out[string, mr.None]) error {
			out.Emit(g.Key(), mr.None{})
			return nil
		}))
	}, mrtest.Text(text), mrtest.Splits(1))
	if result.Sorted() != text {
		t.Error("the lines changed")
	}
}

func TestRawReadsWholeFiles(t *testing.T) {
	result := mrtest.Run(t, func() {
		mr.Run(mr.Map(mr.Raw(), func(r io.Reader, out *mr.Out[string, []byte]) error {
			content, err := io.ReadAll(r)
			file, _ := mr.Position()
			out.Emit(file, content)
			return err
		}))
	}, mrtest.File("empty", ""), mrtest.File("long", strings.Repeat("0123456789", 50)))
	if got, want := result.Text(), "empty\t\nlong\t"+strings.Repeat("0123456789", 50)+"\n"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestHooksEmit(t *testing.T) {
	emit := func(key string) func(*mr.Out[string, int64]) error {
		return func(out *mr.Out[string, int64]) error {
			out.Emit(key, 1)
			return nil
		}
	}
	result := mrtest.Run(t, func() {
		pairs := words().Setup(emit("begun")).Finish(emit("ended"))
		mr.Run(mr.Fold(pairs, func(a, b int64) int64 { return a + b }).Setup(emit("head")).Finish(emit("foot")))
	}, mrtest.Text("a\na\na\n"), mrtest.Reducers(1))
	if got, want := result.Text(), "head\t1\na\t3\nbegun\t3\nended\t3\nfoot\t1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestIdentityCanBePartitioned(t *testing.T) {
	result := mrtest.Run(t, func() {
		mr.Run(mr.Sort(mr.Identity(mr.KeyValues()).Partition(func(_, v string, _ int) int { return len(v) })))
	}, mrtest.Text("a\tx\nb\n"))
	if a, b := result.Parts[0].Text(), result.Parts[1].Text(); a != "b\t\n" || b != "a\tx\n" {
		t.Errorf("the parts are %q and %q", a, b)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	type row struct{ N int8 }
	type inner struct {
		A int `mr:"desc"`
	}
	for says, main := range map[string]func(){
		`input.txt at 2, record "300": column "n"`: func() {
			mr.Run(mr.Map(mr.Rows[row](","), func(row, *mr.Out[int, int]) error { return nil }))
		},
		`key "k": 700 does not fit int8`: func() {
			mr.Run(mr.Reduce(mr.Map(mr.Lines(), func(_ string, out *mr.Out[string, int8]) error {
				out.Emit("k", 100)
				return nil
			}).Aggregated(mr.SumOf), func(g *mr.Group[string, int8], _ *mr.Out[int, int]) error {
				return nil
			}))
		},
		"must be structs":        func() { mr.Run(mr.Keys(mr.CSV[string]())) },
		"cannot hold a chan":     func() { mr.Run(mr.Keys(mr.JSONL[chan int]())) },
		"not to nested ones":     func() { mr.Run(mr.Sort(mr.Keys(mr.JSONL[struct{ In inner }]()))) },
		"shaped but never run":   func() { mr.Run(words().TotalOrder()) },
		"two inputs":             func() { mr.Run(mr.Union(words(), words())) },
		"one for each field":     func() { mr.Run(mr.Aggregate(words(), mr.MinOf, mr.MaxOf)) },
		"takes a number":         func() { mr.Run(mr.Aggregate(mr.Identity(mr.KeyValues()), mr.SumOf)) },
		"only one combiner":      func() { mr.Run(mr.Sum(words().Aggregated(mr.MaxOf))) },
		"need a reducer":         func() { mr.Run(mr.Sum(words()).Finish(nil)) },
		"must first read":        func() { mr.Run(mr.Sum(words()).Repeat(2, nil)) },
		"its own output":         func() { s := mr.Sum(words()); mr.Run(s.Using(s)) },
		"needs the parameter n":  func() { mr.Required[int]("n", ""); mr.Run(words()) },
		"without calling":        func() { words() },
		"finish: EOF":            func() { mr.Run(words().Finish(func(*mr.Out[string, int64]) error { return io.EOF })) },
		"partitioner answered 2": func() { mr.Run(mr.Sum(words().Partition(func(_ string, _ int64, n int) int { return n }))) },
		"changes the answer":     func() { mr.Run(mr.Fold(words(), func(a, b int64) int64 { return a + 2*b })) },
	} {
		_, err := mrtest.Try(main, mrtest.Text("1\n300\n1\n1\n1\n1\n1\n"))
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestCheckWaitsForRequiredParameters(t *testing.T) {
	main := func() {
		_, err := time.Parse(time.DateOnly, mr.Required[string]("day", ""))
		mr.Check(err)
		mr.Run(words())
	}
	mrtest.Run(t, main, mrtest.Text("a"), mrtest.Param("day", "2020-02-29"))
	if _, err := mrtest.Try(main, mrtest.Text("a"), mrtest.Param("day", "2021-02-29")); err == nil {
		t.Error("a bad date was taken")
	}
}

func TestSumOfAddsEveryField(t *testing.T) {
	result := mrtest.Run(t, func() {
		mr.Run(mr.Aggregate(mr.Map(mr.JSONL[[3]float64](), func(v [3]float64, out *mr.Out[mr.None, [3]float64]) error {
			out.Emit(mr.None{}, v)
			return nil
		}), mr.SumOf))
	}, mrtest.Text("[1, 2, 3]\n[0.5, -2, 1e3]\n"))
	if got, want := result.Text(), "1.5\t0.0\t1003.0\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFloat32PrintsItsOwnDigits(t *testing.T) {
	result := mrtest.Run(t, func() { mr.Run(mr.Identity(mr.SequenceFile[string, float32]())) },
		mrtest.Records(mr.KV[string, float32]{Key: "a", Val: 0.1}))
	if got := result.Text(); got != "a\t0.1\n" {
		t.Errorf("got %q", got)
	}
}
