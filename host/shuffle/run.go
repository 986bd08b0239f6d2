// Package shuffle carries records from mappers to reducers: it buffers, combines, partitions and
// sorts them, writes them as checksummed segments, and merges those.
package shuffle

// Segment is a stretch of a scratch file that holds whole blocks of records. Its bytes can be
// copied anywhere and read there.
type Segment struct {
	Node   string // who holds the file; set and read only by an executor
	Path   string
	Offset int64
	Length int64
	Block  int // the largest block, decompressed: what a reader must hold
}

// Run is a scratch file of segments, back to back. A spill has one for each partition; a stage's
// output has one for each split that later stages will map.
type Run struct {
	Node  string
	Path  string
	Ends  []int64 // where each segment ends
	Block int
}

// Segment returns the i-th segment, which may be empty.
func (r Run) Segment(i int) Segment {
	var start int64
	if i > 0 {
		start = r.Ends[i-1]
	}
	return Segment{Node: r.Node, Path: r.Path, Offset: start, Length: r.Ends[i] - start, Block: r.Block}
}
