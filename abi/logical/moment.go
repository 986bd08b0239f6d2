package logical

import (
	"errors"

	"wasmr/abi"
)

// A moment is what the text of a date, timestamp or time says, before it is checked.
type moment struct {
	year, month, day     int
	dayOfYear            int // from 1; 0 if the month and day are given
	weekday              int // from 1 for Monday; 0 if it is not given
	hour, minute, second int
	nanos                int
	offset               int // seconds ahead of UTC
	hasZone              bool
	sinceEpoch           int64 // seconds that are added to the rest
}

var (
	errNoSuchDate = errors.New("is not a date in the calendar")
	errNoSuchTime = errors.New("is not a time on the clock")
	errWeekday    = errors.New("names a day of the week on which its date does not fall")
	errTimeZone   = errors.New("has a time zone, which a time of day cannot keep")
	errDateZone   = errors.New("is midnight in a time zone other than UTC, which a date cannot keep")
	errSubNano    = errors.New("is finer than a nanosecond")
)

func (p *Parser) moment(text []byte) (int64, error) {
	m := moment{year: 1970, month: 1, day: 1}
	s := scanner{text: text}
	switch {
	case p.layout != nil && p.templates[0].read(text, &m):
		s.i = p.templates[0].size
		p.layout[p.templates[0].directives:].scan(&s, &m)
	case p.layout != nil:
		p.layout.scan(&s, &m)
	case p.field.Type == abi.TypeTime:
		s.clockAndZone(&m)
	case len(text) == len("2024-03-09") && p.templates[isoDate].read(text, &m):
		s.i = len(text)
	case p.templates[isoWithT].read(text, &m) || p.templates[isoWithSpace].read(text, &m):
		s.i = len("2024-03-09T14:05:09")
		s.afterClock(&m, true)
	default:
		s.dateAndClock(&m)
	}
	switch {
	case s.cause != nil:
		return 0, s.cause
	case !s.failed && s.i == len(text):
		return m.count(&p.field)
	case p.layout != nil:
		return 0, errors.New("does not match the layout " + p.field.Layout)
	case p.field.Type == abi.TypeTime:
		return 0, errors.New("is not a time such as 14:05:09; for another spelling, give the field a layout")
	}
	return 0, errors.New("is not a " + string(p.field.Type) + " in a known spelling, such as 2024-03-09 or 9 Mar 2024; give the field a layout, as for strptime")
}

// count returns the moment in f's declared form. An instant whose text names no zone is in UTC.
func (m *moment) count(f *abi.Field) (int64, error) {
	endOfDay := f.Type == abi.TypeTime && m.hour == 24 && m.minute|m.second|m.nanos == 0
	if m.hour > 23 && !endOfDay || m.minute > 59 || m.second > 59 {
		return 0, errNoSuchTime
	}
	clock := int64(m.hour*3600 + m.minute*60 + m.second)
	if f.Type == abi.TypeTime {
		if m.hasZone {
			return 0, errTimeZone
		}
		return Count(clock, int64(m.nanos), f.Unit)
	}
	days, err := m.days()
	if err != nil {
		return 0, err
	}
	seconds := days*secondsPerDay + clock + m.sinceEpoch
	switch {
	case f.Type == abi.TypeTimestamp && f.Local && m.hasZone:
		return 0, errHasZone
	case f.Type == abi.TypeTimestamp:
		return Count(seconds-int64(m.offset), int64(m.nanos), f.Unit)
	case seconds%secondsPerDay != 0 || m.nanos != 0:
		return 0, errHasTime
	case m.offset != 0:
		return 0, errDateZone
	}
	days = seconds / secondsPerDay
	if days != int64(int32(days)) {
		return 0, ErrRange
	}
	return days, nil
}

func (m *moment) days() (int64, error) {
	if !dateExists(m.year, m.month, m.day) || m.dayOfYear > 366 || m.dayOfYear == 366 && !isLeap(m.year) {
		return 0, errNoSuchDate
	}
	days := Days(m.year, m.month, m.day)
	if m.dayOfYear > 0 {
		days = Days(m.year, 1, 1) + int64(m.dayOfYear-1)
	}
	if m.weekday != 0 {
		_, sinceMonday := floorDiv(days+3, 7) // 1970-01-01 was a Thursday
		if int(sinceMonday)+1 != m.weekday {
			return 0, errWeekday
		}
	}
	return days, nil
}

// setHalfOfDay turns an hour on a 12-hour clock into one on a 24-hour clock.
func (m *moment) setHalfOfDay(afternoon bool) error {
	if m.hour < 1 || m.hour > 12 {
		return errNoSuchTime
	}
	m.hour %= 12
	if afternoon {
		m.hour += 12
	}
	return nil
}
