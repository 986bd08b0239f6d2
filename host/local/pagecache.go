package local

import (
	"sync/atomic"

	"wasmr/host/input"
	"wasmr/host/job"
	"wasmr/host/plan"
	"wasmr/host/report/counter"
	"wasmr/host/task"
	"wasmr/host/worker"
)

// pageCache keeps a large job's spills in memory. The system would rather keep the input, which no
// task will read again, and then reducers would read from the disk while they write to it.
type pageCache struct {
	input, room int64
	crowded     atomic.Bool // the job's input and spills do not both fit
}

// leastSpillRate keeps the input of a job that spills little, for the next run.
const leastSpillRate = 0.25

func newPageCache(p *plan.Plan) *pageCache {
	return &pageCache{input: p.InputBytes(), room: worker.MachineMemory() * 2 / 3}
}

// spent returns the pieces of a map that had better leave the cache: all of them if, at the rate at
// which that map spilled, the job's input and spills will not both fit.
func (c *pageCache) spent(work *job.Work, result *task.Result) (pieces []input.Piece) {
	rate := float64(result.Counters.Get(counter.MapMaterializedBytes)) / float64(max(work.Bytes, 1))
	if rate < leastSpillRate || float64(c.input)*(1+rate) < float64(c.room) {
		return nil
	}
	c.crowded.Store(true)
	for _, split := range work.Spec.Splits {
		pieces = append(pieces, split.Pieces...)
	}
	return pieces
}
