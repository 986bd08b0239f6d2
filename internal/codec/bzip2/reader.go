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

	src       source
	ahead     lookahead
	err       error
	blockSize int // the stream's limit; 0 between streams
	streamSum uint32

	block   *block // being read
	runs    runs
	sum     checksum
	wantSum uint32
}

// Reset starts on a source, with one core.
func (r *Reader) Reset(src io.Reader) {
	*r = Reader{src: source{Reader: src, buf: r.src.buf}}
}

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
		if r.block, r.runs = nil, (runs{}); r.sum.take() != r.wantSum {
			return errChecksum
		}
		r.streamSum = bits.RotateLeft32(r.streamSum, 1) ^ r.wantSum
	}
	s := &r.src
	if s.dropRead(); !s.has(32) {
		return s.failure()
	}
	if r.blockSize == 0 {
		magic, level := s.take(24), s.take(8)-'0'
		if magic != streamMagic || level < 1 || level > 9 {
			return errHeader
		}
		r.blockSize, r.streamSum = level*100_000, 0
	}
	if !s.has(markBits) {
		return s.failure()
	}
	magic := s.take(48)
	switch r.wantSum = uint32(s.take(32)); {
	case magic == blockMagic:
		return r.readBlock()
	case magic != endMagic:
		return errCorrupt
	case r.wantSum != r.streamSum:
		return errChecksum
	}
	if r.blockSize, s.pos = 0, (s.pos+7)&^7; !s.has(8) {
		return s.err
	}
	return nil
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
		if k = newBlock().decode(s.bitReader); all && k.cutShort() {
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
