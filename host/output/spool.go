package output

import (
	"bufio"
	"encoding/binary"
	"os"
	"slices"
)

// spoolMemory bounds the encoded records that wait in memory, over all paths.
const spoolMemory = 4 << 20

// A spool keeps the encoded records of many paths in one unnamed file. Each chunk there follows a
// link to its path's previous chunk, so memory does not grow with the data.
type spool struct {
	dir     string
	file    *os.File
	size    int64
	waiting []*spooled // those with records in memory
	held    int        // the capacity of their buffers
	chunk   []byte
}

// spooled is one path's share of a spool.
type spooled struct {
	format *format
	buf    []byte
	last   chunkLink
}

// chunkLink locates a chunk with the link before it. The zero value is none.
type chunkLink struct{ offset, size uint64 }

const linkSize = 16

func (sp *spool) write(s *spooled, records []byte) (int, error) {
	buf, n, err := s.format.encode(s.buf, records)
	if err != nil {
		return 0, err
	}
	if s.buf == nil {
		sp.waiting = append(sp.waiting, s)
	}
	sp.held += cap(buf) - cap(s.buf)
	if s.buf = buf; sp.held > spoolMemory {
		err = sp.flush()
	}
	return n, err
}

func (sp *spool) flush() (err error) {
	if sp.file == nil {
		if err := os.MkdirAll(sp.dir, 0o777); err != nil {
			return err
		}
		if sp.file, err = os.CreateTemp(sp.dir, ".spool"); err != nil {
			return err
		}
		if err := os.Remove(sp.file.Name()); err != nil {
			return err
		}
	}
	w := bufio.NewWriterSize(sp.file, 128<<10) // it keeps the first error for Flush
	for _, s := range sp.waiting {
		link := binary.LittleEndian.AppendUint64(w.AvailableBuffer(), s.last.offset)
		_, _ = w.Write(binary.LittleEndian.AppendUint64(link, s.last.size))
		_, _ = w.Write(s.buf)
		s.last = chunkLink{uint64(sp.size), uint64(linkSize + len(s.buf))}
		sp.size += int64(s.last.size)
		s.buf = nil
	}
	sp.waiting, sp.held = sp.waiting[:0], 0
	return w.Flush()
}

// replay hands over one path's records in the order that they were written.
func (sp *spool) replay(s *spooled, take func(encoded []byte) error) error {
	var links []chunkLink
	for link := s.last; link.size > 0; {
		links = append(links, link)
		var b [linkSize]byte
		if _, err := sp.file.ReadAt(b[:], int64(link.offset)); err != nil {
			return err
		}
		link = chunkLink{binary.LittleEndian.Uint64(b[:]), binary.LittleEndian.Uint64(b[8:])}
	}
	for _, link := range slices.Backward(links) {
		sp.chunk = slices.Grow(sp.chunk[:0], int(link.size))[:link.size]
		if _, err := sp.file.ReadAt(sp.chunk, int64(link.offset)); err != nil {
			return err
		}
		if err := take(sp.chunk[linkSize:]); err != nil {
			return err
		}
	}
	return take(s.buf)
}

func (sp *spool) close() {
	if sp.file != nil {
		_ = sp.file.Close()
	}
	*sp = spool{dir: sp.dir}
}
