package task

import (
	"fmt"

	"wasmr/abi"
	"wasmr/host/output"
	"wasmr/host/plan/manifest"
	"wasmr/host/report/counter"
	"wasmr/host/shuffle"
)

func (p *pass) mapSplits() error {
	if p.stage.Shuffle != nil && !p.spec.Final {
		return p.mapToShuffle()
	}
	if !p.spec.Final {
		return p.mapToStore()
	}
	for i, split := range p.spec.Splits {
		err := p.withOutput(abi.RoleMap, split.Index, counter.MapOutputRecords, func(to destination) error {
			to.emit = p.withoutPartitions(to.emit)
			return p.mapSplit(i, to)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// mapToStore keeps each split's records in segments of their own, so they are the same however splits are grouped.
func (p *pass) mapToStore() error {
	records, err := p.store(destination{memory: p.memory}, func(to destination) error {
		for i, split := range p.spec.Splits {
			err := p.withParts(abi.RoleMap, split.Index, false, func(parts *output.Parts) error {
				to.parts = parts
				return p.mapSplit(i, to)
			})
			if err == nil {
				err = to.endSplit()
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	p.count(counter.MapOutputRecords, records)
	return err
}

func (p *pass) mapToShuffle() error {
	config, err := p.writerConfig()
	if err != nil {
		return err
	}
	var writer shuffle.Writer
	if p.spec.Program.Traits.SortedCombiner && !p.spec.NoCombine {
		writer = &sortedCombiner{pass: p, config: config}
	} else {
		writer = shuffle.NewSortedWriter(config)
	}
	shuffling := &p.watch.times.Shuffle
	collect := p.watch.charging(shuffling, p.observingKeys(p.digesting(func(batch []byte) error {
		p.count(counter.MapOutputBytes, int64(len(batch)))
		return writer.Collect(batch)
	})))
	defer p.watch.switchTo(p.watch.switchTo(shuffling))
	for i, split := range p.spec.Splits {
		err := p.withParts(abi.RoleMap, split.Index, false, func(parts *output.Parts) error {
			return p.mapSplit(i, destination{emit: collect, parts: parts})
		})
		if err == nil && !p.needsRerun {
			err = writer.EndSplit()
		}
		if err != nil {
			return err
		}
	}
	if p.needsRerun {
		return nil
	}
	written, err := writer.Finish()
	p.result.Runs = written.Runs
	p.count(counter.MapOutputRecords, written.Stats.Records)
	for _, run := range written.Runs {
		p.count(counter.MapMaterializedBytes, run.Size)
	}
	p.count(counter.MapMaterializedBytes, 0)
	p.countShuffle(written.Stats)
	return err
}

func (p *pass) writerConfig() (config shuffle.Config, err error) {
	config = p.shuffleConfig(p.memory)
	config.Boundaries, config.NoCombine, config.Partial = p.spec.Boundaries, p.spec.NoCombine, p.spec.Partial
	config.Combiner, config.SortLate = p.combine, p.spec.SortLate
	if len(p.stage.Shuffle.Boundaries) > 0 {
		config.Boundaries, err = manifest.Boundaries(p.stage.Shuffle)
	}
	if len(config.Boundaries) >= config.Partitions {
		err = fmt.Errorf("%d boundaries are too many for %d partitions", len(config.Boundaries), config.Partitions)
	}
	return config, err
}

func (p *pass) mapSplit(i int, to destination) error {
	split := p.spec.Splits[i]
	a := assignment{split: i, to: to, open: func() (source, error) { return p.openSplit(split) }}
	if p.stage.Sources[split.Source].Identity {
		p.attempt.place.Split = i
		a.to.emit = identity(p.holdsPairs(split), to.emit)
		return p.runInHost(a)
	}
	a.newInstance = func() *instance {
		g := p.newMapper(split.Source, split.Index, split.Seed)
		g.task.Combine = p.stage.Shuffle != nil && !p.spec.NoCombine && !p.spec.Final
		return g
	}
	return p.runInGuest(a)
}

// holdsPairs reports whether a split's records that are arrays of two are keys and values.
func (p *pass) holdsPairs(split Split) bool {
	in := p.spec.InputOf(split)
	return in == nil || in.Format == abi.FormatKeyValue || in.Format == abi.FormatSequenceFile || in.Format == abi.FormatMsgpack
}

// identity turns map batches into what a mapper that changes nothing would emit.
func identity(pairs bool, emit sink) sink {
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
func (p *pass) withoutPartitions(emit sink) sink {
	if p.stage.Shuffle == nil || p.stage.Shuffle.Partitioner != abi.PartitionGuest {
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
