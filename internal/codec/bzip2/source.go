package bzip2

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
)

// source holds some compressed data.
type source struct {
	io.Reader
	bitReader
	buf     []byte // which data lies in
	dropped int    // bytes before data
	err     error  // what follows data, if not more
}

// has loads until n bits are unread, and reports whether there are so many.
func (s *source) has(n int) bool {
	for s.left() < n && s.err == nil {
		const least = 64 << 10
		if cap(s.data)-len(s.data) < least {
			if len(s.buf) < len(s.data)*3/2+least {
				s.buf = make([]byte, 2*(len(s.data)+least))
			}
			s.data = s.buf[:copy(s.buf, s.data)]
		}
		var loaded int
		loaded, s.err = s.Read(s.data[len(s.data):][:least])
		s.data = s.data[:len(s.data)+loaded]
	}
	return s.left() >= n
}

// failure says why the source has too little.
func (s *source) failure() error {
	if s.err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return s.err
}

func (s *source) dropRead() {
	s.data, s.dropped, s.pos = s.data[s.pos/8:], s.dropped+s.pos/8, s.pos%8
}

// lookahead decodes what look like the next blocks. Nothing says where a block ends, and a mark may
// appear inside one by chance, so a result is used only if the block before it ends just there.
type lookahead struct {
	searched int   // bytes of the stream
	starts   []int // in bits of the stream, after a mark; the first of them are being decoded
	results  []chan *block
}

// take returns the block that starts at the source's position, or nil if it was not foreseen.
func (a *lookahead) take(s *source, cores int) *block {
	s.has(8 * cores * usualStored)
	a.search(s)
	here := 8*s.dropped + s.pos
	for len(a.starts) > 0 && a.starts[0] < here {
		a.starts, a.results = a.starts[1:], a.results[min(1, len(a.results)):]
	}
	if len(a.starts) == 0 || a.starts[0] != here {
		return nil
	}
	for i := len(a.results); i < min(cores, len(a.starts)); i++ {
		stored := s.data[min(a.starts[i]/8-s.dropped, len(s.data)):]
		k, skip, result := newBlock(), a.starts[i]%8, make(chan *block, 1)
		k.stored = append(k.stored[:0], stored[:min(len(stored), usualStored)]...)
		go func() { result <- k.decode(bitReader{k.stored, skip}) }()
		a.results = append(a.results, result)
	}
	return <-a.results[0]
}

// search looks for marks in what has been loaded since the last search. A mark may start at any bit
// of a byte, and covers the five bytes after that one.
func (a *lookahead) search(s *source) {
	const covered = 5
	from, known := max(a.searched-s.dropped-covered+1, 0), len(a.starts)
	for shift := range 8 {
		var mark [8]byte
		binary.BigEndian.PutUint64(mark[:], blockMagic<<(16-shift))
		for at := from; ; at++ {
			found := bytes.Index(s.data[at:], mark[1:][:covered])
			if found < 0 {
				break
			}
			at += found
			a.starts = append(a.starts, 8*(s.dropped+at-1)+shift+markBits)
		}
	}
	slices.Sort(a.starts[known:])
	a.searched = s.dropped + len(s.data)
}
