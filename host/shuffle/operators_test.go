package shuffle

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"wasmr/abi"
)

// through passes splits of `key value` records through a sorted exchange, as map tasks of so many
// splits each, and returns the records of each partition in turn.
func through(t *testing.T, config Config, perTask int, splits ...[]byte) (out []byte) {
	t.Helper()
	var runs []Run
	for task := range slices.Chunk(splits, perTask) {
		config.Dir = t.TempDir()
		w := NewSortedWriter(config)
		for _, split := range task {
			if err := errors.Join(w.Collect(split), w.EndSplit()); err != nil {
				t.Fatal(err)
			}
		}
		written, err := w.Finish()
		if err != nil {
			t.Fatal(err)
		}
		runs = append(runs, written.Runs...)
	}
	for partition := range config.Partitions {
		out = append(out, readGroups(t, config, PartitionOf(runs, partition))...)
	}
	return out
}

func readGroups(t *testing.T, config Config, segments []Segment) (out []byte) {
	t.Helper()
	g, err := OpenGroups(config, segments, false)
	if err != nil {
		t.Fatal(err)
	}
	defer g.Close()
	if err := batches(g.Fill, 300, func(batch []byte) { out = append(out, batch...) }); err != nil {
		t.Fatal(err)
	}
	return out
}

func TestTopMatchesAPlainModel(t *testing.T) {
	type record struct {
		key   string
		value int // nil, if negative
		wide  bool
	}
	encode := func(records []record) (b []byte) {
		for _, r := range records {
			b = abi.AppendString(b, r.key)
			switch {
			case r.value < 0:
				b = append(b, abi.NilByte)
			case r.wide: // the same value, which shows the order of ties
				b = append(b, 0xcc, byte(r.value))
			default:
				b = append(b, byte(r.value))
			}
		}
		return b
	}
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 1))
		top := abi.Top{N: []int{1, 3, 5000}[r.IntN(3)], Overall: seed%2 == 0, Smallest: seed%4 < 2}
		records, keys := make([]record, r.IntN(20_000)), []int{1, 40, 9000}[r.IntN(3)]
		for i := range records {
			records[i] = record{strings.Repeat("\x00", r.IntN(2)) + fmt.Sprint(r.IntN(keys)), r.IntN(50) - 1, r.IntN(2) == 0}
		}
		half := len(records) / 2
		got := through(t, testConfig(t, &abi.Shuffle{Top: &top}, 1, MinMemory), 1, encode(records[:half]), encode(records[half:]))

		rank := func(r record) int {
			if r.value < 0 {
				return math.MaxInt
			}
			return map[bool]int{true: r.value, false: -r.value}[top.Smallest]
		}
		contest := func(r record) string { return map[bool]string{false: r.key}[top.Overall] }
		slices.SortStableFunc(records, func(a, b record) int {
			return cmp.Or(cmp.Compare(contest(a), contest(b)), cmp.Compare(rank(a), rank(b)), cmp.Compare(a.key, b.key))
		})
		taken := map[string]int{}
		records = slices.DeleteFunc(records, func(r record) bool {
			taken[contest(r)]++
			return taken[contest(r)] > top.N
		})
		if !bytes.Equal(got, encode(records)) {
			t.Errorf("seed %d, %+v: the records differ", seed, top)
		}
	}
}

// sumAsItComes is a combiner that adds floats from left to right.
func sumAsItComes(p *Pass) error {
	var sums []float64
	err := batches(p.Fill, 4000, func(batch []byte) {
		parse(batch, func(mark byte, _, value []byte) {
			if mark == abi.NewGroup {
				sums = append(sums, 0)
			}
			h, _ := abi.ReadHead(value, 0)
			sums[len(sums)-1] += math.Float64frombits(h.N)
		})
	})
	var out []byte
	for i, sum := range sums {
		out = abi.AppendFloat(abi.AppendInt(out, int64(i+1)), sum)
	}
	return errors.Join(err, p.Emit(out))
}

