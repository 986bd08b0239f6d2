package logical

import (
	"errors"
	"strings"
)

// This file reads the spellings that need no layout, because each has only one meaning.

// dateAndClock reads a date, and a time and zone if they follow.
func (s *scanner) dateAndClock(m *moment) {
	if isLetter(s.peek()) {
		m.weekday = s.name(weekdayNames, shortWeekdays)
		s.punctuation()
	}
	digits := s.digitsAhead()
	switch {
	case digits == 4:
		m.year = s.number(4, 4)
		s.monthAndDay(m)
	case digits == 8 || digits == 14:
		m.year, m.month, m.day = s.number(4, 4), s.number(2, 2), s.number(2, 2)
	case digits == 1 || digits == 2:
		s.yearLast(m)
	case s.accept('+'):
		m.year = s.number(4, 9)
		s.monthAndDay(m)
	case s.accept('-'):
		m.year = -s.number(4, 9)
		s.monthAndDay(m)
	default:
		s.monthFirst(m)
	}
	if s.atEnd() || s.failed {
		return
	}
	if !s.accept('T') && !s.accept('t') && !s.accept(':') {
		s.accept(',')
		s.spaces()
	}
	s.clockAndZone(m)
}

// punctuation passes over what may stand between a name and a number.
func (s *scanner) punctuation() {
	if !s.accept('-') && !s.accept('/') {
		s.accept('.')
		s.accept(',')
		s.spaces()
	}
}

// separator reads the mark between the numbers of a date.
func (s *scanner) separator() byte {
	c := s.peek()
	s.require(s.accept('-') || s.accept('/') || s.accept('.') || s.accept(' '))
	return c
}

// monthAndDay reads the rest of 2024-03-09, 2024/3/9 or 2024-Mar-09.
func (s *scanner) monthAndDay(m *moment) {
	separator := s.separator()
	if isLetter(s.peek()) {
		s.monthName(m)
	} else {
		m.month = s.number(1, 2)
	}
	s.require(s.accept(separator))
	m.day = s.number(1, 2)
	s.require(!isDigit(s.peek()))
}

func (s *scanner) monthName(m *moment) {
	m.month = s.name(monthNames, shortMonths)
	s.require(m.month != 0)
}

// dayOfMonth reads 9 or 9th.
func (s *scanner) dayOfMonth() int {
	day := s.number(1, 2)
	_ = s.word("st") || s.word("nd") || s.word("rd") || s.word("th")
	return day
}

// yearLast reads 9 Mar 2024, 09/Mar/2024, or 25/03/2024 and 03/25/2024, whose order the numbers settle.
func (s *scanner) yearLast(m *moment) {
	first := s.dayOfMonth()
	separator := s.peek()
	s.punctuation()
	if isLetter(s.peek()) {
		m.day = first
		s.monthName(m)
		s.punctuation()
		s.fullYear(m)
		return
	}
	second := s.number(1, 2)
	s.require(s.accept(separator))
	s.fullYear(m)
	m.day, m.month = max(first, second), min(first, second)
	if m.day <= 12 && first != second {
		s.refuse(ambiguous(separator, !s.atEnd()))
	}
}

func ambiguous(separator byte, hasTime bool) error {
	layouts := strings.ReplaceAll("%d/%m/%Y or %m/%d/%Y", "/", string(rune(separator)))
	if hasTime {
		layouts += ", followed by that of the time, such as %H:%M:%S"
	}
	return errors.New("could have its day or its month first; give the field the layout " + layouts)
}

// monthFirst reads March 9, 2024, or Mar 9 14:05:09 2024 as ctime and date write it.
func (s *scanner) monthFirst(m *moment) {
	s.monthName(m)
	s.punctuation()
	m.day = s.dayOfMonth()
	s.require(!isDigit(s.peek()))
	s.punctuation()
	if s.i+2 < len(s.text) && s.text[s.i+2] == ':' {
		s.clockAndZone(m)
		s.spaces()
		s.fullYear(m)
		s.require(s.atEnd())
		return
	}
	s.fullYear(m)
}

var errShortYear = errors.New("has a year of two digits, which leaves its century open; give the field a layout with %y")

func (s *scanner) fullYear(m *moment) {
	digits := s.digitsAhead()
	if digits == 2 {
		s.refuse(errShortYear)
	}
	s.require(digits == 4)
	m.year = s.number(4, 4)
}

// clockAndZone reads 14:05, 14:05:09.25, 140509 or 2:05 PM, and a zone if one follows.
func (s *scanner) clockAndZone(m *moment) {
	hasSeconds := true
	if s.digitsAhead() == 6 {
		m.hour, m.minute, m.second = s.number(2, 2), s.number(2, 2), s.number(2, 2)
	} else {
		m.hour = s.number(1, 2)
		s.require(s.accept(':'))
		m.minute = s.number(2, 2)
		hasSeconds = s.accept(':')
		if hasSeconds {
			m.second = s.number(2, 2)
		}
	}
	s.afterClock(m, hasSeconds)
}

// afterClock reads those of a fraction, AM or PM, and a zone that follow.
func (s *scanner) afterClock(m *moment, hasSeconds bool) {
	if hasSeconds && (s.accept('.') || s.accept(',')) {
		m.nanos = s.fraction()
	}
	if s.atEnd() {
		return
	}
	s.spaces()
	afternoon, found := s.halfOfDay()
	if found {
		s.refuse(m.setHalfOfDay(afternoon))
		s.spaces()
	}
	if !s.atEnd() && !isDigit(s.peek()) {
		s.zone(m)
	}
	if m.hasZone && s.i+4 == len(s.text) {
		s.word(" utc") // Go prints an offset and then a name
	}
}
