package output

import (
	"math/rand/v2"
	"strings"
	"testing"

	"wasmr/internal/offheap"
)

func mapped(t *testing.T, size int) []byte {
	memory, err := offheap.Map(size)
	must(t, err)
	t.Cleanup(func() { offheap.Unmap(memory) })
	return memory
}

func TestLargePartsPassThroughAShortQueue(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{writeSize, offheap.HugePage - 1, offheap.HugePage, 4 * offheap.HugePage, 9*offheap.HugePage + 77} {
		dir, want := t.TempDir(), ""
		p := NewParts(dir, "part-r-00000", Spec{Durable: true}, true)
		if rest := p.Borrow(mapped(t, 4*offheap.HugePage)); len(rest) != 2*offheap.HugePage {
			t.Fatalf("%d bytes are left to the task", len(rest))
		}
		for len(want) < size {
			line := strings.Repeat(string(rune('a'+r.IntN(26))), min(r.IntN(3<<20), size-len(want)-1))
			write(t, p, "", line, nil)
			write(t, p, "copy", line, nil)
			want += line + "\n"
		}
		wantFiles(t, p, map[string]string{"part-r-00000": want, "copy/part-r-00000": want})
	}
}
