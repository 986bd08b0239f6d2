package format

import (
	"io"

	"wasmr/internal/storage"
)

// Expansion is a guess at how much compressed data grows when it is unpacked.
const Expansion = 4

// Piece is a run of whole records in a file. It can be read without the rest of the file.
type Piece struct {
	Base   int64 // the position of its first record, as messages give it
	Offset int64 // in the stored file
	Length int64
	// Layout is whatever else Cut learnt that reading needs, such as the order of the columns.
	// Only the format that made it looks inside.
	Layout []byte
	// Needs, if set, lists the only parts that are read, as offsets from Offset.
	Needs []storage.Range
}

// Source is an open piece, or a whole file, which is a piece too.
type Source struct {
	Piece
	Name string // the file as messages give it

	// Stored has the piece's bytes as they are stored. Its offset 0 is the piece's first byte.
	Stored io.ReaderAt
	// Stream has the same bytes from the start, unpacked if the file has a codec's suffix.
	Stream io.Reader

	// Dialect is how a text file is written, as far as is known before it is opened.
	Dialect Dialect
	// Partition has the columns that the file's directories give.
	Partition []PartitionValue
	// Memory is roughly how many bytes a reader may hold. With 0 it makes its own choice.
	Memory int64
	// Cores is how many goroutines Cut may read Stored with. It is 0 unless Stream has the same bytes.
	Cores int
	// Skipped is counted up while the piece is read.
	Skipped Skipped
	// Notes, which may be nil, takes what the job's summary should say about the piece.
	Notes Notes
}

// Notes takes what a reader guessed, and what it passed over.
type Notes interface {
	Guess(text string)
	Count(name string, n int64)
}

// PartitionValue is the value that a directory such as year=2024 gives to a column.
type PartitionValue struct {
	Column string
	Text   string // unescaped
	Null   bool
}

// Skipped counts what an input's conditions kept from the guest.
type Skipped struct {
	RowGroups int64 // never read
	Pages     int64 // never unpacked, in row groups that were read
	Rows      int64 // in all: those in skipped row groups and pages too
}

// Add adds more to s.
func (s *Skipped) Add(more Skipped) {
	s.RowGroups += more.RowGroups
	s.Pages += more.Pages
	s.Rows += more.Rows
}
