package sorting

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"wasmr/host/shuffle/segment"
	"wasmr/internal/offheap"
)

var keyShapes = map[string]func(r *rand.Rand) string{
	"random":        func(r *rand.Rand) string { return fmt.Sprintf("%x", r.Uint64())[:r.IntN(8)] },
	"digits":        func(r *rand.Rand) string { return fmt.Sprintf("user-%08d/%d", r.IntN(1+r.IntN(300)), r.IntN(1e9)) },
	"zeros":         func(r *rand.Rand) string { return "ab"[r.IntN(2):] + strings.Repeat("\x00", r.IntN(300)) },
	"long prefixes": func(r *rand.Rand) string { return strings.Repeat("shared/", 40*r.IntN(3)) + fmt.Sprint(r.IntN(50)) },
	"all alike":     func(*rand.Rand) string { return strings.Repeat("k", 70) },
	"sparse bits":   func(r *rand.Rand) string { return fmt.Sprintf("%064b%064b", r.IntN(1<<r.IntN(20)), r.IntN(4)) },
	"an outlier": func(r *rand.Rand) string {
		if r.IntN(3000) == 0 {
			return "\xff\xfe header"
		}
		return fmt.Sprintf("id %020d", r.Int64())
	},
}

func randomRecords(r *rand.Rand, key func(*rand.Rand) string, n int) (data []byte, offsets []uint32) {
	for range n {
		offsets = append(offsets, uint32(len(data)))
		data = segment.AppendRecord(data, []byte(key(r)), []byte{byte(r.IntN(256))})
	}
	return append(data, bytes.Repeat([]byte{0xee}, segment.Slack)...), offsets
}

func TestRecordsSortStably(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for name, key := range keyShapes {
		for _, n := range []int{1, 2, 5, 31, 32, 33, 255, 256, 3000, 10_000} {
			data, want := randomRecords(r, key, n)
			room := make([]byte, roomToSort(n))
			copy(offheap.View[uint32](room), want)
			slices.SortStableFunc(want, func(a, b uint32) int { return bytes.Compare(keyAt(data, a), keyAt(data, b)) })
			if !slices.Equal(sortRecords(data, room, n), want) {
				t.Errorf("%d records of %s are out of order", n, name)
			}
		}
	}
}

func TestPackingMatchesItsPortableTwin(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for name, key := range keyShapes {
		for _, depth := range []int{0, 3, 50, 270} {
			data, offsets := randomRecords(r, key, 200)
			words, want := make([]int64, len(offsets)), make([]int64, len(offsets))
			p := packing{depth: depth}
			p.runPortable(data, offsets, words)
			p.choose(len(offsets))
			twin := p
			twin.runPortable(data, offsets, want)
			p.run(data, offsets, words)
			if p != twin || !slices.Equal(words, want) {
				t.Errorf("%s at depth %d: %+v, want %+v", name, depth, p, twin)
			}
		}
	}
}

func TestWordsMatchThePortableTwins(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for n := 1; n < 100; n++ {
		words := make([]int64, n)
		for i := range words {
			words[i] = int64(r.Uint64())
		}
		sorted, got, pivot := slices.Sorted(slices.Values(words)), make([]int64, n), words[r.IntN(n)]
		for _, divide := range []func(to, from []int64, pivot int64) int{divide, dividePortable} {
			less := divide(got, words, pivot)
			slices.Sort(got[:less])
			slices.Sort(got[less:])
			if !slices.Equal(got, sorted) || got[less] != pivot {
				t.Fatalf("%v is divided at %d as %v", words, pivot, got)
			}
		}
		for _, sortFew := range []func(to, from []int64){sortFew, sortFewPortable} {
			few := slices.Clone(words[:min(n, fewWords)])
			want := slices.Sorted(slices.Values(few))
			if sortFew(few, few); !slices.Equal(few, want) {
				t.Fatalf("got %v, want %v", few, want)
			}
		}
		// With few levels it must fall back, from either buffer.
		if quicksort(words, got, words, n%3); !slices.Equal(words, sorted) {
			t.Fatalf("got %v, want %v", words, sorted)
		}
	}
}
