package shuffle

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"wasmr/abi"
)

// appendMostlyFlat appends a value that is usually one that the vectored loops take.
func appendMostlyFlat(r *rand.Rand, b []byte, distinct, depth int) []byte {
	same := rand.New(rand.NewPCG(uint64(r.IntN(distinct)), 0))
	n := int64(same.Uint64()) >> same.IntN(64)
	switch kind := r.IntN(100); {
	case kind < 50 && depth == 0 || kind == 0:
		fields := r.IntN(4) + 14*(r.IntN(51)/50)
		b = abi.AppendArray(b, fields)
		for range fields {
			b = appendMostlyFlat(r, b, distinct, depth+1)
		}
		return b
	case kind == 50:
		return abi.AppendFloat(b, float64(n))
	case kind == 51:
		return append(b, abi.NilByte)
	case kind%8 == 0:
		return abi.AppendInt(b, n)
	case kind%8 == 1:
		return binary.BigEndian.AppendUint64(append(b, 0xd3), uint64(max(n, -n)))
	case kind%8 == 2:
		return abi.AppendUint(b, same.Uint64()>>same.IntN(65))
	}
	text := bytes.Repeat([]byte("k"), same.IntN(2<<same.IntN(9)))
	if len(text) > 0 {
		text[same.IntN(len(text))] = byte(same.IntN(20))
	}
	return abi.AppendString(b, text)
}

func TestVectoredLoopsMatchTheirTwins(t *testing.T) {
	if !hasAVX2 {
		t.Skip("this processor runs only the twins")
	}
	defer func() { hasAVX2 = true }()
	for seed := range uint64(24) {
		r := rand.New(rand.NewPCG(seed, 1))
		var batch []byte
		for range 4000 {
			batch = appendMostlyFlat(r, appendMostlyFlat(r, batch, 1+int(seed*seed*seed), 0), 1000, 0)
		}
		shuffle := func(vectored bool) (run, groups []byte) {
			hasAVX2 = vectored
			config := testConfig(t, &abi.Shuffle{Group: int(seed % 3)}, 2, 8<<20)
			config.SortLate = true
			w := NewSortedWriter(config)
			err := w.Collect(batch)
			written, finishErr := w.Finish()
			run, readErr := os.ReadFile(written.Runs[0].Path)
			g, openErr := OpenGroups(config, PartitionOf(written.Runs, 1), seed%4 != 0)
			if err := errors.Join(err, finishErr, readErr, openErr); err != nil {
				t.Fatal(err)
			}
			defer g.Close()
			count := func(buf []byte) (n, count int, err error) {
				n, count, err = g.Fill(buf)
				groups = fmt.Append(groups, count)
				return n, count, err
			}
			if err := batches(count, 20_000, func(b []byte) { groups = append(groups, b...) }); err != nil {
				t.Fatal(err)
			}
			return run, fmt.Append(groups, g.Largest(), g.Stats())
		}
		run, groups := shuffle(true)
		if wantRun, wantGroups := shuffle(false); !bytes.Equal(run, wantRun) || !bytes.Equal(groups, wantGroups) {
			t.Errorf("seed %d: the runs are alike: %v; the groups: %v", seed, bytes.Equal(run, wantRun), bytes.Equal(groups, wantGroups))
		}
	}
}
