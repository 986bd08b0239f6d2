package job

import (
	"context"
	"errors"
	"slices"
	"time"

	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/host/output"
	"wasmr/host/task"
)

// Plan is a checked job. Two drivers given the same plan make the same tasks, which is what lets
// one take over from another.
type Plan struct {
	ID, Name string
	Started  time.Time
	Output   string // empty for stdout
	Parts    output.Spec
	Notes    []string

	Code     task.Code
	Manifest *abi.Manifest
	Params   map[string]abi.Value
	Files    []task.Side
	Inputs   []Input // as in Manifest.Inputs
	Last     int     // the stage whose records are the output

	Tuning // with its defaults filled in

	Slots  int   // at the start; map tasks are sized for them
	Memory int64 // a stage that reads more than this compresses its spills
}

// reads reports whether any stage that will run maps an input.
func (p *Plan) reads(input string) bool {
	return slices.ContainsFunc(p.Manifest.Stages[:p.Last+1], func(stage abi.Stage) bool {
		return slices.ContainsFunc(stage.Sources, func(s abi.Source) bool { return s.Input == input })
	})
}

// Input is the splits of one of a plugin's inputs.
type Input struct {
	Bytes    int64 // estimated, after decompression
	Packed   bool  // some of it is compressed, so its splits may come slowly
	Splits   []Split
	Complete bool // no more splits will come
}

// Split is a split with its share of Input.Bytes.
type Split struct {
	input.Split
	Bytes int64
}

// Work is one attempt, as an Executor gets it.
type Work struct {
	Task, Attempt, Node string
	// Basis sums up the output of all earlier phases. A result is good only on the same basis.
	Basis uint64
	Order int        // as in output.Attempt
	Spec  *task.Spec // without directories
}

// Executor runs attempts on the nodes that the Driver has been told of.
type Executor interface {
	// Run returns soon after ctx ends. By the time it succeeds, the result's files are where the
	// job's Commit will find them. The error is a *task.Failure, ErrNodeLost or the context's.
	Run(ctx context.Context, work *Work, progress func(task.Progress)) (*task.Result, error)
	// Discard frees the scratch space of an attempt that succeeded. It must not block.
	Discard(node, attempt string)
}

// Placer is an Executor that knows where data lies. Its methods must not block.
type Placer interface {
	// NearSplits returns the nodes that hold most of a map's input.
	NearSplits(splits []task.Split) []string
	// NearPartition returns the node that has been collecting a partition.
	NearPartition(stage, round, partition int) []string
	// Mapped announces a winning map of a stage that shuffles.
	Mapped(stage, round int, result *task.Result)
}

// ErrNodeLost ends an attempt whose node is out of reach. It does not count against the task.
var ErrNodeLost = errors.New("the node was lost")

// Finished is a successful attempt, as a later driver of the same plan can use it.
type Finished struct {
	Task, Attempt string
	Node          string // empty if its scratch files are gone
	Basis         uint64
	Result        *task.Result
}

// Delivers returns what an executor must have a Committer accept, if anything, for a result.
func (w *Work) Delivers(result *task.Result) (output.Attempt, bool) {
	attempt := output.Attempt{ID: w.Attempt, Order: w.Order, Files: result.Files}
	return attempt, w.Spec.Kind != task.Sample && (w.Order >= 0 || len(result.Files) > 0)
}
