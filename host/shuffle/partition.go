package shuffle

import (
	"wasmr/abi"
	"wasmr/abi/order"
	"wasmr/host/shuffle/emitted"
	"wasmr/host/shuffle/sorting"
)

// partitioner chooses the partition of a group: by hash, by ranges, or else as the guest did.
type partitioner struct {
	hashed int // the count of partitions, or 0
	ranges *sorting.Ranges
}

func newPartitioner(config Config) partitioner {
	switch s := config.Shuffle; {
	case s.Partitioner == abi.PartitionGuest, config.Partitions == 1, s.Top != nil && s.Top.Overall:
		return partitioner{}
	case s.Partitioner != abi.PartitionRange:
		return partitioner{hashed: config.Partitions}
	case len(config.Boundaries) > 0:
		return partitioner{ranges: sorting.NewRanges(config.Boundaries)}
	}
	return partitioner{}
}

// partitionOf takes the guest's choice, which is 0 if it makes none.
func (p partitioner) partitionOf(group []byte, chosen int) int {
	if p.hashed != 0 {
		return order.Partition(group, p.hashed)
	}
	if p.ranges != nil {
		return p.ranges.Find(group)
	}
	return chosen
}

// partitionAll replaces the guest's choices for staged records with partitionOf.
func (p partitioner) partitionAll(s *staged, places []sorting.Place) {
	if p == (partitioner{}) || p.hashed != 0 && s.hashAll(places, p.hashed) {
		return
	}
	for i, group := range s.groups[:len(places)] {
		places[i].Partition = uint32(p.partitionOf(s.data[group.start:group.start+group.size], 0))
	}
}

func newParser(config Config) emitted.Parser {
	s := config.Shuffle
	return emitted.Parser{Order: order.Of(s), Partitions: config.Partitions, Guest: s.Partitioner == abi.PartitionGuest}
}
