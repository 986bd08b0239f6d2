package task

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"

	"wasmr/abi"
	"wasmr/host/output"
	"wasmr/host/plan/manifest"
	"wasmr/host/program"
	"wasmr/host/report/counter"
	"wasmr/host/sandbox"
	"wasmr/host/shuffle"
	"wasmr/host/worker/board"
)

// Runner is what a worker lends to its attempts, one at a time.
type Runner struct {
	Program     program.Program
	Board       *board.Board
	Memory      []byte      // for the shuffle
	GuestMemory int64       // bytes
	Entering    func(Place) // is told before each instance starts
}

// Place is which input an instance is given. With the guest's cursor, it names a record or group.
type Place struct {
	Split    int // in Spec.Splits; for a sample, in the stage's sources
	Withheld Withheld
	Combiner int // how many combiners have been started; the last may be running
}

// attempt is one pass over a task's input. Skipping bad records takes further passes.
type attempt struct {
	*Runner
	spec      *Spec
	stage     *abi.Stage
	dir       string
	result    *Result
	log       guestLog
	allowance sandbox.Allowance
	sides     *sides
	digest    uint32

	*trail
	tainted  bool // a bad record has had effects, so this pass only looks for more
	setAside int
}

// trail is what an attempt keeps from pass to pass.
type trail struct {
	bad    badUnits
	place  Place
	sought *combinerGroup // at which to stop
}

func (a *attempt) enter(split int, withheld Withheld) Place {
	a.place.Split, a.place.Withheld = split, withheld
	a.Entering(a.place)
	return a.place
}

// Run runs an attempt. Its error is a *Failure.
func (r *Runner) Run(spec *Spec) (*Result, error) { return r.runPasses(spec, nil) }

func (r *Runner) runPasses(spec *Spec, sought *combinerGroup) (*Result, error) {
	t := &trail{bad: badUnits{}, sought: sought}
	for pass := 0; ; pass++ {
		a := r.newAttempt(spec, fmt.Sprintf("pass-%d", pass))
		a.trail = t
		err := a.run()
		a.sides.close()
		if err != nil {
			failure := FailureOf(err)
			failure.Log = a.log.String()
			return nil, failure
		}
		if !a.tainted {
			a.result.Log, a.result.Digest = a.log.String(), uint64(a.digest)
			return a.result, nil
		}
		if err := errors.Join(os.RemoveAll(a.dir), os.RemoveAll(spec.OutputDir)); err != nil {
			return nil, FailureOf(err)
		}
	}
}

func (r *Runner) newAttempt(spec *Spec, dir string) *attempt {
	a := &attempt{Runner: r, spec: spec, dir: filepath.Join(spec.ScratchDir, dir), result: &Result{Counters: counter.Set{}}}
	a.allowance.Bytes, a.sides = r.GuestMemory, &sides{}
	if spec.Kind != Describe {
		a.stage = &spec.Manifest.Stages[spec.Stage]
	}
	return a
}

func (a *attempt) run() error {
	if err := a.sides.open(a.spec.Sides, a.dir); err != nil {
		return err
	}
	switch a.spec.Kind {
	case Describe:
		return a.describe()
	case Sample:
		return a.sample()
	case Map:
		return a.mapSplits()
	case Reduce:
		return a.reduce()
	case Replay:
		return a.replay()
	}
	return fmt.Errorf("unknown kind of task %q", a.spec.Kind)
}

func (a *attempt) describe() error {
	if err := a.newGuest(abi.StepDescribe, 0, 0).run(); err != nil {
		return err
	}
	if a.result.Manifest == nil {
		return fmt.Errorf("%w: it reported no manifest", sandbox.ErrABI)
	}
	if err := manifest.Check(a.result.Manifest); err != nil {
		return &Failure{Cause: Panic, Message: "the plugin's manifest is wrong: " + err.Error()}
	}
	return nil
}

func (a *attempt) count(id counter.ID, n int64) { a.result.Counters.Add(id, n) }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// digested adds to Result.Digest the batches on their way to other tasks.
func (a *attempt) digested(batch []byte) []byte {
	a.digest = crc32.Update(a.digest, castagnoli, batch)
	return batch
}

func (a *attempt) shuffleConfig() shuffle.Config {
	return shuffle.Config{Shuffle: a.stage.Shuffle, Memory: a.Memory, Dir: a.dir, Codec: a.spec.SpillCodec, Tick: a.Board.Tick}
}

func (a *attempt) countShuffle(stats shuffle.Stats) {
	a.count(counter.CombineInputRecords, stats.CombineInput)
	a.count(counter.CombineOutputRecords, stats.CombineOutput)
	a.count(counter.SpilledRecords, stats.Spilled)
	a.count(counter.ScratchBytesRead, stats.BytesRead)
	a.count(counter.ScratchBytesWritten, stats.BytesWritten)
}

// withParts lends write the files of one split or partition, and lists them in the result.
func (a *attempt) withParts(step abi.Step, index int, main bool, write func(*output.Parts) error) error {
	name := "part-"
	if a.spec.PartTag != "" {
		name += a.spec.PartTag + "-"
	}
	if !a.spec.Program.Traits.PlainPartNames {
		name += string(step[:1]) + "-"
	}
	parts := output.NewParts(a.spec.OutputDir, fmt.Sprintf("%s%05d", name, index), a.spec.Output, main)
	defer parts.Abort()
	if err := write(parts); err != nil || a.tainted {
		return err
	}
	files, err := parts.Close()
	for _, f := range files {
		a.count(counter.BytesWritten, f.Size)
	}
	a.result.Files = append(a.result.Files, files...)
	return err
}

// withOutput is withParts for the step that gives the stage's records, which it counts under id.
func (a *attempt) withOutput(step abi.Step, index int, id counter.ID, write func(sink, *output.Parts) error) error {
	a.count(id, 0)
	return a.withParts(step, index, a.spec.Final, func(parts *output.Parts) error {
		if a.spec.Final {
			return write(func(batch []byte) error {
				n, err := parts.Write("", batch)
				a.count(id, int64(n))
				return err
			}, parts)
		}
		records := &recordWriter{path: filepath.Join(a.dir, "records"), codec: a.spec.SpillCodec}
		err := write(func(batch []byte) error { return records.write(a.digested(batch)) }, parts)
		a.count(id, records.count)
		return errors.Join(err, records.close(a.result))
	})
}
