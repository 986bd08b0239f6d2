package input

import (
	"context"
	"errors"
	"io"
	"os"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/host/format/text"
	"wasmr/host/format/text/window"
	"wasmr/internal/codec"
	"wasmr/internal/storage"
)

// storedFile reads bytes that a file is known to have.
type storedFile struct {
	ctx context.Context
	storage.Reader
}

func (f storedFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.ctx.Err(); err != nil || len(p) == 0 {
		return 0, storageError(err)
	}
	n, err := f.Reader.ReadAt(p, offset)
	if n == len(p) {
		return n, nil
	}
	if err == io.EOF {
		err = storage.ErrChanged
	}
	return n, storageError(err)
}

// section reads the stored bytes of a piece in order.
type section struct {
	file     io.ReaderAt
	pos, end int64
}

func (s *section) Read(p []byte) (int, error) {
	n, err := s.file.ReadAt(p[:min(int64(len(p)), s.end-s.pos)], s.pos)
	s.pos += int64(n)
	if err == nil && s.pos == s.end {
		err = io.EOF
	}
	return n, err
}

func (s *section) Skip(n int64) (int64, error) {
	n = min(n, s.end-s.pos)
	s.pos += n
	return n, nil
}

// stream is an open piece. Its Source's Stream is unpacked, and in UTF-8 if it is text.
type stream struct {
	format.Source
	file     storage.Reader
	stored   section
	unpacker *codec.Reader
	charset  string // that the text is decoded from
	indexed  bool   // a scan can pass over its compressed members
}

// scanOptions are for a stream that is opened to be cut.
type scanOptions struct {
	cores int
	size  int64 // of a split
}

func codecOf(formatName, file string) string {
	r, err := format.FindReader(formatName)
	if err != nil || r.Packed {
		return ""
	}
	return codec.ForPath(file)
}

// inputOf returns the input as it applies to a piece.
func inputOf(in abi.Input, p *Piece) abi.Input {
	if p.Format != "" && p.Format != in.Format {
		in.Format, in.Delimiter, in.Separator = p.Format, "", ""
	}
	return in
}

func openStream(ctx context.Context, in abi.Input, p *Piece, scan *scanOptions) (_ *stream, err error) {
	s := &stream{Source: format.Source{Name: p.Name}}
	if p.File.Version == "" && !p.File.Arriving && !storage.IsRemote(p.File.Path) {
		s.file, err = os.Open(p.File.Path)
	} else {
		s.file, err = storage.Open(ctx, p.File)
	}
	if err != nil {
		return nil, storageError(err)
	}
	file := storedFile{ctx, s.file}
	s.Piece = format.Piece{Base: p.Base, Offset: p.Offset, Length: p.Length, Layout: p.Layout, Needs: p.Needs}
	s.stored = section{file, p.Offset, p.Offset + p.Length}
	s.Stored, s.Stream = io.NewSectionReader(file, p.Offset, p.Length), &s.stored
	encoding := ""
	if p.Context != nil {
		s.Dialect, s.Partition, encoding = p.Context.Dialect, p.Context.Partition, p.Context.Encoding
	}
	err = s.unpack(p, scan)
	switch {
	case err != nil:
	case p.Inner != nil:
		err = s.findInner(p)
	case p.Layout == nil && isText(in) && !s.Dialect.Own:
		err = s.findCharset(in, encoding)
	}
	if err != nil {
		return nil, s.close(err)
	}
	return s, nil
}

func (s *stream) unpack(p *Piece, scan *scanOptions) (err error) {
	switch {
	case p.Codec == "":
		return nil
	case scan != nil:
		s.unpacker, err = codec.Scan(p.Codec, s.Stream, scan.cores, scan.size/restartsPerSplit)
		s.indexed = err == nil && s.unpacker.Indexed(scan.size)
	case p.Inner != nil:
		s.unpacker, err = codec.Resume(p.Codec, s.Stream, p.Inner.From)
	default:
		s.unpacker, err = codec.Resume(p.Codec, s.Stream, codec.Restart{})
	}
	s.Stream = s.unpacker
	return err
}

