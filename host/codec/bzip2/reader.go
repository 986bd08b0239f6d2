// Package bzip2 decompresses bzip2 streams. Unlike Go's other readers it takes randomized blocks,
// which Hadoop writes whenever data is very repetitive.
package bzip2

import (
	"errors"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"
)

const (
	streamMagic = 'B'<<16 | 'Z'<<8 | 'h'
	blockMagic  = 0x314159265359
	endMagic    = 0x177245385090
	groupSize   = 50 // symbols that share a code
	maxCodes    = 6
)

var (
	errHeader   = errors.New("bzip2: invalid header")
	errCorrupt  = errors.New("bzip2: corrupt data")
	errChecksum = errors.New("bzip2: invalid checksum")
)

// Reader reads any number of streams, one after another. Its zero value is ready for Reset.
type Reader struct {
	bits      bitReader
	err       error
	maxBlock  int // 0 between streams
	streamSum uint32

	codes     [maxCodes]huffman
	selectors []uint8
	links     []uint32 // a byte of the sorted block, below the index of the next
	block     []byte   // still with its runs shortened

	inBlock      bool
	unread       []byte // of block
	last         byte
	same, repeat int // how often last has just come, and how many more of it are owed
	sum, wantSum uint32
}

// Reset starts on a source.
func (r *Reader) Reset(src io.Reader) {
	r.bits.reset(src)
	r.err, r.maxBlock, r.inBlock, r.unread, r.repeat = nil, 0, false, nil, 0
}

func (r *Reader) Read(p []byte) (int, error) {
	for r.err == nil && len(p) > 0 {
		if n := r.expand(p); n > 0 {
			r.addToSum(p[:n])
			return n, nil
		}
		err := r.next()
		if r.err = r.bits.err(); r.err == nil {
			r.err = err
		}
	}
	return 0, r.err
}

// expand writes out runs: four equal bytes are followed by a count of more.
func (r *Reader) expand(p []byte) (n int) {
	unread, last, same, repeat := r.unread, r.last, r.same, r.repeat
	for n < len(p) && (repeat > 0 || len(unread) > 0) {
		switch {
		case repeat > 0:
			repeat--
		case same == 4:
			repeat, same, unread = int(unread[0]), 0, unread[1:]
			continue
		default:
			if unread[0] != last {
				same = 0
			}
			last, same, unread = unread[0], same+1, unread[1:]
		}
		p[n] = last
		n++
	}
	r.unread, r.last, r.same, r.repeat = unread, last, same, repeat
	return n
}

// addToSum uses the standard CRC, which is this format's with every bit in the other order.
func (r *Reader) addToSum(data []byte) {
	reverse := func() {
		for i, c := range data {
			data[i] = bits.Reverse8(c)
		}
	}
	reverse()
	r.sum = crc32.Update(r.sum, crc32.IEEETable, data)
	reverse()
}

// next checks the block that has ended, and reads a block or the start or end of a stream.
func (r *Reader) next() error {
	b := &r.bits
	if r.inBlock {
		if r.inBlock = false; bits.Reverse32(r.sum) != r.wantSum {
			return errChecksum
		}
		r.streamSum = bits.RotateLeft32(r.streamSum, 1) ^ r.wantSum
	}
	if r.maxBlock == 0 {
		magic, level := b.take(24), b.take(8)-'0'
		if magic != streamMagic || level < 1 || level > 9 {
			return errHeader
		}
		r.maxBlock, r.streamSum = level*100_000, 0
	}
	magic, sum := b.take(24)<<24|b.take(24), uint32(b.take(32))
	switch {
	case magic == blockMagic:
		r.inBlock, r.sum, r.wantSum, r.same = true, 0, sum, 0
		return r.readBlock()
	case magic != endMagic:
		return errCorrupt
	case sum != r.streamSum:
		return errChecksum
	case b.atEnd():
		return b.srcErr
	}
	r.maxBlock = 0
	return nil
}

func (r *Reader) readBlock() error {
	b := &r.bits
	randomized, origin := b.take(1) == 1, b.take(24)
	used := make([]byte, 0, 256)
	for high, rows := 0, b.take(16); high < 16; high++ {
		if rows<<high&0x8000 == 0 {
			continue
		}
		for low, row := 0, b.take(16); low < 16; low++ {
			if row<<low&0x8000 != 0 {
				used = append(used, byte(high<<4|low))
			}
		}
	}
	if len(used) == 0 || !r.readCodes(len(used)+2) || !r.readSymbols(used) || origin >= len(r.links) {
		return errCorrupt
	}
	r.unsort(origin)
	if randomized {
		derandomize(r.block)
	}
	r.unread = r.block
	return nil
}

func moveToFront(list []byte, i int) byte {
	c := list[i]
	copy(list[1:], list[:i])
	list[0] = c
	return c
}

// readCodes reads the block's codes, and which of them each group of symbols uses.
func (r *Reader) readCodes(symbols int) (ok bool) {
	b := &r.bits
	codes, recent := b.take(3), []byte{0, 1, 2, 3, 4, 5}
	if codes < 2 || codes > maxCodes {
		return false
	}
	r.selectors = r.selectors[:0]
	for range b.take(15) {
		i := 0
		for b.take(1) == 1 {
			if i++; i == codes {
				return false
			}
		}
		r.selectors = append(r.selectors, moveToFront(recent, i))
	}
	var sizes [maxSymbols]uint8
	for c := range codes {
		size := b.take(5)
		for i := range symbols {
			for size >= 1 && size <= maxCodeSize && b.take(1) == 1 {
				size += 1 - 2*b.take(1)
			}
			if sizes[i] = uint8(size); size < 1 || size > maxCodeSize {
				return false
			}
		}
		if !r.codes[c].build(sizes[:symbols]) {
			return false
		}
	}
	return true
}

// readSymbols fills links with the sorted block. Symbols 0 and 1 are the digits of a run of the
// front byte, the last ends the block, and the others move a byte to the front.
func (r *Reader) readSymbols(recent []byte) (ok bool) {
	links, run, weight := slices.Grow(r.links[:0], r.maxBlock), 0, 1
	for _, selector := range r.selectors {
		code := &r.codes[selector]
		for range groupSize {
			symbol := code.decode(&r.bits)
			if uint(symbol) < 2 {
				run, weight = run+weight<<symbol, 2*weight
			}
			if symbol < 0 || len(links)+run > r.maxBlock {
				return false
			}
			if symbol < 2 {
				continue
			}
			for weight = 1; run > 0; run-- {
				links = append(links, uint32(recent[0]))
			}
			if symbol > len(recent) {
				r.links = links
				return true
			}
			links = append(links, uint32(moveToFront(recent, symbol-1)))
		}
	}
	return false
}

// unsort inverts the Burrows-Wheeler transform.
func (r *Reader) unsort(origin int) {
	links := r.links
	var starts [256]uint32
	for _, c := range links {
		starts[byte(c)]++
	}
	total := uint32(0)
	for c, count := range starts {
		starts[c], total = total, total+count
	}
	for i, c := range links {
		links[starts[byte(c)]] |= uint32(i) << 8
		starts[byte(c)]++
	}
	r.block = slices.Grow(r.block[:0], len(links))[:len(links)]
	link := links[origin]
	for i := range r.block {
		link = links[link>>8]
		r.block[i] = byte(link)
	}
}
