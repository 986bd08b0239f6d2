package join

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"wasmr/abi"
	"wasmr/host/shuffle"
)

// record has a key that matches the same id, unless that is negative.
type record struct {
	id         int
	key, value []byte
}

var kinds = []abi.JoinKind{abi.JoinInner, abi.JoinLeft, abi.JoinFull, abi.JoinSemi, abi.JoinAnti}

func randomSide(r *rand.Rand, shape, count, keys int, hot float64) (side []record) {
	for i := range count {
		rec := record{id: r.IntN(keys), value: abi.AppendString(nil, fmt.Sprint(i, strings.Repeat("v", r.IntN(40))))}
		if r.Float64() < hot {
			rec.id = 0
		}
		switch shape {
		case 0:
			rec.key = abi.AppendInt(nil, int64(rec.id)*1001-5000)
		case 1:
			rec.key = abi.AppendString(nil, strings.Repeat("k", rec.id%300)+fmt.Sprint(rec.id))
		case 2:
			rec.key = abi.AppendInt([]byte("\x92\xa1x"), int64(rec.id))
		default:
			rec.key = [][]byte{abi.AppendInt(nil, int64(rec.id)), abi.AppendFloat(nil, float64(rec.id))}[r.IntN(2)]
		}
		switch r.IntN(30) {
		case 0:
			rec.id, rec.key = -1, []byte([]string{"\xc0", "\x92\xa1x\xc0"}[r.IntN(2)])
		case 1:
			rec.value = []byte{abi.NilByte}
		case 2:
			rec.value = abi.AppendString(nil, strings.Repeat("v", r.IntN(2)*r.IntN(2)*r.IntN(40_000)))
		}
		side = append(side, rec)
	}
	return side
}

// model is the join in the order that the package promises.
func model(kind abi.JoinKind, left, right []record, buildIsLeft bool) (out []string) {
	add := func(key, l, r []byte, sides byte) {
		out = append(out, string(slices.Concat([]byte{0x94}, key, l, r, []byte{sides})))
	}
	null := []byte{abi.NilByte}
	matches := func(rec record, side []record) (found []record) {
		for _, other := range side {
			if rec.id >= 0 && other.id == rec.id {
				found = append(found, other)
			}
		}
		return found
	}
	pairs := kind != abi.JoinSemi && kind != abi.JoinAnti
	lefts := func(withPairs bool) {
		for _, l := range left {
			found := matches(l, right)
			if len(found) == 0 && kind != abi.JoinInner && kind != abi.JoinSemi || len(found) > 0 && kind == abi.JoinSemi {
				add(l.key, l.value, null, abi.HasLeft)
			}
			for i := 0; withPairs && i < len(found); i++ {
				add(l.key, l.value, found[i].value, abi.HasLeft|abi.HasRight)
			}
		}
	}
	rights := func(withPairs bool) {
		for _, r := range right {
			found := matches(r, left)
			if len(found) == 0 && kind == abi.JoinFull {
				add(r.key, null, r.value, abi.HasRight)
			}
			for i := 0; withPairs && i < len(found); i++ {
				add(r.key, found[i].value, r.value, abi.HasLeft|abi.HasRight)
			}
		}
	}
	if buildIsLeft {
		rights(pairs)
		lefts(false)
	} else {
		lefts(pairs)
		rights(false)
	}
	return out
}

func newConfig(t *testing.T, memory int) shuffle.Config {
	return shuffle.Config{Memory: make([]byte, memory), Dir: t.TempDir(), Tick: func() {}, Partitions: 3}
}

func write(t *testing.T, w shuffle.Writer, side []record) []shuffle.Run {
	t.Helper()
	var batch []byte
	for _, rec := range side {
		batch = append(append(batch, rec.key...), rec.value...)
	}
	err := w.Collect(batch)
	written, finishErr := w.Finish()
	if err := errors.Join(err, finishErr); err != nil {
		t.Fatal(err)
	}
	return written.Runs
}

