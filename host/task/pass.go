package task

import (
	"fmt"
	"hash/crc32"
	"path/filepath"

	"wasmr/abi"
	"wasmr/host/plan/manifest"
	"wasmr/host/report/counter"
	"wasmr/host/sandbox"
	"wasmr/host/shuffle"
	"wasmr/host/task/diagnose"
	"wasmr/host/task/feed"
)

// pass is one trip over a task's input.
type pass struct {
	runner  *Runner
	attempt *attempt
	watch   *stopwatch // the attempt's
	spec    *Spec
	stage   *abi.Stage
	dir     string

	memory, joinMemory []byte
	guestLimit         int64 // of its instances together
	guestMemory        sandbox.Allowance
	sides              sides

	result *Result
	log    diagnose.Log
	digest uint32

	needsRerun bool // a bad record has had effects, so this pass only looks for more
	refused    int  // records that the format refused, and that were set aside
}

// sink takes a batch of emitted records.
type sink = func(batch []byte) error

func (r *Runner) newPass(spec *Spec, a *attempt, dir string) *pass {
	p := &pass{runner: r, attempt: a, watch: a.watch, spec: spec, dir: filepath.Join(spec.ScratchDir, dir)}
	p.result = &Result{Counters: counter.Set{}}
	p.guestLimit = r.GuestMemory
	for piece := range spec.Pieces {
		if piece.Format == abi.FormatParquet {
			p.guestLimit = r.GuestMemory - r.ReaderMemory
		}
	}
	p.guestMemory.Bytes = p.guestLimit
	p.memory, p.joinMemory = r.divideMemory(spec)
	if spec.Kind != Describe {
		p.stage = &spec.Manifest.Stages[spec.Stage]
	}
	return p
}

func (p *pass) run() error {
	defer p.sides.close()
	if err := p.sides.open(p.spec.Sides, p.dir); err != nil {
		return err
	}
	switch p.spec.Kind {
	case Describe:
		return p.describe()
	case Sample:
		return p.sample()
	case Map:
		return p.mapSplits()
	case Reduce:
		return p.reduce()
	case Replay:
		return p.replay()
	case Repartition:
		return p.repartition()
	case Export:
		return p.export()
	}
	return fmt.Errorf("unknown kind of task %q", p.spec.Kind)
}

func (p *pass) describe() error {
	if err := p.newInstance(abi.RoleDescribe, 0).run(); err != nil {
		return err
	}
	if p.result.Manifest == nil {
		return fmt.Errorf("%w: it reported no manifest", sandbox.ErrABI)
	}
	if err := manifest.Check(p.result.Manifest); err != nil {
		return &Failure{Cause: Panic, Message: "the plugin's manifest is wrong: " + err.Error()}
	}
	return nil
}

// announce tells the supervisor which input the next instance is given.
func (p *pass) announce(split int, skip feed.SkipSet) Place {
	place := &p.attempt.place
	place.Split, place.Skip = split, skip
	p.runner.OnInstance(*place)
	return *place
}

func (p *pass) count(id counter.ID, n int64) { p.result.Counters.Add(id, n) }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// digesting adds to Result.Digest the batches on their way to other tasks.
func (p *pass) digesting(emit sink) sink {
	return func(batch []byte) error {
		p.digest = crc32.Update(p.digest, castagnoli, batch)
		return emit(batch)
	}
}

func (p *pass) shuffleConfig(memory []byte) shuffle.Config {
	return shuffle.Config{
		Memory: memory, Dir: p.dir, Codec: p.spec.SpillCodec, Tick: p.runner.Status.Tick,
		Shuffle: p.stage.Shuffle, Partitions: p.spec.Reducers,
	}
}

func (p *pass) countShuffle(stats shuffle.Stats) {
	p.count(counter.CombineInputRecords, stats.CombineInput)
	p.count(counter.CombineOutputRecords, stats.CombineOutput)
	p.count(counter.SpilledRecords, stats.Spilled)
	p.countScratch(stats)
}

func (p *pass) countScratch(stats shuffle.Stats) {
	p.count(counter.ScratchBytesRead, stats.BytesRead)
	p.count(counter.ScratchBytesWritten, stats.BytesWritten)
}
