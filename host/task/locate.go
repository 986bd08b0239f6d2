package task

import (
	"errors"
	"path/filepath"

	"wasmr/abi"
	"wasmr/host/report/counter"
	"wasmr/host/task/diagnose"
	"wasmr/host/task/feed"
)

// Locate reads an attempt's input again, without a guest, to find the record or group that a cursor
// named. It returns nil if there is none.
func (r *Runner) Locate(spec *Spec, place Place, cursor uint64) *Case {
	if cursor == abi.CursorSetup || int64(cursor) < 0 {
		return nil
	}
	p := r.newPass(spec, &attempt{watch: newStopwatch()}, "locate")
	c := CaseAt(spec, place)
	var from source
	var err error
	switch spec.Kind {
	case Replay:
		return spec.Case
	case Map:
		from, err = p.openSplit(spec.Splits[place.Split])
	case Reduce:
		from, err = p.openGroups(p.memory, true)
	case Sample:
		heads := p.heads(place.Split)
		defer heads.close()
		return c.with(diagnose.Find(&feed.Input{Source: heads}, int64(cursor)))
	}
	if from == nil || err != nil {
		return nil
	}
	defer from.close()
	in := &feed.Input{Source: from, Grouped: spec.Kind == Reduce, OnBatch: r.Status.Tick}
	return c.with(diagnose.Find(in, place.Skip.ItemAt(cursor)))
}

// CaseAt returns a case with no record, for the mapper or reducer that was given a place. A replay of it
// runs only the set-up and finish hooks.
func CaseAt(spec *Spec, place Place) Case {
	if spec.Kind == Reduce {
		return Case{Role: abi.RoleReduce, Index: spec.Partition}
	}
	for i, split := range spec.Splits {
		if spec.Kind == Sample && split.Source == place.Split || spec.Kind != Sample && i == place.Split {
			return Case{Role: abi.RoleMap, Source: split.Source, Index: split.Index, Seed: split.Seed}
		}
	}
	return Case{Role: abi.RoleMap}
}

// with completes a case with its item. It returns nil if there is none.
func (c Case) with(item *diagnose.Item) *Case {
	if item == nil {
		return nil
	}
	c.File, c.Offset, c.Text, c.Batch = item.File, item.Offset, item.Text, item.Batch
	return &c
}

// combinerGroup names a group by the run of the combiner that was given it, and the cursor there.
type combinerGroup struct {
	run    int
	cursor uint64
	found  *Case
}

var errStopped = errors.New("stopped where a combiner would start")

// LocateInCombiner is Locate for a combiner's cursor. Its groups were only ever in memory, so it maps
// again until that run of the combiner would start.
func (r *Runner) LocateInCombiner(spec Spec, place Place, cursor uint64) *Case {
	spec.ScratchDir = filepath.Join(spec.ScratchDir, "locate")
	spec.OutputDir = filepath.Join(spec.ScratchDir, "output")
	group := &combinerGroup{run: place.Combiner, cursor: cursor}
	_, _ = r.runPasses(&spec, &attempt{watch: newStopwatch(), stopAt: group}) // it ends with errStopped, or finds nothing
	return group.found
}

func (p *pass) replay() error {
	c, id := p.spec.Case, counter.ReduceOutputRecords
	if c.Role == abi.RoleMap {
		id = counter.MapOutputRecords
	}
	return p.withOutput(c.Role, c.Index, id, func(to destination) error {
		g := p.newInstance(c.Role, c.Index)
		if c.Role == abi.RoleMap {
			g, to.emit = p.newMapper(c.Source, c.Index, c.Seed), p.withoutPartitions(to.emit)
		}
		item := diagnose.Item{File: c.File, Offset: c.Offset, Batch: c.Batch}
		g.input = &feed.Input{Source: item.Replay(), Grouped: c.Role != abi.RoleMap}
		g.emit, g.parts = to.emit, to.parts
		p.announce(0, feed.SkipSet{})
		err := g.run()
		if err != nil && g.isAtItem() {
			FailureOf(err).Case = c
		}
		return err
	})
}
