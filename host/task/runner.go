package task

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"wasmr/host/program"
	"wasmr/host/shuffle"
	"wasmr/host/shuffle/join"
	"wasmr/host/task/diagnose"
	"wasmr/host/task/feed"
	"wasmr/host/worker/shared"
)

// Runner is what a worker lends to its attempts, one at a time.
type Runner struct {
	Program      program.Program
	Status       *shared.Status
	Memory       []byte      // for the shuffle
	GuestMemory  int64       // bytes
	ReaderMemory int64       // the part of GuestMemory that the reader of a Parquet file takes
	OnInstance   func(Place) // is told before each instance starts

	// These outlive an attempt. Both are known by the local paths of their segments.
	joinTable  join.Cache // in Memory
	joinMemory int        // how much of Memory the last attempt gave to joins
	joinFilter *join.Filter
}

// Place is which input an instance is given. With the guest's cursor, it names a record or group.
type Place struct {
	Split    int // in Spec.Splits; for a sample, in the stage's sources
	Skip     feed.SkipSet
	Combiner int // how many combiners have been started; the last may be running
}

// attempt is what the passes of an attempt share.
type attempt struct {
	bad    diagnose.BadItems
	place  Place
	watch  *stopwatch
	stopAt *combinerGroup // set only by LocateInCombiner
}

// Run runs an attempt. Its error is a *Failure.
func (r *Runner) Run(spec *Spec) (*Result, error) {
	result, err := r.runPasses(spec, &attempt{watch: newStopwatch()})
	if err != nil {
		return nil, blameScratch(FailureOf(err), spec)
	}
	return result, nil
}

func (r *Runner) runPasses(spec *Spec, a *attempt) (*Result, error) {
	for n := 0; ; n++ {
		p := r.newPass(spec, a, fmt.Sprintf("pass-%d", n))
		if err := p.run(); err != nil {
			failure := FailureOf(err)
			failure.Log = p.log.String()
			return nil, failure
		}
		if !p.needsRerun {
			p.result.Log, p.result.Digest, p.result.Times = p.log.String(), uint64(p.digest), a.watch.read()
			return p.result, nil
		}
		if err := errors.Join(os.RemoveAll(p.dir), os.RemoveAll(spec.OutputDir)); err != nil {
			return nil, err
		}
	}
}

// divideMemory sets some of Memory aside for the hash tables of a task that reads a join.
func (r *Runner) divideMemory(spec *Spec) (rest, forJoins []byte) {
	size := 0
	if slices.ContainsFunc(spec.Splits, func(s Split) bool { return s.Join != nil }) && spec.Kind != Replay {
		size = len(r.Memory) / 2 &^ 4095
		if s := spec.Manifest.Stages[spec.Stage].Shuffle; s != nil && s.Combiner {
			size = min(size, max(len(r.Memory)-shuffle.CombinerMemory, shuffle.MinMemory))
		}
	}
	if size != r.joinMemory {
		r.joinTable.Forget()
		r.joinMemory = size
	}
	at := len(r.Memory) - size
	return r.Memory[:at:at], r.Memory[at:]
}
