package task

import (
	"time"

	"wasmr/abi"
	"wasmr/host/report/counter"
	"wasmr/host/shuffle"
	"wasmr/host/shuffle/segment"
	"wasmr/host/task/diagnose"
)

func (p *pass) reduce() error {
	return p.withOutput(abi.RoleReduce, p.spec.Partition, counter.ReduceOutputRecords, func(to destination) error {
		inGuest := p.stage.Shuffle.Reducer
		a := assignment{to: to, grouped: true, open: func() (source, error) { return p.openGroups(to.memory, inGuest) }}
		if !inGuest {
			return p.runInHost(a)
		}
		a.newInstance = func() *instance { return p.newInstance(abi.RoleReduce, p.spec.Partition) }
		return p.runInGuest(a)
	})
}

// groupSource is the groups of a partition.
type groupSource struct{ *shuffle.Groups }

func (p *pass) openGroups(memory []byte, marks bool) (source, error) {
	defer p.watch.switchTo(p.watch.switchTo(&p.watch.times.Shuffle))
	config := p.shuffleConfig(memory)
	config.Foreign, config.Partition, config.RestoreKey = p.spec.Foreign, p.spec.Partition, keyRestorer(p.spec.Shapes)
	groups, err := shuffle.OpenGroups(config, p.spec.Segments, marks)
	if err != nil {
		return nil, err
	}
	return groupSource{groups}, nil
}

func (s groupSource) count(p *pass, delivered int64) {
	stats := s.Stats()
	p.countShuffle(stats)
	p.count(counter.ReduceInputGroups, delivered)
	p.count(counter.ReduceInputRecords, stats.Records-p.result.Counters.Get(counter.ReduceSkippedRecords))
	p.count(counter.MergedMapOutputs, int64(len(p.spec.Segments)))
	p.count(counter.ReduceShuffleBytes, segment.TotalLength(p.spec.Segments))
	for _, group := range s.Largest() {
		p.result.Largest = append(p.result.Largest, Group{diagnose.Text(group.Key), group.Records})
	}
}

func (s groupSource) chargedTo(t *Times) *time.Duration { return &t.Shuffle }

func (s groupSource) close() { s.Close() }
