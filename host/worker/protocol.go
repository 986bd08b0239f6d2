// Package worker runs attempts in child processes, and supervises them. The process is the second
// wall around a guest, and killing it is how a guest that runs away is stopped.
package worker

import (
	"wasmr/host/program"
	"wasmr/host/task"
)

// setup is the first message to a worker.
type setup struct {
	Budget  budget
	Machine program.Machine
}

type op int

const (
	opLoad             op = iota // compile Spec.Program, or read it from the cache
	opLoadCached                 // the same, but answer NotCached rather than compile
	opRun                        // run Spec
	opLocate                     // find the record that Place and Cursor name
	opLocateInCombiner           // the same, with Spec.Program loaded
	opTrace                      // run Spec.Case, and answer with its stack if it gets stuck
)

type request struct {
	Op     op
	Spec   *task.Spec
	Place  task.Place
	Cursor uint64
}

// reply with a Place is a notice; any other ends the request.
type reply struct {
	Place     *task.Place
	Result    *task.Result
	Failure   *task.Failure
	Case      *task.Case
	Stack     string
	NotCached bool
}
