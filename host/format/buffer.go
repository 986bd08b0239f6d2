package format

import (
	"errors"
	"slices"
	"sort"

	"wasmr/abi"
)

// ErrFull says that a Buffer has no room for the next record, which stays unread.
var ErrFull = errors.New("the buffer is full")

// A Decoder reads the records of one piece.
//
// It may also have a method Close(), which frees its memory, and a method Progress() float64, which
// gives the share of the piece that has been read.
type Decoder interface {
	// Decode adds records to b until it fails. It may be called again after ErrFull or a
	// *BadRecordError. At the end it returns io.EOF.
	Decode(b *Buffer) error
}

// DecodeFunc is a Decoder that keeps its state in a closure.
type DecodeFunc func(b *Buffer) error

// Decode calls f.
func (f DecodeFunc) Decode(b *Buffer) error { return f(b) }

// Buffer is a map batch being written, as a rule straight into a guest's memory, and where each of
// its records came from.
//
// Data[:N] holds whole records, and the rest of Data is scratch. A record's position is the base of
// its run plus its entry in starts, so that hot loops store only 32 bits for each. Runs are in order
// of their first record, and a run may be empty.
type Buffer struct {
	Data  []byte
	N     int
	Need  int // the size of the record that did not fit
	Piece int // which piece of the split is being read; the caller of Decode sets it
	// Cells allows a cell batch in place of records. Such a batch is alone in its buffer.
	Cells bool

	starts []uint32
	runs   []run
}

// run is a series of records that lie near each other in one piece.
type run struct {
	first int // the index of its first record
	piece int
	base  int64
}

// Reset makes the buffer empty, and has it write to data.
func (b *Buffer) Reset(data []byte) {
	b.Data, b.N = data, 0
	b.starts, b.runs = b.starts[:0], b.runs[:0]
}

// Records returns how many records the buffer has.
func (b *Buffer) Records() int { return len(b.starts) }

// Position returns where the record with index i came from.
func (b *Buffer) Position(i int) (piece int, position int64) {
	after := sort.Search(len(b.runs), func(j int) bool { return b.runs[j].first > i })
	r := b.runs[after-1]
	return r.piece, r.base + int64(b.starts[i])
}

// Tail is where the next record is appended. One that outgrows it is refused by Commit.
func (b *Buffer) Tail() []byte { return b.Data[b.N:b.N:len(b.Data)] }

// Room returns ErrFull unless size more bytes fit.
func (b *Buffer) Room(size int) error {
	if size > len(b.Data)-b.N {
		b.Need = size
		return ErrFull
	}
	return nil
}

// Commit takes a record, which is not copied if it was appended to Tail.
func (b *Buffer) Commit(record []byte, position int64) error {
	if err := b.Room(len(record)); err != nil {
		return err
	}
	if len(record) > 0 && &record[0] != &b.Data[b.N] {
		copy(b.Data[b.N:], record)
	}
	b.N += len(record)
	last := len(b.runs) - 1
	if last < 0 || b.runs[last].piece != b.Piece || uint64(position-b.runs[last].base) >= 1<<32 {
		b.runs = append(b.runs, run{len(b.starts), b.Piece, position})
		last++
	}
	b.starts = append(b.starts, uint32(position-b.runs[last].base))
	return nil
}

// AddString adds one record that is a string, without building a copy of one that will not fit.
func (b *Buffer) AddString(s []byte, position int64) error {
	var head [5]byte
	if err := b.Room(len(abi.AppendStringHead(head[:0], len(s))) + len(s)); err != nil {
		return err
	}
	return b.Commit(abi.AppendString(b.Tail(), s), position)
}

// Reserve returns room for the positions of up to most records, as offsets from base. The caller
// writes some records to Data and their positions here, and then calls Keep.
func (b *Buffer) Reserve(base int64, most int) []uint32 {
	last := len(b.runs) - 1
	if last < 0 || b.runs[last].piece != b.Piece || b.runs[last].base != base {
		b.runs = append(b.runs, run{len(b.starts), b.Piece, base})
	}
	b.starts = slices.Grow(b.starts, most)
	return b.starts[len(b.starts):][:most]
}

// Keep takes that many reserved records, which end at Data[end].
func (b *Buffer) Keep(records, end int) {
	b.starts, b.N = b.starts[:len(b.starts)+records], end
}

// run returns the positions of the record with index i and of those after it in its run.
func (b *Buffer) run(i int) (base int64, offsets []uint32) {
	after := sort.Search(len(b.runs), func(j int) bool { return b.runs[j].first > i })
	end := len(b.starts)
	if after < len(b.runs) {
		end = b.runs[after].first
	}
	return b.runs[after-1].base, b.starts[i:end]
}
