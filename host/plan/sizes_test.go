package plan

import "testing"

func TestSplitsOutweighWhatEachGuestSetsUp(t *testing.T) {
	for _, c := range []struct{ given, sides, want int64 }{
		{0, 0, 0},
		{0, mib / 4, 0},
		{0, 39 * mib, 512 * mib},
		{0, 64 * mib, 512 * mib},
		{4 * mib, 39 * mib, 0},
	} {
		tuning := Tuning{SplitSize: c.given}
		if got := tuning.MinSplit(c.sides); got != c.want {
			t.Errorf("--split-size %d with %d bytes of side files: got %d, want %d", c.given, c.sides, got, c.want)
		}
	}
}

func TestAMapTaskEndsAtManyPieces(t *testing.T) {
	cutter := MapCutter{total: 100 * mib, target: 100 * mib}
	for split, wantEnd := range []bool{false, true, false, true} {
		if ends := cutter.Add(1, mapTaskPieces/2, false); ends != wantEnd {
			t.Errorf("split %d ends a task: %v", split, ends)
		}
	}
}
