// Package input lists files, cuts them into splits, and reads their records as ABI batches.
package input

import "wasmr/internal/storage"

// Split is the input of one instance of a mapper.
type Split struct {
	Pieces []Piece
}

// Piece is a run of whole records. Planning finds the exact cuts, so a piece can be read, or copied
// to another machine, without the rest of its file.
type Piece struct {
	Name   string       // the file as messages and plugins see it
	Base   int64        // the offset that they see for the piece's first byte; a range's first integer
	File   storage.File // where the bytes are now: the input, a spool or a copy; no Version, no check
	Offset int64        // in File
	Length int64        // bytes in File; a range's count of integers
	Codec  string       // if the bytes are a compressed stream
	Format string       // the input's
	Layout []byte       // what else the format learnt while planning, such as the order of columns
	Hosts  []string     // machines that hold the bytes, if the store says
	// Needs, if set, lists the only parts that are read, as offsets from Offset. A copy may leave holes elsewhere.
	Needs []storage.Range
}

// Size is the number of stored bytes that the split reads.
func (s Split) Size() (size int64) {
	for _, p := range s.Pieces {
		size += p.Length
	}
	return size
}
