package shuffle

import (
	"hash/crc32"

	"golang.org/x/sys/cpu"

	"wasmr/host/shuffle/sorting"
)

// hashAll gives staged records their partitions by hash, if the processor has a quick way.
func hashAll(s *staged, places []sorting.Place, partitions int) (done bool) {
	if cpu.X86.HasSSE42 {
		hashSSE42(&s.data[0], &s.groups[0], places, partitions)
	}
	return cpu.X86.HasSSE42
}

// zeroStates is the state of a CRC-32C after each count of zeros.
var zeroStates = func() (states [8]uint32) {
	for n := range states {
		states[n] = ^crc32.Checksum(make([]byte, n), crc32.MakeTable(crc32.Castagnoli))
	}
	return states
}()

// hashSSE42 is order.Partition for each of at least one group.
//
//go:noescape
func hashSSE42(data *byte, groups *span, places []sorting.Place, partitions int)