func store(t *testing.T, side []record) []shuffle.Segment {
	return shuffle.PartitionOf(write(t, shuffle.NewStoredWriter(newConfig(t, 0)), side), 0)
}

func read(t *testing.T, config shuffle.Config, j *abi.Join, sides Sides, cache *Cache) (out []string) {
	t.Helper()
	r, err := Open(config, j, sides, cache)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	for buf := make([]byte, 500); ; {
		n, records, err := r.Fill(buf)
		if small, ok := errors.AsType[*abi.TooSmallError](err); ok {
			buf = make([]byte, small.Need)
			continue
		}
		if err == io.EOF {
			return out
		}
		for i := 0; i < n; records-- {
			end := abi.Skip(buf, i)
			out, i = append(out, string(buf[i:end])), end
		}
		if err != nil || records != 0 {
			t.Fatalf("the count is off by %d: %v", records, err)
		}
	}
}

func TestJoinsMatchAPlainModel(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 1))
		j, shape, buildIsLeft := &abi.Join{Kind: kinds[seed%5]}, r.IntN(4), seed/5%2 == 0
		if shape == 3 {
			j.Key.Type = abi.TypeInferred
		}
		keys := []int{20, 500, 5000}[r.IntN(3)]
		left := randomSide(r, shape, r.IntN(2)*r.IntN(600)+r.IntN(3), keys, 0.9*float64(r.IntN(2)))
		right := randomSide(r, shape, r.IntN(400), keys, 0)
		build, probe := right, left
		if buildIsLeft {
			build, probe = left, right
		}
		want := model(j.Kind, left, right, buildIsLeft)
		for _, memory := range []int{8 << 10, 4 << 20} {
			config, cache := newConfig(t, memory), &Cache{}
			whole := Sides{Build: store(t, build), Probe: store(t, probe), BuildIsLeft: buildIsLeft}
			if got := read(t, config, j, whole, cache); !slices.Equal(got, want) {
				t.Fatalf("seed %d, %d bytes: %d records, want %d, or they differ", seed, memory, len(got), len(want))
			}

			// The probe side in pieces, as for a broadcast or a hot key.
			var got []string
			for piece := range slices.Chunk(probe, 150) {
				got = append(got, read(t, config, j, Sides{whole.Build, store(t, piece), buildIsLeft, Probed}, cache)...)
			}
			if NeedsRemainder(j.Kind, buildIsLeft) {
				got = append(got, read(t, config, j, Sides{whole.Build, whole.Probe, buildIsLeft, Remainder}, cache)...)
			}
			if !slices.Equal(got, want) {
				t.Fatalf("seed %d, %d bytes, in pieces: %d records, want %d, or they differ", seed, memory, len(got), len(want))
			}
		}
		got := hashedJoin(t, j, build, probe, buildIsLeft)
		if slices.Sort(want); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
			t.Fatalf("seed %d, hashed: %d records, want %d, or they differ", seed, len(got), len(want))
		}
	}
}

// filtered is a writer with a filter before it.
type filtered struct {
	shuffle.Writer
	filter *FilteringWriter
}

func (f filtered) Collect(batch []byte) error { return f.filter.Collect(batch) }

// hashedJoin partitions both sides, and filters the probe side if it may.
func hashedJoin(t *testing.T, j *abi.Join, build, probe []record, buildIsLeft bool) (out []string) {
	builds := write(t, shuffle.NewHashedWriter(newConfig(t, 64<<10), j.Key), build)
	writer := shuffle.NewHashedWriter(newConfig(t, 64<<10), j.Key)
	if MayFilter(j.Kind, !buildIsLeft) {
		filter, err := NewFilter(j.Key, store(t, build), nil, func() {})
		if err != nil {
			t.Fatal(err)
		}
		writer = filtered{writer, filter.Before(writer.Collect)}
	}
	probes, config := write(t, writer, probe), newConfig(t, 1<<20)
	for p := range config.Partitions {
		out = append(out, read(t, config, j, Sides{shuffle.PartitionOf(builds, p), shuffle.PartitionOf(probes, p), buildIsLeft, Whole}, &Cache{})...)
	}
	return out
}

