package worker

import (
	"cmp"
	"fmt"
	"runtime"
)

const (
	mib = 1 << 20

	// MinMemory is the least that a job can run in.
	MinMemory = 64 * mib

	defaultSlotMemory = 1024 * mib
	minSlotMemory     = 160 * mib // slots are dropped until each has this much
	parentMemory      = 40 * mib
	processMemory     = 56 * mib // a worker's code, compiled guest, heap and I/O buffers
	maxReaderMemory   = 128 * mib
	maxShuffleMemory  = 1024 * mib
)

// budget is how one worker's share of --memory is spent.
type budget struct {
	Total   int64
	Heap    int64 // what the collector aims to stay under
	Shuffle int64
	Guest   int64
	Reader  int64 // the part of Guest that the reader of a columnar file takes, on the heap
}

// divide applies the defaults, drops slots that do not fit, and shares the memory among the rest.
func divide(slots int, memory int64) (int, int64, budget, error) {
	slots = cmp.Or(slots, runtime.GOMAXPROCS(0))
	memory = cmp.Or(memory, max(min(int64(slots)*defaultSlotMemory, MachineMemory()/2), MinMemory))
	if memory < MinMemory {
		return 0, 0, budget{}, fmt.Errorf("--memory must be at least %dMiB: a job is two processes", MinMemory/mib)
	}
	if slots < 1 {
		return 0, 0, budget{}, fmt.Errorf("--slots must be at least 1")
	}
	shared := memory - min(parentMemory, memory/4)
	slots = int(max(min(int64(slots), shared/minSlotMemory), 1))
	b := budget{Total: shared / int64(slots)}
	process := min(processMemory, b.Total*2/5)
	b.Heap = max(process/2, b.Total/16)
	b.Shuffle = min((b.Total-process)/3, maxShuffleMemory) &^ (2*mib - 1)
	b.Guest = b.Total - process - b.Shuffle
	b.Reader = min(b.Guest/8, maxReaderMemory)
	return slots, memory, b, nil
}

// residentLimit is where a worker is killed. Only what escapes the other limits can reach it: a
// guest's tables and call stack, and the compiler. Below the floor an honest compile might.
func residentLimit(share int64) int64 { return max(share, 256*mib) }
