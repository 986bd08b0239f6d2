package aggregate

import (
	"maps"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"wasmr/abi"
	"wasmr/host/shuffle/emitted"
	"wasmr/host/shuffle/fold"
)

// totals is an Output that adds up integers by their sort keys.
type totals map[string]int64

func (t totals) AddCombined(_ int, key, value []byte) error {
	n, _ := abi.ReadInt(value, 0)
	t[string(key)] += n
	return nil
}

func (t totals) AddUncombined(partition int, key, value []byte) error {
	return t.AddCombined(partition, key, value)
}

func TestShortSumsMatchThePortableLoop(t *testing.T) {
	const records = 50_000
	r := rand.New(rand.NewPCG(1, 2))
	var batch []byte
	for range records {
		word := strconv.Itoa(r.IntN(1+r.IntN(5000))) + "\x00bcdefghijk"
		batch = abi.AppendInt(abi.AppendString(batch, word[:r.IntN(len(word)+1)]), r.Int64N(160)-32)
	}
	end := len(batch)
	batch = append(batch, make([]byte, shortReach)...)

	want, got := totals{}, totals{}
	a := NewFolding(emitted.Parser{Partitions: 1}, fold.New(&abi.Shuffle{Fold: []abi.Fold{abi.FoldSum}}), false, make([]byte, 8<<20), got)
	var probes [probeBatch]probe
	for i, n := 0, 0; i < end; {
		n, i = readShort(a.table, &probes, 0, batch, i)
		for _, p := range probes[:n] {
			want[string(p.appendKey(nil))] += p.n
		}
	}
	taken, _, err := a.Add(batch[:end])
	if err != nil || a.Drain() != nil || taken != records || a.Input != records {
		t.Fatalf("took %d records, and counted %d: %v", taken, a.Input, err)
	}
	if !maps.Equal(got, want) || a.Output != int64(len(want)) {
		t.Fatalf("the %d sums differ from the %d of the portable loop", a.Output, len(want))
	}
}

func TestAShortSumThatOverflowsBecomesAProbe(t *testing.T) {
	a := NewFolding(emitted.Parser{Partitions: 1}, fold.New(&abi.Shuffle{Fold: []abi.Fold{abi.FoldSum}}), false, make([]byte, 1<<20), totals{})
	var ones []byte
	for range 4 * ringSize {
		ones = append(ones, "\xa1k\x01"...)
	}
	for _, batch := range [][]byte{abi.AppendInt([]byte("\xa1k"), math.MaxInt64-1), ones} {
		if _, _, err := a.Add(batch); err != nil {
			t.Fatal(err)
		}
	}
	for _, s := range a.table.slots {
		if !s.isEmpty() && !s.isIndirect() {
			t.Fatalf("the sum stayed in its slot, as %d", s.value)
		}
	}
}
