package shuffle

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"wasmr/abi"
	"wasmr/abi/order"
)

type pair struct {
	partition  int
	key, value []byte // MessagePack
	sortKey    []byte
}

func testConfig(t testing.TB, s *abi.Shuffle, partitions, memory int) Config {
	return Config{Shuffle: s, Memory: make([]byte, memory), Dir: t.TempDir(), Partitions: partitions, Tick: func() {}}
}

// batches calls visit with each batch of a feed whose buffer starts at size.
func batches(fill func([]byte) (int, int, error), size int, visit func([]byte)) error {
	for buf := make([]byte, size); ; {
		n, _, err := fill(buf)
		if small, ok := errors.AsType[*abi.TooSmallError](err); ok {
			buf = make([]byte, small.Need)
		} else if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		visit(buf[:n])
	}
}

// parse reads a reduce batch.
func parse(batch []byte, visit func(mark byte, key, value []byte)) {
	var key []byte
	for len(batch) > 0 {
		mark, value := batch[0], 1
		if mark != abi.SameKey {
			value = abi.Skip(batch, 1)
			key = bytes.Clone(batch[1:value])
		}
		end := abi.Skip(batch, value)
		visit(mark, key, bytes.Clone(batch[value:end]))
		batch = batch[end:]
	}
}

// passThrough is a combiner that emits every value again.
func passThrough(p *Pass) error {
	var out []byte
	var cursor int64
	err := batches(p.Fill, 1000, func(batch []byte) {
		parse(batch, func(mark byte, _, value []byte) {
			cursor += int64(mark / abi.NewGroup)
			out = append(abi.AppendInt(out, cursor), value...)
		})
	})
	return errors.Join(err, p.Emit(out))
}

func randomKey(r *rand.Rand, shape, distinct int) []byte {
	n := r.IntN(distinct)
	switch shape {
	case 0:
		return abi.AppendString(nil, fmt.Sprint(n*7919))
	case 1:
		return abi.AppendString(nil, strings.Repeat("shared/", n%50)+fmt.Sprint(n)+strings.Repeat("\x00", n%3))
	case 2:
		return abi.AppendInt(nil, int64(n-distinct/2)<<(n%40))
	}
	return abi.AppendInt(abi.AppendString([]byte{abi.PairByte}, fmt.Sprintf("a long user name %08d", n/10)), int64(n%10))
}

func TestShuffleMatchesAPlainModel(t *testing.T) {
	for seed := range uint64(120) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 1))
			s := &abi.Shuffle{Descending: []bool{r.IntN(4) == 0, r.IntN(2) == 0}, Group: r.IntN(2),
				Partitioner: []string{abi.PartitionHash, abi.PartitionGuest, abi.PartitionRange}[r.IntN(3)]}
			s.Fold = [][]abi.Fold{nil, nil, {abi.FoldSum}, {abi.FoldSum}, {abi.FoldLast}, {abi.FoldMin, abi.FoldFirst}}[r.IntN(6)]
			s.Combiner, s.Value.Type = s.Fold == nil && r.IntN(2) == 0, []abi.Type{abi.TypeInt, abi.TypeAny}[seed%2]
			config := testConfig(t, s, 1+r.IntN(5), MinMemory<<r.IntN(3))
			config.Codec, config.NoCombine, config.Combiner = []string{"none", "s2", "zstd"}[r.IntN(3)], r.IntN(5) == 0, passThrough
			keyOrder, shape, distinct := order.Of(s), r.IntN(4), []int{1, 30, 3000, 1 << 30}[r.IntN(4)]
			for range config.Partitions - 1 {
				key, group, _, _ := keyOrder.Append(nil, randomKey(r, shape, distinct), 0)
				config.Boundaries = append(config.Boundaries, key[:group])
			}
			slices.SortFunc(config.Boundaries, bytes.Compare)

			var model []pair
			var runs []Run
			for range 1 + r.IntN(12) {
				config.Dir = t.TempDir()
				config.SortLate = seed%3 == 0 || seed%3 == 1 && r.IntN(2) == 0
				c := NewSortedWriter(config)
				for range r.IntN(6) {
					var batch []byte
					for range r.IntN(1500) {
						p := randomPair(r, config, randomKey(r, shape, distinct))
						if model = append(model, p); s.Partitioner == abi.PartitionGuest {
							batch = abi.AppendInt(batch, int64(p.partition))
						}
						batch = append(append(batch, p.key...), p.value...)
					}
					if err := errors.Join(c.Collect(batch), c.EndSplit()); err != nil {
						t.Fatal(err)
					}
				}
				written, err := c.Finish()
				if err != nil {
					t.Fatal(err)
				}
				runs = append(runs, written.Runs...)
			}
			slices.SortStableFunc(model, func(a, b pair) int { return bytes.Compare(a.sortKey, b.sortKey) })
			if seed%4 != 0 {
				config.Memory = config.Memory[:100<<10+r.IntN(300<<10)] // little enough for several passes
			}
			for partition := range config.Partitions {
				checkPartition(t, config, runs, partition, model)
			}
		})
	}
}

