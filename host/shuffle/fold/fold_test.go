package fold

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"wasmr/abi"
	"wasmr/abi/logical"
)

var null = []byte{abi.NilByte}

func ints(values ...int64) (all [][]byte) {
	for _, v := range values {
		all = append(all, abi.AppendInt(nil, v))
	}
	return all
}

func floats(values ...float64) (all [][]byte) {
	for _, v := range values {
		all = append(all, abi.AppendFloat(nil, v))
	}
	return all
}

func decimal(digits int64, scale int) []byte {
	return logical.Tagged{Ext: abi.ExtDecimal, N: abi.Widen(digits), Scale: scale}.Append(nil)
}

// divided folds values, in order, through a random tree of partials.
func divided(t *testing.T, r *rand.Rand, s *abi.Shuffle, values [][]byte) (*Single, []Cell) {
	t.Helper()
	f := NewSingle(s)
	state := f.Begin()
	for len(values) > 0 {
		n := 1 + r.IntN(len(values))
		if r.IntN(3) == 0 {
			part, partState := divided(t, r, s, values[:n])
			if err := f.Merge(state, part.AppendPartial(nil, partState)); err != nil {
				t.Fatal(err)
			}
		} else {
			for _, value := range values[:n] {
				if err := f.Add(state, value); err != nil {
					t.Fatal(err)
				}
			}
		}
		values = values[n:]
	}
	return f, state
}

// result is the result of folding values, which it checks to be the same however they are divided and,
// unless the fold depends on that, ordered. An error is returned as its text.
func result(t *testing.T, s abi.Shuffle, values [][]byte) []byte {
	t.Helper()
	r, values := rand.New(rand.NewPCG(1, uint64(len(values)))), slices.Clone(values)
	var first []byte
	for try := range 8 {
		f, state := divided(t, r, &s, values)
		got, err := f.AppendResult(nil, state)
		if err != nil {
			got = []byte(err.Error())
		}
		if try == 0 {
			first = got
		}
		if !bytes.Equal(got, first) {
			t.Fatalf("%v gives %x and %x", s.Fold, first, got)
		}
		if !slices.Contains(s.Fold, abi.FoldFirst) && !slices.Contains(s.Fold, abi.FoldLast) {
			r.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
		}
	}
	return first
}

