package local

import (
	"testing"

	"wasmr/host/input"
	"wasmr/host/job"
	"wasmr/host/report/counter"
	"wasmr/host/task"
)

func TestInputIsEvictedOnlyToMakeRoomForSpills(t *testing.T) {
	work := &job.Work{Bytes: 100, Spec: &task.Spec{Splits: []task.Split{{Pieces: []input.Piece{{Length: 100}}}}}}
	for _, c := range []struct {
		input, spilled int64
		evicted        bool
	}{{400, 100, false}, {600, 100, true}, {400, 200, true}, {5000, 5, false}} {
		cache, result := &pageCache{input: c.input, room: 1000}, &task.Result{Counters: counter.Set{}}
		result.Counters.Add(counter.MapMaterializedBytes, c.spilled)
		if evicted := len(cache.spent(work, result)) > 0; evicted != c.evicted || cache.crowded.Load() != c.evicted {
			t.Errorf("%+v: evicted is %v", c, evicted)
		}
	}
}
