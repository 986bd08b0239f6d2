package job

import (
	"context"
	"errors"
	"time"

	"wasmr/host/commit"
	"wasmr/host/plan"
	"wasmr/host/shuffle"
	"wasmr/host/task"
	"wasmr/internal/storage"
)

// WatchEvery is how often a user is shown a job's status.
const WatchEvery = 100 * time.Millisecond

// Work is one attempt, as an Executor gets it.
type Work struct {
	Task, Attempt, Node string
	// Basis sums up the output of all the phases that its own follows. A result is good only on the same basis.
	Basis    uint64
	Bytes    int64 // of input, estimated
	Order    int   // as in commit.Attempt
	Identity plan.Identity
	Spec     *task.Spec // without directories
	// Runs is what the maps made, for a reduce. All the reduces of a round share one list, so that
	// the driver holds nothing for each pair of map and partition. See AddSegments.
	Runs []shuffle.Run
}

// AddSegments gives a reduce's Spec its part of Runs. An executor calls it where the attempt will run.
func (w *Work) AddSegments() {
	spec := w.Spec
	for _, run := range w.Runs {
		// A map whose output is reused may have run for another count of reducers. Partition p of n
		// has the hashes from p/n up to (p+1)/n of their range, so it overlaps these of the map's.
		stored := max(len(run.Ends), run.Segments)
		first, last := spec.Partition*stored/spec.Reducers, ((spec.Partition+1)*stored-1)/spec.Reducers
		spec.Foreign = spec.Foreign || stored%spec.Reducers != 0
		for i := first; i <= last; i++ {
			spec.Segments = appendSegment(spec.Segments, run.Segment(i))
		}
	}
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
	// NearResult returns the nodes whose stores hold the result of a task.
	NearResult(key plan.Digest) []string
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
func (w *Work) Delivers(result *task.Result) (commit.Attempt, bool) {
	attempt := commit.Attempt{ID: w.Attempt, Order: w.Order, Files: result.Files}
	return attempt, w.Spec.Kind != task.Sample && (w.Order >= 0 || len(result.Files) > 0)
}

// IOFailure classifies an error that an executor met while moving an attempt's data.
func IOFailure(err error) *task.Failure {
	failure := task.FailureOf(err)
	if errors.Is(err, storage.ErrChanged) {
		failure.Cause = task.BadInput
	}
	return failure
}
