package jsonpack

import (
	"encoding/binary"
	"math"
)

// Shape is the text around the values of an object that was found valid. Lines tend to repeat it,
// and one that does is valid if its values are, so its names need not be read.
type Shape struct {
	gaps []gap // before each value, and after the last
	text []byte
}

type gap struct {
	words, masks [2]uint64 // its first 16 bytes
	start, size  int
}

// Span is where a value lies. A plain one is a number, or a string with no escapes.
type Span struct {
	Start, End int
	Plain      bool
}

// Learn takes the shape of a valid text, given where its values lie.
func (s *Shape) Learn(text []byte, values []Span) {
	s.gaps, s.text = s.gaps[:0], s.text[:0]
	from := 0
	for _, v := range values {
		s.addGap(text[from:v.Start])
		from = v.End
	}
	s.addGap(text[from:])
}

func (s *Shape) addGap(text []byte) {
	g := gap{start: len(s.text), size: len(text)}
	var first [16]byte
	copy(first[:], text)
	for i := range g.words {
		g.words[i] = binary.LittleEndian.Uint64(first[8*i:])
		g.masks[i] = ^(math.MaxUint64 << (8 * max(0, g.size-8*i)))
	}
	s.gaps, s.text = append(s.gaps, g), append(s.text, text...)
}

// Match reports whether buf[i:end] is valid and has the shape, and finds its values. There must be
// a line ending at end, and 16 bytes from there on.
func (s *Shape) Match(p *Parser, buf []byte, i, end int, values []Span) bool {
	for n := range s.gaps {
		g, next := &s.gaps[n], (*[16]byte)(buf[i:i+16])
		if (binary.LittleEndian.Uint64(next[:])^g.words[0])&g.masks[0]|(binary.LittleEndian.Uint64(next[8:])^g.words[1])&g.masks[1] != 0 ||
			i+g.size > end || g.size > 16 && view(buf[i:i+g.size]) != view(s.text[g.start:g.start+g.size]) {
			return false
		}
		if i += g.size; n == len(values) {
			return i == end
		}
		v := Span{Start: i}
		if buf[i] == '"' {
			i = plainUntil(buf, i+1) + 1
			v.Plain = buf[i-1] == '"'
		} else {
			i, _, v.Plain = scanNumber(buf, i)
		}
		if !v.Plain {
			p.text, p.i, p.err = buf[:end], v.Start, nil
			if p.skip(maxSkipDepth); p.err != nil {
				return false
			}
			i = p.i
		}
		v.End = i
		values[n] = v
	}
	return false
}
