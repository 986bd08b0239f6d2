package text

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestFindMarksMatchesPortable(t *testing.T) {
	rng, set := rand.New(rand.NewPCG(2, 0)), MarkSet{0, 1, 0x80, 0xff}
	for range 300 {
		n, spread := 1+rng.IntN(500), 1+rng.IntN(256)
		data := make([]byte, n+64)
		var want []uint32
		for i := range data {
			if data[i] = byte(rng.IntN(spread)); i < (n+63)&^63 && (data[i] <= 1 || data[i] == 0x80 || data[i] == 0xff) {
				want = append(want, uint32(i+9))
			}
		}
		for _, find := range []func([]byte, int, MarkSet, uint32, []uint32) int{findMarks, findMarksPortable} {
			marks := make([]uint32, n+128)
			if got := marks[:find(data, n, set, 9, marks)]; !slices.Equal(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	}
}
