package plan

import (
	"cmp"
	"fmt"
	"time"

	"wasmr/abi"
	"wasmr/host/plan/manifest"
	"wasmr/host/program"
	"wasmr/host/shuffle"
	"wasmr/host/task"
)

// Request is what the user asks of a program. Zero values are the defaults.
type Request struct {
	ID      string
	Name    string // for listings
	Program program.Bundle

	Output      string   // a directory or URL; empty for stdout
	Format      string   // of the output, in place of the program's choice
	Compress    string   // the output's codec
	PartitionBy []string // columns, in place of the program's choice
	RawCells    bool     // write text that a spreadsheet could run as it is

	Tuning
}

// Tuning holds the settings that change how a job runs.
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
	TaskPerSplit     bool   // give each split a map task of its own
}

// Defaults of Tuning.
const (
	DefaultTaskTimeout = 10 * time.Minute
	DefaultMaxAttempts = 4
)

// Timeout returns how long an attempt may show no progress; 0 is for ever.
func (t *Tuning) Timeout() time.Duration { return max(cmp.Or(t.TaskTimeout, DefaultTaskTimeout), 0) }

// Attempts returns how often a task may be tried.
func (t *Tuning) Attempts() int { return cmp.Or(t.MaxAttempts, DefaultMaxAttempts) }

// Check refuses settings that no job could run with.
func (t *Tuning) Check() error {
	if t.Reducers > manifest.MaxReducers {
		return fmt.Errorf("--reducers %d is over the fixed limit of %d", t.Reducers, manifest.MaxReducers)
	}
	return shuffle.CheckCodec(t.SpillCodec)
}

// Listing is what a job reads, as it was found.
type Listing struct {
	Params      map[string]abi.Value
	Files       []task.Side // the side files, local by now
	FilesDigest Digest      // of their names and versions, as they were found
	Inputs      []Input     // one for each of the manifest's
}
