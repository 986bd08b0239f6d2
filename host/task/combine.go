package task

import (
	"fmt"
	"os"
	"path/filepath"

	"wasmr/abi"
	"wasmr/host/shuffle"
	"wasmr/host/task/diagnose"
	"wasmr/host/task/feed"
)

func (p *pass) newCombiner(groups feed.Source, emit sink) *instance {
	g := p.newInstance(abi.RoleCombine, p.spec.Splits[p.attempt.place.Split].Index)
	g.input, g.readTime = &feed.Input{Source: groups, Grouped: true}, &p.watch.times.Shuffle
	g.emit = p.watch.charging(&p.watch.times.Shuffle, emit)
	return g
}

// combine runs a guest combiner, as a second instance, while the mapper waits.
func (p *pass) combine(groups *shuffle.Pass) error {
	g := p.newCombiner(groups, groups.Emit)
	caseAt := func(cursor uint64) *Case {
		groups.Rewind()
		item := diagnose.Find(&feed.Input{Source: groups, Grouped: true}, int64(cursor))
		return Case{Role: abi.RoleCombine, Index: g.task.Index}.with(item)
	}
	a := p.attempt
	a.place.Combiner++
	if a.stopAt != nil && a.stopAt.run == a.place.Combiner {
		a.stopAt.found = caseAt(a.stopAt.cursor)
		return errStopped
	}
	p.runner.OnInstance(a.place)
	err := g.run()
	if err != nil && g.blamesItem && g.isAtItem() {
		FailureOf(err).Case = caseAt(g.cursor.Value())
	}
	return err
}

// sortedCombiner is the shuffle.Writer of a program whose combiner expects sorted input, and may emit any
// keys in any order. The hash table that combines for plugins cannot serve it. It sorts each split by
// itself, so that what the combiner gets together does not depend on the slots or the memory, runs the
// combiner over each partition of that, and sorts what it emits.
type sortedCombiner struct {
	pass   *pass
	config shuffle.Config
	split  shuffle.Writer // nil until the split has emitted
	splits int
	total  shuffle.Written
}

func (c *sortedCombiner) newWriter(name string, memory []byte) shuffle.Writer {
	config := c.config
	config.Memory, config.Dir = memory, filepath.Join(config.Dir, fmt.Sprintf("%s-%d", name, c.splits))
	return shuffle.NewSortedWriter(config)
}

func (c *sortedCombiner) Collect(batch []byte) error {
	if c.split == nil {
		c.split = c.newWriter("sorted", c.config.Memory)
	}
	return c.split.Collect(batch)
}

func (c *sortedCombiner) EndSplit() error {
	if c.split == nil {
		return nil
	}
	sorted, err := c.split.Finish()
	if err != nil {
		return err
	}
	half := len(c.config.Memory) / 2
	writer := c.newWriter("combined", c.config.Memory[half:])
	for partition := range c.config.Partitions {
		if err := c.combine(shuffle.PartitionOf(sorted.Runs, partition), c.config.Memory[:half], writer); err != nil {
			return err
		}
	}
	for _, run := range sorted.Runs {
		_ = os.Remove(run.Path) // or else it goes with the attempt's directory
	}
	combined, err := writer.Finish()
	c.total.Runs = append(c.total.Runs, combined.Runs...)
	stats := &c.total.Stats
	stats.Records += sorted.Stats.Records
	stats.CombineInput += sorted.Stats.Records
	stats.CombineOutput += combined.Stats.Records
	stats.Spilled += sorted.Stats.Spilled + combined.Stats.Spilled
	stats.BytesWritten += sorted.Stats.BytesWritten + combined.Stats.BytesWritten
	c.split = nil
	c.splits++
	return err
}

func (c *sortedCombiner) combine(segments []shuffle.Segment, memory []byte, to shuffle.Writer) error {
	if len(segments) == 0 {
		return nil
	}
	groups, err := shuffle.OpenGroups(c.pass.shuffleConfig(memory), segments, true)
	if err != nil {
		return err
	}
	defer groups.Close()
	return c.pass.newCombiner(groups, c.pass.digesting(to.Collect)).run()
}

func (c *sortedCombiner) Finish() (shuffle.Written, error) { return c.total, nil }
