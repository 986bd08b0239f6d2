// Package task runs one attempt at a task. Everything that it reads or writes is a local file.
//
// An attempt makes one pass over its input, or more if it must skip bad records. A pass starts an
// instance of the program for each split that it maps, for the partition that it reduces, and for each
// run of a combiner. What an instance is asked to do is its step.
package task

import (
	"time"

	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/host/output"
	"wasmr/host/program"
	"wasmr/host/shuffle"
	"wasmr/host/shuffle/join"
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

	// These two run no guest, and take exactly one split of a stage's records.
	Repartition Kind = "repartition" // writes them again, as Spec.JoinSide says
	Export      Kind = "export"      // writes them as the part file Split.Index, in the types of Spec.Shapes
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

	Splits    []Split           // map, sample: adjacent splits, in order
	Partition int               // reduce
	Segments  []shuffle.Segment // reduce: its partition of every run, in input order
	Case      *Case             // replay
	// Foreign says that Segments may also hold the records of other partitions, because they were
	// partitioned by hash for another count of reducers.
	Foreign bool
	// Partial says that a map's input holds the partial results of the stage's folds, and not values.
	Partial bool
	// JoinSide prepares the stage's records for the join that is their only reader.
	JoinSide *JoinSide
	// Observe asks for the shapes of the stage's records, when they go to Result.Records.
	Observe bool
	// Shapes is the merged Result.Shapes of the stage's earlier tasks, for a reduce or an export.
	Shapes *Shapes

	Reducers   int
	Boundaries [][]byte // sampled; explicit ones are read from the manifest
	NoCombine  bool
	SortLate   bool   // as in shuffle.Config
	SpillCodec string // "none", "s2" or "zstd"

	// Final sends the stage's records to part files and not to Result.Records. On a map of a stage
	// that shuffles, it shows the map output.
	Final  bool
	Output output.Spec
	// Declared is what Output.Main was before its inferred types were resolved, for an export.
	Declared *abi.Output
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
	Segments []shuffle.Segment // of a join, its probe side
	Join     *Join             // if the source is a join
}

// Join is the rest of a split's input, when that is a join of two stages.
type Join struct {
	Build       []shuffle.Segment // the side that goes into a hash table
	BuildIsLeft bool
	Part        join.Part
}

// JoinSide says how the records of one side of a join are written.
type JoinSide struct {
	Key abi.Field
	// Filter drops records whose key is surely not among FilterBy, the other side's records.
	// join.MayFilter says when that is right.
	Filter   bool
	FilterBy []shuffle.Segment
	// Partitions, unless it is 0, gives Result.Runs and Result.PartitionBytes in place of Result.Records.
	Partitions int
}

// Side is a side file or a broadcast stage.
type Side struct {
	Name      string
	File      storage.File // a side file
	Broadcast bool
	Segments  []shuffle.Segment // a broadcast
}
