package task

import (
	"wasmr/abi"
	"wasmr/host/output"
	"wasmr/host/report/counter"
	"wasmr/host/shuffle"
)

func (a *attempt) reduce() error {
	return a.withOutput(abi.StepReduce, a.spec.Partition, counter.ReduceOutputRecords, func(emit sink, parts *output.Parts) error {
		var groups *shuffle.Groups
		config := a.shuffleConfig()
		config.Memory = parts.Borrow(config.Memory)
		guestReduces := a.stage.Shuffle.Reducer
		s := step{parts: parts, finished: func(supply *supply) { a.countReduce(groups, supply) }}
		s.open = func() (_ *supply, _ func(), err error) {
			if groups, err = shuffle.OpenGroups(config, a.spec.Segments, guestReduces); err != nil {
				return nil, nil, err
			}
			return &supply{feed: groups, grouped: true, onBatch: func() {
				a.Board.Tick()
				a.Board.SetProgress(groups.Progress())
			}}, groups.Close, nil
		}
		s.newGuest = func() *guest {
			g := a.newGuest(abi.StepReduce, 0, a.spec.Partition)
			g.emit = emit
			return g
		}
		if guestReduces {
			return a.runStep(s)
		}
		supply, closeSupply, err := s.open()
		if err != nil {
			return err
		}
		defer closeSupply()
		err = supply.drain(emit)
		s.finished(supply)
		return err
	})
}

func (a *attempt) countReduce(groups *shuffle.Groups, supply *supply) {
	stats, largest := groups.Totals()
	a.countShuffle(stats)
	a.count(counter.ReduceInputGroups, supply.delivered)
	a.count(counter.ReduceInputRecords, stats.Records-a.result.Counters.Get(counter.ReduceSkippedRecords))
	a.count(counter.MergedMapOutputs, int64(len(a.spec.Segments)))
	for _, segment := range a.spec.Segments {
		a.count(counter.ReduceShuffleBytes, segment.Length)
	}
	for _, group := range largest {
		a.result.Largest = append(a.result.Largest, Group{textOf(group.Key), group.Records})
	}
}
