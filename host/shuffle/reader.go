package shuffle

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
)

// LostError says that a segment is missing or corrupt.
type LostError struct {
	Segment Segment
	Err     error
}

func (e *LostError) Error() string {
	return fmt.Sprintf("lost the segment at byte %d of %s: %v", e.Segment.Offset, e.Segment.Path, e.Err)
}

func (e *LostError) Unwrap() error { return e.Err }

var errCorrupt = errors.New("its checksum or framing is wrong")

// Reader reads the blocks of one segment.
type Reader struct {
	segment Segment
	file    *os.File
	done    int64            // bytes of the segment that have been returned
	next    [headerSize]byte // each read brings the next block's header along
	buf     []byte
	packed  *[]byte // shared by the readers of a merge
}

// Open starts to read a segment. Its errors, and Next's, are LostErrors.
func Open(s Segment) (*Reader, error) {
	r := &Reader{segment: s, packed: new([]byte)}
	if s.Length == 0 {
		return r, nil
	}
	var err error
	if r.file, err = os.Open(s.Path); err != nil {
		return nil, &LostError{s, err}
	}
	if _, err = r.file.ReadAt(r.next[:], s.Offset); err != nil {
		r.Close()
		return nil, &LostError{s, err}
	}
	return r, nil
}

// bufferSize is what a reader of s holds.
func bufferSize(s Segment) int { return s.Block + 2*headerSize + slack }

// Next returns the next block, valid until the next call, and how many records it holds; or io.EOF.
func (r *Reader) Next() (block []byte, records int, err error) {
	left := r.segment.Length - r.done
	if left == 0 {
		return nil, 0, io.EOF
	}
	h := parseHeader(r.next[:])
	size := headerSize + h.stored
	if int64(size) > left || h.raw > maxBlock || h.stored > h.raw || h.stored == 0 {
		return nil, 0, &LostError{r.segment, errCorrupt}
	}
	into := &r.buf
	if h.codec != codecNone {
		into = r.packed
	}
	*into = slices.Grow((*into)[:0], size+headerSize+slack)
	stored := (*into)[:min(int64(size+headerSize), left)]
	if _, err := r.file.ReadAt(stored, r.segment.Offset+r.done); err != nil {
		return nil, 0, &LostError{r.segment, err}
	}
	if parseHeader(stored) != h || crc32.Checksum(stored[4:size], castagnoli) != h.sum {
		return nil, 0, &LostError{r.segment, errCorrupt}
	}
	copy(r.next[:], stored[size:])
	r.done += int64(size)
	if block = stored[headerSize:size]; h.codec != codecNone {
		r.buf = slices.Grow(r.buf[:0], h.raw+slack)
		if !h.codec.decompress(r.buf[:h.raw], block) {
			return nil, 0, &LostError{r.segment, errCorrupt}
		}
		block = r.buf[:h.raw]
	}
	return block, h.records, nil
}

// BytesRead is the stored size of the blocks returned so far.
func (r *Reader) BytesRead() int64 { return r.done }

// Close releases the file.
func (r *Reader) Close() {
	if r.file != nil {
		_ = r.file.Close()
	}
}
