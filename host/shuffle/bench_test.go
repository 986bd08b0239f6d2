package shuffle

import (
	"fmt"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"
	"time"

	"wasmr/abi"
	"wasmr/internal/offheap"
)

var benchShapes = []struct {
	name    string
	shuffle abi.Shuffle
	record  func(r *rand.Rand, b []byte) []byte
}{
	{"ids", abi.Shuffle{}, func(r *rand.Rand, b []byte) []byte {
		b = append(abi.AppendString(b, fmt.Sprint("c", r.IntN(300_000))), 0x93, 1)
		return abi.AppendInt(abi.AppendString(b, fmt.Sprint("o", r.IntN(1e7))), r.Int64N(1e5))
	}},
	{"tuples", abi.Shuffle{Group: 1}, func(r *rand.Rand, b []byte) []byte {
		b = abi.AppendString(append(b, abi.PairByte), fmt.Sprintf("user-%08d", r.IntN(1+r.IntN(1+r.IntN(100_000)))))
		return append(abi.AppendInt(b, 1.8e9+r.Int64N(1e6)), abi.NilByte)
	}},
	{"lines", abi.Shuffle{}, func(r *rand.Rand, b []byte) []byte {
		return append(abi.AppendString(b, fmt.Sprintf("%016x%084d", r.Uint64(), 0)), abi.NilByte)
	}},
	{"counts", abi.Shuffle{Fold: []abi.Fold{abi.FoldSum}}, func(r *rand.Rand, b []byte) []byte {
		return append(abi.AppendString(b, fmt.Sprint("w", r.IntN(1+r.IntN(1+r.IntN(100_000))))), 1)
	}},
	{"counts-long-keys", abi.Shuffle{Fold: []abi.Fold{abi.FoldSum}}, func(r *rand.Rand, b []byte) []byte {
		return append(abi.AppendString(b, fmt.Sprintf("%036d", r.IntN(1+r.IntN(1+r.IntN(100_000))))), 1)
	}},
	{"sums-many-keys", abi.Shuffle{Fold: []abi.Fold{abi.FoldSum}}, func(r *rand.Rand, b []byte) []byte {
		return abi.AppendInt(abi.AppendInt(b, r.Int64N(400_000)), r.Int64N(1e5))
	}},
	{"sums-of-floats", abi.Shuffle{Fold: []abi.Fold{abi.FoldSum}}, func(r *rand.Rand, b []byte) []byte {
		return abi.AppendFloat(abi.AppendString(b, fmt.Sprint("s", r.IntN(1000))), float64(r.IntN(1e5))/100)
	}},
	{"means", abi.Shuffle{Fold: []abi.Fold{abi.FoldMean}}, func(r *rand.Rand, b []byte) []byte {
		return abi.AppendFloat(abi.AppendString(b, fmt.Sprint("s", r.IntN(1000))), float64(r.IntN(1e5))/100)
	}},
	{"four-folds", abi.Shuffle{Fold: []abi.Fold{abi.FoldMin, abi.FoldMax, abi.FoldSum, abi.FoldSum}}, func(r *rand.Rand, b []byte) []byte {
		n := r.Int64N(2000) - 1000
		b = append(abi.AppendString(b, fmt.Sprint("s", r.IntN(1000))), 0x94)
		return append(abi.AppendInt(abi.AppendInt(abi.AppendInt(b, n), n), n), 1)
	}},
	{"long-shared-prefixes", abi.Shuffle{}, func(r *rand.Rand, b []byte) []byte {
		return append(abi.AppendString(b, fmt.Sprintf("https://shop.example/catalog/%d/item?id=%d", r.IntN(20), r.IntN(100_000))), 1)
	}},
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkShuffle times each side of the shuffle, over several map tasks' records.
func BenchmarkShuffle(b *testing.B) {
	for _, shape := range benchShapes {
		b.Run(shape.name, func(b *testing.B) { benchmarkShape(b, &shape.shuffle, shape.record) })
	}
}

func benchmarkShape(b *testing.B, s *abi.Shuffle, record func(*rand.Rand, []byte) []byte) {
	const tasks, perTask, partitions = 4, 800_000, 8
	r := rand.New(rand.NewPCG(1, 2))
	var emitted [][]byte
	for i := range tasks * perTask {
		if i%4000 == 0 {
			emitted = append(emitted, nil)
		}
		emitted[len(emitted)-1] = record(r, emitted[len(emitted)-1])
	}
	memory, err := offheap.Map(256 << 20)
	if err != nil {
		b.Fatal(err)
	}
	config := Config{Shuffle: s, Memory: memory, Partitions: partitions, SortLate: true, Tick: func() {}}
	dir := b.TempDir()
	mapAll := func() (runs []Run) {
		_ = os.RemoveAll(dir)
		for task := range tasks {
			config.Dir = fmt.Sprint(dir, "/", task)
			c := NewSortedWriter(config)
			for _, batch := range emitted[task*len(emitted)/tasks:][:len(emitted)/tasks] {
				if err := c.Collect(batch); err != nil {
					b.Fatal(err)
				}
			}
			written, err := c.Finish()
			if err != nil {
				b.Fatal(err)
			}
			runs = append(runs, written.Runs...)
		}
		return runs
	}
	perRecord := func(b *testing.B, since time.Duration) {
		b.ReportMetric(float64(cpuTime()-since)/float64(b.N*tasks*perTask), "cpu-ns/record")
	}
	b.Run("map", func(b *testing.B) {
		start := cpuTime()
		for b.Loop() {
			mapAll()
		}
		perRecord(b, start)
	})
	b.Run("reduce", func(b *testing.B) {
		runs := mapAll()
		start := cpuTime()
		for b.Loop() {
			for partition := range partitions {
				var segments []Segment
				for _, run := range runs {
					segments = append(segments, run.Segment(partition))
				}
				g, err := OpenGroups(config, segments, true)
				if err == nil {
					err = batches(g.Fill, 128<<10, func([]byte) {})
				}
				if err != nil {
					b.Fatal(err)
				}
				g.Close()
			}
		}
		perRecord(b, start)
	})
	offheap.Unmap(memory)
}
