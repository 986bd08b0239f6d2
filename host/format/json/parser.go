package json

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// syntaxError is text that is not JSON.
type syntaxError struct {
	Offset int
	AtEnd  bool
}

func (e *syntaxError) Error() string {
	if e.AtEnd {
		return "the JSON value does not end on this line"
	}
	return fmt.Sprintf("invalid JSON at byte %d of the line", e.Offset+1)
}

// maxSkipDepth bounds the stack for values that are only passed over.
const maxSkipDepth = 1000

// parser reads one JSON text. After an error it reads nothing more, so a caller checks End once.
// It also takes NaN and Infinity, as Python writes them.
type parser struct {
	text    []byte
	i       int
	err     error
	scratch []byte
	// halfPair says that the last string had half of a surrogate pair, which UTF-8 cannot hold.
	halfPair bool
}

// Reset starts at text[i].
func (p *parser) Reset(text []byte, i int) { p.text, p.i, p.err = text, i, nil }

// End returns the first error, or one if anything but space is left.
func (p *parser) End() error {
	p.Peek()
	if p.i < len(p.text) {
		p.invalid()
	}
	return p.err
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
	p.i = len(p.text)
}

func (p *parser) invalid() {
	if p.err == nil {
		p.fail(&syntaxError{p.i, p.i >= len(p.text)})
	}
}

// Peek returns the next byte that is not space, or 0 at the end.
func (p *parser) Peek() byte {
	for ; p.i < len(p.text); p.i++ {
		if c := p.text[p.i]; c > ' ' || c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return c
		}
	}
	return 0
}

func (p *parser) expect(c byte) {
	if p.Peek() == c {
		p.i++
	} else {
		p.invalid()
	}
}

// More moves to the next member of an object or array, given how many have been read and the
// closing bracket. With none read, the parser must be at the opening one.
func (p *parser) More(read int, closing byte) bool {
	if read == 0 {
		p.expect(closing - 2) // the opening bracket, in ASCII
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
func (p *parser) Key() []byte {
	name := p.anyString()
	p.expect(':')
	return name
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
func (p *parser) String() []byte {
	text := p.anyString()
	if p.halfPair {
		p.fail(errHalfPair)
	}
	return text
}

var errHalfPair = errors.New("a string has half of a surrogate pair, which is no character: read it as a json column to keep it")

func (p *parser) anyString() []byte {
	p.expect('"')
	start := p.i
	p.i, p.halfPair = plainUntil(p.text, start), false
	if p.i < len(p.text) && p.text[p.i] == '"' {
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

func (p *parser) escape() rune {
	if p.i+1 < len(p.text) && escapes[p.text[p.i+1]] != 0 {
		p.i += 2
		return escapes[p.text[p.i-1]]
	}
	r := p.codeUnit()
	if r < 0 {
		p.invalid()
		return 0
	}
	p.i += 6
	if !utf16.IsSurrogate(r) {
		return r
	}
	r = utf16.DecodeRune(r, p.codeUnit())
	if r == utf8.RuneError {
		p.halfPair = true
	} else {
		p.i += 6
	}
	return r
}

// codeUnit returns the value of a \uXXXX at the position, or -1.
func (p *parser) codeUnit() rune {
	if rest := p.text[p.i:]; len(rest) >= 6 && rest[0] == '\\' && rest[1] == 'u' {
		if v, err := strconv.ParseUint(string(rest[2:6]), 16, 16); err == nil {
			return rune(v)
		}
	}
	return -1
}

var words = []string{"null", "true", "false", "NaN", "Infinity", "-Infinity"}

// Scalar reads a number or a word, and returns its text and whether it is written as an integer.
func (p *parser) Scalar() (text []byte, integer bool) {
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
		first = end + 1
		if first < len(text) && (text[first] == '+' || text[first] == '-') {
			first++
		}
		end = skipDigits(text, first)
		valid = valid && end > first
	}
	return end, end == whole, valid
}

// Skip checks a value, and returns its text.
func (p *parser) Skip() []byte {
	p.Peek()
	start := p.i
	p.skip(maxSkipDepth)
	return p.text[start:p.i]
}

func (p *parser) skip(depth int) {
	switch c := p.Peek(); {
	case c == '"':
		p.anyString()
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
