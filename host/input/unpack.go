package input

import (
	"errors"
	"io"
	"os"

	"wasmr/abi"
	"wasmr/host/format"
	"wasmr/internal/codec"
	"wasmr/internal/storage"
)

// A file that is compressed, or in another charset, is cut in one pass over its unpacked text, so
// that its records have the offsets that they would have uncut. That pass does not decompress BGZF
// members and zstd frames that state their sizes.
//
// Any other file has its first pieces copied to scratch, which saves unpacking them twice. Each later
// piece is unpacked again by its mapper, from the last restart before it. Where restarts are far
// apart, as in one large zstd frame, pieces grow so that no mapper passes over more than maxPassedOver
// times what it reads, and so the work stays linear.
const (
	maxPassedOver    = 2
	restartsPerSplit = 16
	unpackShare      = 8
)

// maxSpooled bounds the scratch that one file takes, give or take a split. Tests lower it.
var maxSpooled int64 = 256 * mib

// mayUnpack reports whether a file is a large enough share of its input to be worth that pass.
// Otherwise there are enough files to keep cores busy, and mappers unpack them side by side.
func (p *planner) mayUnpack(whole *Piece) bool {
	return p.opts.SpoolDir != "" && !p.opts.Apart && whole.weight() > p.total/unpackShare
}

type unpacker struct {
	*planner
	whole  Piece
	stream *stream
	spool  *spoolWriter // nil if nothing is copied

	pending format.Piece // pieces that wait to be long enough, as one
	from    codec.Restart
}

func (p *planner) unpack(in abi.Input, reader *format.Reader, whole Piece, s *stream, size int64) (err error) {
	u := &unpacker{planner: p, whole: whole, stream: s}
	// Other machines can read a remote file, but would have to fetch a copy from this one.
	isCheap := storage.IsRemote(whole.File.Path) && whole.Codec != codec.Bzip2 && !p.countsLines() || s.indexed
	if !isCheap && p.opts.SpoolDir != "" {
		file, err := createSpool(p.opts.SpoolDir, "unpacked-")
		if err != nil {
			return transientError{err}
		}
		u.spool = &spoolWriter{file: file}
		s.Stream = io.TeeReader(s.Stream, u.spool)
	}
	err = reader.Cut(in, &s.Source, size, u.add)
	if err == nil {
		err = u.emitPending()
	}
	if u.spool != nil {
		err = errors.Join(err, storageError(u.spool.file.Close()))
	}
	return err
}

// spoolWriter copies the start of a stream, at the same offsets.
type spoolWriter struct {
	file *os.File
	full bool // it takes no more
}

func (w *spoolWriter) Write(p []byte) (int, error) {
	if w.full {
		return len(p), nil
	}
	n, err := w.file.Write(p)
	return n, storageError(err) // a full disk is not the input's fault
}

func (u *unpacker) add(part format.Piece) error {
	if u.spool != nil && !u.spool.full {
		u.spool.full = part.Offset+part.Length >= maxSpooled
		u.stream.restartFor(part.Offset) // to forget the earlier ones
		piece := u.whole.withPart(part)
		piece.File, piece.Codec = storage.File{Path: u.spool.file.Name()}, ""
		return u.emitPart(u.whole.File, piece, part.Length)
	}
	if u.pending.Length == 0 {
		u.pending, u.from = part, u.stream.restartFor(part.Offset)
	} else {
		u.pending.Length += part.Length
	}
	if u.pending.Offset-u.from.Unpacked > maxPassedOver*u.pending.Length && !u.countsLines() {
		return nil
	}
	return u.emitPending()
}

func (u *unpacker) emitPending() error {
	part := u.pending
	if part.Length == 0 {
		return nil
	}
	u.pending = format.Piece{}
	piece := u.whole.withPart(part)
	piece.Offset, piece.Length = u.from.Stored, u.stream.needed()-u.from.Stored
	piece.Inner = &Inner{From: u.from, Charset: u.stream.charset, Size: part.Length}
	return u.emitPart(u.whole.File, piece, part.Length)
}
