package logical

import "errors"

// A scanner reads the parts of a date or time. Once it has failed, what it returns means nothing,
// so a caller may read on and check once.
type scanner struct {
	text   []byte
	i      int
	failed bool
	cause  error // set if there is more to say than that the text does not match
}

func (s *scanner) refuse(cause error) {
	if cause != nil && !s.failed {
		s.failed, s.cause = true, cause
	}
}

func (s *scanner) require(ok bool) { s.failed = s.failed || !ok }

func (s *scanner) atEnd() bool { return s.i == len(s.text) }

// peek returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	if s.i < len(s.text) {
		return s.text[s.i]
	}
	return 0
}

// accept passes over c if it comes next.
func (s *scanner) accept(c byte) bool {
	if s.i < len(s.text) && s.text[s.i] == c {
		s.i++
		return true
	}
	return false
}

// spaces passes over white space, with the no-break kinds that Java and browsers put before AM and PM.
func (s *scanner) spaces() {
	for s.accept(' ') || s.accept('\t') || s.peek() >= 0x80 && (s.word("\u202f") || s.word("\u00a0")) {
		continue
	}
}

// digitsAhead counts the digits that come next.
func (s *scanner) digitsAhead() int {
	end := s.i
	for end < len(s.text) && isDigit(s.text[end]) {
		end++
	}
	return end - s.i
}

// number reads from fewest to most digits.
func (s *scanner) number(fewest, most int) int {
	v, i := 0, s.i
	for end := min(i+most, len(s.text)); i < end && isDigit(s.text[i]); i++ {
		v = v*10 + int(s.text[i]-'0')
	}
	s.require(i-s.i >= fewest)
	s.i = i
	return v
}

// fraction reads the digits after a point, as nanoseconds.
func (s *scanner) fraction() int {
	start := s.i
	nanos := s.number(1, 9)
	nanos *= int(powersOfTen[9-(s.i-start)])
	for ; isDigit(s.peek()); s.i++ {
		if s.peek() != '0' {
			s.refuse(errSubNano)
		}
	}
	return nanos
}

// word passes over a word, given in lower case, if it comes next in any case.
func (s *scanner) word(word string) bool {
	if len(s.text)-s.i < len(word) {
		return false
	}
	for n := range len(word) {
		c := s.text[s.i+n]
		if c != word[n] && (!isLetter(c) || c|0x20 != word[n]) {
			return false
		}
	}
	s.i += len(word)
	return true
}

func isLetter(c byte) bool { return c|0x20-'a' < 26 }

var (
	monthNames   = []string{"january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november", "december"}
	weekdayNames = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
)

// The first three letters of those names, each padded to a word.
const (
	shortMonths   = "jan feb mar apr may jun jul aug sep oct nov dec "
	shortWeekdays = "mon tue wed thu fri sat sun "
)

// nameAt returns the place, from 1, of the short name that is text's first three bytes, or else 0.
func nameAt(text []byte, short string) int {
	name := uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | 0x20202020
	for n := 1; len(short) >= 4; n++ {
		if name == uint32(short[0])|uint32(short[1])<<8|uint32(short[2])<<16|uint32(short[3])<<24 {
			return n
		}
		short = short[4:]
	}
	return 0
}

// name reads one of the names or its first three letters, and returns its place from 1, or else 0.
func (s *scanner) name(names []string, short string) int {
	if len(s.text)-s.i < 3 {
		return 0
	}
	place := nameAt(s.text[s.i:], short)
	if place == 0 {
		return 0
	}
	s.i += 3
	if isLetter(s.peek()) && !s.word(names[place-1][3:]) && names[place-1] == "september" {
		s.word("t")
	}
	return place
}

// halfOfDay reads AM or PM, if one comes next.
func (s *scanner) halfOfDay() (afternoon, found bool) {
	switch s.peek() | 0x20 {
	case 'p':
		return true, s.word("pm") || s.word("p.m.")
	case 'a':
		return false, s.word("am") || s.word("a.m.")
	}
	return false, false
}

var errZoneName = errors.New("names its time zone, and such names can stand for several; only UTC, GMT, Z and offsets such as +01:00 are read")

// zone reads Z, UTC, GMT, or an offset such as +01, +0100 or +01:00.
func (s *scanner) zone(m *moment) {
	m.hasZone = true
	if isLetter(s.peek()) {
		if !s.accept('Z') && !s.accept('z') && !s.word("utc") && !s.word("gmt") && !s.word("ut") {
			s.refuse(errZoneName)
		}
		// ISO 8601 and POSIX give the sign in GMT+1 opposite meanings, but GMT+01:00 and GMT+0100 are always ISO's.
		if s.peek() != '+' && s.peek() != '-' || len(s.text)-s.i < len("+0100") {
			return
		}
	}
	behind := s.accept('-')
	s.require(behind || s.accept('+'))
	hours, minutes, seconds := s.number(2, 2), 0, 0
	if s.accept(':') || isDigit(s.peek()) {
		minutes = s.number(2, 2)
		if s.accept(':') {
			seconds = s.number(2, 2)
		}
	}
	s.require(hours < 24 && minutes < 60 && seconds < 60)
	m.offset = hours*3600 + minutes*60 + seconds
	if behind {
		m.offset = -m.offset
	}
}