func randomPair(r *rand.Rand, config Config, key []byte) pair {
	s, keyOrder := config.Shuffle, order.Of(config.Shuffle)
	sortKey, group, _, _ := keyOrder.Append(nil, key, 0)
	p := pair{key: key, sortKey: sortKey, value: abi.AppendInt(nil, r.Int64N(200)-50)}
	if len(s.Fold) == 2 {
		p.value = abi.AppendString(append([]byte{abi.PairByte}, p.value...), strings.Repeat("v", r.IntN(40)))
	} else if (s.Fold == nil || s.Fold[0] == abi.FoldLast) && r.IntN(20) == 0 {
		size := r.IntN(400)
		if r.IntN(500) == 0 {
			size = 2 * MinMemory
		}
		p.value = abi.AppendString(nil, strings.Repeat("v", size))
	}
	switch s.Partitioner {
	case abi.PartitionHash:
		p.partition = order.Partition(sortKey[:group], config.Partitions)
	case abi.PartitionGuest:
		p.partition = r.IntN(config.Partitions)
	default:
		for _, boundary := range config.Boundaries {
			if bytes.Compare(sortKey[:group], boundary) >= 0 {
				p.partition++
			}
		}
	}
	return p
}

func modelFold(folds []abi.Fold, a, b []byte) []byte {
	if len(folds) == 2 {
		x, rest := abi.ReadInt(a, 1)
		y, _ := abi.ReadInt(b, 1)
		return append(abi.AppendInt([]byte{abi.PairByte}, min(x, y)), a[rest:]...)
	}
	if folds[0] == abi.FoldLast {
		return b
	}
	x, _ := abi.ReadInt(a, 0)
	y, _ := abi.ReadInt(b, 0)
	return abi.AppendInt(nil, x+y)
}

func checkPartition(t *testing.T, config Config, runs []Run, partition int, model []pair) {
	var want []pair
	for _, p := range model {
		if last := len(want) - 1; p.partition != partition {
			continue
		} else if config.Shuffle.Fold != nil && last >= 0 && bytes.Equal(want[last].key, p.key) {
			want[last].value = modelFold(config.Shuffle.Fold, want[last].value, p.value)
		} else {
			want = append(want, p)
		}
	}
	var segments []Segment
	for _, run := range runs {
		segments = append(segments, run.Segment(partition))
	}
	g, err := OpenGroups(config, segments, true)
	if err != nil {
		t.Fatal(err)
	}
	defer g.Close()
	keyOrder, at := order.Of(config.Shuffle), 0
	err = batches(g.Fill, 5000, func(batch []byte) {
		parse(batch, func(mark byte, key, value []byte) {
			if at == len(want) || !bytes.Equal(key, want[at].key) || !bytes.Equal(value, want[at].value) {
				t.Fatalf("record %d of partition %d is wrong: %x %.20x", at, partition, key, value)
			}
			starts := at == 0 || !bytes.Equal(keyOrder.GroupOf(want[at-1].sortKey), keyOrder.GroupOf(want[at].sortKey))
			if starts != (mark == abi.NewGroup) {
				t.Fatalf("record %d has the mark %d", at, mark)
			}
			at++
		})
	})
	if err != nil || at != len(want) {
		t.Fatalf("read %d of %d records: %v", at, len(want), err)
	}
}

func TestWriterErrors(t *testing.T) {
	for want, c := range map[string]struct {
		shuffle abi.Shuffle
		batch   string
	}{
		"cannot sum":     {abi.Shuffle{Fold: []abi.Fold{abi.FoldSum}}, "\xa1k\x01\xa1k\xa1v"},
		"folds 2 fields": {abi.Shuffle{Fold: []abi.Fold{abi.FoldSum, abi.FoldMax}}, "\xa1k\x01\xa1k\x01"},
		"answered 2":     {abi.Shuffle{Partitioner: abi.PartitionGuest}, "\x02\xa1k\x01"},
		"answered -1":    {abi.Shuffle{Partitioner: abi.PartitionGuest}, "\xff\xa1k\x01"},
		"has no order":   {abi.Shuffle{}, "\xd4\x01\x01\x01"},
		"truncated":      {abi.Shuffle{}, "\xa1k"},
	} {
		err := NewSortedWriter(testConfig(t, &c.shuffle, 2, MinMemory)).Collect([]byte(c.batch))
		if _, ok := errors.AsType[*DataError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzCollect gives a collector any bytes as a guest's batch.
func FuzzCollect(f *testing.F) {
	f.Add([]byte(strings.Repeat("\xa1k\x01\x92\xa1a\x02\x03", 9)), uint8(0))
	f.Add([]byte("\x01\xa1k\x92\x01\x02\x00\xa1k\x92\x01\xcb\x00\x00\x00\x00\x00\x00\x00\x00"), uint8(5))
	memory := make([]byte, MinMemory)
	f.Fuzz(func(t *testing.T, batch []byte, mode uint8) {
		s := &abi.Shuffle{Fold: [][]abi.Fold{{abi.FoldSum}, {abi.FoldMax, abi.FoldSum}, nil, nil}[mode&3], Combiner: mode&3 == 2, Group: 1}
		if mode&4 != 0 {
			s.Partitioner = abi.PartitionGuest
		}
		c := NewSortedWriter(Config{Shuffle: s, Memory: memory, Dir: t.TempDir(), Partitions: 2, Tick: func() {}, Combiner: passThrough})
		if err := c.Collect(batch); err != nil {
			if _, ok := errors.AsType[*DataError](err); !ok {
				t.Fatal(err)
			}
			return
		}
		if w, err := c.Finish(); err != nil || s.Fold == nil && w.Stats.Spilled != w.Stats.Records {
			t.Fatalf("%+v: %v", w.Stats, err)
		}
	})
}