func TestAFloatCombinerGetsTheSameGroupsOnAnyMachine(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	splits := make([][]byte, 3)
	for i := range 1_000_000 { // the first split fills its table
		split := &splits[max(i%10-7, 0)]
		*split = abi.AppendFloat(abi.AppendInt(*split, r.Int64N(50)), r.NormFloat64())
	}
	s := &abi.Shuffle{Combiner: true, Value: abi.Field{Type: abi.TypeFloat}}
	small, large := testConfig(t, s, 2, CombinerMemory), testConfig(t, s, 2, 64<<20)
	small.Combiner, large.Combiner = sumAsItComes, sumAsItComes
	want := through(t, small, 1, splits...)
	if len(want) != 4*50*10 || !bytes.Equal(through(t, large, 3, splits...), want) {
		t.Errorf("the %d bytes of partial sums differ", len(want))
	}
}

func TestEveryFoldIsTheSameWithAnyMemory(t *testing.T) {
	all := []abi.Fold{abi.FoldSum, abi.FoldMin, abi.FoldCount, abi.FoldCountValues, abi.FoldMean, abi.FoldApproxDistinct, abi.FoldQuantiles}
	r := rand.New(rand.NewPCG(1, 1))
	for _, folds := range append(slices.Collect(slices.Chunk(all, 1)), all) {
		splits := make([][]byte, 4)
		for i := range 24_000 {
			b := append(splits[i%4], randomKey(r, i%2, []int{5, 8000}[i%4/2])...)
			if len(folds) > 1 {
				b = abi.AppendArray(b, len(folds))
			}
			for range folds {
				b = append(b, [][]byte{{abi.NilByte}, {1}, abi.AppendInt(nil, r.Int64()), abi.AppendFloat(nil, r.ExpFloat64())}[r.IntN(4)]...)
			}
			splits[i%4] = b
		}
		s := &abi.Shuffle{Fold: folds, Value: abi.Field{Type: abi.TypeInferred}, Quantiles: []float64{0.5}}
		plain := testConfig(t, s, 2, 16<<20)
		plain.NoCombine = true
		want := through(t, plain, 1, splits...)
		for _, memory := range []int{MinMemory, 16 << 20} {
			if !bytes.Equal(through(t, testConfig(t, s, 2, memory), 4, splits...), want) {
				t.Errorf("%v differs with %d bytes", folds, memory)
			}
		}

		// Partials leave one exchange and enter another, as they do under Hadoop.
		var partials [][]byte
		for _, split := range splits {
			config := testConfig(t, s, 1, MinMemory)
			w := NewSortedWriter(config)
			err := w.Collect(split)
			written, finishErr := w.Finish()
			if err := errors.Join(err, finishErr); err != nil {
				t.Fatal(err)
			}
			config.Partial = true
			partials = append(partials, readGroups(t, config, PartitionOf(written.Runs, 0)))
		}
		config := testConfig(t, s, 2, MinMemory)
		config.Partial = true
		w := NewSortedWriter(config)
		err := w.Collect(bytes.Join(partials, nil))
		written, finishErr := w.Finish()
		config.Partial = false
		got := append(readGroups(t, config, PartitionOf(written.Runs, 0)), readGroups(t, config, PartitionOf(written.Runs, 1))...)
		if err := errors.Join(err, finishErr); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%v differs through partials: %v", folds, err)
		}
	}
}

func TestForeignRecordsArePassedOver(t *testing.T) {
	var split []byte
	for i := range int64(1000) {
		split = append(abi.AppendInt(split, i%300), 1)
	}
	for _, s := range []*abi.Shuffle{{}, {Fold: []abi.Fold{abi.FoldSum}}, {Top: &abi.Top{N: 2}}} {
		config := testConfig(t, s, 1, MinMemory)
		w := NewSortedWriter(config)
		err := w.Collect(split)
		written, finishErr := w.Finish()
		config.Foreign, config.Partitions = true, 3
		var got []byte
		for config.Partition = range 3 {
			got = append(got, readGroups(t, config, PartitionOf(written.Runs, 0))...)
		}
		if errors.Join(err, finishErr) != nil || !bytes.Equal(got, through(t, testConfig(t, s, 3, MinMemory), 1, split)) {
			t.Errorf("%+v: the partitions differ", s)
		}
	}
}
