package shuffle

import (
	"fmt"
	"path/filepath"
	"slices"

	"wasmr/abi"
	"wasmr/abi/order"
)

// ErrTooLarge is the error for an emitted record past the limit.
var ErrTooLarge = fmt.Errorf("an emitted record is over the fixed limit of %d MiB", abi.MaxRecord>>20)

// MinMemory is the least that Config.Memory may be.
const MinMemory = 512 << 10

// Config is what both sides of a stage's shuffle need.
type Config struct {
	Shuffle *abi.Shuffle
	Memory  []byte // to work in: aligned, from MinMemory up to 2 GiB
	Dir     string // for the files that are written
	Codec   string
	Tick    func() // called now and then during long work, as a sign of progress

	// The rest is for the map side.
	Partitions int
	Boundaries [][]byte // of a range partitioner: the groups at which partitions after the first start
	NoCombine  bool
	Combiner   func(*Pass) error // runs the guest's combiner
}

// Stats are the counts behind a task's counters.
type Stats struct {
	Records                     int64 // taken from the mapper, or given to the reducer
	CombineInput, CombineOutput int64
	Spilled                     int64 // records written to scratch, or read from it
	BytesWritten, BytesRead     int64
}

// Collector is the map side: it takes emitted records and writes sorted runs.
type Collector struct {
	config          Config
	order           order.Order
	guestPartitions bool
	hashPartitions  bool
	ranges          *ranges
	plainKeys       bool // a string key's sort key is a tag and its bytes, and nothing precedes it
	buffer          *buffer
	buffered        int64 // records ever added to it
	runs            []Run
	stats           Stats
	key             []byte

	table               *table // nil without a combiner, or once keys prove not to repeat
	tableRecords        int64  // taken since it was last emptied
	distinct, finishing bool
	folder              *folder // nil for a guest combiner
	foldsInts, sumsInts bool
	folded              []byte
	ints                [2][9]byte
	probes              [probeBatch]probe
	sink                uint64 // keeps loads that only warm the cache
}

// NewCollector returns a collector that owns config.Memory until it is finished.
func NewCollector(config Config) *Collector {
	s := config.Shuffle
	c := &Collector{config: config, order: order.Of(s), guestPartitions: s.Partitioner == abi.PartitionGuest}
	c.key = make([]byte, 0, 4<<10) // room to spare lets short keys be copied by the word
	c.plainKeys = !c.guestPartitions && !c.order.Reversed(0)
	memory := config.Memory
	if !config.NoCombine && (len(s.Fold) > 0 || s.Combiner) {
		size := len(memory) / 3 &^ 4095
		c.table, memory = newTable(memory[size:]), memory[:size]
		if len(s.Fold) > 0 {
			c.folder, c.foldsInts = &folder{folds: s.Fold}, len(s.Fold) == 1
			c.sumsInts = c.foldsInts && s.Fold[0] == abi.FoldSum
		}
	}
	c.buffer = newBuffer(memory, config.Partitions)
	if s.Partitioner != abi.PartitionRange {
		c.hashPartitions = !c.guestPartitions && config.Partitions > 1
	} else if len(config.Boundaries) > 0 {
		c.ranges = newRanges(config.Boundaries)
	}
	return c
}

// Collect takes a mapper's batch. The error for one that breaks the ABI is a DataError.
func (c *Collector) Collect(batch []byte) error {
	i, err := c.combine(batch)
	if err != nil {
		return err
	}
	for i < len(batch) {
		c.key = c.key[:0]
		partition, group, value, end, err := c.readRecord(batch, i)
		if err != nil {
			return err
		}
		if !c.guestPartitions {
			partition = c.partitionOf(c.key[:group])
		}
		if err := c.add(partition, c.key, batch[value:end]); err != nil {
			return err
		}
		c.stats.Records++
		i = end
	}
	return nil
}

// readRecord appends to c.key the sort key of the record at batch[start]. It returns the guest's
// partition, the size of the key's group, and where the value starts and ends.
func (c *Collector) readRecord(batch []byte, start int) (partition, group, value, end int, err error) {
	key := start
	var chosen int64
	if c.guestPartitions {
		chosen, key = abi.ReadInt(batch, start)
	}
	if c.key, group, value, err = c.order.Append(c.key, batch, key); err != nil {
		return 0, 0, 0, 0, &DataError{Err: err}
	}
	end = abi.Skip(batch, value)
	switch {
	case end == abi.Invalid:
		err = &DataError{Err: abi.ErrMalformed}
	case end-key > abi.MaxRecord:
		err = &DataError{slices.Clone(batch[key:value]), ErrTooLarge}
	case uint64(chosen) >= uint64(c.config.Partitions):
		err = &DataError{slices.Clone(batch[key:value]), fmt.Errorf("the partitioner answered %d, which is out of range: the stage has partitions 0 to %d (see --reducers)", chosen, c.config.Partitions-1)}
	}
	return int(chosen), group, value, end, err
}

func (c *Collector) partitionOf(group []byte) int {
	if c.hashPartitions {
		return order.Partition(group, c.config.Partitions)
	}
	if c.ranges != nil {
		return c.ranges.find(group)
	}
	return 0
}

func (c *Collector) add(partition int, key, value []byte) error {
	c.buffered++
	if c.buffer.add(partition, key, value) {
		return nil
	}
	if err := c.spill(c.buffer); err != nil || c.buffer.add(partition, key, value) {
		return err
	}
	alone := newBuffer(make([]byte, roomFor(key, value)), c.config.Partitions)
	alone.add(partition, key, value)
	return c.spill(alone)
}

func (c *Collector) spill(b *buffer) error {
	if b.count == 0 {
		return nil
	}
	w, err := Create(filepath.Join(c.config.Dir, fmt.Sprintf("spill-%d", len(c.runs))), c.config.Codec)
	if err != nil {
		return err
	}
	c.stats.Spilled += int64(b.count)
	b.drain(w)
	run, err := w.Close()
	c.runs = append(c.runs, run)
	c.stats.BytesWritten += w.written
	c.config.Tick()
	return err
}

// Finish writes what is left, and returns the runs in the order that their records came.
func (c *Collector) Finish() ([]Run, Stats, error) {
	if c.finishing = true; c.table != nil {
		if err := c.drainTable(); err != nil {
			return nil, c.stats, err
		}
	}
	err := c.spill(c.buffer)
	return c.runs, c.stats, err
}
