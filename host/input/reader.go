package input

import (
	"context"
	"io"
	"sync"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/text"
)

// Reader reads the records of some pieces, in order. It is not safe for concurrent use.
type Reader struct {
	// Memory is roughly how many bytes the reader may hold. With 0, each format makes its own choice.
	Memory int64

	in      abi.Input
	pieces  []Piece
	buffer  *format.Buffer // buffer.Piece is the one being read; nil once the reader is closed
	stream  *stream        // nil between pieces, and for a range
	decoder format.Decoder // nil between pieces
	done    int64          // stored bytes of the pieces that have ended
	err     error          // met after some records, and held back until they were taken

	notes   Notes
	skipped format.Skipped // in the pieces that have ended
}

var buffers = sync.Pool{New: func() any { return new(format.Buffer) }}

// NewReader reads pieces that Plan made for the same input. It opens nothing yet.
func NewReader(in abi.Input, pieces []Piece) *Reader {
	buffer := buffers.Get().(*format.Buffer)
	buffer.Reset(nil)
	buffer.Piece, buffer.Cells = 0, false
	return &Reader{in: in, pieces: pieces, buffer: buffer}
}

// AllowCells says whether Fill may write a cell batch in place of records.
func (r *Reader) AllowCells(allow bool) { r.buffer.Cells = allow }

// Fill writes whole records into buf as a map batch, and may use the rest of it as scratch.
// It returns records or an error, never both: io.EOF at the end, an *abi.TooSmallError or a
// *BadRecordError, after which it may be called again, a *FileError, or transient I/O trouble.
func (r *Reader) Fill(buf []byte) (n, records int, err error) {
	b := r.buffer
	if b == nil {
		return 0, 0, io.EOF
	}
	b.Reset(buf)
	for r.err == nil {
		r.err = r.advance()
	}
	b.Data = nil
	err = r.err
	_, isBad := err.(*BadRecordError)
	if err == format.ErrFull || isBad && b.N == 0 {
		r.err = nil
	}
	switch {
	case b.N > 0:
		return b.N, b.Records(), nil
	case err == format.ErrFull:
		return 0, 0, &abi.TooSmallError{Need: b.Need}
	}
	return 0, 0, err
}

// advance reads to the end of a piece, or to an error.
func (r *Reader) advance() (err error) {
	if r.buffer.Piece == len(r.pieces) {
		return io.EOF
	}
	p := &r.pieces[r.buffer.Piece]
	if r.decoder == nil {
		err = r.open(p)
	}
	if err == nil {
		err = r.decoder.Decode(r.buffer)
	}
	if bad, ok := err.(*BadRecordError); ok {
		bad.Name = p.Name
		return bad
	}
	switch err {
	case format.ErrFull:
		return err
	case io.EOF:
		r.done += p.Length
		r.buffer.Piece++
		err = nil
	}
	return blame(p.Name, r.closePiece(err))
}

func (r *Reader) open(p *Piece) (err error) {
	if r.in.Format == abi.FormatRange {
		r.decoder = &integers{p.Base, p.Length}
		return nil
	}
	in := inputOf(r.in, p)
	r.stream, err = openStream(context.Background(), in, p, nil)
	if err != nil {
		return err
	}
	r.stream.Memory, r.stream.Notes = r.Memory, fileNotes{&r.notes, p.Name}
	r.decoder, err = format.Open(in, &r.stream.Source)
	return err
}

// closePiece returns err, or what was wrong with closing.
func (r *Reader) closePiece(err error) error {
	if d, ok := r.decoder.(interface{ Close() }); ok {
		d.Close()
	}
	if r.stream != nil {
		r.skipped.Add(r.stream.Skipped)
		err = r.stream.close(err)
	}
	r.decoder, r.stream = nil, nil
	return err
}

// Position returns where the i-th record of the last batch starts in its file, once decompressed.
// For Parquet the offset is the row's number, and for a range it is the integer.
func (r *Reader) Position(i int) (name string, offset int64) {
	p, offset := r.locate(i)
	if p == nil {
		return "", 0
	}
	return p.Name, offset
}

func (r *Reader) locate(i int) (_ *Piece, offset int64) {
	if r.buffer == nil || i < 0 || i >= r.buffer.Records() {
		return nil, 0
	}
	piece, offset := r.buffer.Position(i)
	return &r.pieces[piece], offset
}

// Text returns the i-th record of the last batch as it stands in its file, or nil if the format is
// not text or the file can no longer be read. It reads the file again, so it is slow.
func (r *Reader) Text(i int) []byte {
	p, offset := r.locate(i)
	if p == nil {
		return nil
	}
	in := inputOf(r.in, p)
	if !isText(in) {
		return nil
	}
	s, err := openStream(context.Background(), in, p, nil)
	if err != nil {
		return nil
	}
	defer func() { _ = s.close(nil) }() // a changed file is reported by r itself
	return text.RecordAt(in, &s.Source, offset)
}

// BytesRead returns how many stored bytes have been read. It ends at the split's Size.
func (r *Reader) BytesRead() int64 {
	if r.decoder == nil {
		return r.done
	}
	p := &r.pieces[r.buffer.Piece]
	if d, ok := r.decoder.(*integers); ok {
		return r.done + p.Length - d.left
	}
	if d, ok := r.decoder.(interface{ Progress() float64 }); ok && d.Progress() >= 0 {
		return r.done + int64(d.Progress()*float64(p.Length))
	}
	return r.done + r.stream.stored.pos - p.Offset
}

// Notes returns what has been guessed and passed over so far.
func (r *Reader) Notes() Notes { return r.notes }

// Skipped returns what the input's conditions have kept from the guest so far.
func (r *Reader) Skipped() format.Skipped {
	skipped := r.skipped
	if r.stream != nil {
		skipped.Add(r.stream.Skipped)
	}
	return skipped
}

// Close releases the reader's file and buffers.
func (r *Reader) Close() (err error) {
	if r.buffer == nil {
		return nil
	}
	if r.decoder != nil {
		r.done = r.BytesRead()
		err = blame(r.pieces[r.buffer.Piece].Name, r.closePiece(nil))
	}
	buffers.Put(r.buffer)
	r.buffer = nil
	return err
}
