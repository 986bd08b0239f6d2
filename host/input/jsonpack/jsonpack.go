// Package jsonpack turns JSON into MessagePack in one pass, with no allocation.
package jsonpack

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// SyntaxError is text that is not JSON.
type SyntaxError struct {
	Offset int
	AtEnd  bool
}

func (e *SyntaxError) Error() string {
	if e.AtEnd {
		return "the JSON value does not end on this line"
	}
	return fmt.Sprintf("invalid JSON at byte %d of the line", e.Offset+1)
}

// maxSkipDepth bounds the stack for values that are only passed over.
const maxSkipDepth = 1000

// Parser reads one JSON text. After an error it reads nothing more, so a caller checks End once.
// It also takes NaN and Infinity, as Python writes them.
type Parser struct {
	text    []byte
	i       int
	err     error
	scratch []byte
}

// Reset starts on a text.
func (p *Parser) Reset(text []byte) { p.text, p.i, p.err = text, 0, nil }

// Offset returns how much of the text has been read.
func (p *Parser) Offset() int { return p.i }

// Err returns the first error so far.
func (p *Parser) Err() error { return p.err }

// End returns the first error, or one if anything but space is left.
func (p *Parser) End() error {
	if p.Peek(); p.i < len(p.text) {
		p.invalid()
	}
	return p.err
}

func (p *Parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
	p.i = len(p.text)
}

func (p *Parser) invalid() {
	if p.err == nil {
		p.fail(&SyntaxError{p.i, p.i >= len(p.text)})
	}
}

// Peek returns the next byte that is not space, or 0 at the end.
func (p *Parser) Peek() byte {
	for ; p.i < len(p.text); p.i++ {
		if c := p.text[p.i]; c > ' ' || c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return c
		}
	}
	return 0
}

func (p *Parser) expect(c byte) {
	if p.Peek() == c {
		p.i++
	} else {
		p.invalid()
	}
}

// More moves to the next member of an object or array, given how many have been read and the
// closing bracket. With none read, the parser must be at the opening one.
func (p *Parser) More(read int, closing byte) bool {
	if read == 0 {
		p.expect(closing - 2)
	} else if p.i < len(p.text) && p.text[p.i] == ',' {
		p.i++
		return true
	}
	if p.Peek() == closing {
		p.i++
		return false
	}
	if read > 0 {
		p.expect(',')
	}
	return p.err == nil
}

// Key reads a member's name and its colon. The name is valid until the next string is read.
func (p *Parser) Key() []byte {
	name := p.String()
	p.expect(':')
	return name
}

// SkipKey passes over a member's name and its colon if they are written as in expected, which
// is what an earlier KeyText returned. That is quicker than reading them.
func (p *Parser) SkipKey(expected []byte) bool {
	if len(expected) == 0 || !bytes.HasPrefix(p.text[p.i:], expected) {
		return false
	}
	p.i += len(expected)
	return true
}

// KeyText is Key, and also returns the name and colon as they are written.
func (p *Parser) KeyText() (name, text []byte) {
	start := p.i
	if name = p.Key(); p.err != nil {
		return nil, nil
	}
	return name, p.text[start:p.i]
}

const ones, highs = 0x0101010101010101, 0x8080808080808080

// notPlain sets the high bit of the first quote, backslash or control character in a word. Borrows
// may set others above it.
func notPlain(v uint64) uint64 {
	return ((v ^ '"'*ones - ones) | (v ^ '\\'*ones - ones) | (v - ' '*ones)) &^ v & highs
}

// plainUntil returns the index of the first byte from i on that is not plain.
func plainUntil(text []byte, i int) int {
	for ; i+8 <= len(text); i += 8 {
		if found := notPlain(binary.LittleEndian.Uint64(text[i:])); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] != '"' && text[i] != '\\' && text[i] >= ' ' {
		i++
	}
	return i
}

// String reads a string, which is valid until the next one is read.
func (p *Parser) String() []byte {
	p.expect('"')
	start := p.i
	if p.i = plainUntil(p.text, start); p.i < len(p.text) && p.text[p.i] == '"' {
		p.i++
		return p.text[start : p.i-1]
	}
	p.scratch = p.scratch[:0]
	for p.i < len(p.text) && p.text[p.i] >= ' ' {
		p.scratch = append(p.scratch, p.text[start:p.i]...)
		if p.text[p.i] == '"' {
			p.i++
			return p.scratch
		}
		p.scratch = utf8.AppendRune(p.scratch, p.escape())
		start = p.i
		p.i = plainUntil(p.text, start)
	}
	p.invalid()
	return nil
}

var escapes = [256]rune{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func (p *Parser) escape() rune {
	if p.i+1 < len(p.text) && escapes[p.text[p.i+1]] != 0 {
		p.i += 2
		return escapes[p.text[p.i-1]]
	}
	r := p.codeUnit()
	if r < 0 {
		p.invalid()
		return 0
	}
	if p.i += 6; utf16.IsSurrogate(r) {
		if r = utf16.DecodeRune(r, p.codeUnit()); r != utf8.RuneError {
			p.i += 6
		}
	}
	return r
}

// codeUnit returns the value of a \uXXXX at the position, or -1.
func (p *Parser) codeUnit() rune {
	if rest := p.text[p.i:]; len(rest) >= 6 && rest[0] == '\\' && rest[1] == 'u' {
		if v, err := strconv.ParseUint(string(rest[2:6]), 16, 16); err == nil {
			return rune(v)
		}
	}
	return -1
}

var words = []string{"null", "true", "false", "NaN", "Infinity", "-Infinity"}

// Scalar reads a number or a word, and returns its text and whether it is written as an integer.
func (p *Parser) Scalar() (text []byte, integer bool) {
	p.Peek()
	rest := p.text[p.i:]
	if end, integer, valid := scanNumber(rest, 0); valid {
		p.i += end
		return rest[:end], integer
	}
	for _, word := range words {
		if len(rest) >= len(word) && string(rest[:len(word)]) == word {
			p.i += len(word)
			return rest[:len(word)], false
		}
	}
	p.invalid()
	return nil, false
}

func skipDigits(text []byte, i int) int {
	for uint(i) < uint(len(text)) && text[i]-'0' <= 9 {
		i++
	}
	return i
}

func scanNumber(text []byte, first int) (end int, integer, valid bool) {
	if first < len(text) && text[first] == '-' {
		first++
	}
	whole := skipDigits(text, first)
	end, valid = whole, whole > first && (text[first] != '0' || whole == first+1)
	if end < len(text) && text[end] == '.' {
		end = skipDigits(text, end+1)
		valid = valid && end > whole+1
	}
	if end < len(text) && text[end]|0x20 == 'e' {
		if first = end + 1; first < len(text) && (text[first] == '+' || text[first] == '-') {
			first++
		}
		end = skipDigits(text, first)
		valid = valid && end > first
	}
	return end, end == whole, valid
}

// Skip checks a value, and returns its text.
func (p *Parser) Skip() []byte {
	p.Peek()
	start := p.i
	p.skip(maxSkipDepth)
	return p.text[start:p.i]
}

func (p *Parser) skip(depth int) {
	switch c := p.Peek(); {
	case c == '"':
		p.String()
	case c != '{' && c != '[':
		p.Scalar()
	case depth == 0:
		p.fail(fmt.Errorf("the JSON is nested more than %d deep", maxSkipDepth))
	default:
		for n := 0; p.More(n, c+2); n++ {
			if c == '{' {
				p.Key()
			}
			p.skip(depth - 1)
		}
	}
}
