package task

import (
	"fmt"
	"maps"
	"slices"

	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/host/output"
	"wasmr/host/report/counter"
)

// A bad record may already have emitted, counted or changed the plugin's state. So once the guest
// finds one, the pass only goes on to find the others, and then the task is run again without them.

// badUnits holds, for each split, why its bad records or groups are bad.
type badUnits map[int]map[int64]string

func (b badUnits) count() (n int) {
	for _, units := range b {
		n += len(units)
	}
	return n
}

// step is a guest mapper's work on one split, or a guest reducer's on the partition.
type step struct {
	split    int                             // in Spec.Splits
	open     func() (*supply, func(), error) // the input from its start, and how to close it
	newGuest func() *guest
	parts    *output.Parts
	finished func(*supply) // counts what was read
}

// runStep runs a guest over its input, past as many bad units as may be skipped.
func (a *attempt) runStep(s step) error {
	withheld := Withheld{Units: slices.Sorted(maps.Keys(a.bad[s.split]))}
	for {
		supply, closeSupply, err := s.open()
		if err != nil {
			return err
		}
		supply.withheld = withheld
		a.setAsideFrom(supply, s)
		g := s.newGuest()
		g.supply, g.parts = supply, s.parts
		g.onBad = func(reason string) bool { return a.markBad(g, s.split, reason) }
		place := a.enter(s.split, withheld)
		if err = g.run(); err == nil {
			s.finished(supply)
		}
		closeSupply()
		if err == nil {
			return nil
		}
		failure, cursor := FailureOf(err), g.cursor.Value()
		if !g.atUnit {
			return failure
		}
		if failure.Cause != Panic || !a.markBad(g, s.split, failure.Message) {
			failure.Case = a.Locate(a.spec, place, cursor)
			if (failure.Cause == BadRecord || failure.Cause == Panic) && g.atKnownUnit() {
				return a.noteUnskipped(failure, s.split)
			}
			return failure
		}
		// The instance is gone, so another looks on from the next unit.
		next := Withheld{Through: withheld.unitAt(cursor)}
		next.Units = slices.DeleteFunc(slices.Clone(withheld.Units), func(unit int64) bool { return unit <= next.Through })
		withheld = next
	}
}

func (g *guest) atKnownUnit() bool {
	cursor := g.cursor.Value()
	return cursor != abi.CursorSetup && cursor <= uint64(g.supply.delivered)
}

// markBad reports whether the unit that the guest is at may be skipped, and notes it if so.
func (a *attempt) markBad(g *guest, split int, reason string) bool {
	if !g.atKnownUnit() || a.isRaw(split) {
		return false
	}
	unit := g.supply.withheld.unitAt(g.cursor.Value())
	if _, known := a.bad[split][unit]; known || a.bad.count() >= a.spec.SkipBad {
		return false
	}
	if a.bad[split] == nil {
		a.bad[split] = map[int64]string{}
	}
	a.bad[split][unit], a.tainted = reason, true
	return true
}

// isRaw reports whether a split's units are arbitrary chunks. Leaving one out would splice the plugin's own records.
func (a *attempt) isRaw(split int) bool {
	if a.spec.Kind != Map {
		return false
	}
	in := a.inputOf(a.spec.Splits[split])
	return in != nil && in.Format == abi.FormatRaw
}

func (a *attempt) noteUnskipped(f *Failure, split int) *Failure {
	switch {
	case a.spec.SkipBad == 0:
	case a.isRaw(split):
		f.Message += " (--skip-bad-records cannot skip in a raw input, whose records only the plugin knows)"
	default:
		f.Message += " (and there are more bad records than --skip-bad-records allows)"
	}
	return f
}

// setAsideFrom has what a supply refuses or withholds written to the rejects.
func (a *attempt) setAsideFrom(supply *supply, s step) {
	supply.onRefused = func(e *input.BadRecordError) error {
		if a.tainted {
			return nil
		}
		if a.setAside+a.bad.count() >= a.spec.SkipBad {
			split := a.spec.Splits[s.split]
			return a.noteUnskipped(&Failure{Cause: BadRecord, Message: e.Reason, Case: &Case{
				Step: abi.StepMap, Source: split.Source, Index: split.Index, File: e.Name, Offset: e.Offset, Text: output.Shorten(e.Text, maxShown),
			}}, s.split)
		}
		a.setAside++
		a.count(counter.MapSkippedRecords, 1)
		return s.parts.Reject(output.Reject{File: e.Name, Offset: e.Offset, Record: e.Text, Reason: e.Reason})
	}
	supply.onWithheld = func(unit int64, r record) error {
		if a.tainted {
			return nil
		}
		reject := output.Reject{Record: supply.text(r), Reason: a.bad[s.split][unit]}
		if reject.File, reject.Offset = supply.positionOf(r.index); !supply.grouped {
			a.count(counter.MapSkippedRecords, 1)
			return s.parts.Reject(reject)
		}
		if r.bytes[0] == abi.NewGroup {
			a.count(counter.ReduceSkippedGroups, 1)
		}
		a.count(counter.ReduceSkippedRecords, 1)
		reject.File = fmt.Sprintf("stage %s, partition %d", a.stage.Name, a.spec.Partition)
		return s.parts.Reject(reject)
	}
}
