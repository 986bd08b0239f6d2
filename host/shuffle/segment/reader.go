package segment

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
	Segment Segment // as it was given
	Err     error
}

func (e *LostError) Error() string {
	return fmt.Sprintf("lost the segment at byte %d of %s: %v", e.Segment.Offset, e.Segment.Path, e.Err)
}

func (e *LostError) Unwrap() error { return e.Err }

var errCorrupt = errors.New("its checksum or framing is wrong")

// Reader reads the blocks of one segment.
type Reader struct {
	given, resolved Segment
	file            *os.File
	done            int64            // bytes of the segment that have been returned
	next            [headerSize]byte // each read brings the next block's header along
	buf             []byte
	compressed      *[]byte
}

// Open starts to read a segment. Its errors, and Next's, are LostErrors.
func Open(s Segment) (*Reader, error) {
	r := &Reader{given: s, resolved: s, compressed: new([]byte)}
	if s.Length == 0 {
		return r, nil
	}
	if err := r.open(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Reader) open() (err error) {
	r.file, err = os.Open(r.given.Path)
	if err != nil {
		return &LostError{r.given, err}
	}
	if r.given.Indexed {
		r.resolved, err = lookUp(r.file, r.given)
		if err != nil || r.resolved.Length == 0 {
			return err
		}
	}
	if _, err := r.file.ReadAt(r.next[:], r.resolved.Offset); err != nil {
		return &LostError{r.given, err}
	}
	return nil
}

// BufferSize is what a reader of s holds.
func BufferSize(s Segment) int { return bufferFor(s.Block) }

func bufferFor(block int) int { return block + 2*headerSize + Slack }

// Lend gives the reader memory to use in place of its own: buf for its blocks, and compressed, which
// readers that take turns may share, for blocks on their way there.
func (r *Reader) Lend(buf []byte, compressed *[]byte) { r.buf, r.compressed = buf, compressed }

// Block is what a block's header says, which only Next checks against its sum.
type Block struct {
	BufferSize int // that it is read into
	Records    int
	Unsorted   bool
}

// Peek describes the next block, or returns io.EOF.
func (r *Reader) Peek() (Block, error) {
	left, h := r.resolved.Length-r.done, parseHeader(r.next[:])
	if left == 0 {
		return Block{}, io.EOF
	}
	if int64(headerSize+h.stored) > left || h.raw > maxBlock || h.stored > h.raw || h.stored == 0 || h.records > h.raw {
		return Block{}, &LostError{r.given, errCorrupt}
	}
	return Block{bufferFor(h.raw), h.records, h.unsorted}, nil
}

// Next returns the next block and how many records it holds, or io.EOF. The block is valid until the
// next call, and has Slack bytes of capacity after it.
func (r *Reader) Next() (block []byte, records int, err error) {
	if _, err := r.Peek(); err != nil {
		return nil, 0, err
	}
	left, h := r.resolved.Length-r.done, parseHeader(r.next[:])
	size := headerSize + h.stored
	into := &r.buf
	if h.codec != codecNone {
		into = r.compressed
	}
	*into = slices.Grow((*into)[:0], size+headerSize+Slack)
	stored := (*into)[:min(int64(size+headerSize), left)]
	if _, err := r.file.ReadAt(stored, r.resolved.Offset+r.done); err != nil {
		return nil, 0, &LostError{r.given, err}
	}
	if parseHeader(stored) != h || crc32.Checksum(stored[4:size], castagnoli) != h.sum {
		return nil, 0, &LostError{r.given, errCorrupt}
	}
	copy(r.next[:], stored[size:])
	r.done += int64(size)
	block = stored[headerSize:size]
	if h.codec == codecNone {
		return block, h.records, nil
	}
	r.buf = slices.Grow(r.buf[:0], h.raw+Slack)
	if !h.codec.decompress(r.buf[:h.raw], block) {
		return nil, 0, &LostError{r.given, errCorrupt}
	}
	return r.buf[:h.raw], h.records, nil
}

// BytesRead is the stored size of the blocks returned so far.
func (r *Reader) BytesRead() int64 { return r.done }

// Close releases the file.
func (r *Reader) Close() {
	if r.file != nil {
		_ = r.file.Close()
	}
}