func TestAFilterDropsNearlyAllThatCannotMatch(t *testing.T) {
	for _, step := range []int64{1, -32, 1 << 40} {
		testFilter(t, step)
	}
}

func testFilter(t *testing.T, step int64) {
	const keys, others = 20_000, 100_000
	var small, large []record
	for i := range int64(keys + others) {
		rec := record{key: abi.AppendInt(nil, i*step), value: []byte{1}}
		if large = append(large, rec); i%((keys+others)/keys) == 0 {
			small = append(small, rec)
		}
	}
	filter, err := NewFilter(abi.Field{}, store(t, small), nil, func() {})
	if err != nil {
		t.Fatal(err)
	}
	stored := shuffle.NewStoredWriter(newConfig(t, 0))
	w := filter.Before(stored.Collect)
	kept := shuffle.PartitionOf(write(t, filtered{stored, w}, large), 0)
	if w.Dropped < others*99/100 {
		t.Errorf("only %d of %d were dropped", w.Dropped, others)
	}
	matches := read(t, newConfig(t, 4<<20), &abi.Join{Kind: abi.JoinSemi}, Sides{Build: store(t, small), Probe: kept}, &Cache{})
	if len(matches) != keys || !bytes.HasPrefix([]byte(matches[0]), []byte{0x94, 0}) {
		t.Errorf("%d of %d keys are left", len(matches), keys)
	}
}

// The first keys all match, so the filter rests before it wins a trial.
func TestAFilterKeepsTheSameWhetherOrNotItIsAsked(t *testing.T) {
	const keys, all = 16 * trialRecords, 200_000
	var small []record
	for i := range int64(keys) {
		small = append(small, record{key: abi.AppendInt(nil, i), value: []byte{1}})
	}
	filter, err := NewFilter(abi.Field{}, store(t, small), nil, func() {})
	if err != nil {
		t.Fatal(err)
	}
	run := func(step int64, asks bool) (kept []byte, dropped int64) {
		w := filter.Before(func(batch []byte) error {
			kept = append(kept, batch...)
			return nil
		})
		for first := int64(0); first < all; first += step {
			var numbers, batch []byte
			indexes := make([]byte, 4*step)
			for i := range step {
				numbers = binary.LittleEndian.AppendUint64(numbers, uint64(first+i))
				binary.LittleEndian.PutUint32(indexes[4*i:], uint32(i))
			}
			if asks {
				indexes = indexes[:4*w.MayMatch(numbers, indexes)]
			}
			for index := range slices.Chunk(indexes, 4) {
				batch = abi.AppendString(abi.AppendInt(batch, first+int64(binary.LittleEndian.Uint32(index))), make([]byte, 100))
			}
			if err := w.Collect(batch); err != nil {
				t.Fatal(err)
			}
		}
		return kept, w.Dropped
	}
	want, wantDropped := run(1000, false)
	if got, dropped := run(4000, true); !bytes.Equal(got, want) || dropped != wantDropped || dropped < all/2 {
		t.Errorf("%d bytes are kept and %d records dropped, against %d and %d", len(got), dropped, len(want), wantDropped)
	}
}

func BenchmarkFilter(b *testing.B) {
	const records = 4000
	var batch []byte
	for i := range uint64(records) {
		batch = append(binary.BigEndian.AppendUint64(append(batch, 0xd3), i/4), abi.PairByte)
		batch = binary.BigEndian.AppendUint64(append(batch, 0xd3), i*i)
		batch = binary.BigEndian.AppendUint64(append(batch, 0xd3), i)
	}
	filter, _ := NewFilter(abi.Field{}, nil, nil, func() {})
	w := filter.Before(func([]byte) error { return nil })
	for b.Loop() {
		if err := w.Collect(batch); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*records), "ns/record")
}