func TestResults(t *testing.T) {
	text := func(s string, n int) []byte { return abi.AppendString(nil, strings.Repeat(s, n)) }
	wide := abi.AppendInt128(nil, abi.Int128{High: 1})
	money, inferred := abi.Field{Type: abi.TypeDecimal, Precision: 4, Scale: 2}, abi.Field{Type: abi.TypeInferred}
	for name, c := range map[string]struct {
		fold   abi.Fold
		field  abi.Field
		values [][]byte
		want   []byte
	}{
		"sum passes over nils":  {abi.FoldSum, abi.Field{}, append(ints(5, 3), null), ints(8)[0]},
		"sum of nils":           {abi.FoldSum, abi.Field{}, [][]byte{null, null}, null},
		"min passes over nils":  {abi.FoldMin, abi.Field{}, append(ints(5, 3), null), ints(3)[0]},
		"max of nils":           {abi.FoldMax, abi.Field{}, [][]byte{null}, null},
		"first keeps a nil":     {abi.FoldFirst, abi.Field{}, [][]byte{null, {1}}, null},
		"last of long values":   {abi.FoldLast, abi.Field{}, [][]byte{text("a", 20), {1}, text("b", 9000), text("c", 3), text("d", 30)}, text("d", 30)},
		"max of strings":        {abi.FoldMax, abi.Field{}, [][]byte{text("b", 1), text("ab", 4000), text("b", 17), null}, text("b", 17)},
		"min of floats":         {abi.FoldMin, abi.Field{}, floats(2, math.NaN(), -7.5, 3), floats(-7.5)[0]},
		"max by value":          {abi.FoldMax, inferred, append(floats(2.5), []byte{7}, decimal(699, 2)), []byte{7}},
		"overflow on the way":   {abi.FoldSum, abi.Field{}, ints(math.MaxInt64, math.MaxInt64, -math.MaxInt64, -5), ints(math.MaxInt64 - 5)[0]},
		"overflow in total":     {abi.FoldSum, abi.Field{}, ints(math.MaxInt64, 1), []byte(errOverflow.Error())},
		"unsigned":              {abi.FoldSum, abi.Field{Type: abi.TypeUint}, ints(math.MaxInt64, 1), abi.AppendUint(nil, 1<<63)},
		"a script's integers":   {abi.FoldSum, inferred, append(ints(-1), wide), abi.AppendUint(nil, math.MaxUint64)},
		"a script's bools":      {abi.FoldSum, inferred, [][]byte{{0xc3}, {0xc2}, {0xc3}}, []byte{2}},
		"within a precision":    {abi.FoldSum, money, ints(9999, 9999, -9999), ints(9999)[0]},
		"past a precision":      {abi.FoldSum, money, ints(9999, 1), []byte("a sum overflows decimal(4,2): it is 100.00; declare a larger precision")},
		"tagged decimals":       {abi.FoldSum, inferred, [][]byte{decimal(15, 1), decimal(250, 2), {1}}, decimal(500, 2)},
		"mixed numbers":         {abi.FoldSum, inferred, append(floats(0.25), decimal(5, 1), []byte{1}), floats(1.75)[0]},
		"floats that cancel":    {abi.FoldSum, abi.Field{}, floats(1e300, 1, 1e-300, -1e300, -1), floats(1e-300)[0]},
		"floats past the range": {abi.FoldSum, abi.Field{}, floats(1e308, 1e308, -1e308), floats(1e308)[0]},
		"an infinity":           {abi.FoldSum, abi.Field{}, floats(1, math.Inf(-1)), floats(math.Inf(-1))[0]},
		"both infinities":       {abi.FoldSum, abi.Field{}, floats(math.Inf(1), 1, math.Inf(-1)), floats(math.NaN())[0]},
		"count":                 {abi.FoldCount, abi.Field{}, append(ints(50, 3), null), []byte{3}},
		"count of values":       {abi.FoldCountValues, abi.Field{}, append(ints(50, 3), null), []byte{2}},
		"mean":                  {abi.FoldMean, abi.Field{}, append(ints(1, 2), null), floats(1.5)[0]},
		"mean of nils":          {abi.FoldMean, abi.Field{}, [][]byte{null}, null},
		"mean of decimals":      {abi.FoldMean, money, ints(10, 10, 10), floats(0.1)[0]},
		"mean of huge integers": {abi.FoldMean, abi.Field{}, ints(math.MaxInt64, math.MaxInt64), floats(0x1p63)[0]},
		"few distinct values":   {abi.FoldApproxDistinct, inferred, append(append(ints(1, 2, 2), floats(1, 1.5)...), null), []byte{3}},
		"quantiles":             {abi.FoldQuantiles, money, append(ints(400, 100, 200, 300), null), append([]byte{0x93}, bytes.Join(floats(1, 2.5, 4), nil)...)},
	} {
		s := abi.Shuffle{Fold: []abi.Fold{c.fold}, Value: c.field, Quantiles: []float64{0, 0.5, 1}}
		if got := result(t, s, c.values); !bytes.Equal(got, c.want) {
			t.Errorf("%s: got %x (%[2]q), want %x", name, got, c.want)
		}
	}
}

