package seqfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"wasmr/abi"
)

// maxBuffer bounds a record, and the keys or values of a block.
const maxBuffer = 2 * abi.MaxRecord

var (
	errTruncated = errors.New("the SequenceFile is cut short")
	errCorrupt   = errors.New("the SequenceFile is corrupt")
	errTooLarge  = fmt.Errorf("the SequenceFile is corrupt, or has a record or block over %d MiB", maxBuffer>>20)
)

// source reads the parts of a file. What it returns is valid until the next read.
type source struct {
	src         io.Reader
	buf, unread []byte
	loaded      int64
	err         error // the first; after it, every read gives nothing
}

func (s *source) offset() int64 { return s.loaded - int64(len(s.unread)) }

func (s *source) fail(err error) {
	if s.err == nil {
		s.err, s.unread = err, nil
	}
}

// load makes n bytes unread, or fails with atEnd if the file has fewer.
func (s *source) load(n int, atEnd error) bool {
	if uint(n) > maxBuffer {
		s.fail(errTooLarge)
	}
	for s.err == nil && len(s.unread) < n {
		// The buffer grows with the bytes that come, not with what a damaged length claims.
		if size := max(64<<10, min(n, 2*len(s.unread))); size > len(s.buf) {
			s.buf = make([]byte, size)
		}
		kept := copy(s.buf, s.unread)
		got, err := io.ReadAtLeast(s.src, s.buf[kept:], min(n, len(s.buf))-kept)
		s.unread, s.loaded = s.buf[:kept+got], s.loaded+int64(got)
		if err == io.EOF || err == io.ErrUnexpectedEOF {
			err = atEnd
		}
		if err != nil {
			s.fail(err)
		}
	}
	return s.err == nil
}

func (s *source) has(n int) bool { return uint(n) <= uint(len(s.unread)) || s.load(n, errTruncated) }

func (s *source) take(n int) (b []byte) {
	if s.has(n) {
		b, s.unread = s.unread[:n], s.unread[n:]
	}
	return b
}

func (s *source) flag() bool {
	b := s.take(1)
	return b != nil && b[0] != 0
}

// count reads an unsigned number of four bytes.
func (s *source) count() (n int) {
	if s.has(4) {
		n, s.unread = int(binary.BigEndian.Uint32(s.unread)), s.unread[4:]
	}
	return n
}

func (s *source) varint() (v int64) {
	if s.has(1) {
		v, _, _ = cutVarint(s.take(varintSize(s.unread[0])))
	}
	return v
}

// sized reads bytes that follow their count.
func (s *source) sized() []byte { return s.take(int(s.varint())) }