// findCharset looks at the start of a whole file.
func (s *stream) findCharset(in abi.Input, given string) error {
	head := make([]byte, text.HeadSize)
	n, err := io.ReadFull(s.Stream, head)
	if err != nil && err != io.EOF && err != io.ErrUnexpectedEOF {
		return err
	}
	s.Stream = &rewound{head[:n], s.Stream}
	s.charset, err = text.Charset(in, s.Name, head[:n], given)
	if err == nil && s.charset != "" {
		s.Stream, err = text.ToUTF8(s.Stream, s.charset)
	}
	return err
}

// rewound is a stream whose first bytes have been put back.
type rewound struct {
	head []byte
	rest io.Reader // a section or a codec.Reader, either of which can skip
}

func (r *rewound) Read(p []byte) (int, error) {
	if len(r.head) == 0 {
		return r.rest.Read(p)
	}
	n := copy(p, r.head)
	r.head = r.head[n:]
	return n, nil
}

func (r *rewound) Skip(n int64) (int64, error) {
	ofHead := min(n, int64(len(r.head)))
	r.head = r.head[ofHead:]
	skipped, err := r.rest.(window.Skipper).Skip(n - ofHead)
	return ofHead + skipped, err
}

// findInner moves to the start of a piece inside unpacked text, and ends the stream at its end.
func (s *stream) findInner(p *Piece) (err error) {
	if p.Inner.Charset != "" {
		s.Stream, err = text.ToUTF8(s.Stream, p.Inner.Charset)
	}
	if err == nil {
		_, err = io.CopyN(io.Discard, s.Stream, p.Base-p.Inner.From.Unpacked)
	}
	s.Stream = &innerStream{s.Stream, p.Inner.Size, p.Inner.Charset == ""}
	return err
}

// innerStream is the next left bytes of a stream whose stored bytes may stop soon after them.
type innerStream struct {
	io.Reader
	left     int64
	checkEnd bool
}

func (r *innerStream) Read(p []byte) (int, error) {
	if r.left == 0 {
		return 0, r.end()
	}
	n, err := r.Reader.Read(p[:min(int64(len(p)), r.left)])
	r.left -= int64(n)
	switch {
	case r.left > 0 && err == io.EOF:
		return n, codec.ErrTruncated
	case r.left == 0 && errors.Is(err, codec.ErrTruncated):
		return n, io.EOF
	}
	return n, err
}

// end reads on, so that a member that ends here has its checksum checked.
func (r *innerStream) end() error {
	if !r.checkEnd {
		return io.EOF
	}
	_, err := r.Reader.Read(make([]byte, 1))
	if err == nil || errors.Is(err, codec.ErrTruncated) {
		return io.EOF
	}
	return err
}

// isDerived reports whether the stream's bytes are not the stored ones.
func (s *stream) isDerived() bool { return s.unpacker != nil || s.charset != "" }

// restartFor returns the place from which a reader gets to an offset of a stream that is being cut.
func (s *stream) restartFor(offset int64) codec.Restart {
	if s.unpacker == nil {
		return codec.Restart{}
	}
	if s.charset != "" { // offsets count decoded bytes
		s.unpacker.RestartFor(offset) // which forgets the earlier ones
		return codec.Restart{}
	}
	return s.unpacker.RestartFor(offset)
}

// needed returns how many stored bytes it takes to get what has been read so far.
func (s *stream) needed() int64 {
	if s.unpacker != nil {
		return s.unpacker.Needed()
	}
	return s.stored.pos
}

// close returns err, unless the file has changed, which explains whatever else was wrong with it.
func (s *stream) close(err error) error {
	if s.unpacker != nil {
		_ = s.unpacker.Close() // it only keeps buffers
	}
	if changed := s.file.Close(); changed != nil {
		return storageError(changed)
	}
	return err
}
