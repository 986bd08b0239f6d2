package mr

import (
	"runtime"
	"runtime/debug"
)

// gcPacer runs whole collections between batches. Go's own would run beside the plugin with write
// barriers on, and with one thread it can stay in that state for good. It remains as a safety net for
// code that allocates much, and holds the heap within the task's memory.
type gcPacer struct{ allocated, allowance, most int }

// leastAllowance is small enough that batches reuse memory which is still in the processor's cache.
const leastAllowance = 6 << 20

func (c *gcPacer) limitTo(memory int64) {
	c.allowance, c.most = leastAllowance, 1<<30
	if memory > 0 {
		c.most = int(memory / 8)
		c.allowance = min(c.allowance, c.most)
		debug.SetMemoryLimit(memory / 4 * 3)
	}
	debug.SetGCPercent(400)
}

// before is told of each batch that is about to be allocated.
func (c *gcPacer) before(size int) {
	c.allocated += size
	if c.allocated < c.allowance {
		return
	}
	runtime.GC()
	// A collection costs in proportion to what is live, so a large heap is collected less often.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	c.allocated, c.allowance = size, min(max(leastAllowance, 2*int(stats.HeapAlloc)), c.most)
}
