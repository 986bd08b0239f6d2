package input

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sort"
	"sync"

	"wasmr/abi"
)

// errFull says that a batch has no room for the next record, which stays unread.
var errFull = errors.New("the batch is full")

// A decoder adds records to a batch until it fails, with errFull, io.EOF or anything worse.
type decoder interface {
	decode(b *batch) error
}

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

func badRecord(offset int64, text []byte, reason error) error {
	if len(text) > abi.MaxRecord {
		text = text[:shortText]
	}
	return &BadRecordError{Offset: offset, Text: bytes.Clone(text), Reason: reason.Error()}
}

// Reader reads the records of some pieces, in order. It is not safe for concurrent use.
type Reader struct {
	in      abi.Input
	pieces  []Piece
	batch   batch // batch.piece is the one being read
	starts  *[]uint32
	stream  stream
	decoder decoder // nil between pieces
	done    int64   // stored bytes of the pieces that have ended
	err     error   // met after some records, and held back until they were taken
}

// NewReader reads pieces that Plan made for the same input. It opens nothing yet.
func NewReader(in abi.Input, pieces []Piece) *Reader {
	starts := startLists.Get().(*[]uint32)
	return &Reader{in: in, pieces: pieces, starts: starts, batch: batch{starts: *starts}}
}

// Fill writes whole records into buf as a map batch, and may use the rest of it as scratch.
// It returns records or an error, never both: io.EOF at the end, an *abi.TooSmallError or a
// *BadRecordError, after which it may be called again, a *FileError, or passing I/O trouble.
func (r *Reader) Fill(buf []byte) (n, records int, err error) {
	b := &r.batch
	b.buf, b.n, b.starts, b.runs = buf, 0, b.starts[:0], b.runs[:0]
	for r.err == nil {
		r.err = r.advance()
	}
	b.buf = nil
	if r.err == errFull {
		if r.err = nil; b.n == 0 {
			return 0, 0, &abi.TooSmallError{Need: b.need}
		}
	}
	if b.n > 0 {
		return b.n, len(b.starts), nil
	}
	err = r.err
	if _, bad := err.(*BadRecordError); bad {
		r.err = nil
	}
	return 0, 0, err
}

// advance reads to the end of a piece, or to an error.
func (r *Reader) advance() (err error) {
	if r.batch.piece == len(r.pieces) {
		return io.EOF
	}
	p := &r.pieces[r.batch.piece]
	if r.decoder == nil {
		if r.decoder, err = r.open(*p); err != nil {
			return r.fail(p, err)
		}
	}
	err = r.decoder.decode(&r.batch)
	if bad, ok := err.(*BadRecordError); ok {
		bad.Name = p.Name
		return bad
	}
	switch err {
	case errFull:
		return err
	case io.EOF:
		r.done += p.Length
		r.batch.piece++
		return blame(p.Name, r.closePiece())
	}
	return r.fail(p, err)
}

// fail prefers to say that a file has changed, since that explains whatever else was wrong with it.
func (r *Reader) fail(p *Piece, err error) error {
	if changed := r.closePiece(); changed != nil {
		err = changed
	}
	return blame(p.Name, err)
}

func (r *Reader) open(p Piece) (decoder, error) {
	in := r.in
	if p.Format != "" {
		in.Format = p.Format
	}
	if in.Format == abi.FormatRange {
		return &integers{p.Base, p.Length}, nil
	}
	f, err := findFormat(in)
	if err != nil {
		return nil, err
	}
	if err := r.stream.open(context.Background(), p, 1); err != nil {
		return nil, err
	}
	return f.read(in, p, &r.stream)
}

func (r *Reader) closePiece() error {
	if c, ok := r.decoder.(interface{ release() }); ok {
		c.release()
	}
	r.decoder = nil
	return r.stream.close()
}

// Position returns where the i-th record of the last batch starts in its file, once decompressed.
// For Parquet the offset is the row's number, and for a range it is the integer.
func (r *Reader) Position(i int) (name string, offset int64) {
	p, offset := r.locate(i)
	return p.Name, offset
}

func (r *Reader) locate(i int) (p Piece, offset int64) {
	b := &r.batch
	if i < 0 || i >= len(b.starts) {
		return p, 0
	}
	run := b.runs[sort.Search(len(b.runs), func(j int) bool { return b.runs[j].first > i })-1]
	return r.pieces[run.piece], run.base + int64(b.starts[i])
}

// Text returns the i-th record of the last batch as it stands in its file, or nil if the format is
// not text or the file can no longer be read. It reads the file again, so it is slow.
func (r *Reader) Text(i int) []byte {
	p, offset := r.locate(i)
	if p.Name == "" || !isText(r.in) {
		return nil
	}
	again := NewReader(r.in, []Piece{p})
	defer func() { _ = again.Close() }() // a changed file is reported by r itself
	d, err := again.open(p)
	t, ok := d.(*text)
	if again.decoder = d; err != nil || !ok || t.w.skip(offset-t.w.offset()) != nil {
		return nil
	}
	record, _, _ := t.framer.next(t.w)
	return bytes.Clone(record)
}

// BytesRead returns how many stored bytes have been read. It ends at the split's Size.
func (r *Reader) BytesRead() int64 {
	if r.decoder == nil {
		return r.done
	}
	p := r.pieces[r.batch.piece]
	if d, ok := r.decoder.(interface{ progress() float64 }); ok {
		return r.done + int64(d.progress()*float64(p.Length))
	}
	if d, ok := r.decoder.(*integers); ok {
		return r.done + p.Length - d.left
	}
	return r.done + r.stream.stored.pos - p.Offset
}

// Close releases the reader's file and buffers.
func (r *Reader) Close() (err error) {
	if r.decoder != nil {
		r.done = r.BytesRead()
	}
	if r.batch.piece < len(r.pieces) {
		err = blame(r.pieces[r.batch.piece].Name, r.closePiece())
	}
	r.stream.release()
	if r.starts != nil {
		*r.starts = r.batch.starts
		startLists.Put(r.starts)
	}
	r.starts, r.batch.starts, r.err = nil, nil, io.EOF
	return err
}
