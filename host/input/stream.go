package input

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"wasmr/abi"
	"wasmr/internal/codec"
	"wasmr/internal/storage"
)

// section reads the stored bytes of a piece.
type section struct {
	ctx      context.Context
	file     storage.Reader
	pos, end int64
}

func (s *section) Read(p []byte) (int, error) {
	n, err := s.ReadAt(p[:min(int64(len(p)), s.end-s.pos)], s.pos)
	if s.pos += int64(n); err == nil && s.pos == s.end {
		err = io.EOF
	}
	return n, err
}

// ReadAt is for bytes that the file is known to have.
func (s *section) ReadAt(p []byte, offset int64) (int, error) {
	if err := s.ctx.Err(); err != nil || len(p) == 0 {
		return 0, storageError(err)
	}
	n, err := s.file.ReadAt(p, offset)
	if n == len(p) {
		return n, nil
	}
	if err == io.EOF {
		err = storage.ErrChanged
	}
	return n, storageError(err)
}

func (s *section) skip(n int64) int64 {
	n = min(n, s.end-s.pos)
	s.pos += n
	return n
}

func storageError(err error) error {
	if err == nil || errors.Is(err, storage.ErrChanged) || errors.Is(err, fs.ErrPermission) {
		return err
	}
	return passingError{err}
}

// stream is an open piece: stored bytes, decompressed and turned into UTF-8 as needed, under a window.
type stream struct {
	window
	stored   section
	unpacker io.Closer
	derived  bool // the window's bytes are not the stored ones
}

func (s *stream) open(ctx context.Context, p Piece, cores int) (err error) {
	var file storage.Reader
	if p.File.Version == "" && !storage.IsRemote(p.File.Path) {
		file, err = os.Open(p.File.Path)
	} else {
		file, err = storage.Open(ctx, p.File)
	}
	if err != nil {
		return storageError(err)
	}
	s.stored = section{ctx, file, p.Offset, p.Offset + p.Length}
	s.reset(&s.stored, p.Base)
	if s.derived = p.Codec != ""; s.derived {
		unpacker, err := codec.NewParallelReader(p.Codec, s.src, cores)
		if err != nil {
			return err
		}
		s.src, s.unpacker = unpacker, unpacker
	}
	return nil
}

// close also checks that the file has not changed.
func (s *stream) close() (err error) {
	if s.unpacker != nil {
		err = s.unpacker.Close()
	}
	if s.stored.file != nil {
		err = errors.Join(err, storageError(s.stored.file.Close()))
	}
	s.unpacker, s.stored.file = nil, nil
	return err
}

// rest returns the unread part of the stream, for a reader that will stand in for the window's source.
func (s *stream) rest() io.Reader {
	shown := bytes.NewReader(bytes.Clone(s.data()))
	if s.ended {
		return shown
	}
	return io.MultiReader(shown, s.src)
}

var utf8Mark = []byte("\xef\xbb\xbf")

// startText makes the window show UTF-8 with no byte order mark, or says why the file is not text.
func (s *stream) startText(in abi.Input, name, encodingName string) error {
	head, err := s.peek(sniffSize)
	if err != nil {
		return err
	}
	if err := refuseBinary(name, head, encodingName == ""); err != nil {
		return err
	}
	var from encoding.Encoding
	switch {
	case bytes.HasPrefix(head, utf8Mark):
		s.pos += len(utf8Mark)
	case bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")):
		from = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)
	case encodingName != "":
		from, err = findEncoding(encodingName)
	case in.Delimiter != "\x00":
		err = refuseUnmarkedUTF16(head)
	}
	if from != nil && from != unicode.UTF8 {
		s.reset(transform.NewReader(s.rest(), from.NewDecoder()), 0)
		s.derived = true
	}
	return err
}
