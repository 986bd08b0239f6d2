package reuse

import (
	"errors"

	"wasmr/abi"
	"wasmr/host/plan"
	"wasmr/host/task"
)

// situation is what a task was told beyond its identity. A result serves in another situation only
// if it cannot have depended on what differs.
type situation struct {
	Index    int
	Reducers int
	Clock    int64
	Output   plan.Digest // how part files are named and written
}

func situationOf(spec *task.Spec) situation {
	output := spec.Output
	output.Durable = false
	now := situation{Index: spec.Partition, Reducers: spec.Reducers, Clock: spec.Started.UnixNano(), Output: plan.DigestOf(output, spec.PartTag)}
	if len(spec.Splits) > 0 {
		now.Index = spec.Splits[0].Index
	}
	return now
}

var errClock = errors.New("the job's code reads the clock")

// checkFor says why a stored result cannot serve an attempt, if it cannot.
func (d *description) checkFor(spec *task.Spec) error {
	then, now := d.Situation, situationOf(spec)
	seesTask := d.Result.UsedIndex || !spec.Manifest.HidesTask
	writesParts := spec.Final || len(d.Result.Files) > 0
	switch {
	case d.Result.ReadClock && then.Clock != now.Clock:
		return errClock
	case writesParts && then.Output != now.Output:
		return errors.New("the output's format changed")
	case writesParts && then.Index != now.Index:
		return errors.New("the task's index, which names its part files, changed")
	case seesTask && then.Index != now.Index:
		return errors.New("the task's index, which the program can see, changed")
	case then.Reducers != now.Reducers && (seesTask || !partitionsByHash(spec)):
		return errors.New("the number of reducers, on which this stage's maps depend, changed")
	}
	return nil
}

// partitionsByHash reports whether reducers can pick their records out of partitions that were made for another count.
func partitionsByHash(spec *task.Spec) bool {
	s := spec.Manifest.Stages[spec.Stage].Shuffle
	return s != nil && (s.Partitioner == "" || s.Partitioner == abi.PartitionHash)
}
