package task

import (
	"errors"
	"io"

	"wasmr/abi"
	"wasmr/host/output"
	"wasmr/host/report/counter"
	"wasmr/host/shuffle"
)

// Locate reads an attempt's input again, without a guest, to find the record or group that a cursor
// named. It returns nil if there is none.
func (r *Runner) Locate(spec *Spec, place Place, cursor uint64) *Case {
	if cursor == abi.CursorSetup || int64(cursor) < 0 {
		return nil
	}
	a, unit := r.newAttempt(spec, "locate"), place.Withheld.unitAt(cursor)
	switch spec.Kind {
	case Replay:
		return spec.Case
	case Map:
		split := spec.Splits[place.Split]
		records := a.openSplit(split)
		defer func() { _ = records.Close() }()
		return extract(&supply{feed: records, onBatch: r.Board.Tick}, unit, Case{Step: abi.StepMap, Source: split.Source, Index: split.Index})
	case Sample:
		heads := a.heads(place.Split)
		defer heads.close()
		return extract(&supply{feed: heads}, unit, Case{Step: abi.StepMap, Source: place.Split, Index: heads.splits[0].Index})
	case Reduce:
		groups, err := shuffle.OpenGroups(a.shuffleConfig(), spec.Segments, true)
		if err != nil {
			return nil
		}
		defer groups.Close()
		return extract(&supply{feed: groups, grouped: true, onBatch: r.Board.Tick}, unit, Case{Step: abi.StepReduce, Index: spec.Partition})
	}
	return nil
}

var errFound = errors.New("the unit has been read")

// extract completes c with one unit of a supply.
func extract(s *supply, wanted int64, c Case) *Case {
	found := false
	err := s.drain(func(batch []byte) error {
		if s.read < wanted {
			return nil
		}
		return s.each(batch, func(unit int64, first bool, r record) error {
			if unit != wanted {
				if found {
					return errFound
				}
				return nil
			}
			if found = true; first && s.grouped {
				c.Text = textOf(r.key)
			} else if first {
				c.Text = output.Shorten(s.text(r), maxShown)
				c.File, c.Offset = s.positionOf(r.index)
			}
			if c.Batch = append(c.Batch, r.bytes...); !s.grouped {
				return errFound
			}
			if len(c.Batch) > abi.MaxRecord {
				return shuffle.ErrTooLarge
			}
			return nil
		})
	})
	if !found {
		return nil
	}
	if err != nil && !errors.Is(err, errFound) {
		c.Batch = nil
	}
	return &c
}

// caseFeed yields a case's batch.
type caseFeed struct {
	*Case
	done bool
}

func (f *caseFeed) Fill(buf []byte) (n, units int, err error) {
	if f.done || len(f.Batch) == 0 {
		return 0, 0, io.EOF
	}
	if len(buf) < len(f.Batch) {
		return 0, 0, &abi.TooSmallError{Need: len(f.Batch)}
	}
	f.done = true
	return copy(buf, f.Batch), 1, nil
}

func (f *caseFeed) Position(int) (string, int64) { return f.File, f.Offset }

func (a *attempt) replay() error {
	c, id := a.spec.Case, counter.ReduceOutputRecords
	if c.Step == abi.StepMap {
		id = counter.MapOutputRecords
	}
	return a.withOutput(c.Step, c.Index, id, func(emit sink, parts *output.Parts) error {
		g := a.newGuest(c.Step, c.Source, c.Index)
		g.supply, g.emit, g.parts = &supply{feed: &caseFeed{Case: c}, grouped: c.Step != abi.StepMap}, emit, parts
		if c.Step == abi.StepMap {
			g.emit = a.withoutPartitions(emit)
		}
		a.enter(0, Withheld{})
		err := g.run()
		if err != nil && g.atKnownUnit() {
			FailureOf(err).Case = c
		}
		return err
	})
}
