// Package shuffle carries records from one task to another, through scratch files. Each way of doing
// that is an exchange, with a Writer that takes emitted batches and a Reader that gives a guest's batches:
//
//	Exchange   Writer             Reader       Order given
//	sorted     NewSortedWriter    OpenGroups   by key; folded, or cut to the top, if the stage says so
//	stored     NewStoredWriter    OpenStored   as emitted
//	hashed     NewHashedWriter    join.Open    that of the probe side; the writer only partitions
//	broadcast  NewStoredWriter    join.Open    that of the probe side
//
// No order, and no byte of a record, depends on how much memory an exchange has.
package shuffle

import (
	"wasmr/abi"
	"wasmr/host/shuffle/aggregate"
	"wasmr/host/shuffle/emitted"
	"wasmr/host/shuffle/segment"
)

// Callers need these types from the packages inside this one.
type (
	// Segment is a stretch of a scratch file.
	Segment = segment.Segment
	// Run is a scratch file of segments.
	Run = segment.Run
	// LostError says that a segment is missing or corrupt.
	LostError = segment.LostError
	// DataError says that what a plugin emitted cannot be shuffled.
	DataError = emitted.Error
	// Pass is one run of a guest's combiner.
	Pass = aggregate.Pass
)

// Writer takes the records of one or more splits, or of a partition.
type Writer interface {
	// Collect takes an emitted batch. The error for one that breaks the ABI is a *DataError.
	Collect(batch []byte) error
	// EndSplit is called after each split's last batch.
	EndSplit() error
	// Finish writes what is left, and releases the writer's files.
	Finish() (Written, error)
}

// Written is what a Writer made.
type Written struct {
	Runs []Run // in the order that their records came
	// Bytes is the size of each segment before compression, added up over the runs. Unlike the stored
	// size it does not depend on the machine. A sorted exchange does not give it.
	Bytes []int64
	Stats Stats
}

// Reader yields the batches that a guest is given.
type Reader interface {
	// Fill writes whole records, and counts the records or groups that start among them. It returns
	// io.EOF at the end, and an *abi.TooSmallError if buf cannot hold the next record.
	Fill(buf []byte) (n, count int, err error)
	// Progress is how much has been read, from 0 to 1.
	Progress() float64
	Stats() Stats
	Close()
}

// Stats are the counts behind a task's counters.
type Stats struct {
	Records                     int64 // taken by a writer, or merged by a reader
	CombineInput, CombineOutput int64
	Spilled                     int64 // records that a sort wrote to scratch, or read from it
	BytesWritten, BytesRead     int64
}

// MinMemory is the least that Config.Memory may be.
const MinMemory = 512 << 10

// Config is what the writers and readers of a task need.
type Config struct {
	Memory []byte // to work in: aligned, from MinMemory up to 2 GiB
	Dir    string // for the files that are written
	Codec  string
	Tick   func() // called now and then during long work, as a sign of progress

	Partitions int

	// The rest is for a sorted exchange.
	Shuffle *abi.Shuffle
	// Partial says that the records that a writer takes or a reader gives hold the partials of the
	// stage's folds, for a shuffle that passes through another system on its way.
	Partial bool

	Boundaries [][]byte // of a range partitioner: the groups at which partitions after the first start
	NoCombine  bool
	// SortLate leaves the sort to the readers, which spares those that can hold their partitions a merge.
	SortLate bool
	Combiner func(*Pass) error // runs the guest's combiner

	// Foreign says that a reader's segments may hold records of other partitions than Partition,
	// which it passes over. They must have been partitioned by hash.
	Foreign   bool
	Partition int
	// RestoreKey, unless it is nil, rewrites each MessagePack key that a reader gives.
	RestoreKey func(dst, key []byte) []byte
}

// CheckCodec refuses a name that Config.Codec cannot have.
func CheckCodec(name string) error { return segment.CheckCodec(name) }

// Resolve returns a local segment with its true offset and length, if it is Indexed.
func Resolve(s Segment) (Segment, error) { return segment.Resolve(s) }

// Open starts to read the blocks of a segment.
func Open(s Segment) (*segment.Reader, error) { return segment.Open(s) }

// PartitionOf returns one partition's segments of some runs, less those that are known to be empty.
func PartitionOf(runs []Run, partition int) (segments []Segment) {
	for _, run := range runs {
		if s := run.Segment(partition); s.Length > 0 {
			segments = append(segments, s)
		}
	}
	return segments
}
