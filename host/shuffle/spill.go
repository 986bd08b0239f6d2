package shuffle

import (
	"fmt"
	"path/filepath"

	"wasmr/host/shuffle/segment"
	"wasmr/host/shuffle/sorting"
)

// spiller buffers partitioned records, and writes a run each time that the buffer is full.
type spiller struct {
	config  Config
	buffer  *sorting.Buffer
	write   func(*sorting.Buffer, *segment.Writer) // sorted or not
	written Written
}

func newSpiller(config Config, memory []byte, write func(*sorting.Buffer, *segment.Writer)) spiller {
	return spiller{config: config, buffer: sorting.NewBuffer(memory, config.Partitions), write: write}
}

// Nothing is gained by holding records that will not be sorted, so their runs are only as large as it takes
// to make segments that are worth a seek. Up to cachedRun, they are written from the processor's cache.
const (
	cachedRun       = 8 << 20
	unsortedSegment = 512 << 10
)

// newSortingSpiller returns the spiller of a sorted exchange.
func newSortingSpiller(config Config, memory []byte) spiller {
	if !config.SortLate {
		return newSpiller(config, memory, (*sorting.Buffer).WriteSorted)
	}
	size := min(len(memory), max(cachedRun, config.Partitions*unsortedSegment))
	return newSpiller(config, memory[:size], (*sorting.Buffer).WriteUnsorted)
}

func (s *spiller) add(partition int, key, value []byte) error {
	if s.buffer.Add(partition, key, value) {
		return nil
	}
	if err := s.spill(s.buffer); err != nil {
		return err
	}
	if s.buffer.Add(partition, key, value) {
		return nil
	}
	alone := sorting.NewBuffer(make([]byte, sorting.RoomFor(key, value)), s.config.Partitions)
	alone.Add(partition, key, value)
	return s.spill(alone)
}

func (s *spiller) spill(b *sorting.Buffer) error {
	if b.Len() == 0 {
		return nil
	}
	w, err := segment.Create(filepath.Join(s.config.Dir, fmt.Sprintf("spill-%d", len(s.written.Runs))), s.config.Codec)
	if err != nil {
		return err
	}
	s.written.Stats.Spilled += int64(b.Len())
	s.write(b, w)
	run, err := w.Close()
	s.written.Runs = append(s.written.Runs, run)
	s.written.Stats.BytesWritten += run.Size
	s.config.Tick()
	return err
}

func (s *spiller) finish() (Written, error) {
	err := s.spill(s.buffer)
	return s.written, err
}
