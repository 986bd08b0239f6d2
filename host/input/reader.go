package input

import (
	"bytes"
	"context"
	"io"
	"sort"

	"wasmr/abi"
)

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
	if r.in.Format == abi.FormatRange {
		return &integers{p.Base, p.Length}, nil
	}
	f, err := findFormat(r.in)
	if err != nil {
		return nil, err
	}
	if err := r.stream.open(context.Background(), p, 1); err != nil {
		return nil, err
	}
	return f.read(r.in, p, &r.stream)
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
