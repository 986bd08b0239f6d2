// Package counter holds the counters of a task or job, under Hadoop's names.
package counter

// Set holds counters by group and name.
type Set map[string]map[string]int64

// ID names a counter.
type ID struct{ Group, Name string }

// The built-in groups, which a plugin cannot add to.
const (
	GroupTask = "task"
	GroupJob  = "job"
	GroupIO   = "io"
)

// The built-in counters that tasks keep.
var (
	MapInputRecords      = ID{GroupTask, "MAP_INPUT_RECORDS"}
	MapOutputRecords     = ID{GroupTask, "MAP_OUTPUT_RECORDS"}
	MapOutputBytes       = ID{GroupTask, "MAP_OUTPUT_BYTES"}
	MapMaterializedBytes = ID{GroupTask, "MAP_OUTPUT_MATERIALIZED_BYTES"}
	MapSkippedRecords    = ID{GroupTask, "MAP_SKIPPED_RECORDS"}
	CombineInputRecords  = ID{GroupTask, "COMBINE_INPUT_RECORDS"}
	CombineOutputRecords = ID{GroupTask, "COMBINE_OUTPUT_RECORDS"}
	SpilledRecords       = ID{GroupTask, "SPILLED_RECORDS"}
	ShuffledMaps         = ID{GroupTask, "SHUFFLED_MAPS"}
	MergedMapOutputs     = ID{GroupTask, "MERGED_MAP_OUTPUTS"}
	FailedShuffle        = ID{GroupTask, "FAILED_SHUFFLE"}
	ReduceShuffleBytes   = ID{GroupTask, "REDUCE_SHUFFLE_BYTES"}
	ReduceInputGroups    = ID{GroupTask, "REDUCE_INPUT_GROUPS"}
	ReduceInputRecords   = ID{GroupTask, "REDUCE_INPUT_RECORDS"}
	ReduceOutputRecords  = ID{GroupTask, "REDUCE_OUTPUT_RECORDS"}
	ReduceSkippedGroups  = ID{GroupTask, "REDUCE_SKIPPED_GROUPS"}
	ReduceSkippedRecords = ID{GroupTask, "REDUCE_SKIPPED_RECORDS"}
	NamedOutputRecords   = ID{GroupTask, "NAMED_OUTPUT_RECORDS"}
	JoinFilteredRecords  = ID{GroupTask, "JOIN_FILTERED_RECORDS"}
	GuardedCells         = ID{GroupTask, "GUARDED_CELLS"}
	CPUMilliseconds      = ID{GroupTask, "CPU_MILLISECONDS"}
	PeakMapMemory        = ID{GroupTask, "MAP_PHYSICAL_MEMORY_BYTES_MAX"}
	PeakReduceMemory     = ID{GroupTask, "REDUCE_PHYSICAL_MEMORY_BYTES_MAX"}
	BytesRead            = ID{GroupIO, "BYTES_READ"}
	BytesWritten         = ID{GroupIO, "BYTES_WRITTEN"}
	SkippedFiles         = ID{GroupIO, "FILES_SKIPPED"}
	SkippedRowGroups     = ID{GroupIO, "ROW_GROUPS_SKIPPED"}
	SkippedPages         = ID{GroupIO, "PAGES_SKIPPED"}
	SkippedRows          = ID{GroupIO, "ROWS_SKIPPED"}
	ScratchBytesRead     = ID{GroupIO, "FILE_BYTES_READ"}
	ScratchBytesWritten  = ID{GroupIO, "FILE_BYTES_WRITTEN"}
)

// Get returns a counter's value, which is 0 if it is absent.
func (s Set) Get(id ID) int64 { return s[id.Group][id.Name] }

// Add adds n to a counter. The peak counters keep their largest value instead.
func (s Set) Add(id ID, n int64) {
	group := s[id.Group]
	if group == nil {
		group = map[string]int64{}
		s[id.Group] = group
	}
	if id == PeakMapMemory || id == PeakReduceMemory {
		group[id.Name] = max(group[id.Name], n)
		return
	}
	group[id.Name] += n
}

// Merge adds every counter of other.
func (s Set) Merge(other Set) {
	for group, counters := range other {
		for name, n := range counters {
			s.Add(ID{group, name}, n)
		}
	}
}
