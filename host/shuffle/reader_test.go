package shuffle

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"wasmr/abi"
)

func TestASpillThatIsCutShortIsLost(t *testing.T) {
	var batch []byte
	for i := range 30_000 {
		batch = abi.AppendInt(abi.AppendString(batch, fmt.Sprint("key ", i)), 1)
	}
	for i, kept := range []int64{0, 0, 5, 5, 17, 17, 1000, 1000, 65_700, 65_700, 300_000, 300_000} {
		config := testConfig(t, &abi.Shuffle{}, 1, 16<<20)
		config.SortLate = i%2 == 0
		c := NewSortedWriter(config)
		err := c.Collect(batch)
		written, finishErr := c.Finish()
		runs := written.Runs
		if err := errors.Join(err, finishErr, os.Truncate(runs[0].Path, kept)); err != nil {
			t.Fatal(err)
		}
		g, err := OpenGroups(config, []Segment{runs[0].Segment(0)}, true)
		if err == nil {
			err = batches(g.Fill, 5000, func([]byte) {})
			g.Close()
		}
		if _, lost := errors.AsType[*LostError](err); !lost {
			t.Errorf("with %d bytes left: %v", kept, err)
		}
	}
}
