// Package task runs one attempt at a task. Everything that it reads or writes is a local file.
package task

import (
	"time"

	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/host/output"
	"wasmr/host/program"
	"wasmr/host/report/counter"
	"wasmr/host/shuffle"
	"wasmr/internal/storage"
)

// Kind is the work that an attempt does.
type Kind string

// The kinds.
const (
	Describe Kind = "describe" // gives Result.Manifest, checked
	Sample   Kind = "sample"   // maps a little of the given splits, and gives Result.Boundaries
	Map      Kind = "map"
	Reduce   Kind = "reduce"
	Replay   Kind = "replay" // runs Spec.Case alone, and writes what it emits as a part file
)

// Spec is all that an attempt needs.
type Spec struct {
	Kind     Kind
	Program  program.Bundle
	Manifest *abi.Manifest
	Params   map[string]abi.Value
	Columns  map[string][]abi.Field // as in abi.Task
	Sides    []Side
	Stage    int
	Round    int
	Attempt  int // at this task, from 0

	Splits    []Split           // map, sample: adjacent splits, in order; exactly one if map-only
	Partition int               // reduce
	Segments  []shuffle.Segment // reduce: its partition of every run, in input order
	Case      *Case             // replay

	Reducers   int
	Boundaries [][]byte // sampled; explicit ones are read from the manifest
	NoCombine  bool
	SpillCodec string // "none", "s2" or "zstd"

	// Final sends the stage's records to part files and not to Result.Records. On a map of a stage
	// that shuffles, it shows the map output.
	Final  bool
	Output output.Spec
	// PartTag goes into the names of part files, so that stages and rounds cannot collide in a
	// named output: "" gives part-r-00000, and "s1" gives part-s1-r-00000.
	PartTag string

	ScratchDir string // the attempt's own; made if needed, and the caller's to remove
	OutputDir  string // likewise, for part files

	Started time.Time     // the guest's wall clock
	Timeout time.Duration // without progress; 0 is none
	SkipBad int           // bad records or groups that this attempt may set aside
	Limit   int64         // map at most this many records of each split; 0 is all
}

// Split is the input of one mapper instance: pieces of files, or segments of an earlier stage.
type Split struct {
	Index    int    // among all the stage's splits, in input order
	Seed     uint64 // of the guest that maps it
	Source   int    // in the stage's sources
	Pieces   []input.Piece
	Segments []shuffle.Segment
}

// Side is a side file or a broadcast stage.
type Side struct {
	Name      string
	File      storage.File // a side file
	Broadcast bool
	Segments  []shuffle.Segment // a broadcast
}

// Result is what a successful attempt made.
type Result struct {
	Manifest   *abi.Manifest
	Boundaries [][]byte

	Runs    []shuffle.Run // a shuffling map's spills, in input order
	Records *shuffle.Run  // the output of a stage that is not final; nil if it is empty
	// RecordBytes is the size of each segment of Records before compression. Unlike the stored
	// size it does not depend on the machine, so plans may depend on it.
	RecordBytes []int64
	Files       []output.File // under Spec.OutputDir

	// Digest differs if another attempt at the task emits other records.
	Digest   uint64
	Counters counter.Set
	Largest  []Group // a reduce's largest groups, largest first
	Status   string
	Log      string
}

// Group is a reduce group and its size.
type Group struct {
	Key     string `json:"key"` // as text, shortened
	Records int64  `json:"records"`
}

// Progress is how far a running attempt has come.
type Progress struct {
	Fraction float64 // of its input
	Records  int64   // read so far
	Status   string
}
