package jsonpack

import (
	"encoding/binary"
	"math"
	"math/bits"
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

// Span is where a value lies.
type Span struct {
	Start, End int
	Form       Form
	// A ShortNumber is Sign times Digits, of which Places follow the point.
	Sign, Digits int64
	Places       int
}

// Form tells apart the values that Match has already read.
type Form uint8

// The forms.
const (
	Other       Form = iota
	PlainString      // with no escapes
	ShortNumber      // with no exponent, and up to 7 characters after its sign
	LongNumber
)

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
// a line ending at end, and 32 bytes from there on. Common values are read with no branch on their
// size, which could not be predicted.
func (s *Shape) Match(p *Parser, buf []byte, i, end int, values []Span) bool {
	le := binary.LittleEndian
	for n := range s.gaps {
		g, next := &s.gaps[n], (*[16]byte)(buf[i:i+16])
		if (le.Uint64(next[:])^g.words[0])&g.masks[0]|(le.Uint64(next[8:])^g.words[1])&g.masks[1] != 0 ||
			i+g.size > end || g.size > 16 && string(buf[i:i+g.size]) != string(s.text[g.start:g.start+g.size]) {
			return false
		}
		if i += g.size; n >= len(values) {
			return i == end
		}
		v, value := &values[n], (*[17]byte)(buf[i:i+17])
		if v.Start = i; value[0] == '"' {
			first, second := bits.TrailingZeros64(notPlain(le.Uint64(value[1:]))), bits.TrailingZeros64(notPlain(le.Uint64(value[9:])))
			if i += 1 + (first+second&-(first>>6))>>3; buf[i] != '"' {
				i = plainUntil(buf, i)
			}
			if buf[i] == '"' {
				i++
				v.Form, v.End = PlainString, i
				continue
			}
		} else if size := v.readShortNumber(value); size > 0 {
			i += size
			v.Form, v.End = ShortNumber, i
			continue
		}
		if !v.readOther(p, buf[:end]) {
			return false
		}
		i = v.End
	}
	return false
}

// readShortNumber returns the size of the ShortNumber that text starts with, or 0.
func (v *Span) readShortNumber(text *[17]byte) (size int) {
	minus := 0
	if text[0] == '-' {
		minus = 1
	}
	// These count bits: 8 for each character.
	word := binary.LittleEndian.Uint64(text[minus:]) ^ '0'*ones
	notDigits := ((word + 0x76*ones) | word) & highs
	whole := uint(bits.TrailingZeros64(notDigits)) &^ 7
	all, digits, packed := whole, whole, word
	if byte(word>>(whole&63)) == '.'^'0' {
		all = uint(bits.TrailingZeros64(notDigits&(notDigits-1))) &^ 7
		before := uint64(1)<<(whole&63) - 1
		if digits, packed = all-8, word&before|word>>8&^before; digits == whole {
			return 0
		}
	}
	leadingZero := word&0xff|notDigits&0x8000 == 0
	if whole == 0 || all == 64 || leadingZero || byte(word>>(all&63))|0x20 == ('e'^'0')|0x20 {
		return 0
	}
	packed <<= -digits & 63
	packed = packed * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	packed = packed * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	v.Sign, v.Digits, v.Places = int64(1-2*minus), int64(packed*(10000<<32+1)>>32), int(digits-whole)>>3
	return minus + int(all>>3)
}

func (v *Span) readOther(p *Parser, line []byte) (valid bool) {
	if v.End, _, valid = scanNumber(line, v.Start); valid {
		v.Form = LongNumber
		return true
	}
	p.text, p.i, p.err = line, v.Start, nil
	p.skip(maxSkipDepth)
	v.Form, v.End = Other, p.i
	return p.err == nil
}
