// Package segment is the format of scratch files: runs of segments, which are checksummed blocks of
// records. The history keeps broadcast segments for replays, so blocks must stay readable by later versions.
package segment

import (
	"encoding/binary"
	"hash/crc32"
	"os"
)

// Segment is a stretch of a scratch file that holds whole blocks of records. Unless it is Indexed, its
// bytes can be copied anywhere and read there.
type Segment struct {
	Node   string // who holds the file; set and read only by an executor
	Path   string
	Offset int64
	Length int64
	Block  int // the largest block, decompressed: what a reader must hold
	// Indexed says that Offset is that of the segment's entry in its file's index, and that Length is
	// only an estimate. Resolve looks the segment up.
	Indexed bool
}

// Run is a scratch file of segments, back to back. A spill has one for each partition; a stage's
// output has one for each split that later stages will map.
type Run struct {
	Node  string
	Path  string
	Ends  []int64 // where each segment ends; nil after DropIndex
	Block int

	// A run of many segments ends with an index of them, which starts at Size.
	Size     int64
	Segments int
}

// An entry of a run's index is
//
//	u64 offset | u64 length | u32 CRC-32C of those
const (
	entrySize  = 20
	minIndexed = 64 // segments; Ends is small for a run with fewer
)

// Segment returns the i-th segment, which may be empty.
func (r Run) Segment(i int) Segment {
	s := Segment{Node: r.Node, Path: r.Path, Block: r.Block}
	if r.Ends == nil {
		s.Offset = r.Size + int64(i)*entrySize
		s.Length = max(r.Size/int64(r.Segments), 1)
		s.Indexed = true
		return s
	}
	if i > 0 {
		s.Offset = r.Ends[i-1]
	}
	s.Length = r.Ends[i] - s.Offset
	return s
}

// DropIndex forgets Ends if the file has an index, so that whoever holds the runs of many maps holds
// nothing for each pair of map and partition.
func (r *Run) DropIndex() {
	if r.Segments >= minIndexed {
		r.Ends = nil
	}
}

func (r Run) appendIndex(b []byte) []byte {
	if r.Segments < minIndexed {
		return b
	}
	for i := range r.Ends {
		s, start := r.Segment(i), len(b)
		b = binary.LittleEndian.AppendUint64(b, uint64(s.Offset))
		b = binary.LittleEndian.AppendUint64(b, uint64(s.Length))
		b = binary.LittleEndian.AppendUint32(b, crc32.Checksum(b[start:], castagnoli))
	}
	return b
}

// Resolve returns a local segment with its true offset and length. Its error is a *LostError.
func Resolve(s Segment) (Segment, error) {
	if !s.Indexed {
		return s, nil
	}
	file, err := os.Open(s.Path)
	if err != nil {
		return s, &LostError{s, err}
	}
	defer func() { _ = file.Close() }()
	return lookUp(file, s)
}

func lookUp(file *os.File, s Segment) (Segment, error) {
	var entry [entrySize]byte
	if _, err := file.ReadAt(entry[:], s.Offset); err != nil {
		return s, &LostError{s, err}
	}
	if crc32.Checksum(entry[:16], castagnoli) != binary.LittleEndian.Uint32(entry[16:]) {
		return s, &LostError{s, errCorrupt}
	}
	s.Offset = int64(binary.LittleEndian.Uint64(entry[:]))
	s.Length = int64(binary.LittleEndian.Uint64(entry[8:]))
	s.Indexed = false
	return s, nil
}
