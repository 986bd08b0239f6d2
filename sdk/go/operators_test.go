package mr_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	mr "wasmr/sdk/go"
	"wasmr/sdk/go/mrtest"
)

type cell struct {
	Key *string
	N   *int64
}

func cells(name string) *mr.Pairs[*string, *int64] {
	return mr.Map(mr.Rows[cell](",").Named(name), func(c cell, out *mr.Out[*string, *int64]) error {
		out.Emit(c.Key, c.N)
		return nil
	})
}

// side prints a value that may be absent, or present and nil.
func side(n **int64) string {
	switch {
	case n == nil:
		return "absent"
	case *n == nil:
		return "nil"
	}
	return fmt.Sprint(**n)
}

func TestJoinsTellNilFromAbsent(t *testing.T) {
	type out = *mr.Out[string, string]
	emit := func(l, r **int64, o out) error {
		o.Emit(side(l), side(r))
		return nil
	}
	run := func(join func(l, r *mr.Pairs[*string, *int64]) mr.Result, lines ...string) {
		t.Helper()
		expect(t, mrtest.Run(t, func() { mr.Run(join(cells("left"), cells("right"))) },
			mrtest.Text("a,1\nb,2\n,3\nd,\n").As("left"), mrtest.Text("a,\na,10\nc,20\n,30\n").As("right")), lines...)
	}
	run(func(l, r *mr.Pairs[*string, *int64]) mr.Result {
		return mr.Join(l, r, func(l, r *int64, o out) error { return emit(&l, &r, o) })
	}, "1 10", "1 nil")
	run(func(l, r *mr.Pairs[*string, *int64]) mr.Result {
		return mr.LeftJoin(l, r, func(l *int64, r **int64, o out) error { return emit(&l, r, o) })
	}, "1 10", "1 nil", "2 absent", "3 absent", "nil absent")
	run(func(l, r *mr.Pairs[*string, *int64]) mr.Result { return mr.FullJoin(l, r, emit) },
		"1 10", "1 nil", "2 absent", "3 absent", "absent 20", "absent 30", "nil absent")
	run(func(l, r *mr.Pairs[*string, *int64]) mr.Result { return mr.SemiJoin(l, mr.Count(r)) }, "a 1")
	run(func(l, r *mr.Pairs[*string, *int64]) mr.Result { return mr.AntiJoin(l, r) }, " 3", "b 2", "d ")
}

func TestFoldsPassOverNils(t *testing.T) {
	type pairs = *mr.Pairs[*string, *int64]
	run := func(fold func(pairs) mr.Result, lines ...string) {
		t.Helper()
		expect(t, mrtest.Run(t, func() { mr.Run(fold(cells("input"))) }, mrtest.Text("a,\na,4\nb,\na,1\na,1\nc,3\n")), lines...)
	}
	run(func(p pairs) mr.Result { return mr.Sum(p) }, "a 6", "b ", "c 3")
	run(func(p pairs) mr.Result { return mr.Min(p) }, "a 1", "b ", "c 3")
	run(func(p pairs) mr.Result { return mr.Max(p) }, "a 4", "b ", "c 3")
	run(func(p pairs) mr.Result { return mr.Count(p) }, "a 4", "b 1", "c 1")
	run(func(p pairs) mr.Result { return mr.Mean(p) }, "a 2.0", "b ", "c 3.0")
	run(func(p pairs) mr.Result { return mr.ApproxDistinct(p) }, "a 2", "b 0", "c 1")
	run(func(p pairs) mr.Result { return mr.Quantiles(p, 0, 1) }, "a 1.0 4.0", "b ", "c 3.0 3.0")
	run(func(p pairs) mr.Result { return mr.Top(p, 2) }, "a 4", "c 3")
	run(func(p pairs) mr.Result { return mr.BottomPerKey(p, 1) }, "a 1", "b ", "c 3")
	run(func(pairs) mr.Result { return mr.Distinct(mr.Keys(mr.Rows[cell](","))) }, "a ", "a 1", "a 4", "b ", "c 3")
}

func emitAll[V any](values ...V) *mr.Pairs[string, V] {
	return mr.Map(mr.Range(1, 1), func(_ int64, out *mr.Out[string, V]) error {
		for _, v := range values {
			out.Emit("k", v)
		}
		return nil
	})
}

func TestSumsAreExact(t *testing.T) {
	// The stage with a reducer makes the test compare runs with and without the mapper's table.
	folded := func(s *mr.Stage[string, int64]) mr.Result {
		return mr.Fold(mr.Identity(s), func(a, _ int64) int64 { return a })
	}
	expect(t, mrtest.Run(t, func() { mr.Run(folded(mr.Sum(emitAll[int64](math.MaxInt64, 2, 3, -math.MaxInt64)))) }), "k 5")
	expect(t, mrtest.Run(t, func() { mr.Run(mr.Sum(emitAll[int8](100, 100, 100)), mr.AsParquet()) }), "k 300")
	expect(t, mrtest.Run(t, func() { mr.Run(mr.Sort(emitAll[int8](100, 100).Aggregated(mr.SumOf)), mr.AsParquet()) }), "k 200")
	expect(t, mrtest.Run(t, func() { mr.Run(mr.Sum(emitAll(decimalOf("0.10"), decimalOf("0.25")))) }), "k 0.35")
	if _, err := mrtest.Try(func() { mr.Run(mr.Sum(emitAll[int64](math.MaxInt64, 1))) }); err == nil || !strings.Contains(err.Error(), "overflow") {
		t.Errorf("got %v", err)
	}
}

func TestDeclaredFoldsInsideTheMapper(t *testing.T) {
	type stats struct{ Sum, Least, Most, First, Last int64 }
	type key struct {
		Name string
		Odd  bool
	}
	keyOf := func(n int64) key { return key{strings.Repeat("k", int(n%7*9)), n%2 == 1} }
	want := map[key]stats{}
	for n := range int64(500) {
		v := n*37%101 - 50
		s, seen := want[keyOf(n)]
		if !seen {
			s = stats{0, v, v, v, v}
		}
		want[keyOf(n)] = stats{s.Sum + v, min(s.Least, v), max(s.Most, v), s.First, v}
	}
	result := mrtest.Run(t, func() {
		pairs := mr.Map(mr.Range(0, 499), func(n int64, out *mr.Out[key, stats]) error {
			v := n*37%101 - 50
			out.Emit(keyOf(n), stats{v, v, v, v, v})
			return nil
		})
		mr.Run(mr.Aggregate(pairs, mr.SumOf, mr.MinOf, mr.MaxOf, mr.FirstOf, mr.LastOf))
	})
	got := mrtest.Pairs[key, stats](result.Output)
	for _, p := range got {
		if p.Val != want[p.Key] || len(got) != len(want) {
			t.Errorf("%v: got %v, want %v", p.Key, p.Val, want[p.Key])
		}
	}
}

func TestFloatFoldDoesNotFollowMemory(t *testing.T) {
	main := func() {
		mr.Run(mr.Fold(mr.Map(mr.Range(1, 1), func(_ int64, out *mr.Out[int64, float64]) error {
			for n := range int64(30_000) {
				out.Emit(n/3%2000, 1/float64(n+1))
			}
			return nil
		}), func(a, b float64) float64 { return a + b }))
	}
	if mrtest.Run(t, main, mrtest.Memory(1<<20)).Text() != mrtest.Run(t, main, mrtest.Memory(1<<30)).Text() {
		t.Error("the sums differ")
	}
}
