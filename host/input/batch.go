package input

import (
	"errors"
	"slices"
	"sync"

	"wasmr/abi"
)

// errFull says that a batch has no room for the next record, which stays unread.
var errFull = errors.New("the batch is full")

// A decoder adds records to a batch until it fails, with errFull, io.EOF or anything worse.
type decoder interface {
	decode(b *batch) error
}

// decodeFunc is a decoder that keeps its state in a closure.
type decodeFunc func(b *batch) error

func (f decodeFunc) decode(b *batch) error { return f(b) }

// batch is a map batch being written, and where each of its records came from.
type batch struct {
	buf    []byte
	n      int
	need   int // the size of the record that did not fit
	piece  int
	starts []uint32 // each record's offset from the base of its run
	runs   []run
}

// run is a series of records that lie near each other in one piece.
type run struct {
	first, piece int
	base         int64
}

var startLists = sync.Pool{New: func() any { return new([]uint32) }}

// tail is where the next record is appended. One that outgrows it is refused by commit.
func (b *batch) tail() []byte { return b.buf[b.n:b.n:len(b.buf)] }

// room fails unless size more bytes fit.
func (b *batch) room(size int) error {
	if size > len(b.buf)-b.n {
		b.need = size
		return errFull
	}
	return nil
}

// commit takes a record that was appended to tail.
func (b *batch) commit(record []byte, offset int64) error {
	if err := b.room(len(record)); err != nil {
		return err
	}
	if len(record) > 0 && &record[0] != &b.buf[b.n] {
		copy(b.buf[b.n:], record)
	}
	b.n += len(record)
	last := len(b.runs) - 1
	if last < 0 || b.runs[last].piece != b.piece || uint64(offset-b.runs[last].base) >= 1<<32 {
		b.runs = append(b.runs, run{len(b.starts), b.piece, offset})
		last++
	}
	b.starts = append(b.starts, uint32(offset-b.runs[last].base))
	return nil
}

// reserve returns room for the starts of up to most records, as offsets from base. The caller
// fills some, and then calls keep.
func (b *batch) reserve(base int64, most int) []uint32 {
	if last := len(b.runs) - 1; last < 0 || b.runs[last].piece != b.piece || b.runs[last].base != base {
		b.runs = append(b.runs, run{len(b.starts), b.piece, base})
	}
	b.starts = slices.Grow(b.starts, most)
	return b.starts[len(b.starts):][:most]
}

// keep takes that many reserved records, which end at buf[n].
func (b *batch) keep(records, n int) { b.starts, b.n = b.starts[:len(b.starts)+records], n }

// addString adds one record that is a string, without building a copy of one that will not fit.
func addString(b *batch, s []byte, offset int64) error {
	var head [5]byte
	if err := b.room(len(abi.AppendStringHead(head[:0], len(s))) + len(s)); err != nil {
		return err
	}
	return b.commit(abi.AppendString(b.tail(), s), offset)
}
