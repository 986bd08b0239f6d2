package shuffle

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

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
}

// BenchmarkShuffle times each side of the shuffle, over several map tasks' records.
func BenchmarkShuffle(b *testing.B) {
	const tasks, perTask, partitions = 4, 800_000, 8
	for _, shape := range benchShapes {
		r := rand.New(rand.NewPCG(1, 2))
		var emitted [][]byte
		for i := range tasks * perTask {
			if i%4000 == 0 {
				emitted = append(emitted, nil)
			}
			emitted[len(emitted)-1] = shape.record(r, emitted[len(emitted)-1])
		}
		memory, err := offheap.Map(256 << 20)
		if err != nil {
			b.Fatal(err)
		}
		config := Config{Shuffle: &shape.shuffle, Memory: memory, Partitions: partitions, Tick: func() {}}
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
		perRecord := func(b *testing.B) { b.ReportMetric(float64(b.Elapsed())/float64(b.N*tasks*perTask), "ns/record") }
		b.Run(shape.name+"/map", func(b *testing.B) {
			for b.Loop() {
				mapAll()
			}
			perRecord(b)
		})
		b.Run(shape.name+"/reduce", func(b *testing.B) {
			runs := mapAll()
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
			perRecord(b)
		})
		offheap.Unmap(memory)
	}
}
