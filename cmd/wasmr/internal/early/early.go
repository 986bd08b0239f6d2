// Package early does what cannot wait for main.
//
// Initialising the libraries takes a process some milliseconds, and a job has two such processes, one
// after the other. Go initialises a package once those that it imports are ready. This one needs no
// network, so it comes before the many that do, and the two processes overlap.
package early

import (
	"os"
	"runtime/debug"
	"slices"

	"wasmr/host/worker/spawn"
)

// jobCommands nearly always need a worker.
var jobCommands = []string{"submit", "inspect", "streaming", "pipe"}

// gcPercent lets a small job end before the first collection. The libraries nearly fill Go's usual first heap.
const gcPercent = 200

func init() {
	if len(os.Args) < 2 {
		return
	}
	isJob := slices.Contains(jobCommands, os.Args[1])
	if isJob || os.Args[1] == spawn.Arg {
		debug.SetGCPercent(gcPercent)
	}
	if isJob {
		spawn.StartSpare()
	}
}

// Stop ends the worker that was started, if no job has taken it.
func Stop() {
	if unused := spawn.TakeSpare(); unused != nil {
		unused.Close()
	}
}