func TestAFloatSumIsTheNearestToTheExactOne(t *testing.T) {
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 2))
		var values [][]byte
		exact := new(big.Rat)
		for range 1 + r.IntN(300) {
			x := math.Ldexp(r.NormFloat64(), r.IntN(1+int(seed*seed))-int(seed*seed)/2)
			value, term := abi.AppendFloat(nil, x), new(big.Rat).SetFloat64(x)
			if len(values) > 0 && r.IntN(10) == 0 {
				n := int64(r.Uint64())
				value, term = abi.AppendInt(nil, n), big.NewRat(n, 1)
			}
			values = append(values, value)
			exact.Add(exact, term)
		}
		want, _ := exact.Float64()
		if got := result(t, abi.Shuffle{Fold: []abi.Fold{abi.FoldSum}}, values); !bytes.Equal(got, floats(want)[0]) {
			t.Errorf("seed %d: got %x, want %v", seed, got, want)
		}
	}
}

func TestApproxDistinctIsClose(t *testing.T) {
	for _, distinct := range []int{maxHashes, maxHashes + 1, 10_000, 100_000} {
		var values [][]byte
		for i := range distinct * 3 / 2 {
			values = append(values, abi.AppendString(nil, fmt.Sprint("user-", i%distinct)))
		}
		got, _ := abi.ReadInt(result(t, abi.Shuffle{Fold: []abi.Fold{abi.FoldApproxDistinct}}, values), 0)
		if off := math.Abs(float64(got)/float64(distinct) - 1); off > 0.025 || distinct <= maxHashes && off != 0 {
			t.Errorf("%d distinct values were counted as %d", distinct, got)
		}
	}
}

func TestQuantilesAreClose(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 3))
	s := abi.Shuffle{Fold: []abi.Fold{abi.FoldQuantiles}, Quantiles: []float64{0, 0.1, 0.5, 0.99, 1}}
	for name, c := range map[string]struct {
		draw      func() float64
		tolerance float64 // relative
	}{
		"few values":   {func() float64 { return float64(r.IntN(maxBuckets)) }, 0},
		"latencies":    {func() float64 { return math.Exp(2 * r.NormFloat64()) }, 0.005},
		"timestamps":   {func() float64 { return 1.7e9 + r.Float64()*86400 }, 1e-7},
		"mostly zeros": {func() float64 { return max(r.NormFloat64()-0.5, 0) }, 0.005},
	} {
		all := make([]float64, 20_001)
		for i := range all {
			all[i] = c.draw()
		}
		got := result(t, s, floats(all...))
		slices.Sort(all)
		for i, q := range s.Quantiles {
			x, want := math.Float64frombits(readFloat(got, 1+i*float64Size)), all[int(q*20_000)]
			if math.Abs(x-want) > c.tolerance*want {
				t.Errorf("%s: quantile %v is %v, want %v", name, q, x, want)
			}
		}
	}
}

func TestATupleHasAFoldForEachField(t *testing.T) {
	s := abi.Shuffle{Fold: []abi.Fold{abi.FoldMean, abi.FoldMin, abi.FoldCount, abi.FoldSum, abi.FoldLast}}
	var values [][]byte
	for i := range int64(100) {
		values = append(values, append([]byte{0x95}, bytes.Join(ints(i, 70_000-i, i, i<<40, -i), nil)...))
	}
	want := slices.Concat([]byte{0x95}, floats(49.5)[0], bytes.Join(ints(69_901, 100, 4950<<40, -99), nil))
	if got := result(t, s, values); !bytes.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

// FuzzMerge gives each fold any value as a partial.
func FuzzMerge(f *testing.F) {
	f.Add([]byte("\x92\x01\x02"))
	f.Add([]byte("\xa5\x00\x01\x01\x01\x01"))
	f.Add(append([]byte("\xd8\x7f"), make([]byte, 16)...))
	f.Fuzz(func(_ *testing.T, partial []byte) {
		if abi.Skip(partial, 0) != len(partial) {
			return
		}
		for name := range ops {
			folder := NewSingle(&abi.Shuffle{Fold: []abi.Fold{name}, Quantiles: []float64{0.5}})
			state := folder.Begin()
			err := folder.Merge(state, partial)
			if errors.Join(err, folder.Merge(state, partial)) == nil {
				_, _ = folder.AppendResult(folder.AppendPartial(nil, state), state)
			}
		}
	})
}
