package task

import (
	"slices"

	"wasmr/abi"
	"wasmr/host/report/counter"
	"wasmr/host/task/feed"
)

// assignment is the mapping of one split, or the reducing of the partition.
type assignment struct {
	split       int // in Spec.Splits
	grouped     bool
	open        func() (source, error) // from its start
	newInstance func() *instance
	to          destination
}

// newInput returns what reads a source, shows its progress and sets aside the records that are skipped.
func (p *pass) newInput(a assignment, from source, skip feed.SkipSet) *feed.Input {
	in := &feed.Input{Source: from, Grouped: a.grouped, Skip: skip}
	p.setAsideFrom(in, a)
	if groups, ok := from.(groupSource); ok {
		in.OnBatch = func() { p.showProgress(from.Progress(), groups.Stats().Records) }
		return in
	}
	in.Limit = p.spec.Limit
	earlier := p.result.Counters.Get(counter.MapInputRecords)
	in.OnBatch = func() {
		p.showProgress((float64(a.split)+from.Progress())/float64(len(p.spec.Splits)), earlier+in.Read())
	}
	return in
}

// runInHost passes the batches straight on, for an assignment that needs no guest.
func (p *pass) runInHost(a assignment) error {
	from, err := a.open()
	if err != nil {
		return err
	}
	defer from.close()
	defer p.watch.switchTo(p.watch.switchTo(from.chargedTo(&p.watch.times)))
	in := p.newInput(a, from, feed.SkipSet{})
	err = in.Drain(a.to.emit)
	from.count(p, in.Delivered())
	return err
}

// runInGuest runs a guest over its input, past as many bad items as may be skipped.
func (p *pass) runInGuest(a assignment) error {
	skip := p.attempt.bad.SkipSet(a.split)
	for {
		place := p.announce(a.split, skip)
		g, err := p.runOnce(a, skip)
		if err == nil || g == nil || !g.blamesItem {
			return err
		}
		failure, cursor := FailureOf(err), g.cursor.Value()
		if failure.Cause == Panic && p.markBad(g, a.split, failure.Message) {
			skip = skip.Past(cursor) // the instance is gone, so another looks on from the next item
			continue
		}
		failure.Case = p.runner.Locate(p.spec, place, cursor)
		if (failure.Cause == BadRecord || failure.Cause == Panic) && g.isAtItem() {
			return p.explainUnskipped(failure, a.split)
		}
		return failure
	}
}

// runOnce runs one instance, and returns it unless its input could not be opened.
func (p *pass) runOnce(a assignment, skip feed.SkipSet) (*instance, error) {
	from, err := a.open()
	if err != nil {
		return nil, err
	}
	defer from.close()
	// Limiting and skipping walk over a batch's records, which takes rows.
	if files, ok := from.(*fileSource); ok && p.spec.Limit == 0 && skip.IsEmpty() {
		files.AllowCells(slices.Contains(p.spec.Manifest.Requires, abi.RequiresCells))
	}
	g := a.newInstance()
	g.input, g.readTime = p.newInput(a, from, skip), from.chargedTo(&p.watch.times)
	g.emit, g.filter, g.parts = a.to.emit, a.to.filter, a.to.parts
	g.onBad = func(reason string) bool { return p.markBad(g, a.split, reason) }
	if err := g.run(); err != nil {
		return g, err
	}
	from.count(p, g.input.Delivered())
	return g, nil
}

// isRaw reports whether a split's records are arbitrary chunks. Leaving one out would splice the plugin's own records.
func (p *pass) isRaw(split int) bool {
	if p.spec.Kind != Map {
		return false
	}
	in := p.spec.InputOf(p.spec.Splits[split])
	return in != nil && in.Format == abi.FormatRaw
}
