package task

import (
	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/host/output"
	"wasmr/host/report/counter"
	"wasmr/host/sandbox"
	"wasmr/host/shuffle"
)

// Result is what a successful attempt made.
type Result struct {
	Manifest   *abi.Manifest
	Boundaries [][]byte

	Runs    []shuffle.Run // the spills of a shuffling map or of a partitioned join side, in input order
	Records *shuffle.Run  // the output of a stage that is not final; nil if it is empty
	// RecordBytes is the size of each segment of Records before compression, and PartitionBytes that of
	// each partition of a join side. Unlike stored sizes they do not depend on the machine, so plans may
	// depend on them.
	RecordBytes, PartitionBytes []int64
	Files                       []output.File // under Spec.OutputDir
	Shapes                      *Shapes       // nil if none was observed

	// Digest differs if another attempt at the task emits other records.
	Digest uint64
	// These say that the job's code read the wall clock, abi.Task.Index, and a record's position.
	ReadClock, UsedIndex, UsedPosition bool

	Counters counter.Set
	Notes    input.Notes // of its readers
	Times    Times
	Profile  sandbox.Profile // if the program is profiled
	Largest  []Group         // a reduce's largest groups, largest first
	Status   string
	Log      string

	Reuse Reuse // set by an executor that has a store of results
}

// Reuse says whether a result came from an earlier run.
type Reuse struct {
	Reused   bool
	Released bool   // its scratch files have since been deleted
	WhyNot   string // if the user asked for reuse
}

// Group is a reduce group and its size.
type Group struct {
	Key     string `json:"key"` // as text, shortened
	Records int64  `json:"records"`
}

// Progress is how far a running attempt has come.
type Progress struct {
	Compiling bool    // it is waiting for its program to be compiled
	Fraction  float64 // of its input
	Records   int64   // read so far
	Status    string
}
