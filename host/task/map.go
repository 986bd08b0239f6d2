package task

import (
	"fmt"
	"slices"

	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/host/output"
	"wasmr/host/plan/manifest"
	"wasmr/host/report/counter"
	"wasmr/host/shuffle"
)

// splitFeed is the records of one split.
type splitFeed interface {
	feed
	BytesRead() int64
	Close() error
}

func (a *attempt) openSplit(split Split) splitFeed {
	if in := a.inputOf(split); in != nil {
		return input.NewReader(*in, split.Pieces)
	}
	return &recordFeed{segments: split.Segments}
}

// inputOf returns nil for a split of a stage's output.
func (a *attempt) inputOf(split Split) *abi.Input {
	inputs, name := a.spec.Manifest.Inputs, a.stage.Sources[split.Source].Input
	if at := slices.IndexFunc(inputs, func(in abi.Input) bool { return in.Name == name }); at >= 0 {
		return &inputs[at]
	}
	return nil
}

func (s Split) size() int64 {
	size := input.Split{Pieces: s.Pieces}.Size()
	for _, segment := range s.Segments {
		size += segment.Length
	}
	return size
}

func (a *attempt) mapSplits() error {
	if a.stage.Shuffle != nil && !a.spec.Final {
		return a.mapToShuffle()
	}
	for i, split := range a.spec.Splits {
		err := a.withOutput(abi.StepMap, split.Index, counter.MapOutputRecords, func(emit sink, parts *output.Parts) error {
			parts.Borrow(a.Memory)
			return a.mapSplit(i, a.withoutPartitions(emit), parts)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) mapToShuffle() (err error) {
	config := a.shuffleConfig()
	config.Partitions, config.Boundaries, config.NoCombine = a.spec.Reducers, a.spec.Boundaries, a.spec.NoCombine
	config.Combiner = a.combine
	if len(a.stage.Shuffle.Boundaries) > 0 {
		if config.Boundaries, err = manifest.Boundaries(a.stage.Shuffle); err != nil {
			return err
		}
	}
	if len(config.Boundaries) >= config.Partitions {
		return fmt.Errorf("%d boundaries are too many for %d partitions", len(config.Boundaries), config.Partitions)
	}
	collector := shuffle.NewCollector(config)
	collect := func(batch []byte) error {
		a.count(counter.MapOutputBytes, int64(len(batch)))
		return collector.Collect(a.digested(batch))
	}
	for i, split := range a.spec.Splits {
		err := a.withParts(abi.StepMap, split.Index, false, func(parts *output.Parts) error { return a.mapSplit(i, collect, parts) })
		if err != nil {
			return err
		}
	}
	if a.tainted {
		return nil
	}
	runs, stats, err := collector.Finish()
	a.count(counter.MapOutputRecords, stats.Records)
	if err == nil && a.spec.Program.Traits.SortedCombiner && !a.spec.NoCombine {
		a.countShuffle(stats)
		runs, stats, err = a.combineRuns(config, runs)
	}
	a.result.Runs = runs
	a.count(counter.MapMaterializedBytes, stats.BytesWritten)
	a.countShuffle(stats)
	return err
}

func (a *attempt) mapSplit(i int, emit sink, parts *output.Parts) error {
	split := a.spec.Splits[i]
	var records splitFeed
	s := step{split: i, parts: parts}
	s.open = func() (*supply, func(), error) {
		records = a.openSplit(split)
		supply := &supply{feed: records, limit: a.spec.Limit}
		size, earlier := float64(max(split.size(), 1)), a.result.Counters.Get(counter.MapInputRecords)
		supply.onBatch = func() {
			a.Board.Tick()
			a.Board.SetProgress((float64(i)+min(float64(records.BytesRead())/size, 1))/float64(len(a.spec.Splits)), earlier+supply.read)
		}
		return supply, func() { _ = records.Close() }, nil
	}
	s.newGuest = func() *guest {
		g := a.newGuest(abi.StepMap, split.Source, split.Index)
		g.emit, g.task.Seed = emit, split.Seed
		g.task.Combine = a.stage.Shuffle != nil && !a.spec.NoCombine && !a.spec.Final
		return g
	}
	s.finished = func(supply *supply) {
		a.count(counter.MapInputRecords, supply.delivered)
		if in := a.inputOf(split); in == nil {
			a.count(counter.ScratchBytesRead, records.BytesRead())
		} else if in.Format != abi.FormatRange {
			a.count(counter.BytesRead, records.BytesRead())
		}
	}
	if !a.stage.Sources[split.Source].Identity {
		return a.runStep(s)
	}
	supply, closeSupply, _ := s.open()
	defer closeSupply()
	a.setAsideFrom(supply, s)
	err := supply.drain(a.identity(split, emit))
	s.finished(supply)
	return err
}

// identity turns map batches into what a mapper that changes nothing would emit.
func (a *attempt) identity(split Split, emit sink) sink {
	in := a.inputOf(split)
	pairs := in == nil || in.Format == abi.FormatKeyValue || in.Format == abi.FormatSequenceFile || in.Format == abi.FormatMsgpack
	var out []byte
	return func(batch []byte) error {
		out = out[:0]
		for len(batch) > 0 {
			end := abi.Skip(batch, 0)
			if h, key := abi.ReadHead(batch, 0); pairs && h == (abi.Head{Kind: abi.KindArray, N: 2}) {
				out = append(out, batch[key:end]...)
			} else {
				out = append(append(out, batch[:end]...), abi.NilByte)
			}
			batch = batch[end:]
		}
		return emit(out)
	}
}

// withoutPartitions takes a guest partitioner's answers out of batches that will not be shuffled.
func (a *attempt) withoutPartitions(emit sink) sink {
	if a.stage.Shuffle == nil || a.stage.Shuffle.Partitioner != abi.PartitionGuest {
		return emit
	}
	return func(batch []byte) error {
		var out []byte
		for len(batch) > 0 {
			key := abi.Skip(batch, 0)
			end := abi.Skip(batch, abi.Skip(batch, key))
			if end == abi.Invalid {
				return &shuffle.DataError{Err: abi.ErrMalformed}
			}
			out, batch = append(out, batch[key:end]...), batch[end:]
		}
		return emit(out)
	}
}
