package task

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"wasmr/abi"
	"wasmr/host/format/infer"
	"wasmr/host/output"
	"wasmr/host/report/counter"
	"wasmr/host/shuffle"
	"wasmr/host/shuffle/join"
	"wasmr/host/task/feed"
)

// destination is where an instance's records go.
type destination struct {
	emit     sink
	filter   *join.FilteringWriter // nil unless emit leads to one
	endSplit func() error          // nil unless the records are stored
	parts    *output.Parts         // for named outputs and rejected records
	memory   []byte                // what is left for reading
}

// withParts lends write the files of one split or partition, and lists them in the result.
func (p *pass) withParts(role abi.Role, index int, main bool, write func(*output.Parts) error) error {
	name := "part-"
	if p.spec.PartTag != "" {
		name += p.spec.PartTag + "-"
	}
	if !p.spec.Program.Traits.PlainPartNames {
		name += string(role[:1]) + "-"
	}
	parts := output.NewParts(p.spec.OutputDir, fmt.Sprintf("%s%05d", name, index), p.spec.Output, main)
	defer parts.Abort()
	if err := write(parts); err != nil || p.needsRerun {
		return err
	}
	defer p.watch.switchTo(p.watch.switchTo(&p.watch.times.Writing))
	files, err := parts.Close()
	for _, f := range files {
		p.count(counter.BytesWritten, f.Size)
	}
	if cells := parts.Guarded(); cells > 0 {
		p.count(counter.GuardedCells, cells)
	}
	p.result.Files = append(p.result.Files, files...)
	return err
}

// withOutput is withParts for the role that gives the stage's records, which it counts under id.
func (p *pass) withOutput(role abi.Role, index int, id counter.ID, write func(destination) error) error {
	return p.withParts(role, index, p.spec.Final, func(parts *output.Parts) error {
		to := destination{parts: parts, memory: parts.Borrow(p.memory)}
		if !p.spec.Final {
			records, err := p.store(to, write)
			p.count(id, records)
			return err
		}
		p.count(id, 0)
		to.emit = p.watch.charging(&p.watch.times.Writing, func(batch []byte) error {
			n, err := parts.Write("", batch)
			p.count(id, int64(n))
			return err
		})
		return write(to)
	})
}

// store keeps what write emits for later stages, and counts the records.
func (p *pass) store(to destination, write func(destination) error) (records int64, err error) {
	side := cmp.Or(p.spec.JoinSide, &JoinSide{})
	writer, charged := p.newStoreWriter(side, &to)
	// What a guest emits of the records that a filter drops may differ between attempts, so they are not digested.
	collect := p.digesting(writer.Collect)
	if side.Filter {
		to.filter, err = p.filtered(side, collect)
		if err != nil {
			return 0, err
		}
		collect, charged = to.filter.Collect, &p.watch.times.Shuffle
	}
	to.emit = p.watch.charging(charged, p.observingRecords(collect))
	to.endSplit = func() error {
		if to.filter != nil {
			to.filter.Restart()
		}
		return writer.EndSplit()
	}
	err = write(to)

	defer p.watch.switchTo(p.watch.switchTo(charged))
	written, finishErr := writer.Finish()
	p.countScratch(written.Stats)
	if side.Partitions > 0 {
		p.result.Runs, p.result.PartitionBytes = written.Runs, written.Bytes
	} else if len(written.Runs) > 0 {
		p.result.Records, p.result.RecordBytes = &written.Runs[0], written.Bytes
	}
	records = written.Stats.Records
	if to.filter != nil {
		p.count(counter.JoinFilteredRecords, to.filter.Dropped)
		records += to.filter.Dropped
	}
	return records, errors.Join(err, finishErr)
}

// newStoreWriter takes the memory that the writer needs from the destination.
func (p *pass) newStoreWriter(side *JoinSide, to *destination) (_ shuffle.Writer, charged *time.Duration) {
	if side.Partitions == 0 {
		return shuffle.NewStoredWriter(p.shuffleConfig(nil)), &p.watch.times.Writing
	}
	kept := 0
	if p.spec.Kind == Reduce {
		kept = len(to.memory) / 2 &^ 4095
	}
	config := p.shuffleConfig(to.memory[kept:])
	config.Dir, config.Partitions = filepath.Join(p.dir, "hashed"), side.Partitions
	to.memory = to.memory[:kept:kept]
	return shuffle.NewHashedWriter(config, side.Key), &p.watch.times.Shuffle
}

func (p *pass) filtered(side *JoinSide, next sink) (*join.FilteringWriter, error) {
	defer p.watch.switchTo(p.watch.switchTo(&p.watch.times.Shuffle))
	filter, err := join.NewFilter(side.Key, side.FilterBy, p.runner.joinFilter, p.runner.Status.Tick)
	if err != nil {
		return nil, err
	}
	p.runner.joinFilter = filter
	return filter.Before(next), nil
}

func (p *pass) repartition() error {
	_, err := p.store(destination{memory: p.memory}, func(to destination) error { return p.copyStored(to.emit) })
	return err
}

// export writes records that were stored until their types were known.
func (p *pass) export() error {
	role := abi.RoleMap
	if p.stage.Shuffle != nil && p.spec.Reducers > 0 {
		role = abi.RoleReduce
	}
	shapes := cmp.Or(p.spec.Shapes, &Shapes{})
	convert := infer.Converter(*p.spec.Declared, &shapes.Key, &shapes.Value)
	return p.withParts(role, p.spec.Splits[0].Index, true, func(parts *output.Parts) error {
		parts.Borrow(p.memory)
		var converted []byte
		return p.copyStored(p.watch.charging(&p.watch.times.Writing, func(batch []byte) (err error) {
			converted, _, err = convert(converted[:0], batch)
			if err == nil {
				_, err = parts.Write("", converted)
			}
			return err
		}))
	})
}

// copyStored emits the stored records of the task's only split.
func (p *pass) copyStored(emit sink) error {
	reader := shuffle.OpenStored(p.spec.Splits[0].Segments)
	defer reader.Close()
	in := &feed.Input{Source: reader}
	in.OnBatch = func() { p.showProgress(reader.Progress(), in.Read()) }
	err := in.Drain(identity(true, emit))
	p.countScratch(reader.Stats())
	return err
}

func (p *pass) showProgress(fraction float64, records int64) {
	p.runner.Status.Tick()
	p.runner.Status.SetProgress(fraction, records)
}
