package logical

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"wasmr/abi"
)

// A layout is a strptime format, with its shorthands spelled out.
type layout []directive

// A directive is one of strptime's letters, or a byte that the text must have.
type directive struct {
	letter  byte // 0 for a literal
	literal byte
}

// optionalFraction is the letter that stands for %.f: a point and digits, or nothing.
const optionalFraction = '.'

// shorthand returns what a letter stands for, if it is made of others or is another's synonym.
func shorthand(letter byte) string {
	switch letter {
	case 'F':
		return "%Y-%m-%d"
	case 'D':
		return "%m/%d/%y"
	case 'T':
		return "%H:%M:%S"
	case 'R':
		return "%H:%M"
	case 'e':
		return " %d"
	case 'k':
		return " %H"
	case 'l':
		return " %I"
	case 'B', 'h':
		return "%b"
	case 'A':
		return "%a"
	case 'Z':
		return "%z"
	case 'n', 't':
		return " "
	}
	return ""
}

func compileLayout(f *abi.Field) (layout, error) {
	l, err := appendDirectives(nil, f.Layout)
	if err == nil {
		err = l.check(f)
	}
	if err != nil {
		return nil, errors.New("the layout " + strconv.Quote(f.Layout) + " " + err.Error())
	}
	return l, nil
}

func appendDirectives(l layout, format string) (layout, error) {
	for format != "" {
		c := format[0]
		format = format[1:]
		if c != '%' {
			l = append(l, directive{literal: c})
			continue
		}
		format = strings.TrimLeft(format, "-:") // %-d and %:z matter only in printing
		if format == "" {
			return nil, errors.New("ends in a lone %")
		}
		c, format = format[0], format[1:]
		switch {
		case c == '%':
			l = append(l, directive{literal: c})
		case c == optionalFraction && strings.HasPrefix(format, "f"):
			l, format = append(l, directive{letter: c}), format[1:]
		case shorthand(c) != "":
			l, _ = appendDirectives(l, shorthand(c))
		case strings.IndexByte("YymdjbaHIMSfpzs", c) >= 0:
			l = append(l, directive{letter: c})
		default:
			return nil, errors.New("has %" + string(rune(c)) + ", which wasmr does not read")
		}
	}
	return l, nil
}

func (l layout) has(letters string) bool {
	return slices.ContainsFunc(l, func(d directive) bool { return strings.IndexByte(letters, d.letter) >= 0 })
}

// check refuses a layout that would leave part of a value to be guessed, or would lose part of it.
func (l layout) check(f *abi.Field) error {
	var fault string
	switch {
	case !l.has("YymdjbHIMSs"):
		fault = "has no directive such as %Y or %H; layouts are written as for strptime"
	case f.Type == abi.TypeTime && l.has("Yymdjbazs"):
		fault = "has a date or a zone, which a time of day cannot keep"
	case f.Type != abi.TypeTime && !l.has("Yys"):
		fault = "has no year"
	case l.has("d") && !l.has("mb"):
		fault = "has a day and no month; the month is %m, and %M is the minute"
	case l.has("s") && l.has("YymdjbHIMSz"), l.has("j") && l.has("mbd"):
		fault = "gives the date in two ways"
	case l.has("I") != l.has("p"):
		fault = "needs both %I and %p, or neither"
	case f.Local && l.has("z"):
		fault = "has a zone, which a local timestamp cannot keep"
	default:
		return nil
	}
	return errors.New(fault)
}

func (l layout) scan(s *scanner, m *moment) {
	var afternoon, twelveHours, beforeEpoch bool
	for _, d := range l {
		switch d.letter {
		case 0:
			if d.literal == ' ' {
				s.spaces()
			} else {
				s.require(s.accept(d.literal))
			}
		case 'Y':
			m.year = s.number(4, 4)
		case 'y':
			m.year = 1969 + (s.number(2, 2)+31)%100 // POSIX: 69 is 1969, and 68 is 2068
		case 'm':
			m.month = s.number(1, 2)
		case 'b':
			s.monthName(m)
		case 'd':
			m.day = s.number(1, 2)
		case 'j':
			m.dayOfYear = s.number(1, 3)
			s.require(m.dayOfYear > 0)
		case 'a':
			m.weekday = s.name(weekdayNames, shortWeekdays)
			s.require(m.weekday != 0)
		case 'H', 'I':
			m.hour = s.number(1, 2)
		case 'M':
			m.minute = s.number(1, 2)
		case 'S':
			m.second = s.number(1, 2)
		case 'f':
			m.nanos = s.fraction()
		case optionalFraction:
			if s.accept('.') {
				m.nanos = s.fraction()
			}
		case 'p':
			afternoon, twelveHours = s.halfOfDay()
			s.require(twelveHours)
		case 'z':
			s.zone(m)
		case 's':
			// Eleven digits reach the year 5138. More are surely milliseconds, and do not match.
			beforeEpoch = s.accept('-')
			m.sinceEpoch = int64(s.number(1, 11))
		}
	}
	if twelveHours {
		s.refuse(m.setHalfOfDay(afternoon))
	}
	if beforeEpoch {
		seconds, nanos := floorDiv(-int64(m.nanos), nanosPerSecond)
		m.sinceEpoch, m.nanos = seconds-m.sinceEpoch, int(nanos)
	}
}
