package logical

import "encoding/binary"

// A template is the fast path for the start of a layout, where every part has its full width, as it
// nearly always has. It checks eight bytes at a time, and reads the parts from fixed places.
// Text that it does not match goes to the scanner, which defines the meaning.
type template struct {
	size       int // 0 if the layout has none
	directives int // how many it stands for
	words      []templateWord

	// Where each part starts, or absent.
	year, month, monthName, day, hour, minute, second int
}

const absent = -1

// templateWord checks the eight bytes at an offset. Both masks have 0xff for each byte that they cover.
type templateWord struct {
	offset                 int
	expected               uint64 // a literal, or '0' for a digit
	literalMask, digitMask uint64
}

func newTemplate(l layout) template {
	t := template{year: absent, month: absent, monthName: absent, day: absent, hour: absent, minute: absent, second: absent}
	var expected, literals, digits []byte
	add := func(count int, c, literal, digit byte) (at int) {
		for range count {
			expected, literals, digits = append(expected, c), append(literals, literal), append(digits, digit)
		}
		return len(expected) - count
	}
	numbers := map[byte]*int{'m': &t.month, 'd': &t.day, 'H': &t.hour, 'M': &t.minute, 'S': &t.second}
	for n, d := range l {
		switch {
		case d.letter == 0:
			add(1, d.literal, 0xff, 0)
			continue // a template ends with a part, since more spaces may follow a space
		case d.letter == 'Y':
			t.year = add(4, '0', 0, 0xff)
		case numbers[d.letter] != nil:
			*numbers[d.letter] = add(2, '0', 0, 0xff)
		case d.letter == 'b' && n+2 < len(l) && l[n+1].letter == 0 && !isLetter(l[n+1].literal) && (l[n+2].letter == 'Y' || l[n+2].letter == 'd'):
			t.monthName = add(3, 0, 0, 0) // what follows shows that the name ends there
		default:
			return t.withWords(expected, literals, digits)
		}
		t.size, t.directives = len(expected), n+1
	}
	return t.withWords(expected, literals, digits)
}

func (t template) withWords(expected, literals, digits []byte) template {
	if t.size < 8 {
		return template{}
	}
	for end := 0; end < t.size; end += 8 {
		at := min(end, t.size-8) // the last word overlaps the one before
		word := func(b []byte) uint64 { return binary.LittleEndian.Uint64(b[at:]) }
		t.words = append(t.words, templateWord{at, word(expected), word(literals), word(digits)})
	}
	return t
}

// read reports whether text starts with the template, and sets m only if it does.
func (t *template) read(text []byte, m *moment) bool {
	if t.size == 0 || len(text) < t.size {
		return false
	}
	const ones = 0x0101010101010101
	var wrong uint64
	for i := range t.words {
		w := &t.words[i]
		difference := binary.LittleEndian.Uint64(text[w.offset:]) ^ w.expected
		values := difference & w.digitMask
		wrong |= difference&w.literalMask | (values+(0x80-10)*ones|values)&(0x80*ones)
	}
	if wrong != 0 {
		return false
	}
	if t.monthName != absent {
		month := nameAt(text[t.monthName:], shortMonths)
		if month == 0 {
			return false
		}
		m.month = month
	}
	twoDigits := func(at int, to *int) {
		if at != absent {
			*to = int(text[at]&15)*10 + int(text[at+1]&15)
		}
	}
	if t.year != absent {
		year := text[t.year : t.year+4]
		m.year = int(year[0]&15)*1000 + int(year[1]&15)*100 + int(year[2]&15)*10 + int(year[3]&15)
	}
	twoDigits(t.month, &m.month)
	twoDigits(t.day, &m.day)
	twoDigits(t.hour, &m.hour)
	twoDigits(t.minute, &m.minute)
	twoDigits(t.second, &m.second)
	return true
}
