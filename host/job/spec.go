// Package job turns a user's request into a plan, and runs the plan on an Executor.
package job

import (
	"io"
	"time"

	"wasmr/abi"
	"wasmr/host/program"
	"wasmr/internal/storage"
)

// Spec is a job as the user asked for it. Zero values are the defaults.
type Spec struct {
	ID     string // made by NewID if empty
	Name   string // for listings; the module's file name if empty
	Module string // path of the plugin

	// Program and Manifest, if Manifest is set, are used as they are and Module is not described.
	Program   program.Bundle
	Manifest  *abi.Manifest
	Submitter *program.Submitter // where a native program runs
	// Arrange, if set, may reorder an input's files, and returns their split size, given the usual one.
	Arrange func(files []storage.File, usual int64) int64 `msgpack:"-" json:"-"`

	Inputs []string  // each [NAME=]PATH; "-" is Stdin
	Files  []string  // side files, each [NAME=]PATH
	Params []string  // each KEY=VALUE
	Stdin  io.Reader // also read when Inputs is empty; nil if it is a terminal

	Output    string    // a directory or URL; if empty, Stdout
	Stdout    io.Writer // gets the records when there is no Output
	Overwrite bool
	Format    string // of the output
	Compress  string // codec of the output

	// These change how input is read. Each entry is [NAME=]VALUE, and without a name holds for all inputs.
	InputFormat, Delimiter, Separator, SkipRows, Encoding, DecimalMark []string
	NoHeader                                                           []string // names of inputs; "" is all

	Tuning

	Resume bool // reuse the stages that an earlier run of the same job finished
	Detach bool // on a cluster: return as soon as the job no longer needs this process
	// ReplayDir receives the broadcasts that Failure.Replay reads, since scratch does not last.
	ReplayDir string

	Machine
}

// Tuning holds the settings that every driver of a job must agree on.
type Tuning struct {
	Reducers         int
	SplitSize        int64
	TaskTimeout      time.Duration // without progress; negative is none
	MaxAttempts      int
	SkipBadRecords   int     // over the whole job
	MaxFailedPercent float64 // share of a phase's tasks that may fail for good
	NoCombine        bool
	SpillCodec       string // "none", "s2" or "zstd"
	Limit            int64  // map only the first records of each input
	ShowMap          string // a stage whose map output becomes the job's output
}

// Machine says what a job may use of this machine.
type Machine struct {
	Slots    int
	Memory   int64
	Scratch  string
	CacheDir string // for compiled modules
}

// Defaults of Tuning.
const (
	DefaultTaskTimeout = 10 * time.Minute
	DefaultMaxAttempts = 4
)
