// Package bzip2 decompresses bzip2 streams. Unlike Go's other readers it can use several cores, and
// it takes randomized blocks, which Hadoop writes whenever data is very repetitive.
package bzip2

import (
	"errors"
	"io"
	"math/bits"
)

const (
	streamMagic = 'B'<<16 | 'Z'<<8 | 'h'
	blockMagic  = 0x314159265359
	endMagic    = 0x177245385090
	markBits    = 48 + 32 // either magic, and a checksum

	usualStored = 1 << 20 // an encoder makes no block larger,
	maxStored   = 4 << 20 // and one with only the longest codes would fit in this
)

var (
	errHeader   = errors.New("bzip2: invalid header")
	errCorrupt  = errors.New("bzip2: corrupt data")
	errChecksum = errors.New("bzip2: invalid checksum")
)

// Reader reads any number of streams, one after another. Its zero value is ready for Reset.
type Reader struct {
	// Cores, if over 1, is how many blocks are decoded side by side. Each takes about 10 MB.
	Cores int
	// OnBlock, if set, is told at which bit of the source each block starts, once all that
	// comes before the block has been read.
	OnBlock func(bit int64)

	src       source
	ahead     lookahead
	err       error
	blockSize int // the stream's limit; 0 between streams
	streamSum uint32
	resumed   bool // the stream's first blocks were not read, so its checksum cannot be checked

	block   *block // being read
	runs    runs
	sum     checksum
	wantSum uint32
}

// Reset starts on a source, with one core.
func (r *Reader) Reset(src io.Reader) {
	*r = Reader{src: source{Reader: src, buf: r.src.buf}}
}

// Resume is Reset for a source whose first byte has the start of a block, after so many bits.
func (r *Reader) Resume(src io.Reader, bits int) {
	r.Reset(src)
	r.src.pos, r.blockSize, r.resumed = bits, maxBlock, true
}

// Needed returns how many bytes of the source it takes to decode the blocks that have been read from.
func (r *Reader) Needed() int64 { return int64(r.src.dropped + (r.src.pos+markBits)/8) }

func (r *Reader) Read(p []byte) (int, error) {
	for r.err == nil && len(p) > 0 {
		if n := r.runs.read(p); n > 0 {
			r.sum.add(p[:n])
			return n, nil
		}
		r.err = r.next()
	}
	return 0, r.err
}

// next checks the block that has ended, and reads a block or the start or end of a stream.
func (r *Reader) next() error {
	if r.block != nil {
		blocks.Put(r.block)
		r.block, r.runs = nil, runs{}
		if r.sum.take() != r.wantSum {
			return errChecksum
		}
		r.streamSum = bits.RotateLeft32(r.streamSum, 1) ^ r.wantSum
	}
	s := &r.src
	s.dropRead()
	if !s.has(32) {
		return s.failure()
	}
	if r.blockSize == 0 {
		magic, level := s.take(24), s.take(8)-'0'
		if magic != streamMagic || level < 1 || level > 9 {
			return errHeader
		}
		r.blockSize, r.streamSum, r.resumed = level*100_000, 0, false
	}
	if !s.has(markBits) {
		return s.failure()
	}
	start := int64(8*s.dropped + s.pos)
	magic := s.take(48)
	r.wantSum = uint32(s.take(32))
	switch {
	case magic == blockMagic:
		if r.OnBlock != nil {
			r.OnBlock(start)
		}
		return r.readBlock()
	case magic != endMagic:
		return errCorrupt
	case r.wantSum != r.streamSum && !r.resumed:
		return errChecksum
	}
	r.blockSize, s.pos = 0, (s.pos+7)&^7
	// Tapes and block devices pad a file with zeros.
	for s.has(8) {
		if s.data[s.pos/8] != 0 {
			return nil
		}
		s.pos += 8
		s.dropRead()
	}
	return s.err
}

func (r *Reader) readBlock() error {
	s := &r.src
	var k *block
	if r.Cores > 1 {
		k = r.ahead.take(s, r.Cores)
	}
	for size := usualStored; k == nil || k.cutShort(); size *= 2 {
		if size > maxStored {
			return errCorrupt
		}
		all := !s.has(8 * size)
		k = newBlock().decode(s.bitReader)
		if all && k.cutShort() {
			return s.failure()
		}
	}
	if !k.valid || len(k.text) > r.blockSize {
		return errCorrupt
	}
	s.pos, k.bits = s.pos+k.size, bitReader{}
	r.block, r.runs = k, runs{rest: k.text}
	return nil
}
